"""The tables of repeated visits and of `--model`."""

from alois.core.schema import Column, Role, TableSchema
from alois.design.visit_table import VISITS

_SUBJECT = Column("subject", Role.ID, "The person.")
_COVARIATE = Column("covariate", Role.COVARIATE, "The column whose groups are meant, if any.")
_INTERVAL = (
    Column("low", Role.ESTIMATE, "The lower end of its 95% interval."),
    Column("high", Role.ESTIMATE, "The upper end."),
)
_MODULE = Column("module", Role.NAME, "The module or signature.")
_GROUP = Column("group", Role.LEVEL, "The group at baseline, or nothing for everyone.")

SCORES_OVER_TIME = TableSchema(
    "scores_over_time",
    "The scores whose change is modelled, if not everything was measured at every visit.",
    (Column("sample", Role.ID, "The sample."),),
    Column(
        "MODULE",
        Role.MEASUREMENT,
        "The score from one fixed set of views. It is empty where one of them is missing, or "
        "no member was measured anew.",
    ),
)
SLOPES = TableSchema(
    "slopes",
    "Each person's rate of change, from a mixed model that knows no group or outcome.",
    (_SUBJECT,),
    Column(
        "MODULE",
        Role.MEASUREMENT,
        "The change in the score per unit of time. It is empty for someone with one visit.",
    ),
)
CHANGES = TableSchema(
    "changes",
    "The coefficients of the mixed models of change, or those of `--model`.",
    (
        Column("response", Role.NAME, "The module, feature or outcome that is modelled."),
        Column(
            "term",
            Role.CONTRAST,
            "The coefficient. `dx[AD]:time` is that group's slope less the reference's, and "
            "`M1:time` the change in slope per SD of the baseline score.",
        ),
        Column(
            "effect",
            Role.ESTIMATE,
            "Its estimate, in the response's units. For a response of groups, it is a log odds "
            "ratio.",
        ),
        *_INTERVAL,
        Column("p", Role.ESTIMATE, "The two-sided p-value."),
        Column(
            "q",
            Role.ESTIMATE,
            "The false discovery rate. Modules are corrected apart from features, and leading "
            "outcomes apart from the rest. With `--model`, each term is corrected apart.",
        ),
        Column(
            "se",
            Role.ESTIMATE,
            "The standard error. In the default models it is the robust one, if that is clearly "
            "larger.",
        ),
        Column("df", Role.ESTIMATE, "Satterthwaite's degrees of freedom."),
        Column(
            "question",
            Role.NAME,
            "`rate`, `difference in rate`, `baseline predicts change` or `formula`.",
        ),
        Column("module", Role.NAME, "The module in the model, if any."),
        Column("view", Role.NAME, "The view of the feature in the model, if any."),
        Column("feature", Role.NAME, "That feature."),
        _COVARIATE,
        Column(
            "reference", Role.LEVEL, "The group that the default model compares the others with."
        ),
        Column("people", Role.COUNT, "The number of people in the model."),
        Column("samples", Role.COUNT, "The number of their samples or visits."),
    ),
)
RATES = TableSchema(
    "rates",
    "Each module's mean change per unit of time in each group, at the average covariates.",
    (_MODULE, _COVARIATE, _GROUP, Column("effect", Role.ESTIMATE, "The slope."), *_INTERVAL),
)
TRAJECTORIES = TableSchema(
    "trajectories",
    "The fitted line of each module in each group of the leading outcome.",
    (
        _MODULE,
        _COVARIATE,
        _GROUP,
        Column("time", Role.ESTIMATE, "The time since the person's first sample."),
        Column("effect", Role.ESTIMATE, "The fitted score."),
        *_INTERVAL,
    ),
)
VARIANCE_COLUMNS = (
    Column(
        "between_people",
        Role.ESTIMATE,
        "With `--time`, the share of the score's variance that lies between people: its "
        "intraclass correlation.",
    ),
    Column(
        "within_people", Role.ESTIMATE, "The rest, which lies between the visits of one person."
    ),
    Column(
        "found_in",
        Role.NAME,
        "With `--time`, whether the fit to people's `levels` or to their `changes` gave the "
        "module.",
    ),
)
TABLES = (SCORES_OVER_TIME, SLOPES, CHANGES, RATES, TRAJECTORIES, VISITS)
