"""The tables of `course`."""

from dataclasses import replace

from alois.core.schema import Column, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES
from alois.design.polygenic_table import POLYGENIC_SCORES
from alois.design.visit_table import VISITS
from alois.interpret import schema as interpret

_SAMPLE = Column("sample", Role.ID, "The sample.")
_SUBTYPE = Column("subtype", Role.NAME, "The subtype: `S1` is the most common.")
_MARKER = (
    Column("view", Role.NAME, "The marker's view."),
    Column("feature", Role.NAME, "The marker."),
)
_POSITION = Column("position", Role.COUNT, "The stage at which the event has happened, from 1.")
_THRESHOLD = Column("threshold", Role.ESTIMATE, "The z-score that the marker reaches.")

STAGES = TableSchema(
    "stages",
    "One row for each sample. With `--time`, it rests on all of the person's visits.",
    (
        _SAMPLE,
        _SUBTYPE._replace(meaning="The most probable subtype. It is empty at stage 0."),
        Column("stage", Role.MEASUREMENT, "The posterior median of the stage.", complete=True),
        Column("probability", Role.MEASUREMENT, "The probability of that subtype, given disease."),
    ),
)
SINGLE_VISIT_STAGES = replace(
    STAGES,
    name="single_visit_stages",
    meaning="The same from each visit alone. It is made with `--time`, and serves forecasts.",
)
PROBABILITIES = TableSchema(
    "stage_probabilities",
    "One row for each sample, with its probability of each subtype and of each stage.",
    (_SAMPLE,),
    Column("STATE", Role.MEASUREMENT, "As `S1`, given a stage above 0, or as `stage_0`.", True),
)
Z_SCORES = TableSchema(
    "z_scores",
    "One row for each sample, with its normative scores. Disease is high.",
    (_SAMPLE,),
    Column("MARKER", Role.MEASUREMENT, "The z-score. A name in two views is `VIEW:NAME`."),
)
MARKERS = TableSchema(
    "markers",
    "One row for each marker, with its difference between the controls and the others.",
    (
        *_MARKER,
        Column("direction", Role.NAME, "Whether it goes `up` or `down` in the disease."),
        Column("difference", Role.ESTIMATE, "The size of the difference, in the controls' SDs."),
        Column("p", Role.ESTIMATE, "Its two-sided p-value."),
        Column("q", Role.ESTIMATE, "Its Benjamini-Hochberg q-value."),
        Column("logged", Role.ESTIMATE, "Whether its logarithm was taken."),
        Column("used", Role.ESTIMATE, "Whether it entered the model, for which q is under 0.05."),
    ),
    saved_with_model=True,
)
SEQUENCES = TableSchema(
    "sequences",
    "The most likely order of events in each subtype. It is empty if there is no evidence of one.",
    (
        _SUBTYPE,
        _POSITION,
        *_MARKER,
        _THRESHOLD,
        Column("low", Role.COUNT, "The lower end of the position's 95% interval."),
        Column("high", Role.COUNT, "The upper end."),
    ),
    saved_with_model=True,
)
POSITIONS = TableSchema(
    "positions",
    "The positional variance diagrams: one row for each position that an event may have.",
    (
        _SUBTYPE,
        *_MARKER,
        _THRESHOLD,
        _POSITION,
        Column("probability", Role.ESTIMATE, "Its probability of being there."),
    ),
)
EXPECTED = TableSchema(
    "expected_scores",
    "Each marker's expected z-score at each stage of each subtype.",
    (
        _SUBTYPE,
        Column("stage", Role.COUNT, "The stage."),
        *_MARKER,
        Column("z", Role.ESTIMATE, "The model's mean."),
    ),
)
MODEL_CHOICE = TableSchema(
    "model_choice",
    "One row for each number of subtypes that was tried. With 0, all markers change together.",
    (
        Column("subtypes", Role.COUNT, "The number of subtypes."),
        Column("log_likelihood", Role.ESTIMATE, "Its mean over held-out people."),
        Column("gain", Role.ESTIMATE, "Its rise over the best of the simpler models."),
        Column("se", Role.ESTIMATE, "The standard error of that rise."),
        Column("chosen", Role.ESTIMATE, "Whether this is the model of the other tables."),
    ),
)
LINKS = interpret.ASSOCIATIONS.with_columns(
    Column("module", Role.NAME, "`stage`, or a subtype, whose probability is tested past stage 0.")
)
LINKS = replace(
    LINKS, meaning="The stage and each subtype against each column, in one sample of each person."
)
GROUP_STAGES = TableSchema(
    "group_stages",
    "The stage of one sample of each person, with their value in the column of `--controls`.",
    (
        _SAMPLE,
        Column("covariate", Role.COVARIATE, "That column."),
        Column("level", Role.LEVEL, "The person's group."),
        *STAGES.columns[1:3],
    ),
)

SCHEMA = ResultSchema(
    (
        *(STAGES, SINGLE_VISIT_STAGES, PROBABILITIES, SEQUENCES, POSITIONS, EXPECTED),
        *(MARKERS, Z_SCORES, MODEL_CHOICE, LINKS, GROUP_STAGES),
        *(interpret.REGIONS, VISITS, POLYGENIC_SCORES, *COHORT_TABLES),
    ),
    level_facts=("controls",),
)
