"""`alois.check`: read the inputs as an analysis would, and say what became of them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields

import pandas as pd

from alois.analyses import ANALYSES
from alois.analyses.signatures.options import with_scale
from alois.api.run import python_function
from alois.api.shared_options import CheckOptions
from alois.core import parsers
from alois.core.data.columns import types_of
from alois.core.data.timeline import Timeline
from alois.core.data.views import Cohort
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.core.parallel.cluster import single_threaded_blas
from alois.core.parallel.runner import Rehearsal, Rehearsed
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.design.analysis_plan import make_plan
from alois.design.covariates import classify
from alois.design.options import InferenceOptions
from alois.design.study_design import find_design
from alois.io.column_types import type_columns
from alois.io.inspection import Inspection, count_levels, describe_input, input_table, presence
from alois.io.options import ReadingOptions
from alois.io.samples import read_samples
from alois.io.table_reader import TableReader
from alois.io.tables.reading import require_columns
from alois.io.views.cohort import BASE_MEMORY_BYTES, memory_of_run, read_inputs
from alois.prepare.cohort import CohortPreparation
from alois.prepare.copies import without_copies
from alois.prepare.design_methods import design_warnings
from alois.prepare.duplicates import duplicate_facts, with_duplicates
from alois.prepare.outliers import OutlierRules


def inspect_inputs(options: CheckOptions) -> Inspection:
    """Read the inputs by the first analysis that claims them, or else as views."""
    ledger = Ledger()
    claims = (one.check(options, ledger) for one in ANALYSES.values() if one.check)
    if claimed := next(filter(None, claims), None):
        inspection: Inspection = claimed
    elif options.data or options.view:
        inspection = _views(
            parsers.named_sources(options.data) | dict(options.view), options, ledger
        )
    elif options.samples is not None:
        inspection = _samples_alone(options, ledger)
    else:
        raise InputError("Give the inputs to check, as you would give them to the analysis.")
    inspection.dropped, inspection.notes = ledger.dropped(), ledger.notes
    return inspection


def _views(views: Mapping[str, Source], options: CheckOptions, ledger: Ledger) -> Inspection:
    if len(views) < len(options.data) + len(options.view):
        raise InputError("Two inputs have the same name. Give each as --view NAME=FILE.")
    cohort, formats, samples_format, described = read_inputs(
        views,
        options.samples,
        with_scale(options),
        ledger,
        expression=bool(options.group or options.scale),
    )
    _rehearse(cohort, views, options)
    timeline, row = cohort.timeline, "sample" if cohort.timeline else "person"
    cohort = without_copies(cohort, ledger)
    design_facts = _check_design(cohort, options, ledger)
    present = presence(cohort)
    rows = [
        describe_input(
            name,
            formats[name],
            view.values.isna().to_numpy()[present[name]],
            row,
            kind=str(view.kind),
        )
        for name, view in cohort.views.items()
    ]
    facts = [f"{len(present):,} in all; {present.all(axis=1).sum():,} in every view."]
    if timeline:
        people = timeline.subjects[present.index].nunique()
        facts = [
            f"{people:,}, with {len(present):,} samples; {present.all(axis=1).sum():,} samples are "
            "in every view.",
            _follow_up(timeline, present.index),
        ]
    if samples_format:
        missing = cohort.samples.dropna(how="all").isna().to_numpy()
        rows.append(describe_input("samples", samples_format, missing, row, columns="column"))
        facts.append(f"{described:,} are in the sample table.")
    if options.group:
        require_columns(cohort.samples, [options.group], "the sample table")
        facts.append(count_levels(options.group, cohort.samples[options.group]))
    facts += design_facts
    _annotate(cohort, options, ledger)
    overlap = present.T.astype(int) @ present.astype(int)
    return Inspection(
        input_table(rows), facts, memory_of_run(cohort), overlap, types_of(cohort.samples)
    )


def _follow_up(timeline: Timeline, samples: pd.Index) -> str:
    spans = timeline.elapsed(samples)[samples].groupby(timeline.subjects).max()
    if (spans := spans[spans > 0]).empty:
        return "Nobody has more than one sample."
    unit = timeline.unit or f"units of '{timeline.time}'"
    return f"{len(spans):,} have several, over a median of {spans.median():.3g} {unit}."


def _rehearse(cohort: Cohort, views: Mapping[str, Source], options: CheckOptions) -> None:
    """Run the analysis whose line this is up to its fit, so as to refuse whatever it would.

    That is the first analysis of views that takes every flag. One view, or bare files, with no flag
    of any analysis are only read.
    """
    defaults = CheckOptions().given()
    given = {k for k, v in options.given().items() if k not in defaults or v != defaults[k]}
    of_reading = {"data", "view", "samples", *(entry.name for entry in fields(ReadingOptions))}
    if given <= of_reading and len(options.view) < 2:
        return
    for analysis in (one for one in ANALYSES.values() if not one.check):
        taken = {entry.name for entry in fields(analysis.options)}
        inputs = {"view": views} if "view" in taken else {"data": options.only_input}
        if given - {"data"} <= taken and ("view" in taken or options.only_input is not None):
            settings = options.for_analysis(analysis.options, **inputs)
            with suppress(Rehearsed), single_threaded_blas():
                analysis.fit(settings, Ledger(), Rehearsal(cohort=cohort))
            return


def _check_design(cohort: Cohort, options: CheckOptions, ledger: Ledger) -> list[str]:
    """Note the batches, censoring and outliers as an analysis would, and name any duplicates."""
    design = find_design(
        cohort.samples,
        ledger,
        subject=options.subject,
        batch=options.batch,
        adjust=options.adjust or (),
        views=cohort.views,
        others=[*filter(None, [options.group, options.label]), *options.named_outcomes],
    )
    preparation = CohortPreparation.learn(cohort, options.rank_normal or (), ledger)
    prepared = preparation.apply(cohort, ledger)
    prepared = OutlierRules.learn(prepared, design.batch).set_aside(prepared, ledger, design.batch)[
        0
    ]
    duplicates = with_duplicates(design.of_people(prepared.people), prepared.tables, ledger)[1]
    facts = [f"Batches: {a_few(design.batches)}."] * bool(design.batches)
    if (label := options.label or options.group) in classify(cohort.samples).usable:
        plan = make_plan(design, InferenceOptions(), Ledger(), lead=[label])
        facts += design_warnings(ResultData("check", summary={"design": plan.summary()}))
    return facts + [fact for pairs in duplicates.values() for fact in duplicate_facts(pairs)]


def _annotate(cohort: Cohort, options: CheckOptions, ledger: Ledger) -> None:
    """Match gene sets, networks and the like, whose match rates then appear among the notes."""
    if not {label.partition(":")[0] for label in options.inputs()} - {"data", "view", "samples"}:
        return
    from alois.interpret.annotations import read_annotations
    from alois.interpret.interpreter import Interpreter

    annotations = read_annotations(options, ledger)
    if annotations.network is not None:
        ledger.note(f"The network has {count_text(len(annotations.network.edges), 'edge')}.")
    if annotations.gene_sets is not None:
        ledger.note(f"The gene sets hold {count_text(len(annotations.gene_sets.names), 'set')}.")
    Interpreter(cohort, annotations, options, ledger)


def _samples_alone(options: CheckOptions, ledger: Ledger) -> Inspection:
    with TableReader(options, ledger) as reader:
        table = read_samples(options.samples, reader)
        reader.require_all_used()
        types = types_of(type_columns(table, ledger, declared=reader.types, codes=reader.codes))
    row = describe_input("samples", "sample table", table.isna().to_numpy(), columns="column")
    facts = [f"{len(table):,}, by the ids in column '{table.index.name}'."]
    return Inspection(input_table([row]), facts, BASE_MEMORY_BYTES, types=types)


check = python_function("check", CheckOptions, inspect_inputs)
