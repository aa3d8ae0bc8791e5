"""Open each source of a cohort with the right reader, and turn it people-in-rows."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from alois.core.data.kinds import ViewKind
from alois.core.errors import InputError, a_few
from alois.core.options import Source, flag
from alois.io.formats import Holds, format_of, format_of_columns
from alois.io.genotypes.checks import align_genotypes, check_genotypes
from alois.io.genotypes.plink import prefix_of
from alois.io.genotypes.polygenic import polygenic_scores
from alois.io.genotypes.reading import Genotypes, side_by_side
from alois.io.ids import Roster, refuse_duplicates
from alois.io.missing_codes import blank_codes
from alois.io.options import EVERY_VIEW, ReadingOptions
from alois.io.samples import SampleTable, open_samples
from alois.io.table_reader import Part, TableReader
from alois.io.tables.id_columns import with_shared_ids, without_rivals
from alois.io.tables.numerals import is_number
from alois.io.tables.reading import Table, is_unnamed, label_of, require_columns
from alois.io.views import annotated, freesurfer, geo
from alois.io.views.by_visit import KnownVisits, key_by_visit, no_visits
from alois.io.views.combining import Measurements, combine
from alois.io.views.long_tables import widened
from alois.io.views.orientation import orient
from alois.io.views.tables import measure
from alois.io.views.view_table import ViewTable
from alois.io.visits.matching import Clock

Known = Mapping[str, pd.DataFrame]  # an earlier fit's features, by view


def open_inputs(
    sources: Mapping[str, Source],
    samples: Source | None,
    options: ReadingOptions,
    reader: TableReader,
    known: Known | None,
    covariates: Collection[str],
    clock: Clock | None,
) -> tuple[dict[str, Measurements], list[SampleTable], KnownVisits | None]:
    """The views, the sample tables, and any visits that the `clock` finds in them.

    `covariates` that the sample tables lack are sought in the views' files.
    """
    if not sources:
        raise InputError("No data was given. Name each file with --view NAME=FILE.")
    for option in "orientation", "measure":
        if unknown := sorted(set(getattr(options, option)) - {*sources, EVERY_VIEW}):
            raise InputError(
                f"{flag(option)} names {a_few(unknown)}, but the views are {a_few(sources)}."
            )
    given = [] if samples is None else open_samples(samples, reader, chosen=options.id_column)
    of_samples = [name for table in given for name in table.frame.columns]
    fitted = {name for frame in (known or {}).values() for name in frame.index}
    tables: list[ViewTable] = []
    finished: list[tuple[str, dict[str, Measurements]]] = []
    for name in sorted(sources):
        view_parts, views = _open_view(name, sources[name], options, reader, known)
        tables += view_parts
        finished += [(name, one) for one in views]
    _require_columns(tables, of_samples, options)
    _share_id_headings(tables, given)
    whole = [part for _, views in finished for part in views.values()]
    people = [Roster(ids) for part in whole for ids in (part.people, *part.spellings)]
    if options.polygenic_score and sum(part.kind == ViewKind.GENOTYPE for part in whole) != 1:
        raise InputError(
            "--polygenic-score needs one view of genotypes that names their alleles: PLINK's "
            "files or a VCF."
        )
    visits = clock and key_by_visit(tables, given, people, clock, reader.ledger)
    if clock and options.time and not visits:
        raise no_visits(
            clock, [*of_samples, *(name for view in tables for name in view.table.frame)]
        )
    listed = [Roster(table.frame[name].dropna()) for table in given for name in table.candidates]
    listed += [Roster(visits.table["subject"])] if visits else []
    # A column of groups lists no people, though `AD` may head a column of a view.
    identifying = (
        [one for one in listed if len(one.names) > min(len(t.frame) for t in given) / 2]
        if given
        else listed
    )
    for view in tables:
        view.listed = identifying
        view.wanted = set(covariates) - set(of_samples)
        view.spared = {*fitted, *options.keep_features}
    columns = orient(tables, people + listed, fitted)
    while tables:  # each table is let go as soon as its matrix is made
        view = tables.pop(0)
        finished.append((view.name, measure(view, columns.pop(view), reader.ledger)))
    parts = defaultdict(list)
    for source, measurements in finished:
        for name, part in measurements.items():
            blank_codes(part.values, part.features.index, reader.codes, reader.ledger)
            reader.saw(part.features.index.intersection(list(reader.codes)))
            parts[source, name].append(part)
    names = [name for _, name in parts]
    refuse_duplicates(names, "the names of the views", "Give the sources other names.")
    combined = {
        name: combine(name, view_parts, fitted, reader.ledger)
        for (_, name), view_parts in parts.items()
    }
    return combined, given, visits or None


def _share_id_headings(views: list[ViewTable], given: list[SampleTable]) -> None:
    """Numbers under the heading of another table's ids are ids too, and outrank a row counter."""
    headings = {view.candidates[0] for view in views} | {n for t in given for n in t.candidates[:1]}
    for view in views:
        if name := with_shared_ids(view.table.frame, headings):
            view.candidates.insert(0, name)
    for table in given:
        if name := with_shared_ids(table.frame, headings):
            table.candidates.insert(0, name)
    keyed = [(view.table.frame, view.candidates, view.label) for view in views]
    keyed += [(table.frame, table.candidates, table.label) for table in given]
    for (_, candidates, _), kept in zip(keyed, without_rivals(keyed), strict=True):
        candidates[:] = kept


