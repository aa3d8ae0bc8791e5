"""An outline as HTML. Jinja escapes every string."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import count

import jinja2

from alois.core.result import ResultData
from alois.report.blocks import OPEN_CARDS, Outline, Plot, Section, Table
from alois.report.cells import columns_of
from alois.report.glossary import terms_in
from alois.report.privacy import PublicResult
from alois.report.provenance import data_sections, settings_section

PIXELS_PER_INCH = 100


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
    environment.globals |= {"columns_of": columns_of, "OPEN_CARDS": OPEN_CARDS}
    environment.filters["anchor"] = lambda title: re.sub(r"\W+", "-", title).strip("-")
    environment.filters["pixels"] = lambda inches: round(inches * PIXELS_PER_INCH)
    return environment.get_template(name)
