"""The sentences that open a `predict` report."""

import pandas as pd

from alois.analyses.predict.model_names import COMBINED, WITHOUT_VIEW
from alois.analyses.predict.schema import COMPARISONS, PANEL
from alois.core.plurals import count_text
from alois.design.covariates import MIN_NAMED_GROUP
from alois.report.privacy import PublicResult, too_few
from alois.report.wording import list_text, stated
from alois.stats.significance import ALPHA
from alois.supervised.report.blocks import (
    deciding_tests,
    interval_text,
    is_above_chance,
    main_metrics,
    metric_label,
    metric_row,
    performance_text,
    shuffle_test_name,
)
from alois.supervised.schema import (
    AMONG_BATCH,
    AMONG_EVERYONE,
    AMONG_SAME_VIEWS,
    BATCH_METRICS,
    CHANCE_LEVEL,
    METRICS,
    PREDICTIONS,
)

RATES = "sensitivity", "specificity"
STABLE_FREQUENCY = 0.8  # of folds that selected a feature; the sentences say "80%"
_NEGLIGIBLE_LOSS = 0.02  # of AUC or R-squared: twice what the choice of panel size allows
# By group: the shuffled-label test within it, and what it is called.
_CONFOUNDERS = {
    "batch": (AMONG_BATCH, "the batch"),
    "coverage": (AMONG_SAME_VIEWS, "which views a person has"),
}


def main_label(result: PublicResult) -> str:
    """The name of the metric that is quoted."""
    return metric_label(main_metrics(result)[0])


def named_batches(result: PublicResult) -> pd.DataFrame:
    """The metrics of the batches that are large enough to be shown."""
    rows = result.get(BATCH_METRICS)
    return rows[rows["people"] >= MIN_NAMED_GROUP]


def predicted_people(result: PublicResult) -> pd.DataFrame:
    """The predictions of the model that `apply` quotes, without those that were declined."""
    rows = result[PREDICTIONS]
    return rows[(rows["model"] == result.summary["model"]) & ~rows["declined"]]


def fitted_findings(result: PublicResult) -> list[str]:
    """The opening sentences for a fit."""
    summary, stages = result.summary, result.model["stages"]
    sizes = (f"{name}: {n:,}" for name, n in zip(stages, summary["stage_sizes"], strict=False))
    cohort = count_text(summary["people"], "person") + f" ({list_text(sizes, 6)})" * bool(stages)
    opening, holds = headline(result)
    findings = [
        opening,
        f"On {cohort}, each held out, the default model has {performance_text(result, 'default')}.",
        _panel(result, holds),
        _views(result),
        _yardstick(result),
        _batches(result),
    ]
    return [sentence for sentence in findings if sentence]


def applied_findings(result: PublicResult) -> list[str]:
    """The opening sentences for `apply`."""
    summary, stages = result.summary, result.model["stages"]
    noun, model = "sample" if summary["by_visit"] else "person", summary["model"]
    called = predicted_people(result)["predicted"]
    counts = list_text((f"{(called == name).sum():,} as {name}" for name in stages), 6)
    few = too_few(predicted_people(result)["subject"].nunique(), PREDICTIONS.name)
    findings = [
        f"Predicted {result.model['label']} for {count_text(summary['cases'], noun)}"
        + f": {counts}" * bool(stages and not few)
        + f". {few}".rstrip()
    ]
    if model == "panel":
        findings.append("Only the panel could be applied, as most features are lacking.")
    elif summary["lacking"]:
        findings.append(
            f"This cohort lacks {list_text(summary['lacking'])}, so only what was learned from "
            f"{list_text(summary['views'])} was used."
        )
    if summary["declined"]:
        findings.append(f"Declined {count_text(summary['declined'], noun)} with no usable view.")
    if METRICS in result:
        findings.append(
            f"On {count_text(summary['scored'], noun)} with a known label and new to it, the "
            f"{model} model has {performance_text(result, model)}."
        )
    return findings