def _require_columns(
    views: list[ViewTable], of_samples: list[str], options: ReadingOptions
) -> None:
    of_views = [name for view in views for name in view.table.frame.columns]
    places = {"split": of_views, "ignore_columns": of_views, "id_column": of_views + of_samples}
    for option, columns in places.items():
        if wanted := getattr(options, option):
            headings = pd.DataFrame(columns=pd.Index(columns).unique())
            require_columns(headings, wanted, f"the input ({flag(option)})")


def _open_view(
    name: str, source: Source, options: ReadingOptions, reader: TableReader, known: Known | None
) -> tuple[list[ViewTable], list[dict[str, Measurements]]]:
    """Tables that are still to be oriented, and the views of formats that settle it themselves."""
    tables, finished, ledger = [], [], reader.ledger
    genotypes: dict[object, Genotypes] = {}
    parts = reader.parts(source, name, main=True)
    for part in parts:
        format = format_of(part.source)
        if format and format.holds == Holds.ANNOTATED:
            finished.append(
                annotated.read_views(name, part.source, options.measure_of(name), ledger)
            )
        elif format and format.holds == Holds.GENOTYPES:
            if (prefix := prefix_of(part.source)) not in genotypes:  # `chr1.*` is one set
                genotypes[prefix] = format.read(part.source)
        else:
            table = _open_table(part, options, reader)
            format = format_of_columns(table.frame.columns[:10])
            if format and format.holds == Holds.GENOTYPE_TABLE:
                genotypes[len(genotypes)] = format.read(table.frame, part.label)
            else:
                _refuse_unusable(table, part.label)
                picked = reader.picked_columns(part, table.frame)
                table = widened(
                    table,
                    options.measure_of(name),
                    [*options.split, *filter(None, [options.time])],
                    part.label,
                )
                tables.append(ViewTable(name, part.label, table, options, picked))
    if not genotypes:
        return tables, finished
    label = label_of(tuple(part.source for part in parts))
    if tables or finished:
        raise InputError(f"Of {label}, only some hold genotypes. Give those a view of their own.")
    merged = side_by_side(list(genotypes.values()), label)
    if known is None or (name not in known and options.polygenic_score):
        checked = check_genotypes(merged, name, options, ledger)
    else:
        checked = align_genotypes(merged, known.get(name), name, ledger)
    # A score takes every variant of the file, also those that the checks would drop.
    scores = [
        polygenic_scores(*item, merged, ledger) for item in sorted(options.polygenic_score.items())
    ]
    checked.covariates = pd.concat(scores, axis=1) if scores else None
    return [], [{name: checked}]


def _open_table(part: Part, options: ReadingOptions, reader: TableReader) -> Table:
    if not (isinstance(part.source, Path) and part.source.is_dir()):
        table = reader.open_keyed(part, [*options.id_column, *options.split])
        if table.format != freesurfer.ONE_PERSON:
            return reader.by_person(part, table)
    return reader.by_person(part, freesurfer.gather_stats(part.source, reader.ledger))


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
