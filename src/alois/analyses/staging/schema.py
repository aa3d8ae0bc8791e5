"""The tables of `staging`."""

from collections.abc import Iterator

from alois.core.ledger import DROPPED
from alois.core.result import WITHHELD, ResultData
from alois.core.schema import Column, LevelSizes, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES
from alois.supervised import schema as supervised


def _batch_sizes(result: ResultData) -> Iterator[LevelSizes]:
    yield LevelSizes("batch", result[BATCHES].groupby("batch")["people"].sum(), Role.BATCH)


BATCHES = TableSchema(
    "batches",
    "TODO",
    (
        Column("batch", Role.BATCH, "TODO"),
        Column("stage", Role.NAME, "TODO"),
        Column("people", Role.COUNT, "TODO"),
        Column("spectra", Role.COUNT, "TODO"),
    ),
    level_sizes=_batch_sizes,
)
DENDROGRAM = TableSchema(
    "dendrogram",
    "TODO",
    (
        Column("left", Role.COUNT, "TODO"),
        Column("right", Role.COUNT, "TODO"),
        Column("distance", Role.ESTIMATE, "TODO"),
        Column("people", Role.COUNT, "TODO"),
    ),
)
DENDROGRAM_LEAVES = TableSchema(
    "dendrogram_leaves",
    "TODO",
    (
        Column("subject", Role.ID, "TODO"),
        Column("stage", Role.NAME, "TODO"),
        Column("leaf", Role.COUNT, "TODO"),
    ),
)
DISTANCES = TableSchema(
    "distances",
    "TODO",
    (
        Column("subject", Role.ID, "TODO"),
        Column("stage", Role.NAME, "TODO"),
        Column("training_subject", Role.ID, "TODO"),
        Column("training_stage", Role.NAME, "TODO"),
        Column("distance", Role.ESTIMATE, "TODO"),
    ),
)
MEAN_SPECTRA = TableSchema(
    "mean_spectra",
    "TODO",
    (
        Column("stage", Role.NAME, "TODO"),
        Column("mz", Role.ESTIMATE, "TODO"),
        Column("intensity", Role.ESTIMATE, "TODO"),
    ),
)
PEAKS = TableSchema(
    "peaks",
    "TODO",
    (
        Column("mz", Role.ESTIMATE, "TODO"),
        Column("highest_in", Role.NAME, "TODO"),
        Column("lowest_in", Role.NAME, "TODO"),
        Column("ratio", Role.ESTIMATE, "TODO"),
        Column("explained", Role.ESTIMATE, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("q", Role.ESTIMATE, "TODO"),
        Column("present", Role.ESTIMATE, "TODO"),
    ),
    Column("TODO", Role.ESTIMATE, "TODO"),
)
PROJECTIONS = TableSchema(
    "projections",
    "TODO",
    (
        Column("subject", Role.ID, "TODO"),
        Column("stage", Role.NAME, "TODO"),
        Column("held_out", Role.ESTIMATE, "TODO"),
        Column("eigenmatrix", Role.NAME, "TODO"),
        Column("first", Role.ESTIMATE, "TODO"),
        Column("second", Role.ESTIMATE, "TODO"),
    ),
)
QUALITY = TableSchema(
    "quality",
    "TODO",
    (
        Column("sample", Role.ID, "TODO"),
        Column("subject", Role.ID, "TODO"),
        Column("points", Role.COUNT, "TODO"),
        Column("peaks", Role.COUNT, "TODO"),
        Column("signal_to_noise", Role.ESTIMATE, "TODO"),
        Column("fault", Role.NAME, "TODO"),
        Column("shift_percent", Role.ESTIMATE, "TODO"),
        Column("likeness", Role.ESTIMATE, "TODO"),
    ),
    Column("TODO", Role.ESTIMATE, "TODO"),
)

SCHEMA = ResultSchema(
    (
        BATCHES,
        DENDROGRAM,
        DENDROGRAM_LEAVES,
        DISTANCES,
        MEAN_SPECTRA,
        PEAKS,
        PROJECTIONS,
        QUALITY,
        *supervised.TABLES,
        *COHORT_TABLES,
        DROPPED,
        WITHHELD,
    ),
    level_facts=(),
)
