"""The steps that only `predict` takes."""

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
    return f"The scores of {modules} of sparse factor analysis were further inputs."


def view_models(result: PublicResult) -> str:
    """Describe the models of subsets of views."""
    return (
        "It was also fitted to each view alone and to all but each, and those models judged anyone "
        "who lacked a view."
    )


def panel(result: PublicResult) -> str:
    """Describe the selection of the panel."""
    refitted = " Its weights were refitted by ridge logistic regression."
    return (
        "The panel's features were those that best reproduced the spike-and-slab scores, by "
        "forward selection (Piironen et al. 2020). Its size was the smallest, up to "
        f"{result.settings['max_panel']}, whose AUC or R² within the training set fell short of "
        "the full model's by at most a tenth of that model's distance from 1, with a tolerance "
        "between 0.002 and 0.01. If none did, it was that limit."
    ) + refitted * (len(result.model["stages"]) > 2)


def yardstick(result: PublicResult) -> str:
    """Describe the baseline model."""
    return f"The yardstick was the default model on {list_text(result.settings['yardstick'])}."


def coverage_test(result: PublicResult) -> str:
    """Describe the test of association between missing views and label."""
    return "Whether the set of views that a person has goes with the label was tested by shuffling."


def batches_held_out(result: PublicResult, count: int, fits: int | None = None) -> str:
    """Describe the leave-one-batch-out validation."""
    turns = "in turn" if fits in (None, count) else f"in {fits} groups"
    return f"Of the batches, {count} were held out {turns} from the whole procedure."


def prediction(result: PublicResult, given: list[str], models: list[str]) -> str:
    """Describe how new people were predicted."""
    names = {"default": "the default model", "panel": "the panel"}
    classes = (
        " Probabilities assume the classes' shares of the fitted cohort, and a person is called by "
        "the class whose probability rose most above its share."
    )
    return (
        f"Each person was judged by {list_text(names[model] for model in models)}, from what they "
        f"have of {list_text(given)}."
    ) + classes * bool(result.model["stages"])


TOPICS: Topics = {
    "data": [indicators, softening, hot_deck, module_scores],
    "model": [view_models, panel, yardstick, prediction],
    "validation": [coverage_test, batches_held_out],
}
