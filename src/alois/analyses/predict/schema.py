"""The tables of `predict`."""

from alois.core.ledger import DROPPED
from alois.core.result import WITHHELD
from alois.core.schema import Column, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES
from alois.supervised import schema as supervised

CALIBRATION = TableSchema(
    "calibration",
    "TODO",
    (
        Column("stage", Role.NAME, "TODO"),
        Column("predicted", Role.ESTIMATE, "TODO"),
        Column("observed", Role.ESTIMATE, "TODO"),
        Column("cases", Role.ESTIMATE, "TODO"),
    ),
    people=supervised.people_scored,
)
COMPARISONS = TableSchema(
    "comparisons",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("against", Role.NAME, "TODO"),
        Column("metric", Role.NAME, "TODO"),
        Column("value", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
    ),
)
FOLDS = TableSchema(
    "folds",
    "TODO",
    (
        Column("subject", Role.ID, "TODO"),
        Column("repeat", Role.COUNT, "TODO"),
        Column("fold", Role.COUNT, "TODO"),
    ),
)
KEPT = TableSchema(
    "kept",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("kind", Role.NAME, "TODO"),
        Column("samples", Role.COUNT, "TODO"),
        Column("features", Role.COUNT, "TODO"),
        Column("levels_of_text", Role.COUNT, "TODO"),
        Column("preparation", Role.NAME, "TODO"),
    ),
)
PANEL = TableSchema(
    "panel",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("feature", Role.NAME, "TODO"),
        Column("weight", Role.ESTIMATE, "TODO"),
        Column("frequency", Role.ESTIMATE, "TODO"),
        Column("stage", Role.NAME, "TODO"),
    ),
    Column("TODO", Role.ESTIMATE, "TODO"),
)
PANEL_CURVE = TableSchema(
    "panel_curve",
    "TODO",
    (
        Column("size", Role.COUNT, "TODO"),
        Column("metric", Role.NAME, "TODO"),
        Column("value", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
    ),
)

SCHEMA = ResultSchema(
    (
        CALIBRATION,
        COMPARISONS,
        FOLDS,
        KEPT,
        PANEL,
        PANEL_CURVE,
        *supervised.TABLES,
        *COHORT_TABLES,
        DROPPED,
        WITHHELD,
    ),
    level_facts=(),
)
