"""The report of a staging result."""

from collections.abc import Iterator
from functools import partial

from alois.analyses.staging.report import figures
from alois.analyses.staging.report import methods as staging
from alois.analyses.staging.report.cards import ACCURACY_SECTION, PEAKS_SECTION, cards
from alois.analyses.staging.report.findings import QUOTED_METRICS, applied_findings, fitted_findings
from alois.analyses.staging.schema import (
    BATCHES,
    DENDROGRAM,
    DENDROGRAM_LEAVES,
    DISTANCES,
    MEAN_SPECTRA,
    PEAKS,
    PROJECTIONS,
    QUALITY,
)
from alois.prepare import design_methods
from alois.prepare import methods as preparation
from alois.report.blocks import Outline, Plot, Search, SearchEntry, Section, Table, Term
from alois.report.drawing.colors import Colors
from alois.report.methods import describe
from alois.report.privacy import MIN_SUMMARISED, PublicResult
from alois.report.wording import stated
from alois.stats.significance import ALPHA
from alois.supervised.report import blocks as shared
from alois.supervised.report import methods as prediction
from alois.supervised.report.blocks import metrics_plot, metrics_table, roc_plot, shuffle_section
from alois.supervised.report.figures import confusion
from alois.supervised.report.glossary import TERMS
from alois.supervised.schema import (
    BATCH_METRICS,
    CONFUSION,
    ERRORS,
    LEAN,
    METRICS,
    ORDERED_ERRORS,
    PREDICTIONS,
    ROC,
    TWO_CLASS_ERRORS,
)

_MAIN_MODELS = ("default", "ee_knn", "manhattan", "eigenmatrix")
_SHOWN_PEAKS = 20  # rows of the table, before it is expanded
_TERMS = (Term("m/z", ("m/z",), "A peak's mass over its charge."),)


def outline(result: PublicResult) -> Outline:
    """The report of a fit, or of `apply` on new spectra."""
    if result.applied:
        findings = applied_findings(result)
        sections = [_new_people(result), _performance(result), _errors(result)]
    else:
        findings = fitted_findings(result)
        parts = (_performance, shuffle_section, _errors, _batches, _peaks, _votes, _geometry)
        sections = [part(result) for part in parts]
    colors = Colors(
        stages=shared.stage_colors(result.model["stages"]),
        models=shared.model_colors("ee_knn", "manhattan", "eigenmatrix"),
    )
    return Outline(
        "Staging from mass spectra",
        findings,
        [section for section in sections if section],
        describe(
            result, preparation.TOPICS, design_methods.TOPICS, prediction.TOPICS, staging.TOPICS
        ),
        cards(result),
        colors,
        [*TERMS, *_TERMS],
        Search("a peak", partial(_search_entries, result)),
    )


def _performance(result: PublicResult) -> Section | None:
    stages = result.model["stages"]
    if METRICS not in result:
        return None
    overall = result[METRICS][result[METRICS]["metric"].isin(QUOTED_METRICS)]
    models = [model for model in _MAIN_MODELS if (overall["model"] == model).any()]
    few = len(stages) <= figures.MAX_ROWS
    blocks: list[str | Plot | Table] = [
        metrics_table(overall, "By person, with 95% intervals."),
        Plot(
            "confusion",
            "People by true and predicted stage (mean over repeats), shaded by share of the row.",
            partial(confusion, result[CONFUSION], stages, models if few else models[:1]),
        ),
    ]
    if not result.applied:
        shares = shared.blend_text(result)
        caption = "Every model on the same held-out people, with 95% intervals."
        blocks[:0] = [
            f"Quote the default model, which is the one that is saved ({shares}). Picking the best "
            "row of this table afterwards would flatter it.",
            metrics_plot(overall, caption, "metrics"),
        ]
    if ROC in result and few:
        curves = result[ROC][result[ROC]["model"].isin(models)]
        blocks.append(roc_plot(curves, "ROC curves of a stage against the rest.", panel="stage"))
    return Section(ACCURACY_SECTION, blocks)


def _errors(result: PublicResult) -> Section | None:
    if not (result.model["ordered"] and METRICS in result):
        return None
    metrics, stages = result[METRICS], result.model["stages"]
    captions = {
        TWO_CLASS_ERRORS: f"Two classes: {stages[0]} against all later stages. Type 1 errors are a "
        f"share of {stages[0]}, and type 2 errors a share of the others.",
        ORDERED_ERRORS: "Ordered stages: a type 1 error stages someone too late, and a type 2 "
        "error too early. Each is a share of the people in whom it can be made.",
    }
    blocks = []
    for names, caption in list(captions.items())[: len(stages) - 1]:  # for two stages, they agree
        rows = metrics[metrics["metric"].isin(names)]
        short = rows["metric"].map(dict(zip(names, ERRORS, strict=True)))
        blocks.append(metrics_table(rows.assign(metric=short), caption))
    return Section("Errors and power", blocks)


