"""The report of a `predict` result."""

from collections.abc import Iterator
from functools import partial

from alois.analyses.predict.model_names import ONLY_VIEW, WITHOUT_VIEW
from alois.analyses.predict.report import figures
from alois.analyses.predict.report import methods as predict
from alois.analyses.predict.report.cards import ACCURACY_SECTION, PANEL_SECTION, cards
from alois.analyses.predict.report.findings import (
    RATES,
    applied_findings,
    fitted_findings,
    named_batches,
    predicted_people,
)
from alois.analyses.predict.schema import CALIBRATION, COMPARISONS, PANEL, PANEL_CURVE
from alois.prepare import design_methods
from alois.prepare import methods as preparation
from alois.report.blocks import Block, Outline, Plot, Search, SearchEntry, Section, Table, Term
from alois.report.drawing.colors import Colors, view_colors
from alois.report.methods import describe
from alois.report.privacy import MIN_SUMMARISED, PublicResult
from alois.supervised.report import blocks as shared
from alois.supervised.report import methods as prediction
from alois.supervised.report.blocks import metric_label, metrics_plot, metrics_table, roc_plot
from alois.supervised.report.figures import confusion
from alois.supervised.report.glossary import TERMS
from alois.supervised.schema import (
    BATCH_METRICS,
    CONFUSION,
    METRICS,
    ORDERED_ERRORS,
    OVERALL_METRICS,
    PREDICTIONS,
    ROC,
    TWO_CLASS_ERRORS,
    people_scored,
)

_PLOTTED_MODELS = ("default", "panel", "yardstick")
_MAX_CLASS_PANELS = 8  # with more classes, a panel for each would be too small to read


_TERMS = (
    Term("R²", ("r²",), "The share of the variance that is predicted. The mean alone gives 0."),
    Term("Panel", ("panel",), "A short list of features, with a model of its own."),
    Term("Yardstick", ("yardstick",), "A model of the simple facts that the views should beat."),
)


def outline(result: PublicResult) -> Outline:
    """The findings, sections, methods and cards of the page."""
    if result.applied:
        findings, sections = applied_findings(result), [_new_people(result), _performance(result)]
    else:
        parts = (_performance, _panel, _views, _yardstick, shared.shuffle_section, _batches)
        findings, sections = fitted_findings(result), [part(result) for part in parts]
    colors = Colors(
        view_colors([*(result.settings.get("view") or ()), *result.get(PANEL)["view"]]),
        shared.stage_colors(result.model["stages"]),
        models=shared.model_colors("panel", "yardstick"),
    )
    return Outline(
        f"Predicting {result.model['label']}",
        findings,
        [section for section in sections if section],
        describe(
            result, preparation.TOPICS, design_methods.TOPICS, prediction.TOPICS, predict.TOPICS
        ),
        cards(result),
        colors,
        [*TERMS, *_TERMS],
        Search("a marker", partial(_search_entries, result)),
    )


def _performance(result: PublicResult) -> Section | None:
    stages = result.model["stages"]
    if METRICS not in result:
        return None
    # The panel and the default model need different views, so one may have scored only a few.
    scored = [
        model
        for model in result[METRICS]["model"].unique()
        if not (ONLY_VIEW.has(model) or WITHOUT_VIEW.has(model))
        and people_scored(result, model) >= MIN_SUMMARISED
    ]
    metrics = result[METRICS][result[METRICS]["model"].isin(scored)]
    errors = metrics["metric"].isin([*TWO_CLASS_ERRORS, *ORDERED_ERRORS])
    models = [model for model in _PLOTTED_MODELS if model in scored]
    blocks: list[Block] = [metrics_table(metrics[~errors], "With 95% intervals.")]
    if not result.applied:
        shares = shared.blend_text(result)
        overall = metrics[metrics["metric"].isin(OVERALL_METRICS)]
        blocks[:0] = [
            f"Quote the default model ({shares}) or the panel, which are the two that are saved. "
            "Picking the best row of this table afterwards would flatter it.",
            metrics_plot(overall, "Every model on held-out people, with 95% intervals.", "metrics"),
        ]
    if len(stages) > 2 and result.model["ordered"]:
        rows = metrics[metrics["metric"].isin(ORDERED_ERRORS) & metrics["model"].isin(models)]
        caption = "A type 1 error stages someone too late, and a type 2 error too early."
        blocks.append(metrics_table(rows, caption))
    if stages:
        caption = "By true and called class, shaded by share of the row."
        shown = models if len(stages) <= _MAX_CLASS_PANELS else models[:1]
        draw = partial(confusion, result[CONFUSION], stages, shown)
        blocks.append(Plot("confusion", caption, draw))
    else:
        rows = result[PREDICTIONS][result[PREDICTIONS]["model"].isin(models)]
        draw = partial(figures.against_truth, rows, result.model["label"])
        blocks.append(Plot("predicted", "Each prediction against the truth.", draw))
    if ROC in result and len(stages) <= _MAX_CLASS_PANELS:
        curves = result[ROC][result[ROC]["model"].isin(models)]
        blocks.append(roc_plot(curves, "ROC curves of a class against the rest.", panel="stage"))
    if CALIBRATION in result and 0 < len(stages) <= _MAX_CLASS_PANELS:
        caption = "Calibration of the default model. On the diagonal, a probability is a true rate."
        draw = partial(figures.calibration, result[CALIBRATION])
        blocks.append(Plot("calibration", caption, draw))
    return Section(ACCURACY_SECTION, blocks)


