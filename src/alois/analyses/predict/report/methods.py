"""The steps that only `predict` takes."""

from collections.abc import Sequence

from alois.analyses.predict.panel import allowed_loss
from alois.analyses.predict.schema import PANEL
from alois.core.plurals import count_text
from alois.report.methods import Topics
from alois.report.privacy import PublicResult
from alois.report.wording import list_text


def indicators(result: PublicResult, views: list[str]) -> str:
    """Describe the dummy coding."""
    return f"Categorical predictors in {list_text(views)} were dummy-coded."


def softening(result: PublicResult) -> str:
    """Describe the standardisation, winsorising and imputation."""
    return (
        f"Features were standardised{' as in the fit' * result.applied}, and extreme values were "
        "shrunk as 2.5 tanh(z / 2.5). Missing values were imputed with the mean of the training "
        "set."
    )


def hot_deck(result: PublicResult, views: list[str]) -> str:
    """Describe the imputation that hides informative gaps from the learners."""
    return (
        f"Because missingness in {list_text(views)} was associated with the label, missing "
        "training values were instead drawn at random from the observed ones."
    )


def module_scores(result: PublicResult, count: int) -> str:
    """Describe the factor scores that were further inputs."""
    modules = count_text(count, "module")
    return f"The scores of {modules} of sparse factor analysis were added as predictors."


def view_models(result: PublicResult) -> str:
    """Describe the models of subsets of views."""
    return (
        "The ensemble was also fitted to each view alone and without each view in turn. These "
        "models were used for participants who lacked a view."
    )


def panel(result: PublicResult, full: float | None = None, scores: Sequence[list] = ()) -> str:
    """Describe the selection of the panel. Format 2 did not record the scores of its sizes."""
    stages, size = result.model["stages"], len(result[PANEL])
    text = (
        "A marker panel was chosen by forward selection of the features that best reproduced the "
        "spike-and-slab model's predictions (Piironen et al. 2020)."
    ) + " Its weights were refitted by ridge logistic regression." * (len(stages) > 2)
    if full is None:
        return text
    name, least = "AUC" if stages else "R²", full - allowed_loss(full)
    sizes = list_text((count for count, _ in scores), conjunction="or")
    verdict = f"The smallest to reach it had {count_text(size, 'feature')}"
    if dict(scores)[size] < least:  # type: ignore[arg-type]
        verdict = f"None reached it, so the largest ({size}) was used"
    return (
        f"{text} Panels of {sizes} features were scored within the training set, by the lower of "
        f"their cross-validated {name} and the {name} implied by the share of the full model's "
        f"signal that they reproduced. In the final model, the full ensemble scored {full:.3f}, "
        f"and a panel had to score {least:.3f}. {verdict}."
    )


def yardstick(result: PublicResult) -> str:
    """Describe the baseline model."""
    return (
        "The baseline model (the yardstick) was the same ensemble, fitted to "
        f"{list_text(result.settings['yardstick'])}."
    )


def coverage_test(result: PublicResult) -> str:
    """Describe the test of association between missing views and label."""
    return "The association of missing views with the label was tested by permutation."


def batches_held_out(result: PublicResult, count: int, fits: int | None = None) -> str:
    """Describe the leave-one-batch-out validation."""
    turns = "in turn" if fits in (None, count) else f"in {fits} groups"
    return f"To estimate accuracy in a new batch, {count} batches were held out {turns}."


def prediction(result: PublicResult, given: list[str], models: list[str]) -> str:
    """Describe how new people were predicted."""
    row = "sample" if result.summary["by_visit"] else "person"
    names = {"default": "the default model", "panel": "the panel"}
    classes = (
        " Probabilities assumed the class prevalences of the fitted cohort, and each participant "
        "was assigned to the class with the highest ratio of probability to prevalence."
    )
    return (
        f"Predictions were made for {count_text(result.summary['cases'], row)} with "
        f"{list_text(names[model] for model in models)}, from each participant's available data in "
        f"{list_text(given)}."
    ) + classes * bool(result.model["stages"])


TOPICS: Topics = {
    "data": [indicators, softening, hot_deck, module_scores],
    "model": [view_models, panel, yardstick, prediction],
    "validation": [coverage_test, batches_held_out],
}
