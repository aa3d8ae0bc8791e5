"""The methods text of the study's design, and the warning that a confounded one opens with."""

from alois.core.result import ResultData
from alois.design.covariate_design import MIN_NEW_BATCH
from alois.report.methods import Topics
from alois.report.wording import list_text


def confounding(result: ResultData) -> list[str]:
    """The sentences that come first where batches or covariates determine an outcome."""
    design = result.summary.get("design", {})
    return [
        f"In this study, {outcome} cannot be told apart from "
        + list_text(f"the batch ({name})" if name in design["batches"] else name for name in terms)
        + ": they are confounded, so an effect can be neither shown nor ruled out."
        for outcome, terms in design.get("confounded", {}).items()
    ]


def splines(result: ResultData, degrees: dict[str, int]) -> str:
    """Describe the coding of numeric covariates."""
    terms = list_text(f"{name} ({count} degrees of freedom)" for name, count in degrees.items())
    return f"Natural cubic splines were used for {terms}."


def estimated_covariates(result: ResultData, covariates: list[str]) -> str:
    """Describe the treatment of missing covariates."""
    return (
        f"For the adjustment, missing values of {list_text(covariates)} were estimated from the "
        "measurements by ridge regression."
    )


def harmonisation(result: ResultData, views: list[str], batches: list[str]) -> str:
    """Describe the removal of batch effects."""
    if result.applied:
        return (
            f"Batches ({list_text(batches)}) of {list_text(views)} were harmonised with the fit's "
            f"estimates or, for a new batch of at least {MIN_NEW_BATCH} samples, with its own."
        )
    return (
        f"Batches ({list_text(batches)}) of {list_text(views)} were harmonised in level and spread "
        "by ComBat (Johnson et al. 2007), and remained covariates of the later analyses."
    )


TOPICS: Topics = {"data": [splines, estimated_covariates, harmonisation]}
