"""The report's blocks for the shuffled-label test."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from alois.report.blocks import Block, Plot, Table
from alois.supervised.report import figures
from alois.supervised.report.blocks import metric_label
from alois.supervised.schema import SHUFFLE_TEST, SHUFFLES


def shuffle_blocks(tables: Mapping[str, pd.DataFrame], quick: bool) -> list[Block]:
    """The test's figure and table. `quick` says that only linear models were refitted."""
    tests = tables[SHUFFLE_TEST.name]
    measure = "auc" if "auc" in tests else "correlation"
    caption = (
        f"{metric_label(measure)} on held-out people, with the true labels (line) and with "
        "shuffled ones, retrained each time."
        + " As the better of two linear models counts, chance lies a little high."
        * quick
    )
    draw = partial(figures.shuffles, tables[SHUFFLES.name], tests, measure, metric_label(measure))
    return [
        Plot("shuffles", caption, draw),
        Table(tests, "The shuffled-label test.", SHUFFLE_TEST.name),
    ]
