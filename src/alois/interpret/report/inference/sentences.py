"""Adjusted models, differences, replication and subtypes in plain sentences."""

from typing import Any

import numpy as np
import pandas as pd

from alois.core.plurals import count_text
from alois.interpret.inference.held_out import NOT_FOUND
from alois.interpret.inference.models import SEPARATED
from alois.interpret.inference.replication import (
    FAILED,
    INCONCLUSIVE,
    REPLICATED,
    STRUCTURE_ONLY,
    UNTESTED,
)
from alois.interpret.report.content import Content, significant
from alois.interpret.report.findings import LEVEL
from alois.interpret.report.inference.plots import interval_text
from alois.report.style import shorten
from alois.report.wording import list_text, stated
from alois.stats.significance import ALPHA

_TOLD_OUTCOMES, _TOLD_MODULES, _TOLD_FEATURES = 3, 3, 4
_FEW_PEOPLE = 40
_SOME_AGREEMENT = 0.1  # in a large cohort, far less is significant
_VERDICTS = {
    REPLICATED: "Replicated",
    STRUCTURE_ONLY: "Structure preserved, but its link to the outcome not confirmed",
    INCONCLUSIVE: "Too few people to tell",
    FAILED: "Not replicated",
    NOT_FOUND: "Not found again without those people",
    UNTESTED: "Could not be tested",
}


def findings(content: Content) -> list[str]:
    parts = [_reference, _models, _differences, _subtypes]
    parts.insert(0 if content.result.applied else 3, _replication)
    return [sentence for part in parts for sentence in part(content)]


def adjustment(content: Content) -> str:
    names = content.result.summary["design"]["covariates"]
    return f"adjusted for {list_text(names, 8)}" if names else "unadjusted"


def question_text(row: Any) -> str:
    return f"{row.outcome}: {row.contrast}" if row.contrast else str(row.outcome)


def module_labels(content: Content) -> dict[str, str]:
    """`M1 (tau up)`. A score's sign is arbitrary, so a ratio says nothing without a member."""
    return {module: module for module in content.modules} | {
        module: f"{module} ({shorten(label, 30)} {'up' if loading > 0 else 'down'})"
        for module, (label, loading) in content.first_members.items()
    }


def best_agreements(content: Content) -> pd.DataFrame:
    """Of the columns of groups that are linked to a subtype, those most like the subtypes."""
    if not content.has("subtype_associations"):
        return pd.DataFrame(columns=["covariate"])
    linked = significant(content["subtype_associations"]).dropna(subset="agreement")
    return linked.drop_duplicates("covariate").nlargest(_TOLD_OUTCOMES, "agreement")


def _reference(content: Content) -> list[str]:
    design = content.result.summary.get("design", {})
    return [
        f"Which group of {name} are the controls? No name says, so the others are only compared "
        f"with {level}. --reference {name}=LEVEL sets it."
        for name, level in design.get("references", {}).items()
        if name not in design["controlled"]
    ]


def _models(content: Content) -> list[str]:
    if not content.has("models"):
        return []
    table, labels, sentences = content["models"], module_labels(content), []
    leading = table[table["outcome"].isin(content.result.summary["design"]["leading"])]
    asked = [rows for _, rows in leading.groupby(["outcome", "contrast"], sort=False)]
    # Comparisons with a finding are told, or else the nearest one.
    found = [rows for rows in asked if (rows["q"] < ALPHA).any()]
    for rows in found[:_TOLD_OUTCOMES] or sorted(asked, key=lambda r: r["p"].fillna(1).min())[:1]:
        passed, first = significant(rows), rows.iloc[0]
        told = (
            passed.head(_TOLD_MODULES) if len(passed) else rows.dropna(subset="p").nsmallest(1, "p")
        )
        sizes = list_text(
            f"{interval_text(r.effect, r.low, r.high, ' (95% CI {} to {}; ')}{stated('q', r.q)}) "
            f"for {labels[r.module]}"
            for r in told.itertuples()
        )
        apart = list_text(rows["module"][rows["note"] == SEPARATED], 6)
        weak = ", but such models are weak in so few people" * bool(first.n < _FEW_PEOPLE)
        parts = [
            f"{question_text(first)}, {adjustment(content)}.",
            sizes and not len(passed) and f"No estimate passes {LEVEL}{weak}.",
            sizes
            and f"The {first.measure} per SD is {sizes}{'' if len(passed) else ', the nearest'}.",
            len(passed) > len(told) and f"{len(passed) - len(told)} more pass {LEVEL}.",
            apart
            and f"There is no finite ratio for {apart}: score and covariates part the people.",
            not (sizes or apart) and "Too few people are left for this model.",
        ]
        sentences.append(" ".join(part for part in parts if part))
    if untold := len(asked) - len(sentences):
        sentences[-1] += f" The table models has {count_text(untold, 'more comparison')}."
    return sentences


