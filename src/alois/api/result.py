"""The result that users hold: its tables, and the ways to save and show it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from alois.api.saved import analysis_of, open_result, schema_of
from alois.api.shared_options import AnyApplyOptions
from alois.core.errors import InputError
from alois.core.options import Options
from alois.core.parsers import source
from alois.core.result import ResultData, link_tables
from alois.io.results.destination import Destination
from alois.io.results.folder import write_result
from alois.prepare.design_methods import design_warnings
from alois.report.options import ReportOptions, column_width
from alois.report.privacy import PublicResult, public
from alois.report.sharing import shareable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from alois.report.blocks import Outline


@dataclass(repr=False, eq=False)
class Result(ResultData):
    """What an analysis found.

    Each table is a data frame: `result.tables["scores"]`, `result["scores"]` or `result.scores`.
    """

    def __post_init__(self) -> None:
        if "visits" in self.tables:  # a forecast must know which visits these rest on
            link_tables(self, ["scores", "slopes", "stages"])

    # The code that draws is imported on use, so that `--no-report` never loads it.

    def save(self, folder: Path | str, *, overwrite: bool = False, report: bool = True) -> Path:
        """Write the result folder, whole or not at all."""
        destination = Destination(source(folder))
        with destination.replacing(overwrite) as staged:
            if report:
                from alois.report.render import write_report

                shown, content = report_of(self)
                write_report(self, shown, content, staged)
                self.findings = list(content.findings)  # so that printing them costs nothing
            write_result(self, shareable(self, schema_of(self.analysis), _options(self)), staged)
        return destination.path

    @cached_property
    def findings(self) -> list[str]:
        """The sentences that open the report."""
        return list(report_of(self)[1].findings)

    @property
    def figures(self) -> list[str]:
        """The names that `figure` takes."""
        from alois.report.render import plots

        return list(plots(report_of(self)[1]))

    def figure(
        self,
        name: str,
        *,
        covariate: str | None = None,
        width: str | float | None = None,
        font: str | None = None,
    ) -> "Figure":
        """Draw one of the report's figures or, with a `covariate`, the module `name` against it.

        `width` lays it out for a journal: "single", "double" or millimetres.
        """
        from alois.interpret.report.covariate_plots import covariate_plots_of
        from alois.report.render import draw, find_plot, layout_for

        try:
            millimetres = None if width is None else column_width(width)
        except ValueError as wanted:
            raise InputError(f"width takes {wanted}, not '{width}'.") from None
        shown, content = report_of(self)
        if covariate is None:
            plot = find_plot(content, name)
        else:
            (plot,) = covariate_plots_of(shown, covariate, [name])
        return draw(plot, layout_for(content, millimetres), font)

    def write_to(self, data: Any) -> None:
        """Put scores and loadings into an AnnData or MuData, matched by id."""
        from alois.io.views.annotated import write_back

        write_back(self, data)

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

        return notebook_html(self, *report_of(self))


def load(folder: Path | str) -> Result:
    """Open a saved result."""
    return Result(**vars(open_result(source(folder))))


def redraw(options: ReportOptions) -> list[Path]:
    """Draw a saved result's page, figures and workbook again. Returns the files for a paper."""
    from alois.interpret.report.covariate_plots import covariate_plots_of
    from alois.report.blocks import Section
    from alois.report.render import find_plot, plots, write_for_print, write_report

    result, destination = load(options.folder), Destination(options.folder)
    (shown, content), written = report_of(result), list[str]()
    asked = [p for c in options.covariate for p in covariate_plots_of(shown, c, options.module)]
    if asked:
        sections = [*content.sections, Section("Figures on request", asked)]
        content = replace(content, sections=sections)
    chosen = [find_plot(content, name) for name in options.figure] or plots(content).values()
    with destination.updating() as staged:
        write_report(result, shown, content, staged)
        if options.format:
            written = write_for_print(content, staged, chosen, options)
    return [destination.path / "figures" / name for name in written]


def public_result(result: ResultData) -> PublicResult:
    """The result as its page may see it."""
    return public(result, schema_of(result.analysis), _options(result))


def _options(result: ResultData) -> tuple[type[Options], ...]:
    analysis = analysis_of(result)
    return (AnyApplyOptions, analysis.apply_options) if result.applied else (analysis.options,)


def report_of(result: ResultData) -> tuple[PublicResult, "Outline"]:
    """The result as its page may see it, and the outline that its analysis makes of that."""
    shown = public_result(result)
    outline = analysis_of(result).report(shown)
    return shown, replace(outline, findings=[*design_warnings(shown), *outline.findings])
