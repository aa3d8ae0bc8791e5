"""The steps that `predict` and `staging` share, as they share an engine."""

from alois.core.plurals import count_text
from alois.report.methods import Topics
from alois.report.privacy import PublicResult
from alois.report.wording import list_text

_PARTS = {
    "logistic": "ridge logistic regression",
    "linear": "ridge regression",
    "sparse_logistic": "elastic-net logistic regression (Zou and Hastie 2005)",
    "sparse_linear": "elastic-net regression (Zou and Hastie 2005)",
    "sparse_bayes": "spike-and-slab linear regression (George and McCulloch 1993)",
    "discriminant": "shrunken discriminant analysis",
    "forest": "a random forest of {trees:,} trees (Breiman 2001)",
}


def default_model(result: PublicResult, parts: list[str]) -> str:
    """Describe the blend and its learners."""
    blended = list_text(_PARTS[part].format(trees=result.settings["trees"]) for part in parts)
    called = (
        " Probabilities were then rescaled to the class prevalences, and each participant was "
        "assigned to the class with the highest ratio of probability to prevalence."
    )
    classes = bool(result.model["stages"])
    return (
        f"The default model was an ensemble of {blended}. Penalties, ensemble weights and "
        "calibration were chosen by cross-validation within each training set"
        f"{', with all classes weighted equally' * classes}."
    ) + called * (classes and result.analysis == "predict")


def cross_validation(result: PublicResult, folds: int, repeats: int) -> str:
    """Describe the folds and the bootstrap."""
    share, summary = result.settings.get("test_share"), result.summary
    split = f"a {share:.0%} hold-out split" if share else f"{folds}-fold cross-validation"
    pooled = "evaluated separately" if result.model.get("by_visit") else "averaged"
    sizes = zip(result.model["stages"], summary.get("stage_sizes", ()), strict=False)
    label = result.settings.get("label") or "the stage"
    classes = list_text(f"{name} (n = {size:,})" for name, size in sizes)
    sentences = [
        f"The label was {label}" + f", with the classes {classes}" * bool(classes) + ".",
        f"Performance was estimated by {count_text(repeats, 'repeat')} of {split} by participant, "
        "stratified by the label. All preprocessing and tuning used the training set alone.",
        f"A participant's samples were kept in one fold, and their predictions were {pooled}."
        * (summary.get("samples", summary.get("spectra")) > summary["people"]),
        "The AUC was averaged over each class against the rest."
        * (len(result.model["stages"]) > 2),
        "The 95% confidence intervals came from a bootstrap of participants.",
    ]
    return " ".join(filter(None, sentences))


def conditional_accuracy(result: PublicResult, confounders: list[str]) -> str:
    """Describe how accuracy was made conditional on the confounders."""
    names = list_text(confounders, len(confounders))
    if not result.model["stages"]:
        return f"R² and the correlation were partial, given {names}."
    where = "when accuracy was measured" if result.applied else "in training and in testing"
    return (
        (
            f"The classes were balanced on {names} by overlap weights (Li and Li 2019), {where}, "
            "from a ridge logistic model of the propensity."
        )
        + " Where enough batches held every class, the test weights were raked to balance each."
        * bool(result.summary["design"]["batches"])
    )


def shuffle_test(result: PublicResult, among: list[str]) -> str:
    """Describe the permutation test of the labels."""
    quick = result.settings["shuffle_test"] == "linear"
    refitted = "the better of two linear models" if quick else "the ensemble"
    again = f" The test was repeated with permutations only among {' and among '.join(among[1:])}."
    return (
        f"Significance was assessed by {result.settings['permutations']:,} permutations of the "
        f"labels within the folds of the first repeat, refitting {refitted} each time."
    ) + again * (len(among) > 1)


def batch_test(result: PublicResult) -> str:
    """Describe the test of association between batch and label."""
    columns = list_text(result.settings["batch"] or result.summary["design"]["batches"][:1])
    return f"The association of batch ({columns}) with the label was tested by permutation."


def external_test(result: PublicResult) -> str:
    """Describe the scoring of new people."""
    return (
        "Accuracy was measured in participants with a known label who had not been used for "
        "training, with 95% confidence intervals from a bootstrap of participants."
    )


TOPICS: Topics = {
    "model": [default_model],
    "validation": [cross_validation, conditional_accuracy, shuffle_test, batch_test, external_test],
}
