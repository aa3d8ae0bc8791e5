"""From a result to its page, figures and workbook."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from alois.core.errors import InputError, a_few
from alois.core.result import ResultData
from alois.report.blocks import Outline, Plot, Section
from alois.report.drawing.layout import PRINT_SCALE, Layout
from alois.report.drawing.svg import as_svg
from alois.report.options import ReportOptions
from alois.report.page import Picture, notebook_page, page
from alois.report.privacy import PublicResult
from alois.report.workbook import write_workbook

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MM_PER_INCH = 25.4


def plots(content: Outline) -> dict[str, Plot]:
    """Every plot of an outline, by its name."""
    return {
        plot.name: plot for plot in _plots_in([*filter(None, [content.lead]), *content.sections])
    }


def find_plot(content: Outline, name: str) -> Plot:
    """The plot that has this name, or whose file has."""
    known = plots(content)
    known_files = {stem: plot for plot, stem in _stems(known.values()).items()}
    if plot := known.get(name) or known_files.get(name):
        return plot
    raise InputError(f"There is no figure '{name}'. This result has {a_few(known, 40)}.")


def layout_for(content: Outline, width: float | None = None) -> Layout:
    """The layout for the page, or for print at a width in millimetres."""
    if width is None:
        return Layout(content.colors)
    return Layout(content.colors, width / _MM_PER_INCH / PRINT_SCALE, for_print=True)


def draw(plot: Plot, layout: Layout, font: str | None = None) -> "Figure":
    """The plot as a Matplotlib figure."""
    # Matplotlib takes longer to import than a whole report does to write, so it loads on use.
    from alois.report.drawing.paper import as_figure

    sheet = plot.draw(layout)
    if layout.for_print:
        return as_figure(sheet, layout.width * PRINT_SCALE, PRINT_SCALE, font)
    return as_figure(sheet, sheet.width, font=font)


def notebook_html(result: ResultData, shown: PublicResult, content: Outline) -> str:
    """The findings, the first figure and the names of the rest."""
    every = list(_plots_in([*filter(None, [content.lead]), *content.sections]))
    return notebook_page(result, shown, content, every, _pictures(content, every[:1]))


def write_report(result: ResultData, shown: PublicResult, content: Outline, folder: Path) -> None:
    """Write report.html, figures/ and tables.xlsx into a folder that exists."""
    pictures = _pictures(content, _plots_in([*filter(None, [content.lead]), *content.sections]))
    (folder / "figures").mkdir(exist_ok=True)
    for picture in pictures.values():
        (folder / "figures" / picture.file).write_text(picture.svg, "utf-8", newline="\n")
    html = page(shown, content, pictures)
    (folder / "report.html").write_text(html, "utf-8", errors="replace", newline="\n")
    write_workbook(result.tables, shown.schema, folder / "tables.xlsx")


def write_for_print(
    content: Outline,
    folder: Path,
    chosen: Collection[Plot],
    options: ReportOptions,
) -> list[str]:
    """Write these plots into figures/, and return the files' names, such as roc_89mm.pdf."""
    from alois.report.drawing.paper import save

    stems, written = _stems(_plots_in([*filter(None, [content.lead]), *content.sections])), []
    for width in options.width:
        layout = layout_for(content, width)
        for plot in chosen:
            figure = draw(plot, layout, options.font)
            for kind in options.format:
                written.append(f"{stems[plot]}_{width:g}mm.{kind}")
                save(figure, folder / "figures" / written[-1], options.dpi)
    return written


def _plots_in(blocks: Iterable[object]) -> Iterator[Plot]:
    for block in blocks:
        if isinstance(block, Plot):
            yield block
        elif isinstance(block, Section):
            yield from _plots_in(block.blocks)


def _pictures(content: Outline, chosen: Iterable[Plot]) -> dict[Plot, Picture]:
    layout, pictures = layout_for(content), {}
    for plot, stem in _stems(chosen).items():
        sheet = plot.draw(layout)
        pictures[plot] = Picture(f"{stem}.svg", as_svg(sheet), sheet.width, sheet.height)
    return pictures


def _stems(chosen: Iterable[Plot]) -> dict[Plot, str]:
    """A file name for each plot. Names hold users' text, and some file systems ignore case."""
    stems, taken = {}, set()
    for plot in chosen:
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", plot.name).strip("_-")[:80] or "figure"
        unique, copy = stem, 1
        while unique.lower() in taken:
            copy += 1
            unique = f"{stem}_{copy}"
        taken.add(unique.lower())
        stems[plot] = unique
    return stems
