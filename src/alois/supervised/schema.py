"""The tables of `supervised`."""

from collections.abc import Iterator

from alois.core.result import ResultData
from alois.core.schema import Column, LevelSizes, Role, TableSchema


def people_scored(result: ResultData) -> int:
    """The number of people on whom accuracy was measured."""
    summary = result.summary
    return int(
        summary.get("scored", sum(summary.get("stage_sizes", ())) or summary.get("people", 0))
    )


def _batch_sizes(result: ResultData) -> Iterator[LevelSizes]:
    if "people" in (table := result[BATCH_METRICS]):
        yield LevelSizes("batch", table.groupby("batch")["people"].max(), Role.BATCH)


BATCH_METRICS = TableSchema(
    "batch_metrics",
    "TODO",
    (
        Column("batch", Role.BATCH, "TODO"),
        Column("model", Role.NAME, "TODO"),
        Column("metric", Role.NAME, "TODO"),
        Column("value", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("trained_on", Role.NAME, "TODO"),
        Column("people", Role.COUNT, "TODO"),
    ),
    level_sizes=_batch_sizes,
)
BLEND = TableSchema(
    "blend",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("share", Role.ESTIMATE, "TODO"),
    ),
)

CONFUSION = TableSchema(
    "confusion",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("stage", Role.NAME, "TODO"),
        Column("predicted", Role.NAME, "TODO"),
        Column("people", Role.ESTIMATE, "TODO"),
        Column("share", Role.ESTIMATE, "TODO"),
    ),
    people=people_scored,
)
LEAN = TableSchema(
    "lean",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("stage", Role.NAME, "TODO"),
        Column("people", Role.COUNT, "TODO"),
        Column("median_lean", Role.ESTIMATE, "TODO"),
        Column("towards_first", Role.COUNT, "TODO"),
        Column("towards_last", Role.COUNT, "TODO"),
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
    ),
    people=people_scored,
)
PREDICTIONS = TableSchema(
    "predictions",
    "TODO",
    (
        Column("subject", Role.ID, "TODO"),
        Column("model", Role.NAME, "TODO"),
        Column("stage", Role.NAME, "TODO"),
        Column("predicted", Role.NAME, "TODO"),
        Column("declined", Role.ESTIMATE, "TODO"),
        Column("reason", Role.NAME, "TODO"),
        Column("lean", Role.ESTIMATE, "TODO"),
        Column("observed", Role.ESTIMATE, "TODO"),
    ),
    Column("TODO", Role.ESTIMATE, "TODO"),
)
REPEAT_PREDICTIONS = TableSchema(
    "repeat_predictions",
    "TODO",
    (
        Column("subject", Role.ID, "TODO"),
        Column("model", Role.NAME, "TODO"),
        Column("stage", Role.NAME, "TODO"),
        Column("predicted", Role.NAME, "TODO"),
        Column("repeat", Role.COUNT, "TODO"),
        Column("lean", Role.ESTIMATE, "TODO"),
        Column("observed", Role.ESTIMATE, "TODO"),
    ),
    Column("TODO", Role.ESTIMATE, "TODO"),
)

ROC = TableSchema(
    "roc",
    "TODO",
    (
        Column("model", Role.NAME, "TODO"),
        Column("stage", Role.NAME, "TODO"),
        Column("false_positive_rate", Role.ESTIMATE, "TODO"),
        Column("true_positive_rate", Role.ESTIMATE, "TODO"),
    ),
    people=people_scored,
)
SHUFFLE_TEST = TableSchema(
    "shuffle_test",
    "TODO",
    (
        Column("among", Role.NAME, "TODO"),
        Column("auc", Role.ESTIMATE, "TODO"),
        Column("shuffled_auc", Role.ESTIMATE, "TODO"),
        Column("rounds", Role.COUNT, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("correlation", Role.ESTIMATE, "TODO"),
        Column("shuffled_correlation", Role.ESTIMATE, "TODO"),
    ),
)
SHUFFLES = TableSchema(
    "shuffles",
    "TODO",
    (
        Column("among", Role.NAME, "TODO"),
        Column("auc", Role.ESTIMATE, "TODO"),
        Column("correlation", Role.ESTIMATE, "TODO"),
    ),
)

TABLES = (
    BATCH_METRICS,
    BLEND,
    CONFUSION,
    LEAN,
    METRICS,
    PREDICTIONS,
    REPEAT_PREDICTIONS,
    ROC,
    SHUFFLE_TEST,
    SHUFFLES,
)
