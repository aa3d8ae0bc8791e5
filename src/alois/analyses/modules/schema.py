"""The tables of `modules`."""

from alois.core.ledger import DROPPED
from alois.core.result import WITHHELD
from alois.core.schema import Column, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES
from alois.genetics import schema as genetics
from alois.interpret import schema as interpret
from alois.prepare import schema as prepare

ABLATION = TableSchema(
    "ablation",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("feature", Role.NAME, "TODO"),
        Column("change", Role.NAME, "TODO"),
    ),
)
CONVERGENCE = TableSchema(
    "convergence",
    "TODO",
    (
        Column("sweep", Role.COUNT, "TODO"),
        Column("objective", Role.ESTIMATE, "TODO", complete=True),
    ),
)
COVERAGE = TableSchema(
    "coverage",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("in_model", Role.COUNT, "TODO"),
        Column("found", Role.COUNT, "TODO"),
        Column("share", Role.ESTIMATE, "TODO"),
    ),
)
IMPUTED_VIEW = TableSchema(
    "imputed_VIEW",
    "TODO",
    (Column("sample", Role.ID, "TODO"),),
    Column("FEATURE", Role.MEASUREMENT, "TODO"),
    prefix="imputed_",
)
NOISE_STUDY = TableSchema(
    "noise_study",
    "TODO",
    (
        Column("noise", Role.ESTIMATE, "TODO"),
        Column("method", Role.NAME, "TODO"),
        Column("recovery", Role.ESTIMATE, "TODO"),
        Column("held_out_error", Role.ESTIMATE, "TODO"),
        Column("relative_error", Role.ESTIMATE, "TODO"),
        Column("objective", Role.ESTIMATE, "TODO"),
    ),
)
RANK = TableSchema(
    "rank",
    "TODO",
    (
        Column("rank", Role.COUNT, "TODO"),
        Column("energy", Role.ESTIMATE, "TODO"),
        Column("chance", Role.ESTIMATE, "TODO"),
    ),
)
RECONSTRUCTED_CELLS = TableSchema(
    "reconstructed_cells",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("observed", Role.ESTIMATE, "TODO"),
        Column("fitted", Role.ESTIMATE, "TODO"),
    ),
)
RECONSTRUCTION = TableSchema(
    "reconstruction",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("explained", Role.ESTIMATE, "TODO"),
        Column("pooled_correlation", Role.ESTIMATE, "TODO"),
        Column("relative_error", Role.ESTIMATE, "TODO"),
    ),
)
RESTART_STUDY = TableSchema(
    "restart_study",
    "TODO",
    (
        Column("restart", Role.COUNT, "TODO"),
        Column("objective", Role.ESTIMATE, "TODO"),
        Column("relative_error", Role.ESTIMATE, "TODO"),
        Column("sweeps", Role.COUNT, "TODO"),
    ),
)
VIEW_TESTS = TableSchema(
    "view_tests",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("held_out_view", Role.NAME, "TODO"),
        Column("match", Role.ESTIMATE, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
    ),
)
PENALTY_SEARCH = TableSchema("penalty_search", "TODO", (), Column("TODO", Role.ESTIMATE, "TODO"))

SCHEMA = ResultSchema(
    (
        PENALTY_SEARCH,
        ABLATION,
        CONVERGENCE,
        COVERAGE,
        IMPUTED_VIEW,
        NOISE_STUDY,
        RANK,
        RECONSTRUCTED_CELLS,
        RECONSTRUCTION,
        RESTART_STUDY,
        VIEW_TESTS,
        *interpret.TABLES,
        *genetics.TABLES,
        *prepare.TABLES,
        *COHORT_TABLES,
        DROPPED,
        WITHHELD,
    ),
    level_facts=("design", "groups", "controls"),
)
