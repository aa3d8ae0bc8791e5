"""The tables of `progression`."""

from collections.abc import Iterator

import pandas as pd

from alois.core.ledger import DROPPED
from alois.core.result import WITHHELD, ResultData
from alois.core.schema import Column, LevelSizes, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES

ADDED_VALUE = TableSchema(
    "added_value",
    "TODO",
    (
        Column("modality", Role.NAME, "TODO"),
        Column("metric", Role.NAME, "TODO"),
        Column("value", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
AVAILABILITY = TableSchema(
    "availability",
    "TODO",
    (
        Column("modality", Role.NAME, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("converted", Role.COUNT, "TODO"),
        Column("free", Role.COUNT, "TODO"),
        Column("censored", Role.COUNT, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
BLEND = TableSchema(
    "blend",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("share", Role.ESTIMATE, "TODO"),
        Column("least_in_folds", Role.ESTIMATE, "TODO"),
        Column("most_in_folds", Role.ESTIMATE, "TODO"),
    ),
)
CALIBRATION = TableSchema(
    "calibration",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("people", Role.COUNT, "TODO"),
        Column("predicted", Role.ESTIMATE, "TODO"),
        Column("observed", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
DECISION = TableSchema(
    "decision",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("threshold", Role.ESTIMATE, "TODO"),
        Column("net_benefit", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
DIFFERENCES = TableSchema(
    "differences",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("reference", Role.NAME, "TODO"),
        Column("metric", Role.NAME, "TODO"),
        Column("value", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
FLOW = TableSchema(
    "flow",
    "TODO",
    (
        Column("stage", Role.NAME, "TODO"),
        Column("group", Role.NAME, "TODO"),
        Column("people", Role.COUNT, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
IMPORTANCE = TableSchema(
    "importance",
    "TODO",
    (
        Column("kind", Role.NAME, "TODO"),
        Column("name", Role.NAME, "TODO"),
        Column("modality", Role.NAME, "TODO"),
        Column("metric", Role.NAME, "TODO"),
        Column("value", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
INCIDENCE = TableSchema(
    "incidence",
    "TODO",
    (
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("observed", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("predicted", Role.ESTIMATE, "TODO"),
        Column("competing_observed", Role.ESTIMATE, "TODO"),
        Column("competing_predicted", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
MEAN_DIFFERENCES = TableSchema(
    "mean_differences",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("reference", Role.NAME, "TODO"),
        Column("metric", Role.NAME, "TODO"),
        Column("value", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("landmarks", Role.COUNT, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
MEAN_METRICS = TableSchema(
    "mean_metrics",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("metric", Role.NAME, "TODO"),
        Column("value", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("landmarks", Role.COUNT, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
METRICS = TableSchema(
    "metrics",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("metric", Role.NAME, "TODO"),
        Column("value", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)


def _censoring_values(result: ResultData) -> Iterator[LevelSizes]:
    yield LevelSizes("censoring", pd.Series(result.summary.get("censored", {}), dtype=int))


PEOPLE = TableSchema(
    "people",
    "TODO",
    (
        Column("subject", Role.ID, "TODO"),
        Column("group", Role.NAME, "TODO"),
        Column("time", Role.ESTIMATE, "TODO"),
        Column("event", Role.COUNT, "TODO"),
        Column("risk_group", Role.NAME, "TODO"),
        Column("fold_1", Role.COUNT, "TODO"),
        Column("competing", Role.COUNT, "TODO"),
        Column("last_well", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
    level_sizes=_censoring_values,
    read_by_apply=True,
)
PREDICTIONS = TableSchema(
    "predictions",
    "TODO",
    (
        Column("subject", Role.ID, "TODO"),
        Column("model", Role.NAME, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("risk", Role.ESTIMATE, "TODO"),
        Column("outcome", Role.ESTIMATE, "TODO"),
        Column("competing_risk", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
REASONS = TableSchema(
    "reasons",
    "TODO",
    (
        Column("subject", Role.ID, "TODO"),
        Column("rank", Role.COUNT, "TODO"),
        Column("input", Role.NAME, "TODO"),
        Column("effect", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
RISK_OVER_TIME = TableSchema(
    "risk_over_time",
    "TODO",
    (
        Column("subject", Role.ID, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("risk", Role.ESTIMATE, "TODO"),
        Column("competing_risk", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("event", Role.COUNT, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
ROC = TableSchema(
    "roc",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("false_positive_rate", Role.ESTIMATE, "TODO"),
        Column("true_positive_rate", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
SUBGROUPS = TableSchema(
    "subgroups",
    "TODO",
    (
        Column("column", Role.COVARIATE, "TODO"),
        Column("group", Role.LEVEL, "TODO"),
        Column("people", Role.COUNT, "TODO"),
        Column("events", Role.COUNT, "TODO"),
        Column("metric", Role.NAME, "TODO"),
        Column("value", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("horizon", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)
SURVIVAL = TableSchema(
    "survival",
    "TODO",
    (
        Column("risk_group", Role.NAME, "TODO"),
        Column("time", Role.ESTIMATE, "TODO"),
        Column("event_free", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("at_risk", Role.COUNT, "TODO"),
        Column("competing", Role.ESTIMATE, "TODO"),
        Column("landmark", Role.ESTIMATE, "TODO"),
        Column("unit", Role.NAME, "TODO"),
    ),
)

SCHEMA = ResultSchema(
    (
        ADDED_VALUE,
        AVAILABILITY,
        BLEND,
        CALIBRATION,
        DECISION,
        DIFFERENCES,
        FLOW,
        IMPORTANCE,
        INCIDENCE,
        MEAN_DIFFERENCES,
        MEAN_METRICS,
        METRICS,
        PEOPLE,
        PREDICTIONS,
        REASONS,
        RISK_OVER_TIME,
        ROC,
        SUBGROUPS,
        SURVIVAL,
        *COHORT_TABLES,
        DROPPED,
        WITHHELD,
    ),
    level_facts=("censored",),
)
