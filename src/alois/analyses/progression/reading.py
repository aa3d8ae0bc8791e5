"""Reading a table of visits, with whatever joins it, for a fit or for a saved model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.progression.options import ProgressionApplyOptions, ProgressionOptions
from alois.core.data.cells import parse_numbers
from alois.core.data.columns import ColumnType
from alois.core.data.visits import FollowUp
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.adni import visits as adni_visits
from alois.io.adni.visit_codes import subject_column
from alois.io.column_types import settle_type
from alois.io.missing_codes import refuse_apparent
from alois.io.table_reader import Part, TableReader
from alois.io.tables.reading import require_columns
from alois.io.visits.assembly import assemble
from alois.io.visits.batches import with_batches
from alois.io.visits.cells import is_text, levels_of, unit_of_times
from alois.io.visits.joins import add_baselines, join, open_visits
from alois.io.visits.layout import VisitLayout, missing_flags
from alois.io.visits.states import with_outcomes
from alois.io.visits.subgroups import with_subgroups

_MAX_MIXED_LEVELS = 8  # beyond them, words among numbers are mistakes


class Study(NamedTuple):
    """The visits, with the settings that the options gave or the layout implied."""

    follow_up: FollowUp
    layout: VisitLayout
    landmarks: tuple[float, ...]
    horizons: tuple[float, ...]
    units: dict[str, int]


def read_visits(options: ProgressionOptions, ledger: Ledger) -> Study:
    """Read the tables of a fit, and settle what their columns mean."""
    with TableReader(options, ledger) as reader:
        first, *others = reader.parts(options.visits, "visits", main=True)
        clocks = [options.time, options.origin, options.event_time, options.competing_time]
        opened = open_visits(first, options.subject or "", [*filter(None, clocks)], reader)
        table, label = opened.frame, first.label
        if adni := adni_visits.is_adni(table.columns):
            table = adni_visits.tidy(table, label)
        layout, landmarks, horizons = _layout_from_options(options, table, adni, label)
        table, label = _joined(table, others, options.join, layout, landmarks, label, reader)
        table, layout = _with_inputs(table, layout, landmarks[0], options, reader)
        reader.require_all_used()
        inputs = [column for _, column in layout.inputs]
        needed = [*inputs, *layout.outcome_columns, layout.origin or layout.time]
        require_columns(table, needed, label)
        layout.check_inputs()
        layout = with_batches(
            with_outcomes(layout, table, label, ledger), table, options.batch, ledger
        )
        layout = with_subgroups(layout, table, label)
        if unknown := set(options.units) - set(layout.modalities):
            raise InputError(
                f"--units names {a_few(sorted(unknown))}, not one of {a_few(layout.modalities)}."
            )
        levels = _levels(table, inputs, layout.subject, label, reader)
        layout = replace(layout, levels=levels)
        follow_up = assemble(table, layout, label, ledger, fitting=True)
        units = (adni_visits.UNITS if adni else {}) | dict(options.units)
        return Study(follow_up, layout, landmarks, horizons, units)


def read_new_visits(
    options: ProgressionApplyOptions,
    layout: VisitLayout,
    landmarks: Sequence[float],
    ledger: Ledger,
) -> FollowUp:
    """Read new people's visits by the fit's layout. An absent input counts as never measured."""
    with TableReader(options, ledger) as reader:
        first, *others = reader.parts(options.data, "visits", main=True)
        table = open_visits(first, layout.subject, layout.clocks, reader).frame
        label, baselines = first.label, options.baseline
        if layout.adni:
            table = adni_visits.tidy(table, label)
            if layout.subject not in table:
                layout = replace(layout, subject=subject_column(table))
        if unknown := set(baselines) - set(layout.baselines):
            given, known = a_few(sorted(unknown)), a_few(layout.baselines)
            raise InputError(f"The model has no baseline {given}; it has {known}.")
        table, label = _joined(table, others, options.join, layout, landmarks, label, reader)
        require_columns(table, [layout.origin or layout.time], label)
        table, _ = add_baselines(
            table, baselines, layout, np.inf if options.latest else landmarks[0], reader
        )
        reader.require_all_used()
        inputs = [column for _, column in layout.inputs]
        absent = [name for name in inputs if name not in table or table[name].isna().all()]
        if len(absent) == len(inputs):
            raise InputError(
                f"There is no value of the model's inputs in {label}: {a_few(inputs, 30)}."
            )
        if absent:
            ledger.note(
                f"{len(inputs) - len(absent):,} of the model's {len(inputs):,} inputs were found. "
                f"The rest count as never measured, which weakens the forecast: {a_few(absent)}."
            )
        table = table.assign(**dict.fromkeys(absent, np.nan))
        _refuse_codes(table, [name for name in inputs if name not in layout.levels], label, reader)
        layout = with_batches(layout, table, options.batch, ledger)
        return assemble(table, layout, label, ledger, fitting=False)


def _layout_from_options(
    options: ProgressionOptions, table: pd.DataFrame, adni: bool, label: str
) -> tuple[VisitLayout, tuple[float, ...], tuple[float, ...]]:
    """The options, with ADNI's defaults where they are silent."""
    subject = options.subject or (subject_column(table) if adni else "")
    time = options.time or (adni_visits.MONTHS if adni else "")
    diagnosis = options.diagnosis or ("DX" if adni and not options.event else None)
    in_months = time == adni_visits.MONTHS
    landmarks = options.landmarks or ((adni_visits.LANDMARK,) if in_months else ())
    horizons = tuple(options.horizons) or (adni_visits.HORIZONS if in_months else ())
    needed = {
        "--subject": subject,
        "--time": time,
        "--diagnosis (or --event with --event-time)": diagnosis or options.event,
        "--landmark": landmarks,
        "--horizons": horizons,
    }
    if not all(needed.values()):
        raise missing_flags([f for f, given in needed.items() if not given], label, list(table))
    event, named, value = (options.event or "").partition("=")
    competing, has_value, competing_value = (options.competing or "").partition("=")
    unit = "months" if in_months else unit_of_times(table[time]) if time in table else ""
    layout = VisitLayout(
        subject,
        time,
        options.origin or (time if unit == "days" else None),
        diagnosis,
        target=list(options.target),
        at_risk=list(options.at_risk),
        controls=list(options.controls),
        event=event.strip() or None,
        event_value=value if named else None,
        event_time=options.event_time,
        last_well=options.last_well,
        competing=competing.strip() or None,
        competing_value=competing_value if has_value else None,
        competing_time=options.competing_time,
        subgroups=list(options.subgroups),
        adni=adni,
        unit=unit,
    )
    return layout, landmarks, horizons


