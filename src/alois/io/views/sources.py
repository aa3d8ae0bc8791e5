"""Open each source of a cohort with the right reader, and turn it people-in-rows."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from alois.data.ledger import Ledger
from alois.errors import InputError, a_few
from alois.io.genotypes import plink, vcf
from alois.io.genotypes.checks import align_genotypes, check_genotypes
from alois.io.genotypes.reading import Genotypes
from alois.io.ids import Roster, refuse_duplicates
from alois.io.samples import SampleTable, open_samples
from alois.io.tables.dialects import FREESURFER_STATS
from alois.io.tables.id_columns import open_keyed
from alois.io.tables.long_tables import pick_rows
from alois.io.tables.numerals import is_number
from alois.io.tables.reading import Table, is_unnamed, label_of, require_columns
from alois.io.tables.text import read_start
from alois.io.tables.workbooks import is_workbook
from alois.io.views import annotated, geo
from alois.io.views.freesurfer import gather_stats
from alois.io.views.measurements import Measurements
from alois.io.views.orientation import orient
from alois.io.views.tables import ViewTable, measure
from alois.options import parsers
from alois.options.base import Source, flag
from alois.options.reading import EVERY_VIEW, ReadingOptions


class Opened(NamedTuple):
    views: dict[str, Measurements]
    samples: SampleTable | None


def open_inputs(
    sources: Mapping[str, Source],
    samples: Source | None,
    options: ReadingOptions,
    ledger: Ledger,
    known: Mapping[str, pd.DataFrame] | None,
) -> Opened:
    if not sources:
        raise InputError("No data was given. Name each file with --view NAME=FILE.")
    _require_views(options, sources)
    table = None
    if samples is not None:
        sheet = options.sheet.get("samples")  # type: ignore[union-attr]
        table = open_samples(samples, ledger, chosen=options.id_column, sheet=sheet)
    opened = [_open_view(name, sources[name], options, ledger, known) for name in sorted(sources)]
    finished = [views for views in opened if isinstance(views, dict)]
    tables = [view for view in opened if isinstance(view, ViewTable)]
    del opened
    table = _pick(tables, table, options, ledger)
    people = [Roster(part.people) for views in finished for part in views.values()]
    people += [Roster(p.other_spelling) for v in finished for p in v.values() if p.other_spelling]
    people += [Roster(table.frame[name].dropna()) for name in table.candidates] if table else []
    columns = orient(tables, people, {n for frame in (known or {}).values() for n in frame.index})
    while tables:  # each table is let go as soon as its matrix is made
        view = tables.pop(0)
        finished.append(measure(view, columns[view.name], ledger))
    names = [name for views in finished for name in views]
    refuse_duplicates(names, "the names of the views", "Give the sources other names.")
    return Opened({name: part for views in finished for name, part in views.items()}, table)


def _require_views(options: ReadingOptions, sources: Mapping[str, Source]) -> None:
    for option, also in (("orientation", []), ("sheet", ["samples"])):
        if unknown := set(getattr(options, option)) - {*sources, EVERY_VIEW, *also}:
            raise InputError(
                f"--{option} names {a_few(sorted(unknown))}, but the views are {a_few(sources)}."
            )


def _pick(
    views: list[ViewTable], samples: SampleTable | None, options: ReadingOptions, ledger: Ledger
) -> SampleTable | None:
    """Apply `--pick`, once it is certain that no option names a column that is nowhere."""
    of_views = list(dict.fromkeys(name for view in views for name in view.table.frame.columns))
    of_all = [*of_views, *(samples.frame.columns if samples else ())]
    places = {"split": of_views, "ignore_columns": of_views, "pick": of_all, "id_column": of_all}
    for option, columns in places.items():
        if wanted := getattr(options, option):
            headings = pd.DataFrame(columns=pd.Index(columns).unique())
            require_columns(headings, wanted, f"the input ({flag(option)})")
    pick = dict(options.pick)  # type: ignore[arg-type]
    for view in views:
        frame = pick_rows(view.table.frame, pick, view.label, f"view '{view.name}'", ledger)
        view.table = view.table._replace(frame=frame)
    if samples is None:
        return None
    frame = pick_rows(samples.frame, pick, samples.label, "the sample table", ledger)
    return samples._replace(frame=frame, candidates=[n for n in samples.candidates if n in frame])


def _open_view(
    name: str,
    source: Source,
    options: ReadingOptions,
    ledger: Ledger,
    known: Mapping[str, pd.DataFrame] | None,
) -> ViewTable | dict[str, Measurements]:
    """A table, still to be oriented, or the finished views of a format that leaves no doubt."""
    source, label = parsers.source(source), label_of(source)
    if annotated.is_annotated(source):
        return annotated.read_views(name, source, ledger)
    genotypes = _open_genotypes(source, name, ledger) if isinstance(source, Path) else None
    if genotypes is None:
        table = _open_table(name, source, options, ledger)
        if not plink.has_raw_header(table.frame.columns):
            _refuse_unusable(table, label)
            return ViewTable(name, label, table, options)
        genotypes = plink.from_table(table.frame, label, ledger)
    if known is None:
        return {name: check_genotypes(genotypes, name, options, ledger)}
    return {name: align_genotypes(genotypes, known.get(name), name, ledger)}


def _open_genotypes(path: Path, view: str, ledger: Ledger) -> Genotypes | None:
    if prefix := plink.prefix_of(path):
        return plink.read_bed(prefix)
    if path.is_dir() or is_workbook(path):
        return None
    start = read_start(path)
    if start.startswith(vcf.VCF_STARTS) or ".vcf" in path.suffixes[-2:]:
        return vcf.read_vcf(path, view, ledger)
    if b'"' not in start and plink.has_raw_header(start.decode("latin-1").split()):
        return plink.read_raw(path, ledger)
    return None


def _open_table(name: str, source: Source, options: ReadingOptions, ledger: Ledger) -> Table:
    if isinstance(source, Path) and source.is_dir():
        return gather_stats(source, ledger)
    text = {*options.id_column, *options.split}
    sheets = dict(options.sheet)  # type: ignore[arg-type]
    table = open_keyed(source, ledger, text, sheets.get(name, sheets.get(EVERY_VIEW)))
    return gather_stats(source, ledger) if table.format == FREESURFER_STATS else table


def _refuse_unusable(table: Table, label: str) -> None:
    frame = table.frame
    if table.format == geo.PLATFORM:
        raise InputError(f"{label} describes probes and holds no data. Give it with --gene-map.")
    if frame.empty and table.format == geo.SERIES:
        raise InputError(
            f"The table in {label} is empty, as is usual for RNA-seq: GEO keeps the counts in the "
            "series' supplementary files. Give those as the data, and this file with --samples."
        )
    if frame.empty:
        raise InputError(f"{label} has a header but no rows.")
    if frame.shape[1] < 2:
        raise InputError(
            f"{label} has a single column, '{frame.columns[0][:60]}'. A view needs ids and "
            "measurements, separated by commas, tabs or semicolons."
        )
    corner, *headings = frame.columns[:200]
    fractions = sum(is_number(name) and bool(re.search("[.,]0*[1-9]", name)) for name in headings)
    if fractions > len(headings) / 2 and any(map(str.isdigit, corner)) and not is_unnamed(corner):
        raise InputError(f"{label} seems to lack a header: its first row holds numbers. Add one.")
