"""The steps from files to prepared views, which several analyses share."""

from collections.abc import Mapping, Sequence

from alois.core.ledger import DROPPED
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.prepare.outliers import FAR, FLAT
from alois.prepare.schema import OUTLIERS
from alois.report.methods import Topics
from alois.report.wording import list_text

_KINDS = {
    "continuous": "continuous values",
    "log": "logarithms",
    "intensity": "linear intensities",
    "counts": "read counts",
    "proportions": "compositions (Aitchison 1982)",
    "binary": "binary values",
    "genotype": "allele counts",
}


def genotype_checks(
    result: ResultData, views: list[str], read: int, passed: int, faults: list[str]
) -> str:
    """Describe the quality control of SNPs."""
    exact = " (exact test; Wigginton et al. 2005)" * any("Hardy" in fault for fault in faults)
    return (
        f"SNPs in {list_text(views)} were excluded for {list_text(faults, conjunction='or')}"
        f"{exact}, which left {passed:,} of {read:,}. Genotypes were coded as counts of the minor "
        "allele."
    )


def ld_pruning(result: ResultData, views: list[str], r2: float, window: int, left: int) -> str:
    """Describe pruning for linkage disequilibrium."""
    return (
        f"Pruning for linkage disequilibrium (r² above {r2:g} within {window:,} SNPs) left "
        f"{count_text(left, 'SNP')} in {list_text(views)}."
    )


def allele_alignment(result: ResultData, views: list[str]) -> str:
    """Describe the alignment of alleles with a fit's."""
    return f"The SNPs of {list_text(views)} were aligned to the alleles of the fitted model."


def thinning(result: ResultData, views: list[str], before: int, after: int, rule: str) -> str:
    """Describe the cut to a maximum number of features."""
    return f"{_subject(views)} reduced from {before:,} features to the {after:,} {rule}."


def copies(result: ResultData, views: list[str], of: str, count: int) -> str:
    """Describe the removal of features that another view has too."""
    return (
        f"From {list_text(views)}, we removed {count_text(count, 'feature')} that {of} also held."
    )


def rare_features(result: ResultData, views: list[str], reason: str) -> str:
    """Describe the filter on rare features."""
    return f"Features of {list_text(views)} were excluded if {reason.replace(' have ', ' had ')}."


def preparation(result: ResultData, views: list[str], kind: str, how: str) -> str:
    """Describe a view's normalisation."""
    if not how and kind == "log":
        return f"{_subject(views)} already on a logarithmic scale."
    if not how:
        return f"{_subject(views)} analysed as {_KINDS[kind]}, without transformation."
    return f"{_subject(views)} treated as {_KINDS[kind]}, and {how}."


def censoring(result: ResultData, views: list[str]) -> str:
    """Describe the treatment of values under a limit of detection."""
    return (
        f"Undetected values of {list_text(views)} were treated as left-censored, under a normal "
        "selection model for each feature (Heckman 1979). Values below the common limit of "
        "detection were replaced by their conditional expectation, and values below a sample's own "
        "higher limit by a draw from the model."
    )


def outliers(result: ResultData, views: list[str]) -> str:
    """Describe the exclusion of outlying people."""
    reasons, found = " ".join(result.get(DROPPED)["reason"].unique()), result.get(OUTLIERS)
    limits = found[found["reason"] == FAR].groupby("view")["limit"].first()
    bounds = list_text(f"{limit:.1f} in {view}" for view, limit in limits.items())
    rules = [
        "the upper quartile of their absolute robust z-scores, after allowing for batches and the "
        f"leading principal components, exceeded {bounds or 'the limit of the fit'}"
        * (FAR in reasons),
        "nearly all of their values were equal" * (FLAT in reasons),
    ]
    if not any(rules):
        return f"Samples of {list_text(views)} were screened for outliers, and none was found."
    return (
        f"Samples were excluded from a view as outliers if {' or if '.join(filter(None, rules))}."
    )


def subset(result: ResultData, groups: Mapping[str, Sequence[str]]) -> str:
    """Describe the restriction of the fit to some groups."""
    return f"The model was fitted only to participants with {_groups(groups)}."


def screen(
    result: ResultData, views: list[str], controls: Mapping[str, Sequence[str]], p: float
) -> str:
    """Describe the screening of features against controls."""
    return (
        f"Features of {list_text(views)} were retained if they differed from those of participants "
        f"with {_groups(controls)}, who were not used in the fit (Welch's test, p < {p:g})."
    )


def adjustment(result: ResultData, views: list[str], covariates: list[str]) -> str:
    """Describe the adjustment for covariates."""
    how = "with the coefficients of the fitted model" if result.applied else "by linear regression"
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
