"""The sentences that open a staging report."""

from alois.analyses.staging.schema import PEAKS, QUALITY
from alois.core.plurals import count_text
from alois.report.privacy import PublicResult, too_few
from alois.report.wording import list_text, p_text
from alois.stats.significance import ALPHA
from alois.supervised.report.blocks import (
    deciding_tests,
    is_above_chance,
    performance_text,
    shuffle_test_name,
)
from alois.supervised.schema import AMONG_BATCH, AMONG_EVERYONE, METRICS, PREDICTIONS, SHUFFLE_TEST

QUOTED_METRICS = ("accuracy", "balanced_accuracy", "auc")


def fitted_findings(result: PublicResult) -> list[str]:
    """The findings of a fit: the shuffled-label test, accuracy, marker peaks and batches."""
    summary, stages = result.summary, result.model["stages"]
    sizes = (f"{name}: {n:,}" for name, n in zip(stages, summary["stage_sizes"], strict=True))
    performance = performance_text(result, "default", *QUOTED_METRICS)
    p = result[SHUFFLE_TEST].set_index("among")["p"]
    findings = [
        _headline(result),
        f"On held-out people, the default model has {performance}.",
        f"{count_text(summary['people'], 'person')} ({list_text(sizes)}) gave "
        f"{count_text(summary['spectra'], 'usable spectrum')}, as {summary['kind']}.",
        _peaks(result),
    ]
    if "batch_p" in summary:
        test = f"(p = {p_text(summary['batch_p'])})"
        if summary["batch_p"] <= ALPHA and "design" in summary:
            sentence = f"Batch alone predicts stage {test}, and the figures allow for that."
        elif summary["batch_p"] <= ALPHA:
            sentence = f"Batch alone predicts stage {test}, so these figures may reflect the batch."
        else:
            sentence = f"There is no evidence that batch predicts stage {test}."
        if AMONG_BATCH in p:
            sentence += f" With stages shuffled only within batches, p = {p_text(p[AMONG_BATCH])}."
        findings.append(sentence)
    return findings


def _headline(result: PublicResult) -> str:
    """The first sentence, which claims success only if every test passes."""
    p, design = deciding_tests(result), result.summary.get("design", {})
    tested = f"({shuffle_test_name(result)}, p = {p_text(p[AMONG_EVERYONE])})"
    beyond = f" beyond {list_text(design['confounders'])}" if design.get("confounders") else ""
    if design.get("confounded"):
        return "Nothing was learned, so everyone is given the same probability of each stage."
    if p[AMONG_EVERYONE] > ALPHA:
        return f"There is no evidence that the spectra tell the stages apart{beyond} {tested}."
    if p.max() > ALPHA:
        return (
            "Caution: there is no evidence of a signal beyond the batch (with stages shuffled only "
            f"within batches, p = {p_text(p.max())})."
        )
    if result.summary.get("batch_p", 1.0) <= ALPHA and not design:  # format 2 did not allow for it
        return f"Caution: the spectra differ between stages {tested}, but so do the batches."
    if not is_above_chance(result):
        return (
            f"The evidence is weak: the spectra are related to the stage {tested}, but the default "
            f"model's interval{beyond} includes chance."
        )
    return f"The spectra tell the stages apart better than chance{beyond and ','}{beyond} {tested}."


def applied_findings(result: PublicResult) -> list[str]:
    """The findings of `apply`: who was staged or declined, and any accuracy."""
    summary, predicted = result.summary, result[PREDICTIONS]["predicted"]
    counts = (f"{(predicted == name).sum():,} as {name}" for name in result.model["stages"])
    staged, few = count_text(summary["people"], "person"), too_few(summary["people"], "predictions")
    findings = [f"Staged {staged}. {few}" if few else f"Staged {staged}: {list_text(counts)}."]
    if summary["spectra_declined"]:
        faults = result[QUALITY].query("fault != ''")["fault"].value_counts()
        reasons = "; ".join(f"{why}: {n:,}" for why, n in faults.items())
        findings.append(
            f"Declined {count_text(summary['spectra_declined'], 'spectrum')} ({reasons}), which "
            f"leaves {count_text(summary['people_declined'], 'person')} without a stage."
        )
    if METRICS in result:
        known = count_text(sum(summary["stage_sizes"]), "person")
        performance = performance_text(result, "default", *QUOTED_METRICS)
        findings.append(f"On {known} of known stage and new to it, the model has {performance}.")
    return findings


def _peaks(result: PublicResult) -> str:
    peaks = result[PEAKS]
    markers, tested = peaks[peaks["q"] <= ALPHA], count_text(len(peaks), "peak")
    if markers.empty:
        return f"None of {tested} differs between stages on its own (q <= {ALPHA})."
    clearest = list_text(f"{mz:,.1f}" for mz in markers["mz"].head(3))
    verb = "differs" if len(markers) == 1 else "differ"
    return (
        f"{len(markers):,} of {tested} {verb} between stages (q <= {ALPHA}), led by m/z {clearest}."
    )