def _batches(result: PublicResult) -> Section | None:
    if BATCH_METRICS not in result:
        return None
    metrics, summary = result[BATCH_METRICS], result.summary
    counts = result[BATCHES].pivot(index="batch", columns="stage", values="people")
    counts = counts[result.model["stages"]].reset_index(allow_duplicates=True)
    blocks: list[str | Table] = [
        f"Cramér's V between batch and stage is {summary['batch_cramers_v']:.2f}. The model "
        "batch_only, above, shows what the batch achieves without any spectrum.",
        Table(counts, "People in each batch.", BATCHES.name),
    ]
    metrics = metrics[metrics["metric"].isin(QUOTED_METRICS)]
    for trained_on, words in (("batch", "that batch alone"), ("all", "all batches")):
        rows = metrics[metrics["trained_on"] == trained_on]
        if rows["value"].notna().any():
            caption = f"Each batch's held-out people, under models trained on {words}."
            shown, by = rows[rows["model"].isin(_MAIN_MODELS)], ("batch", "model")
            blocks.append(metrics_table(shown, caption, by=by, source=BATCH_METRICS.name))
    return Section("Batches", blocks)


def _peaks(result: PublicResult) -> Section:
    peaks, is_profile = result[PEAKS], result.model["cleaning"]["is_profile"]
    markers = peaks[peaks["q"] <= ALPHA]
    spectra = Plot(
        "mean_spectra",
        f"Mean spectrum of each stage{_truncation_note(result)}."
        + " Dashed lines mark the peaks that differ most clearly." * (not markers.empty),
        partial(figures.mean_spectra, result[MEAN_SPECTRA], markers, is_profile),
    )
    shown = peaks[["mz", "highest_in", "lowest_in", "ratio", "explained", "p", "q"]]
    shown = shown.assign(mz=shown["mz"].map("{:,.1f}".format))
    caption = (
        "The peaks that differ most. Ratio compares mean heights in the highest and lowest "
        "stage; explained is the share of the variance of ranks that lies between stages."
    )
    return Section(PEAKS_SECTION, [spectra, Table(shown, caption, PEAKS.name, _SHOWN_PEAKS)])


def _votes(result: PublicResult) -> Section:
    stages = result.model["stages"]
    models = {"ee_knn": "EE-kNN votes", "manhattan": "Manhattan votes", "default": "Default model"}
    caption = (
        "One bar a held-out person: the shares of their peaks' votes, which are their fuzzy "
        "memberships, and the default model's probabilities."
    )
    draw = partial(figures.votes, result[PREDICTIONS], stages, models)
    blocks: list[Plot | Table] = [Plot("votes", caption, draw)]
    if LEAN in result:
        caption = f"The lean of each stage's people, from -1 ({stages[0]}) to 1 ({stages[-1]})."
        blocks.append(Table(result[LEAN], caption, LEAN.name))
    return Section("Votes and fuzzy staging", blocks)


def _geometry(result: PublicResult) -> Section:
    stages = result.model["stages"]
    return Section(
        "Projections and distances",
        [
            Plot(
                "projections",
                "Each stage's people (columns) on each stage's two leading eigenvectors (rows), in "
                "the first fold. Filled points were held out. Open points on the diagonal shaped "
                "those eigenvectors, and so spread widely even when stages do not differ.",
                partial(figures.projection_grid, result[PROJECTIONS], stages),
            ),
            Plot(
                "dendrogram",
                f"Average linkage of {len(result[DENDROGRAM_LEAVES]):,} people.",
                partial(figures.dendrogram, result[DENDROGRAM], result[DENDROGRAM_LEAVES], stages),
            ),
            Plot(
                "distances",
                "Each curve is one held-out person's distance to the first fold's training people"
                f"{_truncation_note(result)}.",
                partial(figures.distance_curves, result[DISTANCES], stages),
            ),
        ],
    )


def _truncation_note(result: PublicResult) -> str:
    many = len(result.model["stages"]) > figures.MAX_ROWS
    return f" (the first {figures.MAX_ROWS} stages are shown)" * many


def _new_people(result: PublicResult) -> Section | None:
    similarities, blocks = result[QUALITY]["likeness"].dropna(), []
    if result.summary["people"] >= MIN_SUMMARISED:
        predictions, models = result[PREDICTIONS], {"default": "Probability"}
        draw = partial(figures.votes, predictions, result.model["stages"], models)
        caption = "One bar a person: the probability of each stage."
        blocks.append(Plot("probabilities", caption, draw))
    if len(similarities):
        limit = result.summary["lowest_likeness"]
        draw = partial(figures.similarity_histogram, similarities, limit)
        blocks.append(Plot("likeness", "Spectra to the left of the line are declined.", draw))
    return Section("New spectra", blocks) if blocks else None


def _search_entries(result: PublicResult) -> Iterator[SearchEntry]:
    for row in result.get(PEAKS).itertuples():
        found = f"highest in {row.highest_in}" if row.q <= ALPHA else "no clear difference"
        yield SearchEntry(f"m/z {row.mz:.1f}", "peak", f"{found} ({stated('q', row.q)})")
