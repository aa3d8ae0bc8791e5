"""The tables of `genetics`."""

from alois.core.schema import Column, Role, TableSchema

ANCESTRY = TableSchema(
    "ancestry",
    "TODO",
    (Column("sample", Role.ID, "TODO"),),
    Column("TODO", Role.ESTIMATE, "TODO"),
)
FEATURE_VARIANTS = TableSchema(
    "feature_variants",
    "TODO",
    (
        Column("feature", Role.NAME, "TODO"),
        Column("chromosome", Role.NAME, "TODO"),
        Column("position", Role.ESTIMATE, "TODO"),
        Column("allele", Role.NAME, "TODO"),
        Column("other_allele", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("frequency", Role.ESTIMATE, "TODO"),
        Column("trait_view", Role.NAME, "TODO"),
        Column("trait_feature", Role.NAME, "TODO"),
        Column("r", Role.ESTIMATE, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
    ),
)
INFLATION = TableSchema(
    "inflation",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("snps", Role.COUNT, "TODO"),
        Column("inflation", Role.ESTIMATE, "TODO"),
    ),
)
MANHATTAN = TableSchema(
    "manhattan",
    "TODO",
    (
        Column("chromosome", Role.NAME, "TODO"),
        Column("order", Role.COUNT, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
    ),
)
QQ = TableSchema(
    "qq",
    "TODO",
    (
        Column("expected", Role.ESTIMATE, "TODO"),
        Column("observed", Role.ESTIMATE, "TODO"),
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
    ),
)
RELATIVES = TableSchema(
    "relatives",
    "TODO",
    (
        Column("sample", Role.ID, "TODO"),
        Column("other", Role.ID, "TODO"),
        Column("kinship", Role.ESTIMATE, "TODO"),
        Column("degree", Role.NAME, "TODO"),
    ),
)
VARIANTS = TableSchema(
    "variants",
    "TODO",
    (
        Column("module", Role.NAME, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("feature", Role.NAME, "TODO"),
        Column("chromosome", Role.NAME, "TODO"),
        Column("position", Role.ESTIMATE, "TODO"),
        Column("allele", Role.NAME, "TODO"),
        Column("effect", Role.ESTIMATE, "TODO"),
        Column("se", Role.ESTIMATE, "TODO"),
        Column("p", Role.ESTIMATE, "TODO"),
        Column("other_allele", Role.NAME, "TODO"),
        Column("frequency", Role.ESTIMATE, "TODO"),
        Column("role", Role.NAME, "TODO"),
        Column("locus", Role.ESTIMATE, "TODO"),
        Column("probability", Role.ESTIMATE, "TODO"),
        Column("p_conditional", Role.ESTIMATE, "TODO"),
        Column("gene", Role.NAME, "TODO"),
    ),
)

TABLES = (
    ANCESTRY,
    FEATURE_VARIANTS,
    INFLATION,
    MANHATTAN,
    QQ,
    RELATIVES,
    VARIANTS,
)
