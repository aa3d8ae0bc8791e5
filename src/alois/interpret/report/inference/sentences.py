"""Adjusted models, differences, replication and subtypes in plain sentences."""

from typing import Any

import numpy as np
import pandas as pd

from alois.core.plurals import count_text
from alois.design.analysis_plan import ELAPSED
from alois.interpret.inference.models import NoEstimate
from alois.interpret.inference.replication import Link, Verdict
from alois.interpret.report.inference.plots import interval_text
from alois.interpret.report.module_result import ModuleResult, significant
from alois.interpret.report.sentences import Q_THRESHOLD
from alois.interpret.schema import (
    DIFFERENCES,
    MODELS,
    REPLICATION,
    SUBTYPE_ASSOCIATIONS,
    SUBTYPE_COUNTS,
    SUBTYPES,
)
from alois.report.style import shorten
from alois.report.wording import list_text, stated
from alois.stats.significance import ALPHA

_MAX_OUTCOMES, _MAX_MODULES, _MAX_FEATURES = 3, 3, 4  # that the summary names
_FEW_PEOPLE = 40  # below this, a null result comes with a warning of low power
_MIN_RAND_INDEX = 0.1  # in a large cohort, far less is significant
_VERDICTS = {
    Verdict.REPLICATED: "Replicated",
    Verdict.STRUCTURE_ONLY: "Structure preserved, but its link to the outcome not confirmed",
    Verdict.WEAKER: "Present, but under half as strong as in the fit",
    Verdict.INCONCLUSIVE: "Neither confirmed nor ruled out",
    Verdict.FAILED: "Not replicated",
    Verdict.NOT_FOUND: "Not found again without those people",
    Verdict.UNTESTED: "Could not be tested",
}


def inference_summary(result: ModuleResult) -> list[str]:
    """The summary's sentences. In a second cohort, replication comes first."""
    parts = [_reference, _models, _differences, _subtypes]
    parts.insert(0 if result.applied else 3, _replication)
    return [sentence for part in parts for sentence in part(result)]


def adjustment(result: ModuleResult, *, of_levels: bool = True) -> str:
    """The words that say which covariates the models of levels, or of change, had."""
    design = result.summary["design"]
    names = design["covariates"] + [ELAPSED] * (of_levels and design.get("given_time", False))
    return f"adjusted for {list_text(names, 8)}" if names else "unadjusted"


def comparison_text(row: Any) -> str:
    """A row's outcome, with its contrast if it has one."""
    return f"{row.outcome}: {row.contrast}" if row.contrast else str(row.outcome)


def module_labels(result: ModuleResult) -> dict[str, str]:
    """Labels such as `M1 (high tau)`, since a score's sign means nothing without a member."""
    return {module: module for module in result.modules} | {
        module: f"{module} ({'high' if loading > 0 else 'low'} {shorten(label, 30)})"
        for module, (label, loading) in result.first_members.items()
    }


def best_agreements(result: ModuleResult) -> pd.DataFrame:
    """The categorical covariates that are linked to a subtype and agree best with the subtypes."""
    if not result.has(SUBTYPE_ASSOCIATIONS):
        return pd.DataFrame(columns=["covariate"])
    linked = significant(result[SUBTYPE_ASSOCIATIONS]).dropna(subset="agreement")
    return linked.drop_duplicates("covariate").nlargest(_MAX_OUTCOMES, "agreement")


def _reference(result: ModuleResult) -> list[str]:
    design = result.summary.get("design", {})
    return [
        f"Which group of {name} are the controls? No name says, so the others are only compared "
        f"with {level}. --reference {name}=LEVEL sets it."
        for name, level in design.get("references", {}).items()
        if name not in design["controlled"]
    ]