def _panel(result: PublicResult) -> Section:
    metric, stages = shared.main_metrics(result)[0], result.model["stages"]
    curve = result[PANEL_CURVE][result[PANEL_CURVE]["metric"] == metric]
    full_score = shared.metric_row(result, "default")["value"]
    unit = "log odds of the class that is named" if stages else result.model["label"]
    shown = result[PANEL].filter(["view", "feature", "weight", "frequency", "stage"])
    weights = Plot(
        "panel",
        f"Weights are in {unit}, for one standard deviation of the prepared feature. Frequency is "
        "the share of folds whose own panel held the feature: where it is low, another feature "
        "would have served as well.",
        partial(figures.panel, result[PANEL], stages),
    )
    caption = "Held-out accuracy against size, with the features chosen anew in each fold."
    draw = partial(figures.panel_curve, curve, full_score, len(shown), metric_label(metric))
    table = Table(shown, "The panel that is saved, chosen on everyone.", PANEL.name)
    return Section(PANEL_SECTION, [weights, Plot("panel_curve", caption, draw), table])


def _views(result: PublicResult) -> Section | None:
    metrics = result[METRICS]
    alone = ONLY_VIEW.rows(metrics[metrics["metric"].isin(OVERALL_METRICS)], "model")
    if alone.empty:
        return None
    added = WITHOUT_VIEW.rows(result[COMPARISONS], "against").rename(columns={"against": "view"})
    caption = "What each view adds to all the others: a paired difference, among those who have it."
    table = metrics_table(added, caption, by=("view",), source=COMPARISONS.name, signed=True)
    plot = metrics_plot(alone, "Each view alone, among those who have it.", "views")
    return Section("What each view adds", [plot, table])


def _yardstick(result: PublicResult) -> Section | None:
    rows = result[COMPARISONS].query("against == 'yardstick'")
    if rows.empty:
        return None
    caption = f"Each model minus one of {', '.join(result.settings['yardstick'])} alone, paired."
    table = metrics_table(rows, caption, source=COMPARISONS.name, signed=True)
    return Section("Against the yardstick", [table])


def _batches(result: PublicResult) -> Section | None:
    if "batch_p" not in result.summary:
        return None
    measure = "Cramér's V" if result.model["stages"] else "The correlation ratio"
    blocks: list[Block] = [
        f"{measure} between batch and label is {result.summary['batch_strength']:.2f}. The model "
        "batch_only, above, shows what the batch achieves without any measurement."
    ]
    if len(rows := named_batches(result)):
        caption = "Each batch of ten or more people, under models trained on the other batches."
        rows, by = (
            rows[rows["metric"].isin([*OVERALL_METRICS, *RATES])],
            ("batch", "people", "model"),
        )
        blocks.append(metrics_table(rows, caption, by=by, source=BATCH_METRICS.name))
    return Section("Batches", blocks)


def _new_people(result: PublicResult) -> Section | None:
    rows = predicted_people(result)
    if rows["subject"].nunique() < MIN_SUMMARISED:
        return None
    draw = partial(figures.new_people, rows, result.model["stages"], result.model["label"])
    return Section("New people", [Plot("predictions", "The spread of the predictions.", draw)])


def _search_entries(result: PublicResult) -> Iterator[SearchEntry]:
    for row in result.get(PANEL).itertuples():
        target = f" for {row.stage}" if "stage" in row._fields else ""
        yield SearchEntry(
            row.feature, f"in the panel, from {row.view}", f"weight {row.weight:+.2f}{target}"
        )