def _differences(content: Content) -> list[str]:
    if not content.has("differences"):
        return []
    sentences, table = [], content["differences"]
    for (outcome, contrast), rows in table.groupby(["outcome", "contrast"], sort=False):
        passed, sides = significant(rows), []
        for side in ("up", "down"):
            own = passed[passed["direction"] == side]
            names = [content.labels(r.view, [r.feature])[0] for r in own.head(20).itertuples()]
            named = list_text(map(shorten, list(dict.fromkeys(names))[:_TOLD_FEATURES]))
            sides.append(f"{len(own):,} {side}" + f" (led by {named})" * bool(named))
        found = list_text(sides) if len(passed) else "none differs"
        sentences.append(
            f"{outcome}: {contrast}, {adjustment(content)}. Of {count_text(len(rows), 'feature')}, "
            f"at {LEVEL}: {found}."
        )
    if untold := len(sentences[_TOLD_OUTCOMES:]):
        more = f" The table differences has {count_text(untold, 'more comparison')}."
        sentences[_TOLD_OUTCOMES - 1] += more
    return sentences[:_TOLD_OUTCOMES]


def _replication(content: Content) -> list[str]:
    if not content.has("replication"):
        return []
    table = content["replication"]
    where = "in this cohort" if content.result.applied else "on held-out people"
    names = np.where(table["link"] == "reversed", table["module"] + " (reversed)", table["module"])
    parts = [
        f"{words}: {list_text(names[chosen], 10)}."
        for verdict, words in _VERDICTS.items()
        if (chosen := (table["verdict"] == verdict).to_numpy()).any()
    ]
    if len(
        holding := table["module"][(table["link"] == "holds") & (table["verdict"] == REPLICATED)]
    ):
        parts.append(f"The link to the outcome holds for {list_text(holding, 10)}.")
    return [" ".join([f"Verdicts {where}.", *parts])]


def _subtypes(content: Content) -> list[str]:
    best = best_agreements(content)
    best = best[best["agreement"] >= _SOME_AGREEMENT] if len(best) else best
    alike = list_text(f"{row.covariate} ({row.agreement:.2f})" for row in best.itertuples())
    alike = alike and f" most with {alike}, by the adjusted Rand index."
    if content.has("subtypes"):
        sizes = content["subtypes"]["subtype"].value_counts().sort_index()
        counted = f"{count_text(len(sizes), 'subtype')}, of {list_text(map('{:,}'.format, sizes))}"
        text = f"The fit's rule places these samples in {counted}."
        if content.has("subtype_counts"):
            row = content["subtype_counts"].query("chosen").iloc[0]
            facts = f"stability {row['stability']:.2f}, {stated('p', row['p'])}"
            text = f"There are {counted} samples ({facts})."
        return [text + (alike and f" They agree{alike}")]
    if not content.has("subtype_counts"):
        return []
    count = content["subtype_counts"].set_index("subtypes")["stability"].idxmax()
    return [
        "No subtypes were found: no split of the people is both stable and clearer than a cut "
        "through one cloud."
        + (alike and f" The most stable cut, into {count} parts, agrees{alike}")
    ]
