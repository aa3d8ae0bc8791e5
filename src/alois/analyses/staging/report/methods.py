"""The methods text of staging. Each function writes the recorded step of its name."""

from alois.report.methods import Topics
from alois.report.privacy import PublicResult


def cleaning(result: PublicResult, is_profile: bool, trimmed: str) -> str:
    """How each spectrum was trimmed and normalised."""
    profile = (
        "Each raw profile was resampled to even steps of log m/z, smoothed with a Gaussian kernel, "
        "baseline-corrected by the SNIP algorithm and normalised to its total ion current."
    )
    removed = f"Each spectrum was trimmed of {trimmed}. " * bool(trimmed)
    return removed + (
        profile if is_profile else "Each peak list was normalised to its total intensity."
    )


def reference_peaks(result: PublicResult, is_profile: bool) -> str:
    """How the reference peaks were chosen, and spectra aligned to them."""
    peaks = "those of the aligned mean profile" if is_profile else "the recurring masses"
    return (
        f"Reference peaks were {peaks}, with a mass tolerance of "
        f"{result.settings['tolerance']:g}%. Each spectrum's masses were recalibrated to the "
        "reference. Its intensities were scaled by probabilistic quotient normalisation (Dieterle "
        "et al. 2006), and log-transformed for the default model."
    )


def paper_classifiers(result: PublicResult) -> str:
    """Which published classifiers ran beside the default model."""
    return (
        "Random guessing and three published classifiers (Anyaiwe et al. 2018) were evaluated on "
        f"the same folds: EE-kNN (k = {result.settings['neighbours']}) and the Manhattan "
        "classifier, with votes weighted by the size of each stage, and the eigenmatrix "
        "classifier, by the smallest residual from two eigenvectors."
    )


def each_batch(result: PublicResult, alone: bool) -> str:
    """How each batch was scored."""
    own = ", and again under models trained on that batch alone"
    return f"Accuracy was also measured separately in each batch{own * alone}."


def peak_test(result: PublicResult, within_batches: bool) -> str:
    """How each peak was tested between the stages."""
    return (
        "Each peak was tested by the Kruskal-Wallis statistic, with stages permuted"
        f"{' within batches' * within_batches}, and the false discovery rate was "
        "controlled over all peaks (Benjamini and "
        "Hochberg 1995)."
    )


def staging(result: PublicResult) -> str:
    """How new spectra were staged or declined."""
    return (
        "Each spectrum was aligned to the reference peaks and classified by the fitted model, with "
        "equal prior probabilities for the stages. A participant's probabilities were averaged "
        "over their spectra. A spectrum was left unclassified if it failed quality control, or if "
        "the square roots of its intensities correlated by less than "
        f"{result.summary['lowest_likeness']:.2f} with every typical training spectrum."
    )


TOPICS: Topics = {
    "data": [cleaning, reference_peaks],
    "model": [paper_classifiers, staging],
    "validation": [each_batch, peak_test],
}
