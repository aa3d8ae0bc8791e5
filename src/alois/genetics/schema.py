"""The tables that a view of genotypes adds."""

from enum import StrEnum

import pandas as pd

from alois.core.schema import Column, Role, TableSchema


class Origin(StrEnum):
    """What found a module. Each value is its word in the column `origin` of the table `modules`."""

    FACTOR = "factor"
    SCAN = "scan"


def is_from_scan(modules: pd.DataFrame) -> pd.Series:
    """For each row of the table `modules`, whether the scan added it. No signature is."""
    return modules.reindex(columns=["origin"])["origin"] == Origin.SCAN


class SnpRole(StrEnum):
    """A SNP's part in a module's locus. Each value is its word in the column `role`."""

    LEAD = "lead"
    FURTHER_SIGNAL = "further signal"
    CREDIBLE_SET = "credible set"
    NONE = ""


_MODULE = Column("module", Role.NAME, "The module whose score was scanned.")
_VIEW = Column("view", Role.NAME, "The view of genotypes.")
_SNP = Column("feature", Role.NAME, "The SNP.")
_CHROMOSOME = Column("chromosome", Role.NAME, "The SNP's chromosome, if known.")
_POSITION = Column("position", Role.COUNT, "The SNP's position in base pairs, if known.")
_ALLELE = Column("allele", Role.NAME, "The allele that is counted.")
_OTHER_ALLELE = Column("other_allele", Role.NAME, "The allele that is not counted.")
_FREQUENCY = Column("frequency", Role.ESTIMATE, "The counted allele's frequency in those scanned.")

VARIANTS = TableSchema(
    "variants",
    "For each module and view of genotypes, the SNPs of its loci and its 20 strongest SNPs.",
    (
        _MODULE,
        _VIEW,
        _SNP,
        _CHROMOSOME,
        _POSITION,
        _ALLELE,
        Column(
            "effect",
            Role.ESTIMATE,
            "The change for each copy of the allele in the module's score, as computed from the "
            "views that are not genotypes.",
        ),
        Column("se", Role.ESTIMATE, "The standard error of the effect."),
        Column("p", Role.ESTIMATE, "The two-sided p-value of the effect, uncorrected."),
        _OTHER_ALLELE,
        _FREQUENCY,
        Column(
            "role",
            Role.NAME,
            "`lead` for the first signal of a locus, `further signal` for another independent one "
            "there, or `credible set`. It is empty for other SNPs, and unless the module's q is "
            "below 0.05.",
        ),
        Column("locus", Role.COUNT, "The number of the locus, within the module and view."),
        Column(
            "probability",
            Role.ESTIMATE,
            "The posterior probability that the SNP causes its signal, if exactly one SNP does.",
        ),
        Column(
            "p_conditional",
            Role.ESTIMATE,
            "A signal's p-value on the rank-normal score, given the module's other signals.",
        ),
        Column(
            "p_by_ranks",
            Role.ESTIMATE,
            "The p-value with the score made normal by ranks, by which loci are chosen.",
        ),
        Column(
            "p_within_groups",
            Role.ESTIMATE,
            "The one-sided p-value of the same association within the diagnostic groups, if there "
            "are any. A signal needs 0.001 or less.",
        ),
        Column("gene", Role.NAME, "The gene that the annotations give the SNP, if any."),
    ),
)
FEATURE_VARIANTS = TableSchema(
    "feature_variants",
    "Each single feature that has a significant SNP, with its strongest one.",
    (
        _SNP,
        _CHROMOSOME,
        _POSITION,
        _ALLELE,
        _OTHER_ALLELE,
        _VIEW,
        _FREQUENCY,
        Column("trait_view", Role.NAME, "The view of the feature on which the SNP acts."),
        Column("trait_feature", Role.NAME, "That feature."),
        Column(
            "r",
            Role.ESTIMATE,
            "The SNP's partial correlation with the rank-normal feature, or with its residual from "
            "the factors.",
        ),
        Column("p", Role.ESTIMATE, "The two-sided p-value of that correlation, uncorrected."),
    ),
)
INFLATION = TableSchema(
    "inflation",
    "The genomic inflation of each module's scan.",
    (
        _MODULE,
        _VIEW,
        Column("snps", Role.COUNT, "The number of SNPs tested."),
        Column("inflation", Role.ESTIMATE, "Lambda: the median chi-square over its null value."),
    ),
)
ANCESTRY = TableSchema(
    "ancestry",
    "Each genotyped person's components of ancestry, if any were taken out.",
    (Column("sample", Role.ID, "The person."),),
    Column("ancestry component N", Role.MEASUREMENT, "The person's score on it, in SD."),
)
RELATIVES = TableSchema(
    "relatives",
    "Each pair of people whose genotypes show them to be second-degree relatives or closer.",
    (
        Column("sample", Role.ID, "One of the pair."),
        Column("other", Role.ID, "The other."),
        Column("kinship", Role.MEASUREMENT, "The kinship coefficient: about 0.25 for siblings."),
        Column("degree", Role.NAME, "`second degree`, `first degree` or `same genome`."),
    ),
)
MANHATTAN = TableSchema(
    "manhattan",
    "The points of the Manhattan plots: the strongest SNPs, and an even sample of the rest.",
    (
        _CHROMOSOME,
        Column("order", Role.COUNT, "The SNP's place among those tested, from 0."),
        Column("p", Role.ESTIMATE, "Its p-value against the module's rank-normal score."),
        _MODULE,
        _VIEW,
    ),
)
QQ = TableSchema(
    "qq",
    "The points of the quantile-quantile plots.",
    (
        Column("expected", Role.ESTIMATE, "A quantile of the p-values under the null hypothesis."),
        Column("observed", Role.ESTIMATE, "The same quantile of the scan's p-values."),
        _MODULE,
        _VIEW,
    ),
)

TABLES = (VARIANTS, FEATURE_VARIANTS, INFLATION, ANCESTRY, RELATIVES, MANHATTAN, QQ)
