"""The table that the preparation of views adds to a result."""

from alois.core.schema import Column, Role, TableSchema

OUTLIERS = TableSchema(
    "outliers",
    "One row for each person and view that was excluded as an outlier. The person's other views "
    "stay in the analysis.",
    (
        Column("sample", Role.ID, "The sample's id."),
        Column("view", Role.NAME, "The view whose values were treated as missing."),
        Column("reason", Role.NAME, "Whether most values were far from the others', or identical."),
        Column(
            "distance",
            Role.MEASUREMENT,
            "The upper quartile of the person's absolute robust z-scores across features, after "
            "their batch and the patterns that others share.",
        ),
        Column(
            "limit", Role.ESTIMATE, "The distance above which a person is an outlier in this view."
        ),
    ),
)

TABLES = (OUTLIERS,)
