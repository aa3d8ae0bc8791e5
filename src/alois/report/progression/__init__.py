"""The report of `alois progression`, and of a progression model applied to new people."""

from functools import partial

import pandas as pd

from alois.data.result import ResultData
from alois.report.blocks import Outline, Plot, Section, Table
from alois.report.prediction import metrics_plot, metrics_table, roc_plot
from alois.report.progression import figures, text

_MAIN_MODELS = ["default", "last_visit", "gru"]


def outline(result: ResultData) -> Outline:
    sections = [_cohort(result)]
    if result.applied:
        sections.append(_risks(result))
    if "metrics" in result.tables:
        sections.append(_accuracy(result))
    if "differences" in result.tables:
        sections.append(_comparisons(result))
    if "survival" in result.tables:
        sections.append(_risk_groups(result))
    title = "Progression: risks of new people" if result.applied else "Progression"
    return Outline(title, text.findings(result), sections, text.methods(result), text.REFERENCES)


def _titled(result: ResultData, name: str) -> pd.DataFrame:
    """A table with its horizons as text, and a title for the panel of each."""
    table = result.tables[name]
    times = [text.time_text(result, horizon) for horizon in table["horizon"]]
    return table.assign(horizon=times, title=[f"Horizon {time}" for time in times])


def _cohort(result: ResultData) -> Section:
    flow = partial(figures.flow_chart, result.tables["flow"])
    if result.applied:
        return Section("Who was forecast", [Plot("flow", "From the table to the forecast.", flow)])
    time = partial(text.time_text, result)
    available = result.tables["availability"]
    return Section(
        "The landmark cohort",
        [
            Plot(
                "flow",
                f"Outcomes at the horizon of {time(result.summary['main_horizon'])}. Reverters "
                "returned to a milder state, and count as free of the event while followed. The "
                "censored left before the horizon. People outside the cohort are never scored, but "
                "may train a model at another landmark.",
                flow,
            ),
            Plot(
                "availability",
                "People who have each modality by the landmark and a known outcome at each "
                "horizon. The dark part had the event.",
                partial(figures.availability_bars, available, time),
            ),
        ],
    )


def _accuracy(result: ResultData) -> Section:
    metrics = _titled(result, "metrics")
    blocks: list[Plot | Table] = [
        metrics_table(
            metrics[metrics["model"].isin(_MAIN_MODELS)],
            "Measures with 95% intervals, weighted for censoring. A lower Brier score is better, "
            "and calibrated risks give as many events as expected, a ratio of 1.",
            by=("horizon", "model"),
        )
    ]
    if len(result.tables["roc"]):
        time = partial(text.time_text, result)
        blocks += [
            roc_plot(_titled(result, "roc"), "ROC curves, weighted for censoring.", panel="title"),
            Plot(
                "calibration",
                "People in groups of rising predicted risk, against the group's Kaplan-Meier "
                "risk. Bars are 95% intervals for the default model.",
                partial(figures.calibration_curves, result.tables["calibration"], time),
            ),
        ]
    return Section("Accuracy", blocks)


def _comparisons(result: ResultData) -> Section:
    aucs = _titled(result, "metrics").query("metric == 'auc'")
    paired = _titled(result, "differences").query("metric in ('auc', 'brier')").dropna()
    models = list(dict.fromkeys(aucs["model"]))
    meanings = [
        text.MODELS.get(m, f"The GRU, shown only {m.removeprefix('only_')}") for m in models
    ]
    shares = result.tables["blend"].set_index("model")["share"].map("{:.0%}".format)
    glossary = pd.DataFrame({"model": models, "what it is": meanings})
    glossary["share of default"] = glossary["model"].map(shares)
    blocks: list[str | Plot | Table] = [
        Table(glossary, "The models, all on the same folds.", "blend")
    ]
    if "gru_two_step" in models:
        count = result.summary["pretrained_on"]
        blocks.append(
            f"The two-step model was pre-trained on {count:,} controls and cases."
            if count
            else "The two-step model had no pre-training, which needs 10 controls and 10 cases."
        )
    if len(paired):
        yardstick = paired.query("reference == 'last_visit'")
        blocks += [
            metrics_plot(
                aucs.dropna(),
                "AUC of every model, with 95% intervals. The dashed line is chance.",
                name="ablations",
                panel="title",
                label="AUC",
                reference=0.5,
            ),
            metrics_plot(
                yardstick.query("metric == 'auc'"),
                "Paired differences from the last-visit model. An interval that crosses 0 shows "
                "no difference. The intervals are not widened for the number of comparisons.",
                name="differences",
                panel="title",
                label="AUC minus that of last_visit",
                reference=0,
            ),
            metrics_table(
                paired[paired["horizon"] == paired["horizon"].iloc[-1]],
                f"Each model minus its reference, at the horizon of {paired['horizon'].iloc[-1]}.",
                by=("model", "reference"),
                source="differences",
                signed=True,
                digits=3,
            ),
        ]
    return Section("Does the GRU earn its place?", blocks)


def _risk_groups(result: ResultData) -> Section:
    groups = "the fit's cut points" if result.applied else "thirds of the out-of-fold default risk"
    draw = partial(figures.survival_curves, result.tables["survival"], result.summary["unit"])
    caption = f"Kaplan-Meier curves with 95% bands, for groups made by {groups}."
    return Section("Risk groups", [Plot("survival", caption, draw)])


def _risks(result: ResultData) -> Section:
    known = _titled(result, "predictions").dropna(subset="risk")
    if known.empty:
        return Section("Risks", [])
    by_horizon = known.groupby("horizon", sort=False)["risk"]
    quartiles = {"lower quartile": 0.25, "median risk": 0.5, "upper quartile": 0.75}
    spread = pd.DataFrame({name: by_horizon.quantile(q) for name, q in quartiles.items()})
    last = known["horizon"].iloc[-1]
    draw = partial(figures.risk_histogram, by_horizon.get_group(last), last)
    return Section(
        "Risks",
        [
            "Each risk assumes that the person is at risk, and free of the event, at the landmark.",
            Plot("risks", "The default model's risks.", draw),
            Table(spread.reset_index(), "Risks by horizon.", "predictions"),
        ],
    )
