"""The tables of `staging`."""

from collections.abc import Iterator

from alois.core.result import ResultData
from alois.core.schema import Column, LevelSizes, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES
from alois.prepare.duplicates import DUPLICATES
from alois.supervised import schema as supervised

_SUBJECT = Column("subject", Role.ID, "The person's id.")
_STAGE = Column("stage", Role.NAME, "The true stage.")


def _batch_sizes(result: ResultData) -> Iterator[LevelSizes]:
    yield LevelSizes("batch", result[BATCHES].groupby("batch")["people"].sum(), Role.BATCH)


PEAKS = TableSchema(
    "peaks",
    "One row for each reference peak, with its test between the stages, by rising p-value.",
    (
        Column("mz", Role.ESTIMATE, "The peak's mass-to-charge ratio."),
        Column("highest_in", Role.NAME, "The stage with the highest mean rank of its height."),
        Column("lowest_in", Role.NAME, "The stage with the lowest mean rank."),
        Column("ratio", Role.ESTIMATE, "The ratio of the mean heights in those two stages."),
        Column("explained", Role.ESTIMATE, "The share of the ranks' variance between stages."),
        Column("p", Role.ESTIMATE, "The Kruskal-Wallis p-value, by permutation within batches."),
        Column("q", Role.ESTIMATE, "That p-value, adjusted over peaks by Benjamini-Hochberg."),
        Column("present", Role.ESTIMATE, "The share of people in whom its height is above zero."),
    ),
    Column(
        "mean_STAGE",
        Role.ESTIMATE,
        "The stage's mean normalised height, in units of the lower quartile of positive heights.",
    ),
)
QUALITY = TableSchema(
    "quality",
    "One row for each spectrum, with its quality checks.",
    (
        Column("sample", Role.ID, "The spectrum's id."),
        _SUBJECT,
        Column("points", Role.MEASUREMENT, "The number of its points, before trimming."),
        Column("peaks", Role.MEASUREMENT, "The number of its peaks."),
        Column("signal_to_noise", Role.MEASUREMENT, "That of a raw profile's clearest peak."),
        Column("fault", Role.NAME, "Why it was excluded or declined. It is empty if it was used."),
        Column("shift_percent", Role.MEASUREMENT, "The correction of its masses, in percent."),
        Column(
            "likeness",
            Role.MEASUREMENT,
            "The highest correlation of its square-root peak heights with the training mean of a "
            "stage or batch. In a fit, it is the mean over the folds that held it out.",
        ),
    ),
    Column("p_STAGE", Role.MEASUREMENT, "In `apply`, the spectrum's probability of the stage."),
)
BATCHES = TableSchema(
    "batches",
    "One row for each batch and stage. It is made if there are several batches.",
    (
        Column("batch", Role.BATCH, "The batch."),
        _STAGE,
        Column("people", Role.COUNT, "People of that stage with a spectrum in the batch."),
        Column("spectra", Role.COUNT, "Their spectra in the batch."),
    ),
    level_sizes=_batch_sizes,
)
MEAN_SPECTRA = TableSchema(
    "mean_spectra",
    "One row for each point of each stage's mean spectrum.",
    (
        _STAGE,
        Column("mz", Role.ESTIMATE, "The mass-to-charge ratio."),
        Column("intensity", Role.ESTIMATE, "The mean over people, in percent of the tallest."),
    ),
)
PROJECTIONS = TableSchema(
    "projections",
    "One row for each person and each stage's eigenmatrix, in the first fold.",
    (
        _SUBJECT,
        _STAGE,
        Column("held_out", Role.MEASUREMENT, "Whether the fold held the person out."),
        Column("eigenmatrix", Role.NAME, "The stage whose training people gave the eigenvectors."),
        Column("first", Role.MEASUREMENT, "The person's coordinate on the first eigenvector."),
        Column("second", Role.MEASUREMENT, "The coordinate on the second."),
    ),
)
DENDROGRAM = TableSchema(
    "dendrogram",
    "One row for each merge in the average linkage of up to 400 people, in SciPy's format.",
    (
        Column("left", Role.COUNT, "One cluster: a leaf, or the number of leaves plus a row."),
        Column("right", Role.COUNT, "The other cluster. Leaves and rows are counted from 0."),
        Column("distance", Role.MEASUREMENT, "The mean Frobenius distance between their people."),
        Column("people", Role.COUNT, "People in the merged cluster."),
    ),
)
DENDROGRAM_LEAVES = TableSchema(
    "dendrogram_leaves",
    "One row for each person in the dendrogram, from left to right.",
    (_SUBJECT, _STAGE, Column("leaf", Role.COUNT, "The person's number in `dendrogram`.")),
)
DISTANCES = TableSchema(
    "distances",
    "One row for each pair of a held-out and a training person in the first fold. About six "
    "held-out people of each stage are compared with up to 400 training people.",
    (
        Column("subject", Role.ID, "The held-out person's id."),
        _STAGE,
        Column("training_subject", Role.ID, "The training person's id."),
        Column("training_stage", Role.NAME, "The training person's stage."),
        Column("distance", Role.MEASUREMENT, "The Frobenius distance between their peak heights."),
    ),
)

SCHEMA = ResultSchema(
    (
        *supervised.TABLES,
        PEAKS,
        QUALITY,
        DUPLICATES,
        BATCHES,
        MEAN_SPECTRA,
        PROJECTIONS,
        DENDROGRAM,
        DENDROGRAM_LEAVES,
        DISTANCES,
        *COHORT_TABLES,
    )
)
