"""The tables that `predict` and `staging` share."""

from collections.abc import Iterator

from alois.core.result import ResultData
from alois.core.schema import Column, LevelSizes, Role, TableSchema

# The column `among` of the shuffled-label test: the blocks within which labels are permuted.
AMONG_EVERYONE = "everyone"
AMONG_BATCH = "people of one batch"
AMONG_SAME_VIEWS = "people with the same views"
# The error rates of ordered stages: the first stage against all later ones, and every stage.
ERRORS = ("type_1_error", "type_2_error", "power")
TWO_CLASS_ERRORS = tuple(f"two_class_{name}" for name in ERRORS)
ORDERED_ERRORS = tuple(f"ordered_{name}" for name in ERRORS)
# The metrics by which models are compared: two for classes, and two for a number.
OVERALL_METRICS = ("auc", "balanced_accuracy", "r2", "mae")
CHANCE_LEVEL = {"auc": 0.5, "r2": 0.0}


def people_scored(result: ResultData, model: str = "") -> int:
    """The number of people on whom a model was scored, by default the one that is quoted."""
    if "stage_sizes" in result.summary:
        return int(sum(result.summary["stage_sizes"]))
    # This is `apply` of `predict`. Its summary counts visits, which may all be one person's.
    rows = result[PREDICTIONS][result[PREDICTIONS]["model"] == (model or result.summary["model"])]
    labels = rows["stage" if result.model["stages"] else "observed"]
    return int(rows["subject"][labels.notna() & (labels != "")].nunique())


def _batch_sizes(result: ResultData) -> Iterator[LevelSizes]:
    """Only `predict` has the column `people`. `staging` gives the sizes in its table `batches`."""
    if "people" in (table := result[BATCH_METRICS]):
        yield LevelSizes("batch", table.groupby("batch")["people"].max(), Role.BATCH)


MODEL = Column("model", Role.NAME, "The model. `default` is the one that is saved.")
METRIC = Column("metric", Role.NAME, "The measure of accuracy, such as `auc` or `r2`.")
LIMITS = (
    Column("low", Role.ESTIMATE, "The lower 95% limit, from a bootstrap of people."),
    Column("high", Role.ESTIMATE, "The upper 95% limit."),
)
METRIC_COLUMNS = (
    METRIC,
    Column("value", Role.ESTIMATE, "The metric. In a fit, its mean over the repeats."),
    *LIMITS,
)
ROC_RATES = (
    Column("false_positive_rate", Role.ESTIMATE, "One minus the specificity."),
    Column("true_positive_rate", Role.ESTIMATE, "The sensitivity."),
)
_TRUE_CLASS = Column("stage", Role.NAME, "The true class.")
_AMONG = Column("among", Role.NAME, "The people among whom labels were permuted, within each fold.")
_PREDICTION = (
    Column("subject", Role.ID, "The person."),
    MODEL,
    Column("stage", Role.NAME, "The true class, or empty if it is not known."),
    Column("observed", Role.MEASUREMENT, "The true value of a numeric label, in its own units."),
    Column("predicted", Role.MEASUREMENT, "The predicted class or number."),
    Column(
        "lean",
        Role.MEASUREMENT,
        "For ordered stages, the expected stage on a scale from -1 (the first) to 1 (the last).",
    ),
    Column("sample", Role.ID, "The sample, where samples are scored one by one."),
    Column(
        "weight",
        Role.MEASUREMENT,
        "With batches or covariates, the overlap weight that the row has in the metrics.",
    ),
)
_PROBABILITY = Column("p_CLASS", Role.MEASUREMENT, "The predicted probability of each class.")

