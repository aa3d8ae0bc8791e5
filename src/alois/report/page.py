"""An outline as HTML. Jinja escapes every string."""

import base64
import hashlib
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import count
from typing import NamedTuple

import jinja2
import numpy as np
import pandas as pd

from alois.core.result import ResultData
from alois.report.blocks import OPEN_CARDS, Outline, Plot, Section, Table
from alois.report.glossary import terms_in
from alois.report.privacy import PublicResult
from alois.report.provenance import data_sections, settings_section
from alois.report.wording import number_text, p_text

_P_VALUE_HEADING = re.compile(r"(^|[_ ])[pq]$|^[pq][_ ]")
_MAX_UNBROKEN = 24  # characters, which is room for a confidence interval
_FILTERED_ROWS = 400  # that a filter looks through, however few a table shows
PIXELS_PER_INCH = 100


class Cell(NamedTuple):
    """One cell of a table on the page."""

    text: str
    value: str | None = None  # a number to sort by, finer than the text
    unbroken: str = ""  # a short parenthesis at the end of the text, which stays on one line


class PageColumn(NamedTuple):
    """One column of a table on the page."""

    heading: str
    numeric: bool
    cells: list[Cell]


def columns_of(table: pd.DataFrame) -> list[PageColumn]:
    """The table's columns, with each value formatted as text."""
    return [_column(str(name), values) for name, values in table.items()]


def _column(name: str, values: pd.Series) -> PageColumn:
    heading = name.replace("_", " ") if re.fullmatch("[a-z_]+", name) else name
    as_text = p_text if _P_VALUE_HEADING.search(name) else _formatter(values)
    cells = [_cell(value, as_text) for value in values.astype(object)]
    return PageColumn(heading, values.dtype.kind in "iuf", cells)


def _formatter(values: pd.Series) -> Callable[[float], str]:
    """Numbers of like size get the same decimals, so that their points line up."""
    sizes = np.abs(values.dropna().to_numpy()) if values.dtype.kind == "f" else np.empty(0)
    sizes = sizes[np.isfinite(sizes)]
    if not (sizes % 1).any() or not 0.001 < sizes.max() < 50 * np.median(sizes):
        return number_text
    decimals = max(0, 2 - math.floor(math.log10(sizes.max() * 0.999)))
    return lambda x: number_text(x, 1) if 0 < abs(x) < 10**-decimals else f"{x:,.{decimals}f}"


def _cell(value: object, as_text: Callable[[float], str]) -> Cell:
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if isinstance(value, int):
        return Cell(f"{value:,}", str(value))
    if isinstance(value, float) and math.isfinite(value):
        return Cell(as_text(value), f"{value:.6g}")
    text = "" if pd.isna(value) is True else str(value)
    ending = text[text.rfind("(") :]
    is_short = ending.startswith("(") and ending.endswith(")") and len(ending) <= _MAX_UNBROKEN
    return Cell(text, unbroken=ending if is_short else "")


@dataclass(frozen=True)
class Picture:
    """A drawn plot. Its size is in inches."""

    file: str
    svg: str
    width: float
    height: float

    @property
    def address(self) -> str:
        """The SVG as a data URL."""
        # As an image, an SVG can run nothing and its styles cannot reach the page.
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


def page(result: PublicResult, content: Outline, pictures: Mapping[Plot, Picture]) -> str:
    """The whole of report.html."""
    assets = files("alois.report") / "assets"
    script = (assets / "page.js").read_text("utf-8")
    return _template("page.html").render(
        result=result,
        content=content,
        sections=[*(part for part in content.sections if part.blocks), *data_sections(result)],
        terms=terms_in(content),
        settings=settings_section(result),
        pictures=pictures,
        index=_search_index(content),
        style=(assets / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        figure_number=count(1).__next__,
        table_number=count(1).__next__,
    )


def notebook_page(
    result: ResultData,
    shown: PublicResult,
    content: Outline,
    plots: Sequence[Plot],
    pictures: Mapping[Plot, Picture],
) -> str:
    """The HTML by which a result shows itself in a notebook."""
    return _template("notebook.html").render(
        result=result, notes=shown.notes, content=content, plots=plots, pictures=pictures
    )


def _search_index(content: Outline) -> str:
    """One line an entry, with tabs between its parts."""
    entries = content.search.entries()
    return "\n".join("\t".join(" ".join(str(part).split()) for part in entry) for entry in entries)


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("alois.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests |= {
        "plot": lambda block: isinstance(block, Plot),
        "table": lambda block: isinstance(block, Table),
        "section": lambda block: isinstance(block, Section),
    }
    environment.globals |= {
        "columns_of": columns_of,
        "OPEN_CARDS": OPEN_CARDS,
        "FILTERED_ROWS": _FILTERED_ROWS,
    }
    environment.filters["anchor"] = lambda title: re.sub(r"\W+", "-", title).strip("-")
    environment.filters["pixels"] = lambda inches: round(inches * PIXELS_PER_INCH)
    return environment.get_template(name)
