"""The sections on how good the forecast is: overall, in subgroups and beside other models."""

from functools import partial

import pandas as pd

from alois.analyses.progression.accuracy.scoring import MAIN_MODELS
from alois.analyses.progression.report import figures
from alois.analyses.progression.report.cards import ACCURACY
from alois.analyses.progression.report.selection import (
    at_main_horizon,
    by_horizon,
    has_several_landmarks,
    in_words,
    overall,
    panelled,
    time_text,
)
from alois.analyses.progression.schema import (
    BLEND,
    CALIBRATION,
    DECISION,
    DIFFERENCES,
    INCIDENCE,
    MEAN_DIFFERENCES,
    MEAN_METRICS,
    METRICS,
    ROC,
    SUBGROUPS,
)
from alois.report.blocks import Block, Plot, Section, Table
from alois.report.privacy import PublicResult
from alois.report.style import shorten
from alois.supervised.report.blocks import interval_text, metrics_plot, metrics_table, roc_plot

_RISK_METRICS = ["auc", "concordance", "brier"]
_CALIBRATION_METRICS = ["observed_to_expected", "calibration_intercept", "calibration_slope"]
_THRESHOLD_METRICS = ["sensitivity", "specificity", "ppv", "npv", "accuracy"]
_MODEL_DESCRIPTIONS = {
    "default": "The saved model: a blend of the next three, weighted inside the training folds",
    "last_visit": "Logistic regression on each input's latest value: the yardstick",
    "history_logistic": "Logistic regression on last values, means and slopes, at all landmarks",
    "gru": "One GRU a modality, trained end to end at all landmarks",
    "gru_two_step": "The published model: separate GRUs, joined by L1 logistic regression",
    "boosting": "Boosted trees on last values, means and slopes",
    "first_visit": "The GRU, shown only each input's first value",
    "visit_count": "The number of visits by the landmark, and nothing else",
}


def measures(result: PublicResult) -> Section:
    """The section on discrimination and calibration."""
    blocks: list[Block] = []
    times = ("landmark", "horizon") if has_several_landmarks(result) else ("horizon",)
    main = in_words(result, result[METRICS].query(f"model in {MAIN_MODELS}"))
    default = main.query("model == 'default'")
    if MEAN_METRICS in result:
        means = in_words(result, result[MEAN_METRICS].query(f"model in {MAIN_MODELS}"))
        caption = "Means over the landmarks at which a horizon is estimable, with 95% intervals."
        means, by = _only(means, _RISK_METRICS), ("horizon", "model")
        blocks.append(metrics_table(means, caption, by=by, source=MEAN_METRICS.name))
    blocks += [
        metrics_table(
            _only(main, _RISK_METRICS),
            "Measures with 95% intervals, weighted for censoring. A lower Brier score is better.",
            by=(*times, "model"),
        ),
        metrics_table(
            _only(default, _CALIBRATION_METRICS),
            "Calibration of the default model. At best the intercept is 0 and the others are 1. A "
            "slope under 1 means that the risks are too extreme.",
            by=times,
        ),
        metrics_table(
            _only(default, _THRESHOLD_METRICS),
            "The default model's calls, positive at or over the training people's incidence.",
            by=times,
        ),
    ]
    if len(result.get(INCIDENCE)):
        blocks.append(_incidence(result))
    return Section(ACCURACY, blocks + _curves(result) if len(result[ROC]) else blocks)


def subgroups(result: PublicResult) -> Section:
    """The section on accuracy within subgroups."""
    table = in_words(result, result[SUBGROUPS]).rename(columns={"column": "by"})
    if table.empty:
        return Section("Subgroups", [])
    horizon, several = table["horizon"].iloc[0], has_several_landmarks(result)
    aucs = table.query("metric == 'auc'")
    known = table.merge(aucs.dropna(subset="value")[["landmark", "by", "group"]])
    blocks: list[Block] = []
    if len(known):
        rows = known.query("metric == 'auc'")
        names = [shorten(by, 14) for by in rows["by"]] + (": " + rows["group"])
        rows = rows.assign(model=names, title="Landmark " + rows["landmark"])
        caption = f"The default model's AUC in each group, at the horizon of {horizon}."
        blocks.append(metrics_plot(rows, caption, "subgroups", "AUC", reference=0.5))
        rows = _only(known, ["auc", "observed_to_expected", "calibration_slope"])
        caption = "Each group's measures. Numbers are cut into thirds."
        by = ("landmark",) * several + ("by", "group", "people", "events")
        blocks.append(metrics_table(rows, caption, by=by, source=SUBGROUPS.name))
    if len(small := aucs[aucs["value"].isna()]):
        counts = small.groupby("by", sort=False)["group"].nunique()
        listed = "; ".join(f"{count:,} in {by}" for by, count in counts.items())
        blocks.append(f"Groups with too few people or events to be scored: {listed}.")
    return Section("Subgroups", blocks)


