"""The tables of `modules`."""

from alois.core.schema import Column, ResultSchema, Role, TableSchema
from alois.design.cohort_table import COHORT_TABLES
from alois.design.polygenic_table import POLYGENIC_SCORES
from alois.genetics import schema as genetics
from alois.interpret import schema as interpret
from alois.interpret.genetic_risk import GENETIC_RISK
from alois.interpret.inference import pooling
from alois.prepare import schema as prepare
from alois.prepare.duplicates import DUPLICATES

_MODULE = Column("module", Role.NAME, "The module.")
_VIEW = Column("view", Role.NAME, "The view.")
_OBJECTIVE = Column("objective", Role.ESTIMATE, "The penalised squared error at the last sweep.")
_HELD_OUT_ERROR = Column(
    "held_out_error",
    Role.ESTIMATE,
    "The squared error on a hidden tenth of the cells, over that of the features' means.",
)
_RELATIVE_ERROR = Column(
    "relative_error",
    Role.ESTIMATE,
    "The paper's training error: the sum over views of mean |X - WH| / mean |X|.",
)

VIEW_TESTS = TableSchema(
    "view_tests",
    "The test across views, for each module and each view that was held out of the fit.",
    (
        _MODULE,
        Column("held_out_view", Role.NAME, "The view that was held out."),
        Column(
            "match",
            Role.ESTIMATE,
            "The absolute correlation of the module's score with its match in the fit to the rest.",
        ),
        Column(
            "p",
            Role.ESTIMATE,
            "The p-value against the view, from the held-out view and held-out people together. It "
            "is empty if no such fit had the module. For genotypes, it is the best SNP's "
            "Bonferroni p-value if that is smaller.",
        ),
    ),
)
RANK = TableSchema(
    "rank",
    "The principal components from which the search for factors began. "
    "It is not made with `--rank N`.",
    (
        Column("rank", Role.COUNT, "The number of the principal component."),
        Column("energy", Role.ESTIMATE, "Its eigenvalue, in units of the mean eigenvalue."),
        Column("chance", Role.ESTIMATE, "The largest eigenvalue that noise alone would give."),
    ),
)
RECONSTRUCTION = TableSchema(
    "reconstruction",
    "How well the modules together reproduce each scaled view.",
    (
        _VIEW,
        Column("explained", Role.ESTIMATE, "The share of variance around the features' means."),
        Column("pooled_correlation", Role.ESTIMATE, "Pearson's r of observed and fitted cells."),
        Column(
            "relative_error",
            Role.ESTIMATE,
            "The mean absolute error, over the mean height of a cell above its feature's minimum.",
        ),
    ),
)
RECONSTRUCTED_CELLS = TableSchema(
    "reconstructed_cells",
    "Up to 1,000 random cells of each view, sorted by value, without their person or feature.",
    (
        _VIEW,
        Column("observed", Role.MEASUREMENT, "The cell's scaled value."),
        Column("fitted", Role.MEASUREMENT, "The modules' value for it."),
    ),
)
CONVERGENCE = TableSchema(
    "convergence",
    "The trace of the reported fit.",
    (
        Column("sweep", Role.COUNT, "The iteration, from 1."),
        Column(
            "objective",
            Role.ESTIMATE,
            "The sampler's deviance, or the NMF's penalised squared error.",
            complete=True,
        ),
    ),
)
COVERAGE = TableSchema(
    "coverage",
    "How much of each of the model's views a second cohort has. It is made by `apply`.",
    (
        _VIEW,
        Column("in_model", Role.COUNT, "The number of the model's features."),
        Column("found", Role.COUNT, "How many of those the new file has."),
        Column("share", Role.ESTIMATE, "The same as a share, from 0 to 1."),
    ),
)
IMPUTED_VIEW = TableSchema(
    "imputed_VIEW",
    "One view with its missing cells and people filled in. It is made with `--impute`.",
    (Column("sample", Role.ID, "The person."),),
    Column("FEATURE", Role.MEASUREMENT, "The measured or imputed value, in the file's units."),
    prefix="imputed_",
)
PENALTY_SEARCH = TableSchema(
    "penalty_search",
    "Each set of penalties that `--search` tried.",
    (
        Column("link", Role.ESTIMATE, "The weight of the links between views (lambda)."),
        Column("graphnet", Role.ESTIMATE, "The weight of the graphs within views (beta)."),
        Column("orthogonality", Role.ESTIMATE, "The weight of orthogonality (alpha)."),
        Column("ridge", Role.ESTIMATE, "The weight on the size of the scores (gamma 1)."),
        Column("sparsity", Role.ESTIMATE, "The weight on the sum of the loadings (gamma 2)."),
        Column(
            "training_error",
            Role.ESTIMATE,
            "The squared error on the fitted cells, over that of the features' means.",
        ),
        _HELD_OUT_ERROR,
        Column("chosen", Role.ESTIMATE, "Whether this set has the lowest held-out error."),
    ),
)
RESTART_STUDY = TableSchema(
    "restart_study",
    "The factorisation from each of 100 random starts, with `--experiments restarts`.",
    (
        Column("restart", Role.COUNT, "The number of the start."),
        _OBJECTIVE,
        _RELATIVE_ERROR,
        Column("sweeps", Role.COUNT, "The number of iterations that it took."),
    ),
)
NOISE_STUDY = TableSchema(
    "noise_study",
    "Each method on simulated cohorts of rising noise, with `--experiments noise`.",
    (
        Column("noise", Role.ESTIMATE, "The simulation's level of noise."),
        Column("method", Role.NAME, "One of the paper's four methods, or `default`."),
        Column("recovery", Role.ESTIMATE, "How well the planted members were found, up to 1."),
        _HELD_OUT_ERROR,
        _RELATIVE_ERROR,
        _OBJECTIVE,
    ),
)
ABLATION = TableSchema(
    "ablation",
    "Each member that changes without orthogonality, with `--experiments ablation`.",
    (
        _MODULE,
        _VIEW,
        Column("feature", Role.NAME, "The feature."),
        Column("change", Role.NAME, "Whether the module `lost` or `gained` it."),
    ),
)

SCHEMA = ResultSchema(
    (
        *interpret.TABLES,
        *pooling.TABLES,
        GENETIC_RISK,
        VIEW_TESTS,
        *genetics.TABLES,
        RANK,
        RECONSTRUCTION,
        RECONSTRUCTED_CELLS,
        CONVERGENCE,
        COVERAGE,
        IMPUTED_VIEW,
        PENALTY_SEARCH,
        RESTART_STUDY,
        NOISE_STUDY,
        ABLATION,
        *prepare.TABLES,
        DUPLICATES,
        POLYGENIC_SCORES,
        *COHORT_TABLES,
    ),
    level_facts=("design", "groups", "controls"),
)
