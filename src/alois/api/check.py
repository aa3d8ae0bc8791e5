"""`alois.check`: read the inputs as an analysis would, and say what became of them."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from alois.api.run import python_function
from alois.data.ledger import Ledger
from alois.data.views import Cohort
from alois.errors import InputError
from alois.io.adni import visits as adni_visits
from alois.io.inspection import Inspection, describe_input, input_table, presence
from alois.io.samples import read_samples
from alois.io.tables.layout import split_line
from alois.io.tables.numerals import is_number
from alois.io.tables.reading import label_of, open_table, require_columns
from alois.io.tables.text import read_start
from alois.io.tables.workbooks import is_workbook
from alois.io.views.annotated import is_annotated
from alois.io.views.cohort import OVERHEAD, memory_of_run, read_inputs
from alois.options import parsers
from alois.options.base import Source
from alois.options.check import CheckOptions
from alois.options.progression import ProgressionOptions
from alois.plurals import count_text

_BYTES_A_POINT = 40  # of a spectrum: as read, and as cleaned
_JAX_BYTES = 600 * 10**6


def inspect_inputs(options: CheckOptions) -> Inspection:
    ledger = Ledger()
    only = options.data[0] if len(options.data) == 1 and not options.view else None
    if only is not None and (options.label or _looks_like_spectra(only)):
        found = _spectra(only, options, ledger)
    elif only is not None and (options.time or options.landmark or _is_adnimerge(only, options)):
        found = _visits(only, options, ledger)
    elif options.data or options.view:
        found = _views(parsers.named_sources(options.data) | dict(options.view), options, ledger)
    elif options.samples is not None:
        found = _samples_alone(options.samples, ledger)
    else:
        raise InputError("Give the inputs to check, as you would give them to the analysis.")
    found.dropped, found.notes = ledger.dropped(), ledger.notes
    return found


def _views(views: Mapping[str, Source], options: CheckOptions, ledger: Ledger) -> Inspection:
    if len(views) < len(options.data) + len(options.view):
        raise InputError("Two inputs have the same name. Give each as --view NAME=FILE.")
    cohort, formats, samples_format, described = read_inputs(
        views, options.samples, options, ledger
    )
    present = presence(cohort)
    rows = [
        describe_input(name, formats[name], view.values.isna().to_numpy()[present[name]])
        for name, view in cohort.views.items()
    ]
    facts = [f"{len(present):,} in all; {present.all(axis=1).sum():,} in every view."]
    if samples_format:
        missing = cohort.samples.dropna(how="all").isna().to_numpy()
        rows.append(describe_input("samples", samples_format, missing, columns="column"))
        facts.append(f"{described:,} are in the sample table.")
    if options.group:
        require_columns(cohort.samples, [options.group], "the sample table")
        facts.append(_counts(options.group, cohort.samples[options.group]))
    _annotate(cohort, options, ledger)
    overlap = present.T.astype(int) @ present.astype(int)
    return Inspection(input_table(rows), facts, memory_of_run(cohort), overlap)


def _annotate(cohort: Cohort, options: CheckOptions, ledger: Ledger) -> None:
    """Match gene sets, networks and the like, whose match rates then appear among the notes."""
    if not {label.partition(":")[0] for label in options.inputs()} - {"data", "view", "samples"}:
        return
    from alois.interpret.interpreter import Interpreter
    from alois.io.annotations.reading import read_annotations

    Interpreter(cohort, read_annotations(options, ledger), options, ledger)


def _samples_alone(source: Source, ledger: Ledger) -> Inspection:
    table = read_samples(source, ledger)
    row = describe_input("samples", "sample table", table.isna().to_numpy(), columns="column")
    facts = [f"{len(table):,}, by the ids in column '{table.index.name}'."]
    return Inspection(input_table([row]), facts, OVERHEAD)


def _spectra(source: Source, options: CheckOptions, ledger: Ledger) -> Inspection:
    from alois.io.spectra.reading import Roles, read_spectra

    stages, batch = parsers.names(options.stages), options.batch or ()
    labelled = bool(options.label) and options.samples is not None
    roles = Roles(options.label or "", options.subject or None, stages, batch, new=not labelled)
    spectra = read_spectra(source, options.samples, roles, ledger)
    points = np.array([len(spectrum.mz) for spectrum in spectra.spectra])
    if not len(points):
        raise InputError(f"No spectrum of {label_of(source)} is left to use.")
    people = spectra.table.drop_duplicates("subject")
    size = f"{count_text(len(points), 'spectrum')} x {np.median(points):,.0f} points (median)"
    row = ["spectra", _kind_of_source(source), size, f"{(points == 0).sum():,} empty"]
    facts = [f"{len(people):,}, with {count_text(len(points), 'spectrum')}."]
    facts += [_counts(options.label, people["stage"])] if labelled else []
    return Inspection(input_table([row]), facts, OVERHEAD + _BYTES_A_POINT * int(points.sum()))


def _visits(source: Source, options: CheckOptions, ledger: Ledger) -> Inspection:
    from alois.io.visits.reading import read_visits

    table = open_table(source, ledger, text={options.subject or ""})
    complete = options.landmark != () and options.horizons and (options.diagnosis or options.event)
    if not complete and not adni_visits.is_adnimerge(table.frame.columns):
        named = [column for column in (options.subject, options.time) if column]
        require_columns(table.frame, named, label_of(source))
        row = describe_input("visits", table.format, table.frame.isna().to_numpy(), "visit")
        facts = [f"{table.frame[options.subject].nunique():,}."] if options.subject else []
        facts.append("To see who is at risk, add the outcome, --landmark and --horizons.")
        return Inspection(input_table([row]), facts, OVERHEAD + _JAX_BYTES)
    study = read_visits(options.for_analysis(ProgressionOptions, visits=source), ledger)
    visits, at_risk = study.follow_up.visits, study.follow_up.at_risk(study.landmarks[0])
    format = "ADNIMERGE" if study.layout.adni else table.format
    missing, modality = np.isnan(visits.values), np.array(visits.modality)
    rows = []
    for name in study.layout.modalities:
        own, unit = missing[:, modality == name], "visit"
        if name in study.layout.static:  # held once for each person
            own, unit = np.logical_and.reduceat(own, visits.starts), "person"
        rows.append(describe_input(name, format, own, unit))
    facts = [
        f"{len(visits.people):,}, with {len(visits.time):,} visits.",
        f"{len(at_risk):,} are at risk at the landmark ({study.landmarks[0]:g}), and "
        f"{int(study.follow_up.event[at_risk].sum()):,} of them have the event later.",
    ]
    return Inspection(input_table(rows), facts, OVERHEAD + _JAX_BYTES + 50 * visits.values.nbytes)


def _counts(column: str, values: pd.Series) -> str:
    counts = values.value_counts().sort_index()
    return (
        f"By {column}: " + ", ".join(f"{name} {n:,}" for name, n in counts.head(12).items()) + "."
    )


def _kind_of_source(source: Source) -> str:
    if not isinstance(source, Path):
        return "data frame"
    suffix = Path(source.name.removesuffix(".gz")).suffix
    return "folder" if source.is_dir() else f"{suffix[1:]} file"


def _first_lines(source: Source) -> list[str]:
    if not isinstance(source, Path) or not source.is_file() or is_workbook(source):
        return []
    return [] if is_annotated(source) else read_start(source, 4000).decode("latin-1").splitlines()


def _looks_like_spectra(source: Source) -> bool:
    if isinstance(source, Path) and source.is_dir():
        return not any(source.rglob("*.stats"))
    start = _first_lines(source)
    lines = [line for line in start if line.strip() and line[0] != "#"]
    if not lines or start[0].startswith("#1."):  # GCT, whose second line has two numbers too
        return False
    if re.search(r"(?i)<(indexed)?mzx?ml", "".join(lines)):
        return True
    cells = split_line(re.sub("[,;\t]", " ", lines[0]), " ")
    return (len(cells) == 2 and all(map(is_number, cells))) or any(
        re.fullmatch(r"(?i)m[/.]?z|mass", cell) for cell in cells[:3] if len(cells) <= 4
    )


def _is_adnimerge(source: Source, options: CheckOptions) -> bool:
    if options.pick or options.split:  # it is to serve as a view
        return False
    if isinstance(source, pd.DataFrame):
        return adni_visits.is_adnimerge(list(map(str, source.columns)))
    return adni_visits.is_adnimerge(re.findall(r"[\w.]+", " ".join(_first_lines(source)[:5])))


check = python_function("check", CheckOptions, inspect_inputs)
