"""The tables of `prepare`."""

from alois.core.schema import Column, Role, TableSchema

OUTLIERS = TableSchema(
    "outliers",
    "TODO",
    (
        Column("sample", Role.ID, "TODO"),
        Column("view", Role.NAME, "TODO"),
        Column("reason", Role.NAME, "TODO"),
        Column("distance", Role.ESTIMATE, "TODO"),
        Column("limit", Role.ESTIMATE, "TODO"),
    ),
)

TABLES = (OUTLIERS,)
