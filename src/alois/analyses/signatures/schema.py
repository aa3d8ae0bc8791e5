"""The tables of `signatures`."""

from collections.abc import Iterator

from alois.core.ledger import DROPPED
from alois.core.result import WITHHELD, ResultData
from alois.core.schema import Column, LevelSizes, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES
from alois.interpret import schema as interpret

CLUSTERS = TableSchema(
    "clusters",
    "TODO",
    (
        Column("sample", Role.ID, "TODO"),
        Column("cluster", Role.NAME, "TODO"),
        Column("share", Role.ESTIMATE, "TODO"),
    ),
)
CONSENSUS = TableSchema(
    "consensus",
    "TODO",
    (Column("sample", Role.ID, "TODO"),),
    Column("TODO", Role.ESTIMATE, "TODO"),
)
GENES = TableSchema(
    "genes",
    "TODO",
    (
        Column("gene", Role.NAME, "TODO"),
        Column("group", Role.LEVEL, "TODO"),
        Column("direction", Role.NAME, "TODO"),
        Column("found_by", Role.NAME, "TODO"),
        Column("modules", Role.NAME, "TODO"),
        Column("log2_change", Role.ESTIMATE, "TODO"),
        Column("feature", Role.NAME, "TODO"),
        Column("module_p", Role.ESTIMATE, "TODO"),
    ),
)


def _group_sizes(result: ResultData) -> Iterator[LevelSizes]:
    yield LevelSizes(result.summary["groups"]["column"], result[GROUPS]["group"].value_counts())


GROUPS = TableSchema(
    "groups",
    "TODO",
    (
        Column("sample", Role.ID, "TODO"),
        Column("group", Role.LEVEL, "TODO"),
    ),
    level_sizes=_group_sizes,
)
ICA_RANKS = TableSchema(
    "ica_ranks",
    "TODO",
    (
        Column("rank", Role.COUNT, "TODO"),
        Column("stability", Role.ESTIMATE, "TODO"),
    ),
)
NMF_RANKS = TableSchema(
    "nmf_ranks",
    "TODO",
    (
        Column("rank", Role.COUNT, "TODO"),
        Column("cophenetic", Role.ESTIMATE, "TODO"),
        Column("dispersion", Role.ESTIMATE, "TODO"),
        Column("divergence", Role.ESTIMATE, "TODO"),
        Column("smallest_cluster", Role.COUNT, "TODO"),
    ),
)
SORTED_DATA = TableSchema(
    "sorted_data",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("gene_bin", Role.COUNT, "TODO"),
    ),
    Column("TODO", Role.ESTIMATE, "TODO"),
)

SCHEMA = ResultSchema(
    (
        CLUSTERS,
        CONSENSUS,
        GENES,
        GROUPS,
        ICA_RANKS,
        NMF_RANKS,
        SORTED_DATA,
        *interpret.TABLES,
        *COHORT_TABLES,
        DROPPED,
        WITHHELD,
    ),
    level_facts=("design", "groups"),
)
