"""The table `polygenic_scores`."""

from collections.abc import Collection

import pandas as pd

from alois.core.result import ResultData
from alois.core.schema import Column, Role, TableSchema

WITHOUT_APOE = "_no_APOE"
POLYGENIC_SCORES = TableSchema(
    "polygenic_scores",
    "Each score of `--polygenic-score`, with and without the region of APOE.",
    (Column("sample", Role.ID, "The sample."),),
    Column("NAME", Role.MEASUREMENT, "The sum of weights times copies of the effect allele."),
)


def add_polygenic_scores(result: ResultData, samples: pd.DataFrame, names: Collection[str]) -> None:
    """Copy the scores from the sample table, if there are any."""
    if columns := [name + ending for name in sorted(names) for ending in ("", WITHOUT_APOE)]:
        result[POLYGENIC_SCORES] = samples[columns].rename_axis("sample").reset_index()