def _joined(
    table: pd.DataFrame,
    parts: Sequence[Part],
    joins: Sequence[Source],
    layout: VisitLayout,
    landmarks: Sequence[float],
    label: str,
    reader: TableReader,
) -> tuple[pd.DataFrame, str]:
    require_columns(table, [layout.subject, layout.time], label)
    without_id = table[layout.subject].isna()
    if without_id.all():
        raise InputError(f"There are no visits in {label}.")
    if without_id.any():
        raise InputError(
            f"In {label}, row {without_id.argmax() + 1:,} has no '{layout.subject}'. Give every "
            "row its person's id, or remove the row."
        )
    parts = [*parts, *(part for source in joins for part in reader.parts(source, "join"))]
    for part in parts:
        table = join(table, part, layout, landmarks, reader)
    return table, f"{label} with what joins it" if parts else label


def _levels(
    table: pd.DataFrame, inputs: list[str], subject: str, label: str, reader: TableReader
) -> dict[str, list[str]]:
    """The levels of each categorical input. The other inputs must be numbers."""
    require_columns(table, reader.types, f"{label} (--column-type)")
    levels = {}
    for name in inputs:
        cells = table[name].set_axis(table[subject])
        # A person's rows may repeat a value, which would make it look like a group's code.
        distinct = ~pd.MultiIndex.from_arrays([cells.index, cells]).duplicated()
        column_type = settle_type(
            cells[distinct], dict.fromkeys(reader.categories, "category") | dict(reader.types)
        )
        if column_type in (ColumnType.ID, ColumnType.DATE):
            raise InputError(
                f"In {label}, '{name}' is of the type {column_type}, so it cannot be an input. "
                f"Leave it out, or add --column-type {name}=number or {name}=category."
            )
        mistyped = name not in reader.types and cells.dtype.kind != "f" and not is_text(cells)
        if column_type != ColumnType.NUMBER and not (
            mistyped and cells.nunique() > _MAX_MIXED_LEVELS
        ):
            levels[name] = levels_of(table[name], label)
    _refuse_codes(table, [name for name in inputs if name not in levels], label, reader)
    return levels


def _refuse_codes(table: pd.DataFrame, names: list[str], label: str, reader: TableReader) -> None:
    for name in names:
        refuse_apparent(name, parse_numbers(table[name]).to_numpy(), reader.codes, label)


def _with_inputs(
    table: pd.DataFrame,
    layout: VisitLayout,
    landmark: float,
    options: ProgressionOptions,
    reader: TableReader,
) -> tuple[pd.DataFrame, VisitLayout]:
    static = adni_visits.STATIC if layout.adni else "static"
    timed = {name: list(columns) for name, columns in options.modality.items()}
    facts = {static: list(options.static)} if options.static else {}
    if layout.adni and not timed:
        timed = adni_visits.modalities(table.columns, reader.ledger)
        facts = ({static: timed.pop(static)} if static in timed else {}) | facts
    table, baselines = add_baselines(table, options.baseline, layout, landmark, reader)
    modalities = timed | facts | baselines
    if len(modalities) < len(timed) + len(facts) + len(baselines):
        raise InputError(
            f"Give each modality and baseline its own name. '{static}' is that of --static."
        )
    return table, replace(
        layout, modalities=modalities, static=[*facts, *baselines], baselines=list(baselines)
    )
