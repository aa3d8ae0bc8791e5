"""The names of metrics and tests that stand in the tables, and that reports look up."""

# The column `among` of the shuffled-label test: the blocks within which labels are permuted.
AMONG_EVERYONE = "everyone"
AMONG_BATCH = "people of one batch"
AMONG_SAME_VIEWS = "people with the same views"

# The error rates of ordered stages: the first stage against all later ones, and every stage.
TWO_CLASS_ERRORS = ("two_class_type_1_error", "two_class_type_2_error", "two_class_power")
ORDERED_ERRORS = ("ordered_type_1_error", "ordered_type_2_error", "ordered_power")

# The metrics by which models are compared: two for classes, and two for a number.
OVERALL_METRICS = ("auc", "balanced_accuracy", "r2", "mae")
CHANCE_LEVEL = {"auc": 0.5, "r2": 0.0}


def probability_column(stage: str) -> str:
    """The name of the column that holds a class's predicted probability."""
    return f"p_{stage}"
