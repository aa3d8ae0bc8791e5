"""The result that users hold: its tables, and the ways to save and show it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from alois.api.catalogue import ANALYSES
from alois.data.result import ResultData
from alois.errors import InputError, a_few
from alois.io.results.destination import Destination
from alois.io.results.folder import read_result, write_result
from alois.options.parsers import source

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from alois.report.blocks import Outline


class Result(ResultData):
    """What an analysis found.

    Each table is a data frame: `result.tables["scores"]`, `result["scores"]` or `result.scores`.
    """

    # Matplotlib is slow to import and `--no-report` never needs it, so `report` loads on use.

    def save(self, folder: Path | str, *, overwrite: bool = False, report: bool = True) -> Path:
        """Write the result folder, whole or not at all."""
        destination = Destination(source(folder))
        with destination.replacing(overwrite) as staged:
            if report:
                from alois.report.render import write_report

                write_report(self, _outline(self), staged)
            write_result(self, staged)
        return destination.path

    @property
    def findings(self) -> list[str]:
        """The sentences that open the report."""
        return list(_outline(self).findings)

    @property
    def figures(self) -> list[str]:
        """The names that `figure` takes."""
        from alois.report.render import plots

        return list(plots(_outline(self)))

    def figure(self, name: str) -> "Figure":
        """Draw one of the report's figures."""
        from alois.report.render import draw

        return draw(_outline(self), name)

    def write_to(self, data: Any) -> None:
        """Put scores and loadings into an AnnData or MuData, matched by id."""
        from alois.io.views.annotated import write_back

        write_back(self, data)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise KeyError(f"No table '{name}'. This result has {a_few(self.tables, 50)}.")
        return self.tables[name]

    def __getattr__(self, name: str) -> pd.DataFrame:
        try:
            table: pd.DataFrame = vars(self)["tables"][name]
        except KeyError:
            raise AttributeError(f"This result has no table or attribute '{name}'.") from None
        return table

    def __repr__(self) -> str:
        return f"<alois.Result of {self.analysis}; tables: {', '.join(self.tables)}>"

    def _repr_html_(self) -> str:
        from alois.report.render import notebook_html

        return notebook_html(self, _outline(self))


def load(folder: Path | str) -> Result:
    """Open a saved result."""
    path = source(folder)
    Destination(path).recover()
    return Result(**vars(read_result(path)))


def redraw(folder: Path | str) -> Path:
    """Draw a saved result's page, figures and workbook again, and return the page's path."""
    from alois.report.render import write_report

    result, destination = load(folder), Destination(source(folder))
    with destination.updating() as staged:
        write_report(result, _outline(result), staged)
    return destination.path / "report.html"


def _outline(result: ResultData) -> "Outline":
    if result.analysis not in ANALYSES:
        raise InputError(f"This alois has no analysis '{result.analysis}'. Upgrade it.")
    found: Outline = ANALYSES[result.analysis].report(result)
    return found
