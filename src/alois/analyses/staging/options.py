"""Options of `alois staging`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from alois.core import parsers
from alois.core.options import REQUIRED, ApplyOptions, RunOptions, Source, file_option, option
from alois.design.options import batch_option
from alois.io.options import TableOptions
from alois.supervised import options as shared


def _mass_range(value: Any) -> tuple[float, float]:
    ends = parsers.several(parsers.number(0))(value)
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError("two rising masses, such as 2000,20000")
    return ends[0], ends[1]


@dataclass
class StagingOptions(RunOptions, TableOptions):
    """Tell disease stages apart from mass spectra, and measure how well that works."""

    MAIN_OPTIONS = "samples label output stages subject batch kind mass_range"
    PAPER_OPTIONS = "test_share neighbours"

    spectra: Source = file_option(
        REQUIRED,
        "A folder with one file a spectrum, a long or wide table, a workbook, mzML or mzXML.",
        metavar="SPECTRA",
        positional=True,
        withheld=True,
    )
    _: KW_ONLY
    samples: Source = file_option(
        REQUIRED, "Table with one row a spectrum. A column `file` may name each one's file."
    )
    label: str = option(REQUIRED, "Column of the sample table with the stage.", metavar="COL")
    subject: str | None = option(
        None, "Column that names the person, so that replicates stay together.", metavar="COL"
    )
    stages: Sequence[str] | str = shared.stages_option()
    batch: Sequence[str] | str = batch_option()
    kind: str = option(
        "auto", "Whether spectra are raw profiles or lists.", choices=("auto", "profile", "peaks")
    )
    mass_range: Sequence[float] | str | None = option(
        None,
        "Masses to keep. By default, profiles that reach past 5,000 lose the matrix region below "
        "1,000.",
        _mass_range,
        metavar="LOW,HIGH",
    )
    tolerance: float = option(
        0.2,
        "Masses within this percentage are one peak. It also scales smoothing, baseline and "
        "alignment: lower it for a high-resolution instrument.",
        parsers.number(0.001, 5),
        metavar="PERCENT",
    )
    folds: int = shared.folds_option()
    test_share: float | None = option(
        None,
        "Hold out this share of people instead of using folds; 0.3 is the paper's split.",
        parsers.number(0.05, 0.5),
        metavar="SHARE",
    )
    repeats: int = shared.repeats_option()
    neighbours: int = option(5, "The k of EE-kNN.", parsers.whole(1, 11), metavar="K")
    trees: int = shared.trees_option()
    permutations: int = shared.permutations_option()
    shuffle_test: str = shared.shuffle_test_option()


@dataclass
class StagingApplyOptions(ApplyOptions, TableOptions):
    """Predict the stage of new spectra with a saved model."""

    USAGE = "Give the new spectra after its folder: alois apply DIR SPECTRA -o DIR2."

    data: Source = file_option(REQUIRED, "The new spectra.", positional=True)
    _: KW_ONLY
    samples: Source | None = file_option(None, "Table with one row a sample.")
    batch: Sequence[str] | str = batch_option()
