"""The tables of `interpret`."""

from collections.abc import Iterator
from dataclasses import replace

from alois.core.result import ResultData
from alois.core.schema import Column, LevelSizes, Role, TableSchema

ASSOCIATIONS = TableSchema(
    "associations",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("covariate", Role.COVARIATE, "TODO"),
        Column("effect", Role.ESTIMATE, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("q", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("measure", Role.NAME, "TODO"),
        Column("n", Role.COUNT, "TODO"),
        Column("pattern", Role.CONTRAST, "TODO"),
        Column("contrast", Role.CONTRAST, "TODO"),
    ),
)


def _level_sizes(result: ResultData) -> Iterator[LevelSizes]:
    for heading, column in result[COVARIATES].iloc[:, 1:].select_dtypes(exclude="number").items():
        yield LevelSizes(str(heading), column.value_counts())


def _people_scored(result: ResultData) -> int:
    return len(result.get(SCORES))


COVARIATES = TableSchema(
    "covariates",
    "TODO",
    (Column("sample", Role.ID, "TODO"),),
    Column("COLUMN", Role.LEVEL, "TODO"),
    people=_people_scored,
    level_sizes=_level_sizes,
)
DIFFERENCES = TableSchema(
    "differences",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("feature", Role.NAME, "TODO"),
        Column("outcome", Role.COVARIATE, "TODO"),
        Column("contrast", Role.CONTRAST, "TODO"),
        Column("direction", Role.NAME, "TODO"),
        Column("difference", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("t", Role.ESTIMATE, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("q", Role.ESTIMATE, "TODO"),
        Column("n", Role.COUNT, "TODO"),
    ),
)
DISENTANGLEDNESS = TableSchema(
    "disentangledness",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("feature", Role.NAME, "TODO"),
        Column("module", Role.NAME, "TODO"),
        Column("share", Role.ESTIMATE, "TODO"),
    ),
)
ENRICHMENT = TableSchema(
    "enrichment",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("gene_set", Role.NAME, "TODO"),
        Column("overlap", Role.COUNT, "TODO"),
        Column("set_size", Role.COUNT, "TODO"),
        Column("query_size", Role.COUNT, "TODO"),
        Column("background", Role.COUNT, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("q", Role.ESTIMATE, "TODO"),
        Column("q_weighted", Role.ESTIMATE, "TODO"),
        Column("fold", Role.ESTIMATE, "TODO"),
        Column("genes", Role.NAME, "TODO"),
    ),
    saved_with_model=True,
)
KEPT = TableSchema(
    "kept",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("people", Role.COUNT, "TODO"),
        Column("features_kept", Role.COUNT, "TODO"),
        Column("features_modelled", Role.COUNT, "TODO"),
        Column("percent_missing", Role.ESTIMATE, "TODO"),
    ),
)
LOADINGS = TableSchema(
    "loadings",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("feature", Role.NAME, "TODO"),
    ),
    Column("MODULE", Role.ESTIMATE, "TODO", complete=True),
)
MEMBERS = TableSchema(
    "members",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("feature", Role.NAME, "TODO"),
        Column("direction", Role.NAME, "TODO"),
        Column("loading", Role.ESTIMATE, "TODO", complete=True),
        Column("probability", Role.ESTIMATE, "TODO"),
        Column("frequency", Role.ESTIMATE, "TODO"),
        Column("gene", Role.NAME, "TODO"),
        Column("strength", Role.ESTIMATE, "TODO"),
        Column("log2_change", Role.ESTIMATE, "TODO"),
    ),
    saved_with_model=True,
)
MODELS = TableSchema(
    "models",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("outcome", Role.COVARIATE, "TODO"),
        Column("contrast", Role.CONTRAST, "TODO"),
        Column("model", Role.NAME, "TODO"),
        Column("measure", Role.NAME, "TODO"),
        Column("effect", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("q", Role.ESTIMATE, "TODO"),
        Column("n", Role.COUNT, "TODO"),
        Column("coefficient", Role.ESTIMATE, "TODO"),
        Column("se", Role.ESTIMATE, "TODO"),
        Column("note", Role.NAME, "TODO"),
    ),
    saved_with_model=True,
)
MODULE_VIEWS = TableSchema(
    "module_views",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("members", Role.COUNT, "TODO"),
        Column("up", Role.COUNT, "TODO"),
        Column("down", Role.COUNT, "TODO"),
        Column("escape_rate", Role.ESTIMATE, "TODO"),
        Column("disentangledness", Role.ESTIMATE, "TODO"),
    ),
)
MODULES = TableSchema(
    "modules",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("q", Role.ESTIMATE, "TODO"),
        Column("stability", Role.ESTIMATE, "TODO"),
        Column("members", Role.COUNT, "TODO"),
        Column("flag", Role.NAME, "TODO"),
        Column("views", Role.NAME, "TODO"),
        Column(
            "origin",
            Role.NAME,
            "`factor` for a module of the factor model, or `scan` for a locus that the scan of "
            "single features added. Signatures have no such column.",
        ),
        Column("escape_rate", Role.ESTIMATE, "TODO"),
        Column("disentangledness", Role.ESTIMATE, "TODO"),
        Column("p_in_sample", Role.ESTIMATE, "TODO"),
        Column("method", Role.NAME, "TODO"),
        Column("group", Role.LEVEL, "TODO"),
        Column("auc", Role.ESTIMATE, "TODO"),
        Column("effect", Role.ESTIMATE, "TODO"),
        Column("p_alone", Role.ESTIMATE, "TODO"),
        Column("explained", Role.ESTIMATE, "TODO"),
        Column("members_by_chance", Role.ESTIMATE, "TODO"),
        Column("coverage", Role.ESTIMATE, "TODO"),
        Column("fitted_auc", Role.ESTIMATE, "TODO"),
        Column("fitted_p", Role.ESTIMATE, "TODO"),
    ),
    Column("TODO", Role.ESTIMATE, "TODO"),
    saved_with_model=True,
)
NETWORK = TableSchema(
    "network",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("genes", Role.COUNT, "TODO"),
        Column("edges", Role.COUNT, "TODO"),
        Column("expected", Role.ESTIMATE, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("q", Role.ESTIMATE, "TODO"),
    ),
)
NETWORK_EDGES = TableSchema(
    "network_edges",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("gene_a", Role.NAME, "TODO"),
        Column("gene_b", Role.NAME, "TODO"),
    ),
)
NETWORK_GENES = TableSchema(
    "network_genes",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("gene", Role.NAME, "TODO"),
        Column("degree", Role.COUNT, "TODO"),
        Column("hub", Role.ESTIMATE, "TODO"),
        Column("cluster", Role.COUNT, "TODO"),
    ),
)
OVERLAP = TableSchema(
    "overlap",
    "TODO",
    (
        Column("module_a", Role.NAME, "TODO"),
        Column("module_b", Role.NAME, "TODO"),
        Column("shared", Role.COUNT, "TODO"),
        Column("expected", Role.ESTIMATE, "TODO"),
        Column("jaccard", Role.ESTIMATE, "TODO"),
    ),
)
PAIR_GRID = TableSchema(
    "pair_grid",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view_a", Role.NAME, "TODO"),
        Column("feature_a", Role.NAME, "TODO"),
        Column("view_b", Role.NAME, "TODO"),
        Column("feature_b", Role.NAME, "TODO"),
        Column("r", Role.ESTIMATE, "TODO"),
        Column("n", Role.COUNT, "TODO"),
    ),
)
PAIRS = TableSchema(
    "pairs",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view_a", Role.NAME, "TODO"),
        Column("feature_a", Role.NAME, "TODO"),
        Column("view_b", Role.NAME, "TODO"),
        Column("feature_b", Role.NAME, "TODO"),
        Column("r", Role.ESTIMATE, "TODO"),
        Column("n", Role.COUNT, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("p_corrected", Role.ESTIMATE, "TODO"),
    ),
)
REGIONS = TableSchema(
    "regions",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("feature", Role.NAME, "TODO"),
        Column("region", Role.NAME, "TODO"),
        Column("x", Role.ESTIMATE, "TODO"),
        Column("y", Role.ESTIMATE, "TODO"),
        Column("z", Role.ESTIMATE, "TODO"),
    ),
    saved_with_model=True,
)
REPLICATION = TableSchema(
    "replication",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("verdict", Role.NAME, "TODO"),
        Column("structure", Role.NAME, "TODO"),
        Column("directions", Role.NAME, "TODO"),
        Column("link", Role.NAME, "TODO"),
        Column("match", Role.ESTIMATE, "TODO"),
        Column("members_tested", Role.COUNT, "TODO"),
        Column("people", Role.COUNT, "TODO"),
        Column("split_r", Role.ESTIMATE, "TODO"),
        Column("views_r", Role.ESTIMATE, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("q", Role.ESTIMATE, "TODO"),
        Column("coherence", Role.ESTIMATE, "TODO"),
        Column("random_coherence", Role.ESTIMATE, "TODO"),
        Column("directions_kept", Role.ESTIMATE, "TODO"),
        Column("outcome", Role.COVARIATE, "TODO"),
        Column("contrast", Role.CONTRAST, "TODO"),
        Column("measure", Role.NAME, "TODO"),
        Column("fitted_effect", Role.ESTIMATE, "TODO"),
        Column("effect", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("link_p", Role.ESTIMATE, "TODO"),
        Column("link_q", Role.ESTIMATE, "TODO"),
    ),
)
SCORES = TableSchema(
    "scores",
    "TODO",
    (Column("sample", Role.ID, "TODO"),),
    Column("MODULE", Role.ESTIMATE, "TODO", complete=True),
)

SUBTYPE_ASSOCIATIONS = TableSchema(
    "subtype_associations",
    "TODO",
    (
        Column("subtype", Role.NAME, "TODO"),
        Column("covariate", Role.COVARIATE, "TODO"),
        Column("effect", Role.ESTIMATE, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("q", Role.ESTIMATE, "TODO"),
        Column("low", Role.ESTIMATE, "TODO"),
        Column("high", Role.ESTIMATE, "TODO"),
        Column("measure", Role.NAME, "TODO"),
        Column("n", Role.COUNT, "TODO"),
        Column("pattern", Role.CONTRAST, "TODO"),
        Column("contrast", Role.CONTRAST, "TODO"),
        Column("agreement", Role.ESTIMATE, "TODO"),
    ),
    people=_people_scored,
)
SUBTYPE_COUNTS = TableSchema(
    "subtype_counts",
    "TODO",
    (
        Column("subtypes", Role.COUNT, "TODO"),
        Column("stability", Role.ESTIMATE, "TODO"),
        Column("smallest", Role.COUNT, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("chosen", Role.ESTIMATE, "TODO"),
    ),
)

SUBTYPE_LEVELS = TableSchema(
    "subtype_levels",
    "TODO",
    (
        Column("covariate", Role.COVARIATE, "TODO"),
        Column("level", Role.LEVEL, "TODO"),
        Column("subtype", Role.NAME, "TODO"),
        Column("n", Role.COUNT, "TODO"),
    ),
    people=_people_scored,
)

SUBTYPES = TableSchema(
    "subtypes",
    "TODO",
    (
        Column("sample", Role.ID, "TODO"),
        Column("subtype", Role.NAME, "TODO"),
    ),
    people=_people_scored,
)
VARIANCE = TableSchema(
    "variance",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("explained", Role.ESTIMATE, "TODO"),
    ),
)
FEATURE_GENES = TableSchema(
    "feature_genes",
    "TODO",
    (
        Column("view", Role.NAME, "TODO"),
        Column("feature", Role.NAME, "TODO"),
        Column("gene", Role.NAME, "TODO"),
    ),
)
FITTED_MODULES = replace(MODULES, name="fitted_modules", meaning="TODO", saved_with_model=False)
FITTED_MEMBERS = replace(MEMBERS, name="fitted_members", meaning="TODO", saved_with_model=False)
FITTED_REGIONS = replace(REGIONS, name="fitted_regions", meaning="TODO", saved_with_model=False)
FITTED_ENRICHMENT = replace(
    ENRICHMENT, name="fitted_enrichment", meaning="TODO", saved_with_model=False
)

TABLES = (
    ASSOCIATIONS,
    COVARIATES,
    DIFFERENCES,
    DISENTANGLEDNESS,
    ENRICHMENT,
    KEPT,
    LOADINGS,
    MEMBERS,
    MODELS,
    MODULE_VIEWS,
    MODULES,
    NETWORK,
    NETWORK_EDGES,
    NETWORK_GENES,
    OVERLAP,
    PAIR_GRID,
    PAIRS,
    REGIONS,
    REPLICATION,
    SCORES,
    SUBTYPE_ASSOCIATIONS,
    SUBTYPE_COUNTS,
    SUBTYPE_LEVELS,
    SUBTYPES,
    VARIANCE,
    FEATURE_GENES,
    FITTED_MODULES,
    FITTED_MEMBERS,
    FITTED_REGIONS,
    FITTED_ENRICHMENT,
)