def comparisons(result: PublicResult) -> Section:
    """The section that compares the GRU with the other models."""
    aucs = by_horizon(result, overall(result, METRICS).query("metric == 'auc'"))
    paired = _only(overall(result, DIFFERENCES), ["auc", "brier"]).dropna(subset="value")
    models = list(dict.fromkeys(aucs["model"]))
    meanings = [
        _MODEL_DESCRIPTIONS.get(m, f"The GRU, shown only {m.removeprefix('only_')}") for m in models
    ]
    shares = result[BLEND].set_index("model")["share"].map("{:.0%}".format)
    glossary = pd.DataFrame({"model": models, "what it is": meanings})
    glossary["share of default"] = glossary["model"].map(shares)
    blocks: list[Block] = [Table(glossary, "The models, all on the same folds.", BLEND.name)]
    if "gru_two_step" in models:
        count = result.summary["pretrained_on"]
        blocks.append(
            f"The two-step model was pre-trained on {count:,} controls and cases."
            if count
            else "The two-step model had no pre-training, which needs 10 controls and 10 cases."
        )
    if len(paired):
        mean = ", averaged over landmarks" * has_several_landmarks(result)
        caption = f"AUC of every model{mean}, with 95% intervals. The dashed line is chance."
        blocks += [
            metrics_plot(aucs.dropna(subset="value"), caption, "ablations", "AUC", reference=0.5),
            metrics_plot(
                by_horizon(result, paired.query("reference == 'last_visit' and metric == 'auc'")),
                "Paired differences from the last-visit model. An interval that crosses 0 shows "
                "no difference. The intervals are not widened for the number of comparisons.",
                name="differences",
                label="AUC minus that of last_visit",
                reference=0,
            ),
            metrics_table(
                at_main_horizon(result, paired),
                "Each model minus its reference, at the horizon of "
                f"{time_text(result, result.summary['main_horizon'])}{mean}.",
                by=("model", "reference"),
                source=MEAN_DIFFERENCES.name if mean else DIFFERENCES.name,
                signed=True,
            ),
        ]
    return Section("Does the GRU earn its place?", blocks)


def _only(table: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    return table[table["metric"].isin(metrics)]


def _incidence(result: PublicResult) -> Table:
    rows = in_words(result, result[INCIDENCE]).rename(columns={"observed": "value"})
    shown = rows[["landmark", "horizon"]].assign(
        observed=[interval_text(row, digits=3) for _, row in rows.iterrows()],
        predicted=rows["predicted"].map("{:.3f}".format),
    )
    for side in ("observed", "predicted") if result.summary["competing"] else ():
        shown[f"competing event, {side}"] = rows[f"competing_{side}"].map("{:.3f}".format)
    caption = "The cohort's incidence, and the default model's mean risk."
    return Table(shown, caption, INCIDENCE.name)


def _curves(result: PublicResult) -> list[Block]:
    estimator = "Aalen-Johansen" if result.summary["competing"] else "Kaplan-Meier"
    roc, horizon = panelled(result, ROC)
    plots: list[Block] = [
        roc_plot(roc, f"ROC curves, weighted for censoring.{horizon}", panel="title"),
        Plot(
            "calibration",
            f"People in groups of rising predicted risk, against the group's {estimator} risk. "
            f"Bars are 95% intervals for the default model.{horizon}",
            partial(figures.calibration_curves, panelled(result, CALIBRATION)[0]),
        ),
    ]
    if DECISION in result:
        caption = (
            "Decision curves: the net benefit of acting on each risk at or over a threshold. A "
            "model is of use where it lies over both acting on everyone and on no one, which is 0."
        )
        draw = partial(figures.decision_curves, panelled(result, DECISION)[0])
        plots.append(Plot("decision", caption + horizon, draw))
    return plots
