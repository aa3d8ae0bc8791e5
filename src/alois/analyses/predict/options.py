"""Options of `alois predict`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from alois.core import parsers
from alois.core.options import REQUIRED, ApplyOptions, RunOptions, Source, file_option, option
from alois.design.options import adjust_option, ancestry_option, batch_option
from alois.io.options import PreparationOptions, ReadingOptions
from alois.supervised import options as shared


def _views(help: str) -> Any:
    return file_option(
        REQUIRED, help, parsers.named_sources, metavar="NAME=FILE", repeat=True, plural="views"
    )


def _columns(help: str) -> Any:
    return option((), help, parsers.names, metavar="COL,COL")


def _keep_outliers() -> Any:
    return option(False, "Use every row as it is, though it lies far from everyone else's.")


@dataclass
class PredictOptions(RunOptions, ReadingOptions, PreparationOptions):
    """Predict a diagnosis, a stage or a number from any views, and find a small marker panel."""

    MAIN_OPTIONS = "view samples label output stages yardstick adjust batch subject max_panel"

    view: Mapping[str, Source] = _views("One kind of measurement, with a name of your choice.")
    _: KW_ONLY
    samples: Source | None = file_option(None, "Table with the label, and one row a sample.")
    label: str = option(REQUIRED, "Column with the class or number to predict.", metavar="COL")
    stages: Sequence[str] | str = shared.stages_option()
    subject: str | None = option(
        None,
        "Column that names the person or family, whose samples stay together; or none.",
        metavar="COL",
        names_ids=True,
    )
    batch: Sequence[str] | str = batch_option()
    adjust: Sequence[str] | str = adjust_option()
    ancestry: int | str = ancestry_option()
    predictors: Sequence[str] | str = _columns(
        "Columns of the sample table that serve as one more view."
    )
    yardstick: Sequence[str] | str = _columns(
        "Columns to compare the views with, such as age, sex and APOE."
    )
    modules: int = option(
        0,
        "Also use the scores of this many modules, found anew in each fold.",
        parsers.whole(0, 100),
        metavar="N",
    )
    max_panel: int = option(15, "Most features in the panel.", parsers.whole(1, 50), metavar="N")
    folds: int = shared.folds_option()
    repeats: int = shared.repeats_option()
    trees: int = shared.trees_option()
    permutations: int = shared.permutations_option()
    shuffle_test: str = shared.shuffle_test_option()
    keep_outliers: bool = _keep_outliers()

    @property
    def keeps_categories(self) -> bool:
        """Whether a view's text columns are kept, as indicators."""
        return True


@dataclass(kw_only=True)
class PredictApplyOptions(ApplyOptions, ReadingOptions):
    """Options of `alois apply` for a result of `predict`."""

    USAGE = "Give each new view as --view NAME=FILE, under the name that it had in the fit."

    view: Mapping[str, Source] = _views("A view, under the name that it had in the fit.")
    samples: Source | None = file_option(None, "Table with one row a sample.")
    subject: str | None = option(
        None, "Column that names the person, if not as in the fit.", metavar="COL", names_ids=True
    )
    batch: Sequence[str] | str = batch_option()
    keep_outliers: bool = _keep_outliers()

    @property
    def keeps_categories(self) -> bool:
        """Whether a view's text columns are kept, as indicators."""
        return True