def headline(result: PublicResult) -> tuple[str, bool]:
    """The opening sentence and whether there is a signal. Success needs every test to pass."""
    label, p = result.model["label"], deciding_tests(result)
    design, test = result.summary.get("design", {}), shuffle_test_name(result)
    tested = f"{test}, {stated('p', p[AMONG_EVERYONE])}"
    beyond = f" beyond {list_text(design['confounders'])}" if design.get("confounders") else ""
    if design.get("confounded"):
        advice = " Name the classes that can be compared with --stages." * bool(design["partly"])
        return f"Nothing was learned, so everyone is given the cohort's average.{advice}", False
    if p[AMONG_EVERYONE] > ALPHA:
        return f"There is no evidence that the views predict {label}{beyond} ({tested}).", False
    warnings, holds = [], True
    for key, (among, name) in _CONFOUNDERS.items():
        if among not in p:
            continue
        within = f"among {among}, {stated('p', p[among])}"
        alone = result.summary[f"{key}_p"]
        if p[among] > ALPHA:
            holds = False
            warnings.append(f"there is no evidence of a signal beyond {name} ({within})")
        elif alone <= ALPHA and not beyond:  # a result of format 2 did not allow for it
            warnings.append(
                f"{name} alone predicts {label} ({stated('p', alone)}), which may flatter the "
                f"figures, though a signal remains {within}"
            )
    if warnings:
        return f"Caution: {'; '.join(warnings)}.", holds
    if not is_above_chance(result):
        return (
            f"The evidence is weak: the views are related to {label} ({tested}), but the default "
            f"model's interval{beyond} includes chance.",
            False,
        )
    opening = f"The views predict {label} better than chance{beyond and ','}{beyond} ({tested})"
    if failed := failed_batches(result):
        return f"{opening}, but not in {count_text(len(failed), 'held-out batch')}.", True
    return f"{opening}.", True


def failed_batches(result: PublicResult) -> list[str]:
    """The held-out batches in which the default model fails.

    It is no better than chance there, or it surely misses most of the cases or of the controls.
    """
    rows = named_batches(result)
    rows, metric = rows[rows["model"] == "default"], main_metrics(result)[0]
    at_chance = (rows["metric"] == metric) & (rows["value"] <= CHANCE_LEVEL[metric])
    lopsided = rows["metric"].isin(RATES) & (rows["high"] < 0.5)
    return list(rows["batch"][at_chance | lopsided].unique())


def _differences(result: PublicResult) -> pd.DataFrame:
    rows = result[COMPARISONS]
    return rows[rows["metric"] == main_metrics(result)[0]].set_index(["model", "against"])


def _panel(result: PublicResult, holds: bool) -> str:
    table, name = result[PANEL], main_label(result)
    size, score = count_text(len(table), "feature"), interval_text(metric_row(result, "panel"))
    if not holds:
        return f"The panel of {size} has {name} {score}. Do not report its features as markers."
    difference = _differences(result).loc[("panel", "default")]
    verdict = "does about as well" if difference["value"] >= -_NEGLIGIBLE_LOSS else "does less well"
    stable = table["feature"][table["frequency"] >= STABLE_FREQUENCY]
    chosen = list_text(stable, 5) or "no feature"
    return (
        f"A panel of {size} {verdict}: {name} {score}, a difference of "
        f"{interval_text(difference, signed=True)}. At least 80% of the folds chose {chosen}."
    )


def _views(result: PublicResult) -> str:
    rows = WITHOUT_VIEW.rows(_differences(result).reset_index(), "against")
    if rows.empty:
        return ""
    adding = [
        f"{row['against']} adds {interval_text(row, signed=True)}"
        for _, row in rows[rows["low"] > 0].iterrows()
    ]
    if not adding:
        return "No one view clearly adds to all the others."
    return f"To the {main_label(result)} of the other views, {list_text(adding)}."


def _yardstick(result: PublicResult) -> str:
    gaps = _differences(result)
    if ("default", "yardstick") not in gaps.index:
        return ""
    gap, added = gaps.loc[("default", "yardstick")], gaps.loc[(COMBINED, "yardstick")]
    verdicts = {"do better": gap["low"] > 0, "do worse": gap["high"] < 0}
    verdict = next((words for words, so in verdicts.items() if so), "do not clearly differ")
    alone = interval_text(metric_row(result, "yardstick"))
    columns = list_text(result.settings["yardstick"])
    return (
        f"The yardstick ({columns}) has {main_label(result)} {alone}. "
        f"The views {verdict}: {interval_text(gap, signed=True)}. Added to it, they change it by "
        f"{interval_text(added, signed=True)}."
    )


def _batches(result: PublicResult) -> str:
    if "batch_p" not in result.summary:
        return ""
    p, rows, sentences = result.summary["batch_p"], named_batches(result), []
    rows, ranges = rows[rows["model"] == "default"].dropna(subset="value"), []
    for metric in (main_metrics(result)[0], *RATES):
        if len(values := rows["value"][rows["metric"] == metric]):
            name = metric if metric in RATES else metric_label(metric)
            span = f"{values.min():z.2f} to {values.max():z.2f} (median {values.median():z.2f})"
            ranges.append(f"{name} is {span}")
    if ranges:
        sentences.append(
            f"In the batches of ten or more people, each unseen by its model, {list_text(ranges)}."
        )
    if failed := failed_batches(result):
        sentences.append(f"It fails in {list_text(failed, 6)}, so do not rely on it at a new site.")
    if p > ALPHA:
        sentences.append(f"There is no evidence that batch alone predicts it ({stated('p', p)}).")
    elif "design" in result.summary:
        sentences.append(
            f"The batch alone predicts {result.model['label']} ({stated('p', p)}), and the figures "
            "allow for that."
        )
    return " ".join(sentences)
