"""The tables of `predict`."""

from alois.core import ledger
from alois.core.schema import Column, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES
from alois.design.polygenic_table import POLYGENIC_SCORES
from alois.design.visit_table import VISITS
from alois.prepare.duplicates import DUPLICATES
from alois.prepare.schema import OUTLIERS
from alois.supervised import schema as supervised

PANEL = TableSchema(
    "panel",
    "One row for each feature of the saved marker panel, by falling absolute weight.",
    (
        Column("view", Role.NAME, "The feature's view."),
        Column("feature", Role.NAME, "The feature."),
        Column(
            "weight",
            Role.ESTIMATE,
            "The coefficient for one standard deviation near the mean: in log odds of the class in "
            "`stage`, or in the units of a numeric label.",
        ),
        Column("frequency", Role.ESTIMATE, "The proportion of folds that selected the feature."),
        Column("stage", Role.NAME, "The class that `weight` is for."),
    ),
    Column("weight_CLASS", Role.ESTIMATE, "With three classes or more, the coefficient for each."),
)
PANEL_CURVE = TableSchema(
    "panel_curve",
    "One row for each panel size and metric, with the features selected anew in each fold.",
    (Column("size", Role.COUNT, "The number of features."), *supervised.METRIC_COLUMNS),
)
COMPARISONS = TableSchema(
    "comparisons",
    "One row for each pair of models and metric, on the people whom both predicted.",
    (
        supervised.MODEL,
        Column("against", Role.NAME, "The model that it is compared with."),
        supervised.METRIC,
        Column("value", Role.ESTIMATE, "The paired difference, `model` minus `against`."),
        *supervised.LIMITS,
    ),
)
CALIBRATION = TableSchema(
    "calibration",
    "The default model's calibration curve, with one row for each quantile bin of its predictions.",
    (
        Column("stage", Role.NAME, "The class whose probability is binned, or empty for a number."),
        Column("predicted", Role.ESTIMATE, "The mean prediction in the bin."),
        Column("observed", Role.ESTIMATE, "The proportion in the class, or the mean true value."),
        Column("cases", Role.COUNT, "People (or samples) in the bin, as a mean over repeats."),
    ),
    people=supervised.people_scored,
)
FOLDS = TableSchema(
    "folds",
    "One row for each person and repeat, so that another tool can be run on the same folds.",
    (
        Column("subject", Role.ID, "The person."),
        Column("repeat", Role.COUNT, "The repeat of cross-validation, counted from 1."),
        Column("fold", Role.COUNT, "The fold in which the person was held out, counted from 1."),
    ),
)
KEPT = ledger.KEPT.with_columns(
    Column("kind", Role.NAME, "The kind of measurement, or `columns` of the sample table."),
    Column("samples", Role.COUNT, "Labelled samples that have the view."),
    Column("features", Role.COUNT, "Features that entered the model."),
    Column("levels_of_text", Role.COUNT, "Those that are indicators of a categorical column."),
    Column("preparation", Role.NAME, "The normalisation that was applied."),
)

SCHEMA = ResultSchema(
    (
        *supervised.TABLES[:2],  # the metrics and the predictions
        PANEL,
        PANEL_CURVE,
        COMPARISONS,
        CALIBRATION,
        *supervised.TABLES[2:],
        FOLDS,
        OUTLIERS,
        DUPLICATES,
        POLYGENIC_SCORES,
        VISITS,
        *COHORT_TABLES,
        KEPT,
    )
)
