"""The steps that only genotypes go through."""

from alois.core.plurals import count_text
from alois.genetics.loci import WITHIN_GROUPS_P
from alois.report.methods import Topics
from alois.report.privacy import PublicResult
from alois.report.wording import list_text

_RELATIVES = {
    "none": "by linear regression",
    "measured": "allowing for relatives by the variance of its statistics, measured on the markers",
    "mixed": "allowing for relatives by a mixed model that left the SNP's chromosome out "
    "(Svishcheva et al. 2012), with the variance of its statistics measured on the markers",
}


def call_check(result: PublicResult, views: list[str]) -> str:
    """The check of each person's call rate."""
    return f"Anyone with far fewer calls than usual in {list_text(views)} had them set aside."


def ancestry(result: PublicResult, components: int, markers: int) -> str:
    """The adjustment for ancestry."""
    if not components:
        return "No component of ancestry was taken out."
    return (
        f"{count_text(components, 'principal component')} of "
        f"{count_text(markers, 'autosomal SNP')} stood for ancestry, and entered every view and "
        "the scan as covariates."
    )


def kinship(result: PublicResult, related: int) -> str:
    """The search for relatives."""
    who = count_text(related, "person") if related else "no one"
    return f"Kinship was estimated from the same genotypes: {who} had a relative in the cohort."


def scanned_alone(result: PublicResult, views: list[str]) -> str:
    """The views that were left out of the factor model."""
    return f"The modules were fitted without {list_text(views)}."


def scan(
    result: PublicResult, views: list[str], snps: int, threshold: float, relatives: str
) -> str:
    """The scan of the modules' scores."""
    within_groups = (
        " Because independent causes of a disease are associated where cases are oversampled, each "
        "signal also had to hold in the same direction within the diagnostic groups (one-sided "
        f"p < {WITHIN_GROUPS_P}), as did a module's association with any SNPs in the joint fit."
    ) * any(scan.get("within_groups") for scan in result.summary["genetics"]["scans"])
    return (
        f"Each of the {snps:,} SNPs of {list_text(views)} that passed its checks was tested "
        f"against each module's score from the other views, {_RELATIVES[relatives]}. Signals were "
        f"chosen stepwise on rank-normal scores at p < {threshold:.2g}, each with a 95% credible "
        "set. The SNPs of these sets became members of the module, and their probability is that "
        "of being the causal one. A module's p-value is twice the smaller of its test across "
        "views and its Bonferroni-corrected best SNP."
    ) + within_groups


def feature_scan(result: PublicResult, views: list[str], against: str) -> str:
    """The scan of single features."""
    return (
        f"Each feature of {list_text(views)} was scanned against {against}, with a Bonferroni "
        "correction over all pairs; a locus found so became a module of its own."
    )


TOPICS: Topics = {
    "genotypes": [call_check, ancestry, kinship, scanned_alone],
    "scan": [scan, feature_scan],
}
