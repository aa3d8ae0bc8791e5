"""The methods text of the study's design, and the warning that a confounded one opens with."""

from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.design.covariate_design import MIN_NEW_BATCH
from alois.report.methods import Topics
from alois.report.privacy import MIN_SUMMARISED
from alois.report.wording import list_text


def design_warnings(result: ResultData) -> list[str]:
    """The sentences that come first: on a confounded design, and on the fit's own people."""
    design, seen = result.summary.get("design", {}), result.summary.get("fitted_samples", 0)
    circular = (
        f"The model has already seen the people of {count_text(seen, 'sample')} here, who cannot "
        "confirm it and are left out of every test."
    )
    return [
        f"In this study, {'some groups of ' * (outcome in design['partly'])}{outcome} cannot be "
        "told apart from "
        + list_text(f"the batch ({name})" if name in design["batches"] else name for name in terms)
        + ": they are confounded, so an effect can be neither shown nor ruled out."
        + " The other groups can still be compared with each other." * (outcome in design["partly"])
        for outcome, terms in design.get("confounded", {}).items()
    ] + [circular] * bool(seen)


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
        f"Batches ({list_text(batches)}) of {list_text(views)} were harmonised in mean and "
        "variance by ComBat (Johnson et al. 2007), with shrinkage limited to two standard errors, "
        "and remained covariates of the later analyses."
    )


def harmonised_features(result: ResultData, count: int) -> str:
    """Describe the choice of the features that were harmonised."""
    return (
        "Harmonisation was limited to features whose mean or variance differed between batches in "
        f"the training set (F-test or Brown-Forsythe test, p < 0.025), {count:,} in the final "
        "model."
    )


def harmonised_scores(result: ResultData) -> str:
    """Describe the harmonisation of the modules' scores."""
    return (
        "Scores whose mean or variance still differed between batches (F-test or Brown-Forsythe "
        "test, p < 0.025) were also harmonised (Chen et al. 2022)."
    )


def splines_if_curved(result: ResultData, covariates: list[str]) -> str:
    """Describe the coding of the numeric covariates that only the models have."""
    return (
        f"A natural cubic spline replaced the linear term of {list_text(covariates)} if it fitted "
        "any score or feature better (F-test with Bonferroni's correction, p < 0.05)."
    )


def duplicates(result: ResultData, samples: int, people: int) -> str:
    """Describe the treatment of copies and technical replicates."""
    return (
        f"From their distances to their nearest neighbours, {samples:,} samples were identified as "
        f"duplicates or technical replicates of {count_text(people, 'person')}. They were treated "
        "as repeated samples."
    )


def visits(
    result: ResultData, people: int, samples: int, followed: int, follow_up: float, unit: str
) -> str:
    """Describe the people and their visits."""
    span = f", over a median of {follow_up:g} {unit or 'units of time'}" * (
        followed >= MIN_SUMMARISED
    )
    return (
        f"The {count_text(samples, 'sample')} came from {count_text(people, 'person')}, of whom "
        f"{followed:,} had several{span}."
    )


def matched_visits(result: ResultData, window: float, dated: bool) -> str:
    """Describe how the rows of different tables were joined."""
    return (
        "Measurements of one person counted as one visit if they had the same visit code, or lay "
        f"within {window:.3g} {'days' if dated else 'units of time'} of each other."
    )


def polygenic_score(
    result: ResultData, name: str, variants: int, found: int, coverage: float, at_apoe: int
) -> str:
    """Describe one polygenic score."""
    return (
        f"The polygenic score {name} was the weighted sum of effect alleles at {found:,} of its "
        f"{variants:,} variants, which held {coverage:.0%} of the absolute weight. Missing calls "
        f"were imputed with the mean."
    ) + f" A second version left out the {at_apoe:,} within 1 Mb of APOE." * bool(at_apoe)


def other_platform(
    result: ResultData, views: list[str], by_gene: bool, is_logged: bool, is_levelled: bool
) -> str:
    """Describe the transfer of a model to another scale."""
    done = [
        f"matched to the model's by {'gene' if by_gene else 'name'}",
        "log-transformed" * is_logged,
        "normalised for each sample's overall level" * is_levelled,
        "standardised within the new cohort",
    ]
    return (
        f"As their scale differed from the fit's, the features of {list_text(views)} were "
        f"{list_text(filter(None, done))}."
    )


def fitted_people(result: ResultData, samples: int) -> str:
    """Describe the exclusion of the fit's own people from the tests of `apply`."""
    return (
        f"Of the samples, {samples:,} came from people who had been used to fit the model. They "
        "were scored, but excluded from all tests."
    )


TOPICS: Topics = {
    "data": [
        duplicates,
        splines,
        estimated_covariates,
        harmonisation,
        harmonised_features,
        harmonised_scores,
        fitted_people,
        polygenic_score,
        other_platform,
        visits,
        matched_visits,
    ],
    "outcomes": [splines_if_curved],
}
