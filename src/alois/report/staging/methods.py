"""A methods paragraph for a staging result, written from its settings."""

from alois.data.result import ResultData
from alois.plurals import count_text
from alois.report.prediction.classes import ENGINE_REFERENCES

_REFERENCES = [
    "Anyaiwe DEO et al. (2018). Computational convolution of SELDI data "
    "for the diagnosis of Alzheimer's disease. High-Throughput 7, 14. doi:10.3390/ht7020014.",
    "Dieterle F, Ross A, Schlotterbeck G, Senn H (2006). Probabilistic quotient normalization as "
    "robust method to account for dilution of complex biological mixtures. Analytical Chemistry "
    "78, 4281-4290.",
]


def references(result: ResultData) -> list[str]:
    return _REFERENCES + ENGINE_REFERENCES[: None if _has_sparse_bayes(result) else -1]


def fitted_methods(result: ResultData) -> list[str]:
    return [_preparation(result), _models(result), _evaluation(result)]


def applied_methods(result: ResultData) -> list[str]:
    return [
        "Each spectrum was cleaned alone, aligned to the saved reference peaks and given to the "
        "saved model, in which every stage has the same prior probability. A person's "
        "probabilities are the mean over their accepted spectra. A spectrum was declined if it "
        "failed the quality checks, or if the roots of its peak heights correlated by less than "
        f"{result.summary['lowest_likeness']:.2f} with every typical training spectrum."
    ]


def _preparation(result: ResultData) -> str:
    if result.model["cleaning"]["is_profile"]:
        cleaning = (
            "Each raw profile was trimmed, resampled to even steps of log m/z, smoothed with a "
            "Gaussian, freed of its SNIP baseline and divided by its total ion current. Reference "
            "peaks were those of the aligned mean profile"
        )
    else:
        cleaning = (
            "Each peak list was divided by its sum. Reference peaks were the recurring masses"
        )
    return (
        f"{cleaning}, with a tolerance of {result.settings['tolerance']:g}%. A spectrum's masses "
        "were recalibrated to the reference, and its heights divided by their median ratio to the "
        "typical ones. The reference and all scaling were learned from training people only."
    )


def _has_sparse_bayes(result: ResultData) -> bool:
    """A result of format 1 has not."""
    return "sparse_bayes" in set(result.tables["blend"]["model"])


def _models(result: ResultData) -> str:
    bayes = ", spike-and-slab regression, discriminant analysis" * _has_sparse_bayes(result)
    return (
        f"The default model blends ridge and elastic-net logistic regression{bayes} and a forest "
        f"of {result.settings['trees']:,} trees, on log heights. Penalties, calibration and the "
        "blend were chosen on people held out within each training set, with all stages weighted "
        f"equally. On the same folds ran EE-kNN (k = {result.settings['neighbours']}) and the "
        "Manhattan classifier, with votes weighted by the size of each stage; the eigenmatrix "
        "classifier, by the smallest residual from two eigenvectors; and a coin flip."
    )


def _evaluation(result: ResultData) -> str:
    settings = result.settings
    share = settings["test_share"]
    split = (
        f"holding out {share:.0%} of people"
        if share
        else f"{result.summary['folds']} folds of people"
    )
    refitted = (
        "the default model was"
        if settings["shuffle_test"] == "default"
        else "two linear classifiers, of which the better counts, were"
    )
    return (
        f"Performance is the mean over {count_text(settings['repeats'], 'repeat')} of {split}, "
        "stratified by stage. A person's spectra stayed together and their probabilities were "
        "averaged. With over two stages, AUC is the mean of each against the rest. The 95% "
        "intervals come from a bootstrap of people. In the shuffled-label test, stages were "
        f"shuffled among people within the folds of the first repeat, and {refitted} refitted for "
        f"each of {settings['permutations']:,} shuffles. Peaks were tested by shuffling the "
        "Kruskal-Wallis statistic, with Benjamini-Hochberg correction."
    )