def _models(result: ModuleResult) -> list[str]:
    if not result.has(MODELS):
        return []
    table, labels, sentences = result[MODELS], module_labels(result), []
    leading = table[table["outcome"].isin(result.summary["design"]["leading"])]
    comparisons = [rows for _, rows in leading.groupby(["outcome", "contrast"], sort=False)]
    # Comparisons with a significant effect are reported, or else the one with the smallest p.
    with_effects = [rows for rows in comparisons if (rows["q"] < ALPHA).any()]
    for rows in (
        with_effects[:_MAX_OUTCOMES]
        or sorted(comparisons, key=lambda r: r["p"].fillna(1).min())[:1]
    ):
        finite, first = rows.dropna(subset="effect"), rows.iloc[0]
        passed = significant(finite)
        nearest = finite.nsmallest(int(significant(rows).empty), "p")
        reported = passed.head(_MAX_MODULES) if len(passed) else nearest
        sizes = list_text(
            f"{interval_text(r.effect, r.low, r.high, ' (95% CI {} to {}; ')}{stated('q', r.q)}) "
            f"for {labels[r.module]}"
            for r in reported.itertuples()
        )
        separating = rows[rows["note"] == NoEstimate.SEPARATION].itertuples()
        separated = list_text(
            (r.module + f" (score test, {stated('q', r.q)})" * pd.notna(r.q) for r in separating), 6
        )
        weak = ", but such models are weak in so few people" * bool(first.n < _FEW_PEOPLE)
        parts = [
            f"{comparison_text(first)}, {adjustment(result)}.",
            sizes and not len(passed) and f"No estimate passes {Q_THRESHOLD}{weak}.",
            sizes
            and f"The {first.measure} per SD is {sizes}{'' if len(passed) else ', the nearest'}.",
            len(passed) > len(reported)
            and f"{len(passed) - len(reported)} more pass {Q_THRESHOLD}.",
            separated
            and f"There is no finite ratio for {separated}, as the groups do not overlap.",
            not (sizes or separated) and "Too few people are left for this model.",
        ]
        sentences.append(" ".join(part for part in parts if part))
    if omitted := len(comparisons) - len(sentences):
        sentences[-1] += f" The table models has {count_text(omitted, 'more comparison')}."
    return sentences


def _differences(result: ModuleResult) -> list[str]:
    if not result.has(DIFFERENCES):
        return []
    sentences, table = [], result[DIFFERENCES]
    for (outcome, contrast), rows in table.groupby(["outcome", "contrast"], sort=False):
        passed, sides = significant(rows), []
        for side in ("up", "down"):
            of_side = passed[passed["direction"] == side]
            names = [result.labels(r.view, [r.feature])[0] for r in of_side.head(20).itertuples()]
            named = list_text(map(shorten, list(dict.fromkeys(names))[:_MAX_FEATURES]))
            sides.append(f"{len(of_side):,} {side}" + f" (led by {named})" * bool(named))
        counts = list_text(sides) if len(passed) else "none differs"
        sentences.append(
            f"{outcome}: {contrast}, {adjustment(result)}. Of {count_text(len(rows), 'feature')}, "
            f"at {Q_THRESHOLD}: {counts}."
        )
    if omitted := len(sentences[_MAX_OUTCOMES:]):
        more = f" The table differences has {count_text(omitted, 'more comparison')}."
        sentences[_MAX_OUTCOMES - 1] += more
    return sentences[:_MAX_OUTCOMES]


def _replication(result: ModuleResult) -> list[str]:
    if not result.has(REPLICATION):
        return []
    table = result[REPLICATION]
    where = "in this cohort" if result.applied else "on held-out people"
    names = np.where(
        table["link"] == Link.REVERSED, table["module"] + " (link reversed)", table["module"]
    )
    parts = [
        f"{words}: {list_text(names[chosen], 10)}."
        for verdict, words in _VERDICTS.items()
        if (chosen := (table["verdict"] == verdict).to_numpy()).any()
    ]
    if len(
        holding := table["module"][
            (table["link"] == Link.HOLDS) & (table["verdict"] == Verdict.REPLICATED)
        ]
    ):
        parts.append(f"The link to the outcome holds for {list_text(holding, 10)}.")
    return [" ".join([f"Verdicts {where}.", *parts])]


def _subtypes(result: ModuleResult) -> list[str]:
    best = best_agreements(result)
    best = best[best["agreement"] >= _MIN_RAND_INDEX] if len(best) else best
    agreement = list_text(f"{row.covariate} ({row.agreement:.2f})" for row in best.itertuples())
    agreement = agreement and f" most with {agreement}, by the adjusted Rand index."
    if result.has(SUBTYPES):
        sizes = result[SUBTYPES]["subtype"].value_counts().sort_index()
        counted = f"{count_text(len(sizes), 'subtype')}, of {list_text(map('{:,}'.format, sizes))}"
        text = f"The fit's rule places these samples in {counted}."
        if result.has(SUBTYPE_COUNTS):
            row = result[SUBTYPE_COUNTS].query("chosen").iloc[0]
            facts = f"stability {row['stability']:.2f}, {stated('p', row['p'])}"
            text = f"There are {counted} samples ({facts})."
        return [text + (agreement and f" They agree{agreement}")]
    if not result.has(SUBTYPE_COUNTS):
        return []
    if result.summary.get("subtypes", {}).get("only_degrees"):
        return ["No subtypes were found: the people form groups, but these differ only in degree."]
    count = result[SUBTYPE_COUNTS].set_index("subtypes")["stability"].idxmax()
    return [
        "No subtypes were found: no split of the people is both stable and clearer than a cut "
        "through one cloud."
        + (agreement and f" The most stable cut, into {count} parts, agrees{agreement}")
    ]
