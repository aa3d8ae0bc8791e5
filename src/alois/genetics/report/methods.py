"""The steps that only genotypes go through."""

from alois.core.ledger import DROPPED
from alois.core.plurals import count_text
from alois.genetics.loci import WITHIN_GROUPS_P
from alois.genetics.people import LOW_CALL_RATE, MIN_CALL_RATE
from alois.genetics.schema import VARIANTS, SnpRole, is_from_scan
from alois.report.methods import Topics
from alois.report.privacy import PublicResult
from alois.report.wording import list_text, p_text

_RELATIVES = {
    "none": "by linear regression",
    "measured": "by linear regression, with the test statistics rescaled for relatedness by their "
    "variance across markers",
    "mixed": "by a linear mixed model that left the SNP's chromosome out (Svishcheva et al. 2012), "
    "with the test statistics rescaled by their variance across markers",
}


def call_check(result: PublicResult, views: list[str]) -> str:
    """The check of each person's call rate."""
    failed = int((result[DROPPED]["reason"] == LOW_CALL_RATE).sum())
    rule = f"a call rate below {MIN_CALL_RATE:.0%} of the median in {list_text(views)}"
    if not failed:
        return f"No participant was excluded for {rule}."
    return f"Genotypes of {count_text(failed, 'participant')} with {rule} were excluded."


def ancestry(result: PublicResult, components: int, markers: int) -> str:
    """The adjustment for ancestry."""
    if not components:
        return "No adjustment was made for genetic ancestry."
    return (
        f"To allow for ancestry, {count_text(components, 'principal component')} of "
        f"{count_text(markers, 'autosomal SNP')} {'was' if components == 1 else 'were'} regressed "
        "out of every view and included in the association tests."
    )


def kinship(result: PublicResult, related: int) -> str:
    """The search for relatives."""
    who = count_text(related, "participant") if related else "no participant"
    return f"Kinship was estimated from the genotypes, and {who} had a relative in the cohort."


def scanned_alone(result: PublicResult, views: list[str]) -> str:
    """The views that were left out of the factor model."""
    return f"The factor model was fitted without {list_text(views)}."


def scan(
    result: PublicResult, views: list[str], snps: int, threshold: float, relatives: str
) -> str:
    """The scan of the modules' scores."""
    within_groups = (
        " Because independent causes of a disease are associated where cases are oversampled, each "
        "signal also had to hold in the same direction within the diagnostic groups (one-sided "
        f"p < {WITHIN_GROUPS_P})."
    ) * any(scan.get("within_groups") for scan in result.summary["genetics"]["scans"])
    loci = SnpRole.LEAD in set(result.get(VARIANTS)["role"])
    members = (
        " The SNPs of each signal's 95% credible set were listed as members of the module, with "
        "their posterior probability of being causal. The threshold on the other members' "
        "probability does not apply to them."
    )
    p_value = "that of its best SNP, with Bonferroni's correction"
    ran, limits = {step["step"] for step in result.steps}, result.settings
    checks = (
        f" (a call rate of {limits['min_call_rate']:g}, a minor allele frequency of "
        f"{limits['min_maf']:g} and a Hardy-Weinberg p of {limits['hwe_p']:g})"
    ) * ("genotype_checks" not in ran)
    if ran & {"held_out_tests", "cross_view_test"}:
        p_value = f"twice the smaller of its p-value across views and {p_value}"
    return (
        f"Each of the {snps:,} SNPs in {list_text(views)} that passed quality control{checks} was "
        f"tested against each module's score from the other views, {_RELATIVES[relatives]}. "
        "Independent signals were selected stepwise, on scores transformed to normality by ranks, "
        f"at p < {p_text(threshold)}.{within_groups}{members * loci} A module's p-value was "
        f"{p_value}."
    )


def feature_scan(result: PublicResult, views: list[str], against: str) -> str:
    """The scan of single features."""
    return (
        f"Each feature of {list_text(views)} was also tested against each SNP in {against}, "
        "with Bonferroni's correction over all pairs."
    ) + " Loci found only in this way were listed as further modules, with that p-value." * bool(
        is_from_scan(result.tables["modules"]).any()
    )


TOPICS: Topics = {
    "genotypes": [call_check, ancestry, kinship, scanned_alone],
    "scan": [scan, feature_scan],
}
