"""From a result to its page, figures and workbook."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from matplotlib.figure import Figure

from alois.data.result import ResultData
from alois.errors import InputError, a_few
from alois.report.blocks import Outline, Plot, Section
from alois.report.page import Picture, notebook_page, page
from alois.report.style import as_svg, report_style
from alois.report.workbook import write_workbook


def plots(content: Outline) -> dict[str, Plot]:
    return {plot.name: plot for plot in _plots_in(content.sections)}


def draw(content: Outline, name: str) -> Figure:
    known = plots(content)
    if name not in known:
        raise InputError(f"There is no figure '{name}'. This result has {a_few(known, 40)}.")
    with report_style():
        figure = known[name].draw()
        # Ticks are made on first drawing, and must be made under the style.
        figure.draw_without_rendering()
    return figure


def notebook_html(result: ResultData, content: Outline) -> str:
    """The findings, the first figure and the names of the rest."""
    every = list(_plots_in(content.sections))
    return notebook_page(result, content, every, _pictures(every[:1]))


def write_report(result: ResultData, content: Outline, folder: Path) -> None:
    """Write report.html, figures/ and tables.xlsx into a folder that exists."""
    pictures = _pictures(_plots_in(content.sections))
    (folder / "figures").mkdir(exist_ok=True)
    for picture in pictures.values():
        (folder / "figures" / picture.file).write_text(picture.svg, "utf-8", newline="\n")
    html = page(result, content, pictures)
    (folder / "report.html").write_text(html, "utf-8", errors="replace", newline="\n")
    write_workbook(result.tables, folder / "tables.xlsx")


def _plots_in(blocks: Iterable[object]) -> Iterator[Plot]:
    for block in blocks:
        if isinstance(block, Plot):
            yield block
        elif isinstance(block, Section):
            yield from _plots_in(block.blocks)


def _pictures(chosen: Iterable[Plot]) -> dict[Plot, Picture]:
    pictures: dict[Plot, Picture] = {}
    taken: set[str] = set()
    with report_style():
        for plot in chosen:
            figure = plot.draw()
            width, height = figure.get_size_inches()
            pictures[plot] = Picture(_file_name(plot.name, taken), as_svg(figure), width, height)
    return pictures


def _file_name(name: str, taken: set[str]) -> str:
    """Names hold users' text, and some file systems do not tell cases apart."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:80] or "figure"
    unique, copy = stem, 1
    while unique.lower() in taken:
        copy += 1
        unique = f"{stem}_{copy}"
    taken.add(unique.lower())
    return f"{unique}.svg"
