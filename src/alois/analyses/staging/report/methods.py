"""The methods text of staging. Each function writes the recorded step of its name."""

from alois.report.methods import Topics
from alois.report.privacy import PublicResult


def cleaning(result: PublicResult, is_profile: bool, trimmed: str) -> str:
    """How each spectrum was trimmed and normalised."""
    profile = (
        "Each raw profile was resampled to even steps of log m/z, smoothed with a Gaussian, freed "
        "of its SNIP baseline and divided by its total ion current."
    )
    removed = f"Each spectrum was trimmed of {trimmed}. " * bool(trimmed)
    return removed + (profile if is_profile else "Each peak list was divided by its sum.")


def reference_peaks(result: PublicResult, is_profile: bool) -> str:
    """How the reference peaks were chosen, and spectra aligned to them."""
    peaks = "those of the aligned mean profile" if is_profile else "the recurring masses"
    return (
        f"Reference peaks were {peaks}, with a tolerance of {result.settings['tolerance']:g}%. A "
        "spectrum's masses were recalibrated to the reference, and its heights divided by their "
        "median ratio to the typical ones (Dieterle et al. 2006). The default model saw their logs."
    )


def paper_classifiers(result: PublicResult) -> str:
    """Which published classifiers ran beside the default model."""
    return (
        "On the same folds ran a coin flip and three published classifiers (Anyaiwe et al. 2018): "
        f"EE-kNN (k = {result.settings['neighbours']}) and the Manhattan classifier, with votes "
        "weighted by the size of each stage, and the eigenmatrix classifier, by the smallest "
        "residual from two eigenvectors."
    )


def each_batch(result: PublicResult, alone: bool) -> str:
    """How each batch was scored."""
    own = ", and again under models trained on that batch alone"
    return f"Each batch's held-out people were scored apart{own * alone}."


def peak_test(result: PublicResult, within_batches: bool) -> str:
    """How each peak was tested between the stages."""
    return (
        "Each peak was tested by the Kruskal-Wallis statistic, with stages shuffled"
        f"{' within batches' * within_batches}, and corrected over all peaks (Benjamini and "
        "Hochberg 1995)."
    )


def staging(result: PublicResult) -> str:
    """How new spectra were staged or declined."""
    return (
        "Each spectrum was aligned to the saved reference peaks and given to the saved model, in "
        "which every stage has the same prior probability. A person's probabilities are the mean "
        "over their accepted spectra. A spectrum was declined if it failed the quality checks, or "
        "if the roots of its peak heights correlated by less than "
        f"{result.summary['lowest_likeness']:.2f} with every typical training spectrum."
    )


TOPICS: Topics = {
    "data": [cleaning, reference_peaks],
    "model": [paper_classifiers, staging],
    "validation": [each_batch, peak_test],
}