METRICS = TableSchema(
    "metrics",
    "One row for each model and metric, measured on people whom the model was not trained on.",
    (MODEL, *METRIC_COLUMNS),
    people=people_scored,
)
PREDICTIONS = TableSchema(
    "predictions",
    "One row for each person and model. In a fit, it is the mean of the held-out predictions.",
    (
        *_PREDICTION,
        Column("declined", Role.MEASUREMENT, "In `apply`, whether no prediction could be made."),
        Column("reason", Role.NAME, "Why no prediction could be made."),
    ),
    _PROBABILITY,
)
CONFUSION = TableSchema(
    "confusion",
    "The confusion matrix, with one row for each model, true class and predicted class.",
    (
        MODEL,
        _TRUE_CLASS,
        Column("predicted", Role.NAME, "The predicted class."),
        Column("people", Role.COUNT, "People (or samples) in the cell, as a mean over repeats."),
        Column("share", Role.ESTIMATE, "Their proportion of the true class."),
    ),
    people=people_scored,
)
ROC = TableSchema(
    "roc",
    "One row for each point of a model's ROC curve, averaged over repeats.",
    (MODEL, Column("stage", Role.NAME, "The class that is compared with all others."), *ROC_RATES),
    people=people_scored,
)
SHUFFLE_TEST = TableSchema(
    "shuffle_test",
    "One row for each permutation test of the labels, in which the models are refitted each time.",
    (
        _AMONG,
        Column("auc", Role.ESTIMATE, "For classes, the held-out AUC with the true labels."),
        Column("shuffled_auc", Role.ESTIMATE, "The mean AUC with permuted labels."),
        Column("correlation", Role.ESTIMATE, "For a number, the held-out Spearman correlation."),
        Column("shuffled_correlation", Role.ESTIMATE, "Its mean with permuted labels."),
        Column("rounds", Role.COUNT, "The number of permutations."),
        Column("p", Role.ESTIMATE, "The one-sided permutation p-value."),
    ),
)
BATCH_METRICS = TableSchema(
    "batch_metrics",
    "With batches, one row for each batch, model and metric.",
    (
        Column("batch", Role.BATCH, "The batch whose people were scored."),
        MODEL,
        *METRIC_COLUMNS,
        Column(
            "trained_on",
            Role.NAME,
            "The training data: the `others`, `all` batches, or this `batch` alone.",
        ),
        Column("people", Role.COUNT, "People in the batch."),
    ),
    level_sizes=_batch_sizes,
)
LEAN = TableSchema(
    "lean",
    "For ordered stages, one row for each model and true stage, summarising `lean`.",
    (
        MODEL,
        _TRUE_CLASS,
        Column("people", Role.COUNT, "People (or samples) of that stage."),
        Column("median_lean", Role.ESTIMATE, "Their median `lean`, from -1 to 1."),
        Column("towards_first", Role.COUNT, "Those whose `lean` is below 0."),
        Column("towards_last", Role.COUNT, "Those whose `lean` is above 0."),
    ),
)
BLEND = TableSchema(
    "blend",
    "One row for each learner in the saved default model.",
    (
        Column("model", Role.NAME, "The learner."),
        Column("share", Role.ESTIMATE, "Its weight in the blend. The weights sum to 1."),
    ),
)
REPEAT_PREDICTIONS = TableSchema(
    "repeat_predictions",
    "One row for each person, model and repeat of cross-validation in which they were held out.",
    (*_PREDICTION, Column("repeat", Role.COUNT, "The repeat, counted from 1.")),
    _PROBABILITY,
)
SHUFFLES = TableSchema(
    "shuffles",
    "The null distributions of `shuffle_test`, with one row for each permutation.",
    (
        _AMONG,
        Column("auc", Role.ESTIMATE, "For classes, the held-out AUC."),
        Column("correlation", Role.ESTIMATE, "For a number, the held-out Spearman correlation."),
    ),
)

TABLES = (
    METRICS,
    PREDICTIONS,
    CONFUSION,
    ROC,
    SHUFFLE_TEST,
    BATCH_METRICS,
    LEAN,
    BLEND,
    REPEAT_PREDICTIONS,
    SHUFFLES,
)


def probability_column(stage: str) -> str:
    """The name of the column that holds a class's predicted probability."""
    return f"p_{stage}"
