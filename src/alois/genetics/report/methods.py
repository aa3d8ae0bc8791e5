"""The steps that only genotypes go through."""

from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.report.methods import Topics
from alois.report.wording import list_text

_RELATIVES = {
    "none": "by linear regression",
    "measured": "allowing for relatives by the variance of its statistics, measured on the markers",
    "mixed": "allowing for relatives by a mixed model that left the SNP's chromosome out "
    "(Svishcheva et al. 2012), with the variance of its statistics measured on the markers",
}


def call_check(result: ResultData, views: list[str]) -> str:
    return f"Anyone with far fewer calls than usual in {list_text(views)} had them set aside."


def ancestry(result: ResultData, components: int, markers: int) -> str:
    if not components:
        return "No component of ancestry was taken out."
    return (
        f"{count_text(components, 'principal component')} of "
        f"{count_text(markers, 'autosomal SNP')} stood for ancestry, and entered every view and "
        "the scan as covariates."
    )


def kinship(result: ResultData, related: int) -> str:
    who = count_text(related, "person") if related else "no one"
    return f"Kinship was estimated from the same genotypes: {who} had a relative in the cohort."


def scanned_alone(result: ResultData, views: list[str]) -> str:
    return f"The modules were fitted without {list_text(views)}."


def scan(result: ResultData, views: list[str], snps: int, threshold: float, relatives: str) -> str:
    return (
        f"Each of the {snps:,} SNPs of {list_text(views)} that passed its checks was tested "
        f"against each module's score from the other views, {_RELATIVES[relatives]}. Signals were "
        f"chosen stepwise on rank-normal scores at p < {threshold:.2g}, each with a 95% credible "
        "set of at most 20 SNPs. A module's p-value is twice the smaller of its test across views "
        "and its Bonferroni-corrected best SNP."
    )


def feature_scan(result: ResultData, views: list[str], against: str) -> str:
    return (
        f"Each feature of {list_text(views)} was scanned against {against}, with a Bonferroni "
        "correction over all pairs; a locus found so became a module of its own."
    )


TOPICS: Topics = {
    "genotypes": [call_check, ancestry, kinship, scanned_alone],
    "scan": [scan, feature_scan],
}
