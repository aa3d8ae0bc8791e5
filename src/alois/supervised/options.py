"""The options that `predict` and `staging` share. Each function declares one field."""

from typing import Any

from alois.core import parsers
from alois.core.options import option


def stages_option() -> Any:
    """Declare `--stages`."""
    return option(
        (),
        "The classes to use, from unaffected to most advanced. By default all, in no order unless "
        "they are named like CN, MCI and dementia.",
        parsers.names,
        metavar="A,B,C",
    )


def folds_option() -> Any:
    """Declare `--folds`."""
    return option(5, "Folds of people.", parsers.whole(2, 100), metavar="N")


def repeats_option() -> Any:
    """Declare `--repeats`."""
    return option(3, "Times that the split is made anew.", parsers.whole(1, 100), metavar="N")


def trees_option() -> Any:
    """Declare `--trees`."""
    return option(300, "Trees in the forest.", parsers.whole(20, 10_000), metavar="N")


def permutations_option() -> Any:
    """Declare `--permutations`. Fewer than 19 could not give a p-value of 0.05."""
    return option(
        999, "Shuffles of the label among people.", parsers.whole(19, 100_000), metavar="N"
    )


def shuffle_test_option() -> Any:
    """Declare `--shuffle-test`."""
    return option(
        "linear",
        "What is refitted for every shuffle: two quick linear models, or the default model.",
        choices=("linear", "default"),
    )
