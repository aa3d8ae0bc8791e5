"""The names of the models that `predict` compares. Only this file builds or splits them."""

from typing import NamedTuple

import pandas as pd

COMBINED = "views_and_yardstick"


class ModelFamily(NamedTuple):
    """Models whose names are a prefix and a key, as in `only:csf`."""

    prefix: str

    def name(self, key: str | int) -> str:
        """The name of the model for this view or panel size."""
        return f"{self.prefix}{key}"

    def has(self, model: str) -> bool:
        """Whether the model is of this family."""
        return model.startswith(self.prefix)

    def key(self, model: str) -> str:
        """The view or panel size in a model's name."""
        return model.removeprefix(self.prefix)

    def rows(self, table: pd.DataFrame, column: str) -> pd.DataFrame:
        """The rows whose `column` names a model of this family, with the key in its place."""
        rows = table.loc[[self.has(model) for model in table[column]]]
        return rows.assign(**{column: rows[column].map(self.key)})


ONLY_VIEW = ModelFamily("only:")
WITHOUT_VIEW = ModelFamily("without:")
PANEL_OF_SIZE = ModelFamily("size:")
