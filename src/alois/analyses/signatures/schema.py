"""The tables of `signatures`."""

from collections.abc import Iterator

from alois.core.result import ResultData
from alois.core.schema import Column, LevelSizes, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES
from alois.design.covariates import as_groups
from alois.interpret import schema as interpret
from alois.interpret.genetic_risk import GENETIC_RISK
from alois.interpret.inference import pooling
from alois.prepare.duplicates import DUPLICATES

_SAMPLE = Column("sample", Role.ID, "The sample's id.")
_RANK = Column("rank", Role.COUNT, "The number of components that were fitted.")


def _group_sizes(result: ResultData) -> Iterator[LevelSizes]:
    # Counted as `classify` counts them, so that a donor has one number in every table.
    sizes = as_groups(result[GROUPS]["group"]).value_counts()
    yield LevelSizes(result.summary["groups"]["column"], sizes)


GENES = TableSchema(
    "genes",
    "One row for each gene and group, from the members of the signatures that separate the groups. "
    "A method with no such signature gives those of its best one. It is made with `--group`.",
    (
        Column("gene", Role.NAME, "The gene's symbol."),
        Column("group", Role.LEVEL, "The cases, or the group that the signature sets most apart."),
        Column("direction", Role.NAME, "Whether the gene is `up` or `down` in that group."),
        Column("found_by", Role.NAME, "The method that found it: `ica`, `nsnmf` or `both`."),
        Column("modules", Role.NAME, "The signatures of which it is a member."),
        Column("log2_change", Role.ESTIMATE, "Mean log2 expression in the group minus the rest's."),
        Column("feature", Role.NAME, "The probe that changes most, which gave `log2_change`."),
        Column("module_p", Role.ESTIMATE, "The smallest p-value among those signatures."),
    ),
)
CLUSTERS = TableSchema(
    "clusters",
    "One row for each sample, with its cluster under nsNMF.",
    (
        _SAMPLE,
        Column("cluster", Role.NAME, "The metagene on which the sample scores highest."),
        Column("share", Role.MEASUREMENT, "That score, as a share of the sum of its nsNMF scores."),
    ),
)
GROUPS = TableSchema(
    "groups",
    "One row for each sample in the test of the groups.",
    (_SAMPLE, Column("group", Role.LEVEL, "Its group, after any pooling by `--contrast`.")),
    level_sizes=_group_sizes,
)
ICA_RANKS = TableSchema(
    "ica_ranks",
    "One row for each ICA component at each rank that was tried.",
    (
        _RANK,
        Column(
            "stability",
            Role.ESTIMATE,
            "The mean absolute correlation among the runs' estimates of the component, minus that "
            "with all other estimates, from 0 to 1.",
        ),
    ),
)
NMF_RANKS = TableSchema(
    "nmf_ranks",
    "One row for each rank of nsNMF that was tried.",
    (
        _RANK,
        Column("cophenetic", Role.ESTIMATE, "The cophenetic correlation of the consensus matrix."),
        Column("dispersion", Role.ESTIMATE, "How well the runs' clusters agree, from 0 to 1."),
        Column("divergence", Role.ESTIMATE, "The best run's Kullback-Leibler divergence."),
        Column("smallest_cluster", Role.COUNT, "Samples in the best run's smallest cluster."),
    ),
)
CONSENSUS = TableSchema(
    "consensus",
    "The consensus matrix of nsNMF, for up to 200 samples in the order of its tree.",
    (_SAMPLE,),
    Column("N", Role.MEASUREMENT, "The share of runs that clustered it with the sample of row N."),
)
SORTED_DATA = TableSchema(
    "sorted_data",
    "The cells of the sorted heat maps, with one row for each metagene and bin of features.",
    (
        Column("module", Role.NAME, "The metagene by which features and samples are sorted."),
        Column("gene_bin", Role.COUNT, "The bin, by the metagene's falling share of the loading."),
    ),
    Column("N", Role.MEASUREMENT, "The mean z-score in bin N of the samples, by falling score."),
)

SCHEMA = ResultSchema(
    (
        *interpret.TABLES,
        *pooling.TABLES,
        GENETIC_RISK,
        GENES,
        CLUSTERS,
        GROUPS,
        ICA_RANKS,
        NMF_RANKS,
        CONSENSUS,
        SORTED_DATA,
        DUPLICATES,
        *COHORT_TABLES,
    ),
    level_facts=("design", "groups", "transfer"),
)
