"""The tables of `progression`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from alois.core.result import ResultData
from alois.core.schema import Column, LevelSizes, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES
from alois.prepare.duplicates import DUPLICATES
from alois.supervised.schema import MODEL, ROC_RATES

POOLED_LEVELS = "(other)"  # in `subgroups`
ALL_MODALITIES = "(everyone)"  # in `availability`


def leading_columns(table: TableSchema, rows: Iterable[Sequence[Any]], before: str) -> pd.DataFrame:
    """A table from rows that hold its columns up to `before`. The caller adds the others."""
    names = table.column_names
    return pd.DataFrame(list(rows), columns=names[: names.index(before)])


def _censoring_values(result: ResultData) -> Iterator[LevelSizes]:
    yield LevelSizes("censoring", pd.Series(result.summary.get("censored", {}), dtype=int))


def _subgroup_sizes(result: ResultData) -> Iterator[LevelSizes]:
    named = result[SUBGROUPS][result[SUBGROUPS]["group"] != POOLED_LEVELS]
    for heading, rows in named.groupby("column"):
        if not rows["group"].astype(str).str.fullmatch(r"\d{1,3}").all():  # codes, as of sites
            yield LevelSizes(str(heading), rows.groupby("group")["people"].max())


_SUBJECT = Column("subject", Role.ID, "The person's id.")
_REFERENCE = Column("reference", Role.NAME, "The model whose measure is subtracted.")
_METRIC = Column("metric", Role.NAME, "The measure, such as `auc` or `brier`.")
_MODALITY = Column("modality", Role.NAME, "The modality: a set of inputs measured together.")
_HORIZON = Column("horizon", Role.ESTIMATE, "How far beyond the landmark the forecast looks.")
_LANDMARK = Column("landmark", Role.ESTIMATE, "The time at which the forecast is made.")
_LANDMARKS = Column("landmarks", Role.COUNT, "Landmarks at which the horizon is estimable.")
_FORECAST_TIME = Column(
    "landmark",
    Role.MEASUREMENT,
    "When the forecast is made: a landmark or, with `--latest`, a visit.",
)
_UNIT = Column("unit", Role.NAME, "The unit of the table's times.")
_RISK = Column("risk", Role.MEASUREMENT, "The probability of the event by the horizon.")
_COMPETING_RISK = Column(
    "competing_risk", Role.MEASUREMENT, "That of the competing event, by the `default` model."
)
_RISK_GROUP = Column(
    "risk_group",
    Role.NAME,
    "`low`, `middle` or `high`: the tertile of the fit's risks at the main horizon.",
)
_GROUP_SIZE = Column("people", Role.COUNT, "People in the group.")
_OUTCOME = Column("outcome", Role.MEASUREMENT, "1 if the event came by then, 0 if not, else empty.")
_EVENT_LATER = Column("event", Role.MEASUREMENT, "1 if the person had the event later, else 0.")
_LIMITS = (
    Column("low", Role.ESTIMATE, "The lower limit of its 95% confidence interval."),
    Column("high", Role.ESTIMATE, "The upper limit of that interval."),
)
_OBSERVED = Column("observed", Role.ESTIMATE, "The Aalen-Johansen cumulative incidence.")
_PREDICTED = Column("predicted", Role.ESTIMATE, "The mean predicted risk.")
_VALUE = Column(
    "value", Role.ESTIMATE, "Its value, weighted for censoring. Empty if not estimable."
)
_MEASURE = (_METRIC, _VALUE, *_LIMITS, _HORIZON)
_EXCESS = Column("value", Role.ESTIMATE, "The model's measure minus the reference's.")
_DIFFERENCE = (MODEL, _REFERENCE, _METRIC, _EXCESS, *_LIMITS, _HORIZON)
_WORSENING = Column("value", Role.ESTIMATE, "The fall in AUC, or the rise in the Brier score.")
_LOSS = (_METRIC, _WORSENING, *_LIMITS, _HORIZON, _UNIT)

METRICS = TableSchema(
    "metrics",
    "Each model's accuracy at each landmark and horizon, with bootstrap intervals. It is "
    "cross-validated in a fit. `apply` makes it if enough outcomes are known.",
    (MODEL, *_MEASURE, _LANDMARK, _UNIT),
)
DIFFERENCES = TableSchema(
    "differences",
    "Each model minus `last_visit`, and each comparison model minus `gru`, with paired intervals.",
    (*_DIFFERENCE, _LANDMARK, _UNIT),
)
MEAN_METRICS = TableSchema(
    "mean_metrics",
    "With several landmarks, the mean of `metrics` over those at which a horizon is estimable.",
    (MODEL, *_MEASURE, _LANDMARKS, _UNIT),
)
MEAN_DIFFERENCES = TableSchema(
    "mean_differences",
    "With several landmarks, the mean of `differences` over those at which a horizon is estimable.",
    (*_DIFFERENCE, _LANDMARKS, _UNIT),
)
PREDICTIONS = TableSchema(
    "predictions",
    "Each person's risk for each model, landmark and horizon. In a fit it is out of fold, and "
    "averaged over repeats. It is empty at a horizon beyond the fit's follow-up.",
    (_SUBJECT, MODEL, _HORIZON, _RISK, _OUTCOME, _COMPETING_RISK, _FORECAST_TIME, _UNIT),
)
PEOPLE = TableSchema(
    "people",
    "One row for each person and landmark at which they are at risk. `apply` gives no outcomes.",
    (
        _SUBJECT,
        Column(
            "group",
            Role.NAME,
            "The outcome at the main horizon: converter, stable, reverter, censored, competing, or "
            "undetermined if the onset may lie on either side of it.",
        ),
        Column("time", Role.MEASUREMENT, "From the landmark to either event, or to last contact."),
        Column("event", Role.MEASUREMENT, "1 if follow-up ended with the event, else 0."),
        _RISK_GROUP,
        Column("fold_1", Role.COUNT, "The person's test fold in the first repeat."),
        Column("competing", Role.MEASUREMENT, "1 if follow-up ended with the competing event."),
        Column("last_well", Role.MEASUREMENT, "From the landmark to when last seen event-free."),
        _FORECAST_TIME,
        _UNIT,
    ),
    Column("fold_N", Role.COUNT, "The person's test fold in each further repeat."),
    level_sizes=_censoring_values,
    read_by_apply=True,
)
RISK_OVER_TIME = TableSchema(
    "risk_over_time",
    "From `apply --latest`: the risk from each visit at which a person was still at risk.",
    (_SUBJECT, _HORIZON, _RISK, _COMPETING_RISK, _FORECAST_TIME, _EVENT_LATER, _UNIT),
)
REASONS: TableSchema = TableSchema(
    "reasons",
    "Up to three inputs that move each person's risk most, at the main horizon.",
    (
        _SUBJECT,
        Column("rank", Role.COUNT, "1 for the input with the largest absolute effect."),
        Column("input", Role.NAME, "The input's column."),
        Column("effect", Role.MEASUREMENT, "The risk minus that with typical values of the input."),
        _FORECAST_TIME,
        _HORIZON,
        _UNIT,
    ),
    people=lambda result: result[REASONS]["subject"].nunique(),
)
IMPORTANCE = TableSchema(
    "importance",
    "The accuracy lost among held-out people when an input or a modality is replaced by its mean "
    "trend over time, at the main horizon and averaged over landmarks.",
    (
        Column("kind", Role.NAME, "`input` or `modality`."),
        Column("name", Role.NAME, "The input or modality that was replaced."),
        _MODALITY,
        *_LOSS,
        Column(
            "riskier",
            Role.NAME,
            "The values of an input that go with a higher forecast: `higher`, `lower`, `extreme`, "
            "a category, or `not` and a category. It is empty unless the input is shown to "
            "matter, or leads a modality that is.",
        ),
    ),
)
ADDED_VALUE = TableSchema(
    "added_value",
    "The accuracy lost when `default` is refitted without a modality, averaged over landmarks. "
    "It needs several modalities, and is not made with `--no-ablations`.",
    (_MODALITY, *_LOSS),
)
SUBGROUPS = TableSchema(
    "subgroups",
    "The accuracy of `default` at the main horizon, by sex, age and batch, or by `--subgroups`.",
    (
        Column("column", Role.COVARIATE, "The column that defines the groups."),
        Column("group", Role.LEVEL, "A level, a tertile, or `(other)` for the small levels."),
        _GROUP_SIZE,
        Column("events", Role.COUNT, "Those expected to have had the event by the horizon."),
        *_MEASURE,
        _LANDMARK,
        _UNIT,
    ),
    level_sizes=_subgroup_sizes,
)
INCIDENCE = TableSchema(
    "incidence",
    "The cohort's observed incidence of each cause, beside the mean risk by `default`.",
    (
        _HORIZON,
        _OBSERVED,
        *_LIMITS,
        _PREDICTED,
        Column("competing_observed", Role.ESTIMATE, "The incidence of the competing event."),
        Column("competing_predicted", Role.ESTIMATE, "Its mean predicted risk."),
        _LANDMARK,
        _UNIT,
    ),
)
SURVIVAL = TableSchema(
    "survival",
    "Each risk group's Aalen-Johansen curve, on an even grid of times.",
    (
        _RISK_GROUP,
        Column("time", Role.ESTIMATE, "The time since the landmark."),
        Column("event_free", Role.ESTIMATE, "One minus the cumulative incidence of the event."),
        *_LIMITS,
        Column("at_risk", Role.COUNT, "People in the group who are still followed."),
        Column("competing", Role.ESTIMATE, "The cumulative incidence of the competing event."),
        _LANDMARK,
        _UNIT,
    ),
)
CALIBRATION = TableSchema(
    "calibration",
    "Predicted and observed risk, in 3 to 10 groups of rising predicted risk.",
    (MODEL, _HORIZON, _GROUP_SIZE, _PREDICTED, _OBSERVED, *_LIMITS, _LANDMARK, _UNIT),
)
ROC = TableSchema(
    "roc",
    "The points of the ROC curves, weighted for censoring and averaged over repeats.",
    (MODEL, _HORIZON, *ROC_RATES, _LANDMARK, _UNIT),
)
DECISION = TableSchema(
    "decision",
    "The points of the decision curves. The model `everyone` treats all people as positive.",
    (
        MODEL,
        _HORIZON,
        Column("threshold", Role.ESTIMATE, "The risk t at or above which a person is positive."),
        Column("net_benefit", Role.ESTIMATE, "(True positives - false ones x t / (1 - t)) / n."),
        _LANDMARK,
        _UNIT,
    ),
)
BLEND = TableSchema(
    "blend",
    "The weights of the three models that `default` averages.",
    (
        Column("model", Role.NAME, "The model."),
        Column("share", Role.ESTIMATE, "Its weight in the saved model."),
        Column("least_in_folds", Role.ESTIMATE, "Its smallest weight in any training fold."),
        Column("most_in_folds", Role.ESTIMATE, "Its largest weight in any training fold."),
    ),
)
FLOW = TableSchema(
    "flow",
    "The counts in the flow chart, from the table of visits to the outcomes.",
    (
        Column("stage", Role.NAME, "`all`, `excluded`, `cohort` or `outcome`."),
        Column("group", Role.NAME, "Who is counted: a reason for exclusion, say, or an outcome."),
        Column("people", Role.COUNT, "Their number."),
        _LANDMARK,
        _UNIT,
    ),
)
AVAILABILITY = TableSchema(
    "availability",
    "The people who have each modality by the landmark, by their outcome at each horizon.",
    (
        Column("modality", Role.NAME, "The modality, or `(everyone)` for the whole cohort."),
        _HORIZON,
        Column("converted", Role.COUNT, "People who had the event by the horizon."),
        Column("free", Role.COUNT, "People who are known not to have had it."),
        Column("censored", Role.COUNT, "People whose outcome at the horizon is unknown."),
        _LANDMARK,
        _UNIT,
    ),
)

SCHEMA = ResultSchema(
    (
        *(METRICS, DIFFERENCES, MEAN_METRICS, MEAN_DIFFERENCES),
        *(PREDICTIONS, PEOPLE, RISK_OVER_TIME, REASONS),
        *(IMPORTANCE, ADDED_VALUE, SUBGROUPS, INCIDENCE),
        *(SURVIVAL, CALIBRATION, ROC, DECISION, BLEND, FLOW, AVAILABILITY),
        DUPLICATES,
        *COHORT_TABLES,
    ),
    level_facts=("censored", "controls"),
)
