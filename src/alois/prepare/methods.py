"""The steps from files to prepared views, which several analyses share."""

from collections.abc import Mapping, Sequence

from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.report.methods import Topics
from alois.report.wording import list_text

_KINDS = {
    "continuous": "continuous values",
    "log": "logarithms",
    "intensity": "linear intensities",
    "counts": "read counts",
    "proportions": "parts of a whole (Aitchison 1982)",
    "binary": "binary values",
    "genotype": "allele counts",
}


def genotype_checks(
    result: ResultData, views: list[str], read: int, passed: int, faults: list[str]
) -> str:
    """Describe the quality control of SNPs."""
    exact = " (exact test; Wigginton et al. 2005)" * any("Hardy" in fault for fault in faults)
    return (
        f"SNPs of {list_text(views)} were dropped for {list_text(faults, conjunction='or')}"
        f"{exact}, which left {passed:,} of {read:,}. Values count the minor allele."
    )


def ld_pruning(result: ResultData, views: list[str], r2: float, window: int, left: int) -> str:
    """Describe pruning for linkage disequilibrium."""
    return (
        f"Pruning for linkage disequilibrium (r² above {r2:g} within {window:,} SNPs) left "
        f"{count_text(left, 'SNP')} in {list_text(views)}."
    )


def allele_alignment(result: ResultData, views: list[str]) -> str:
    """Describe the alignment of alleles with a fit's."""
    return f"The SNPs of {list_text(views)} were made to count the alleles that the fit counted."


def thinning(result: ResultData, views: list[str], before: int, after: int, rule: str) -> str:
    """Describe the cut to a maximum number of features."""
    return f"{_subject(views)} thinned from {before:,} features to the {after:,} {rule}."


def copies(result: ResultData, views: list[str], of: str, count: int) -> str:
    """Describe the removal of features that another view has too."""
    return (
        f"From {list_text(views)}, we removed {count_text(count, 'feature')} that {of} also held."
    )


def rare_features(result: ResultData, views: list[str], reason: str) -> str:
    """Describe the filter on rare features."""
    return f"A feature of {list_text(views)} was left out if {reason}."


def preparation(result: ResultData, views: list[str], kind: str, how: str) -> str:
    """Describe a view's normalisation."""
    if not how:
        return f"{_subject(views)} taken as {_KINDS[kind]}, with no transformation."
    return f"{_subject(views)} taken as {_KINDS[kind]}, {how}."


def censoring(result: ResultData, views: list[str]) -> str:
    """Describe the treatment of values under a limit of detection."""
    return (
        f"Undetected values of {list_text(views)} were treated as left-censored, under a normal "
        "selection model for each feature (Heckman 1979). Values under a limit common to all "
        "samples took their expected value, and those of samples with a higher limit were drawn "
        "from the model."
    )


def outliers(result: ResultData, views: list[str]) -> str:
    """Describe the exclusion of outlying people."""
    return (
        f"A person's row of {list_text(views, conjunction='or')} was set aside as an outlier if "
        "most of its values were one number, or if its robust z-scores were far beyond everyone "
        "else's and were not explained by its batch, the leading principal components or a "
        "pattern that several people shared."
    )


def subset(result: ResultData, groups: Mapping[str, Sequence[str]]) -> str:
    """Describe the restriction of the fit to some groups."""
    return f"Only people with {_groups(groups)} were fitted."


def screen(
    result: ResultData, views: list[str], controls: Mapping[str, Sequence[str]], p: float
) -> str:
    """Describe the screening of features against controls."""
    return (
        f"Features of {list_text(views)} were kept if they differed from people with "
        f"{_groups(controls)}, who were not fitted (Welch's test, p < {p:g})."
    )


def adjustment(result: ResultData, views: list[str], covariates: list[str]) -> str:
    """Describe the adjustment for covariates."""
    how = "with the fit's coefficients" if result.applied else "by linear regression"
    return f"{_subject(views)} adjusted for {list_text(covariates)} {how}."


def _subject(views: list[str]) -> str:
    return f"The views {list_text(views)} were" if len(views) > 1 else f"The view {views[0]} was"


def _groups(groups: Mapping[str, Sequence[str]]) -> str:
    return list_text(f"{column} {' or '.join(names)}" for column, names in groups.items())


TOPICS: Topics = {
    "data": [
        genotype_checks,
        ld_pruning,
        allele_alignment,
        thinning,
        copies,
        rare_features,
        preparation,
        censoring,
        outliers,
        subset,
        screen,
        adjustment,
    ]
}
