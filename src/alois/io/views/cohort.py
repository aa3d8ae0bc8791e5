"""Read views and a sample table, and join them by id into a cohort."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from alois.core.data.kinds import ViewKind, infer_expression_kind, infer_kind, require_kind
from alois.core.data.views import Cohort, View, category_of
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.design.subjects import NONE
from alois.io.column_types import type_columns, with_categories_shown
from alois.io.genotypes.tables import source_of_table
from alois.io.ids import Roster, canonical_order, no_shared_ids, unify_ids
from alois.io.limits import MAX_PEOPLE, require_at_most, require_memory
from alois.io.missing_codes import refuse_apparent_in_view
from alois.io.options import EVERY_VIEW, ReadingOptions
from alois.io.results.scores_by_visit import with_visits
from alois.io.samples import (
    SAMPLES,
    SampleTable,
    index_samples,
    merge_samples,
    of_described,
    roles_of,
)
from alois.io.table_reader import TableReader
from alois.io.tables.reading import require_columns
from alois.io.views.by_visit import KnownVisits, at_every_visit
from alois.io.views.combining import Measurements
from alois.io.views.feature_filters import flag_dates, informative
from alois.io.views.sources import open_inputs
from alois.io.visits.matching import Clock

_VISITS = "the visits"
_COPIES = 6  # of the data as float32, at the peak of a fit
BASE_MEMORY_BYTES = 400 * 10**6  # bytes of any run: Python and its libraries


class Fitted(NamedTuple):
    """What an earlier fit knew of its inputs. It stops all filters, and all guessing."""

    features: Mapping[str, pd.DataFrame]
    kinds: Mapping[str, str]
    types: Mapping[str, str]
    settings: Mapping[str, Any] = {}


class Reading(NamedTuple):
    """A cohort, and how each of its sources was understood."""

    cohort: Cohort
    formats: dict[str, str]  # by view
    samples_format: str | None
    described: int  # people who have a row in the sample table


def read_cohort(
    views: Mapping[str, Source],
    samples: Source | None,
    options: ReadingOptions,
    ledger: Ledger,
    *,
    fitted: Fitted | None = None,
    expression: bool = False,
) -> Cohort:
    """Read, check and join the views and the sample table."""
    cohort = read_inputs(views, samples, options, ledger, fitted, expression).cohort
    require_memory(memory_of_run(cohort), "An analysis of these views")
    return cohort


def memory_of_run(cohort: Cohort) -> int:
    """The estimated peak memory of an analysis of this cohort, in bytes."""
    return _COPIES * 4 * sum(view.values.size for view in cohort.views.values()) + BASE_MEMORY_BYTES


def read_inputs(
    sources: Mapping[str, Source],
    samples: Source | None,
    options: ReadingOptions,
    ledger: Ledger,
    fitted: Fitted | None = None,
    expression: bool = False,
) -> Reading:
    """Read a cohort and its formats. `expression` views are counts, intensities or logs."""
    with TableReader(options, ledger) as reader:
        return _read(sources, samples, options, reader, fitted, expression)


def _read(
    sources: Mapping[str, Source],
    samples: Source | None,
    options: ReadingOptions,
    reader: TableReader,
    fitted: Fitted | None,
    expression: bool,
) -> Reading:
    known, ledger = fitted.features if fitted else None, reader.ledger
    wanted = {*options.named_columns(), *options.column_type, *(fitted.types if fitted else ())}
    clock = _clock(options, fitted)
    if clock:
        reader.clock = [clock.subject, clock.time]
        sources = {n: with_visits(one, clock.subject, clock.time) for n, one in sources.items()}
    parts, given, visits = open_inputs(sources, samples, options, reader, known, wanted, clock)
    tables = dict(zip(roles_of(len(given)), given, strict=True))
    _choose_spellings(parts, given)
    frames = {role: _index(table, parts, visits, ledger) for role, table in tables.items()}
    rosters = {}
    if visits:
        _repeat_what_was_measured_once(parts, frames, visits, ledger)
        rosters[_VISITS] = list(visits.table.index)
    rosters |= {_role(name): part.people for name, part in parts.items()}
    spelling = unify_ids(rosters | {r: frame.index for r, frame in frames.items()}, SAMPLES, ledger)
    frames = {role: frame.rename(index=spelling[role]) for role, frame in frames.items()}
    embedded = {}
    for name, part in sorted(parts.items()):
        if (table := _embedded_samples(part, wanted if given else None, reader)) is not None:
            embedded[name] = table.rename(index=spelling[_role(name)])
        part.people = [spelling[_role(name)][person] for person in part.people]
    reader.require_all_used()
    people = _people(parts, "samples" if visits else "people", ledger)
    if visits:
        visits = visits._replace(table=visits.table.rename(index=spelling[_VISITS]))
        ledger.drop("visit", "views", people.difference(visits.table.index), "has no time")
        people = people[people.isin(visits.table.index)]
    if known is None:
        _require_overlap(parts, visits)
        _require_several(parts)
    listed = pd.Index([person for frame in (frames or embedded).values() for person in frame.index])
    if given:
        for table, frame in zip(given, frames.values(), strict=True):
            if not people.isin(frame.index).any():
                labels = " and ".join(sorted({part.label for part in parts.values()}))
                raise no_shared_ids(table.label, frame.index, labels, people)
        _report_unmatched(listed, people, bool(visits), ledger)
    elif embedded:
        ledger.note(
            "No sample table was given, so the data's own description of its samples served."
        )
    formats = {name: part.format for name, part in parts.items()}
    filters = options if known is None else None
    kinds = _kinds(parts, options, fitted)
    kinds |= {} if expression else _kinds_of_splits(parts, kinds)
    views = {}
    for name in sorted(parts):
        views[name] = _view(name, parts.pop(name), people, kinds[name], expression, filters, reader)
    described = merge_samples(frames | embedded)
    described = described.reindex(columns=sorted(described.columns))
    covariates = visits.described(described, people) if visits else described.reindex(people)
    require_columns(covariates, options.column_type, "the sample table (--column-type)")
    for name in options.id_columns() & {frame.index.name for frame in frames.values()} - set(
        covariates
    ):
        covariates[name] = people
    clocks = covariates[[clock.time]] if visits and clock else covariates[[]]
    covariates = type_columns(
        covariates.drop(columns=clocks.columns),
        ledger,
        declared={
            **dict.fromkeys(reader.categories, "category"),
            **dict.fromkeys(
                [*options.id_columns(), *([visits.clock.subject] if visits else [])], "id"
            ),
            **reader.types,
        },
        codes=reader.codes,
        fitted=fitted.types if fitted else None,
        used=options.named_columns(),
    )
    timeline = visits and visits.timeline(covariates.join(clocks))
    covariates = timeline.table.loc[people] if timeline else covariates
    if known is None:
        covariates = with_categories_shown(covariates, views, options, ledger)
    format = given[0].format if given else "from the data" if embedded else None
    return Reading(
        Cohort(views, covariates, timeline or None), formats, format, int(people.isin(listed).sum())
    )


def _clock(options: ReadingOptions, fitted: Fitted | None) -> Clock | None:
    """The columns of people and times. In `apply` they are the fit's, if it finds them."""
    settings = fitted.settings if fitted else {}
    subject = getattr(options, "subject", None) or settings.get("subject")
    if not (time := options.time or settings.get("time")):
        return None
    if not subject or subject == NONE:
        raise InputError("--time needs --subject, the column that names each row's person.")
    return Clock(
        subject, time, settings.get("window") if options.window is None else options.window
    )


def _repeat_what_was_measured_once(
    parts: dict[str, Measurements],
    frames: dict[str, pd.DataFrame],
    visits: KnownVisits,
    ledger: Ledger,
) -> None:
    """Give a person's row to each visit at which another view was measured, or else the first."""
    rows = {name: visits.rows_for(part.people, _role(name), ledger) for name, part in parts.items()}
    dated = Roster(one for name in parts if rows[name] is None for one in parts[name].people)
    subjects = visits.table["subject"]
    has_view = subjects.index.map(dated.__contains__).to_numpy(bool)
    wanted = subjects.index[has_view | ~(subjects.isin(subjects[has_view]) | subjects.duplicated())]
    for name, places in rows.items():
        if places is not None:
            parts[name] = at_every_visit(parts[name], places[places.index.isin(wanted)])
    for role, frame in frames.items():
        if (places := visits.rows_for(list(frame.index), role, ledger)) is not None:
            frames[role] = frame.iloc[places].set_axis(places.index)


def _kinds(
    parts: Mapping[str, Measurements], options: ReadingOptions, fitted: Fitted | None
) -> dict[str, ViewKind | None]:
    """Each view's kind, where the user, an earlier fit or the format gives it."""
    chosen = dict(options.view_kind)  # type: ignore[arg-type]
    kinds = {}
    for name, part in parts.items():
        given = [chosen[key] for key in (name, part.source) if key in chosen]
        given += [fitted.kinds[name]] if fitted and name in fitted.kinds else []
        given += [chosen[EVERY_VIEW]] if EVERY_VIEW in chosen and part.kind is None else []
        kinds[name] = ViewKind(given[0]) if given else part.kind
    if unknown := set(chosen) - {*parts, *(part.source for part in parts.values()), EVERY_VIEW}:
        raise InputError(
            f"--view-kind names {a_few(sorted(unknown))}, but the views are {a_few(parts)}."
        )
    return kinds


def _kinds_of_splits(
    parts: Mapping[str, Measurements], given: Mapping[str, ViewKind | None]
) -> dict[str, ViewKind]:
    """The views that `--split` makes of one table hold one assay, and take the commonest kind."""
    votes: dict[str, dict[str, ViewKind]] = defaultdict(dict)
    for name, part in sorted(parts.items()):
        if given[name] is None and part.source not in ("", name):
            votes[part.source][name] = infer_kind(part.values, list(part.features.index), name)
    return {name: mode(kinds.values()) for kinds in votes.values() for name in kinds}


def _role(view: str) -> str:
    return f"view '{view}'"


def _embedded_samples(
    part: Measurements, wanted: Collection[str] | None, reader: TableReader
) -> pd.DataFrame | None:
    """What a view's file says of its people. Beside a sample table, only what is `wanted`."""
    tables = [] if part.covariates is None else [part.covariates]
    if part.described is not None:
        kept = [name for name in part.described if wanted is None or name in wanted]
        tables += [part.described[kept]] if kept else []
    if not tables:
        return None
    joined = pd.concat([table.rename(index=str) for table in tables], axis=1)
    table = of_described(joined.loc[:, ~joined.columns.duplicated()], part.label, "", reader)
    return index_samples(table._replace(candidates=[table.frame.columns[0]]), None, reader.ledger)


def _choose_spellings(parts: Mapping[str, Measurements], tables: list[SampleTable]) -> None:
    if not any(part.spellings for part in parts.values()):
        return
    listed = [Roster(table.frame[name].dropna()) for table in tables for name in table.candidates]
    rosters = {name: list(map(Roster, [p.people, *p.spellings])) for name, p in parts.items()}
    for name, part in sorted(parts.items()):
        others = listed + [one for other in rosters if other != name for one in rosters[other]]
        shared = [max((own.shared(other) for other in others), default=0) for own in rosters[name]]
        best = int(np.argmax(shared))
        rosters[name] = [rosters[name][best]]
        part.respell([part.people, *part.spellings][best])


def _index(
    table: SampleTable,
    parts: Mapping[str, Measurements],
    visits: KnownVisits | None,
    ledger: Ledger,
) -> pd.DataFrame:
    orders = {tuple(part.people) for part in parts.values()}
    if not table.candidates and len(orders) > 1:
        raise InputError(
            f"{table.label} labels samples by position, but the views differ in their samples or "
            "in their order. Give a sample table with ids."
        )
    ids = [person for order in orders for person in order]
    return index_samples(table, [*ids, *visits.table["subject"]] if visits else ids, ledger)


def _people(parts: Mapping[str, Measurements], rows: str, ledger: Ledger) -> pd.Index:
    """Everyone with a value in some view."""
    listed, present = set(), {}
    for name, part in parts.items():
        require_at_most(len(part.people), MAX_PEOPLE, "people", part.label)
        has_value = ~np.isnan(part.values).all(axis=1)
        if not has_value.any():
            raise InputError(f"Every value of view '{name}' ({part.label}) is missing.")
        listed |= set(part.people)
        present[name] = {person for person, has in zip(part.people, has_value, strict=True) if has}
    everyone = set().union(*present.values())
    ledger.drop("person", "views", listed - everyone, "no value in any view")
    if len(shared := set.intersection(*present.values())) < len(everyone):
        counts = ", ".join(f"{name} {len(present[name]):,}" for name in sorted(present))
        ledger.note(
            f"The views hold different {rows} ({counts}). All {len(everyone):,} are kept; "
            f"{len(shared):,} are in every view."
        )
    return pd.Index(canonical_order(everyone), object, name="sample")


def _require_several(parts: Mapping[str, Measurements]) -> None:
    for part in parts.values():
        if len(part.people) == 1:
            raise InputError(
                f"There is only one person in {part.label}, '{part.people[0]}'. Give a table of "
                "the whole cohort."
            )


def _require_overlap(parts: Mapping[str, Measurements], visits: KnownVisits | None) -> None:
    for name, part in sorted(parts.items()):
        others = {p for other in parts.values() if other is not part for p in other.people}
        if others and others.isdisjoint(part.people):
            label = f"view '{name}', {part.label}"
            if visits and visits.table.index.isin(part.people).any():
                raise InputError(
                    f"No row of {label} was measured at a visit of another view. Check that they "
                    "hold the same people, and widen --window if their times differ."
                )
            raise no_shared_ids(label, part.people, "the other views", others)


def _report_unmatched(listed: pd.Index, people: pd.Index, by_visit: bool, ledger: Ledger) -> None:
    """Record who is `listed` in the sample tables alone, and who is in the views alone."""
    unmeasured = listed.difference(people).difference(ledger.listed("person", "views"))
    ledger.drop("visit" if by_visit else "person", "samples", unmeasured, "in no view")
    if len(absent := people.difference(listed)):
        ledger.note(
            f"{len(absent):,} of {len(people):,} {'samples' if by_visit else 'people'} are not in "
            "the sample table. They are kept, with their covariates missing."
        )


def _view(
    name: str,
    part: Measurements,
    people: pd.Index,
    kind: ViewKind | None,
    expression: bool,
    filters: ReadingOptions | None,
    reader: TableReader,
) -> View:
    ledger = reader.ledger
    order = np.argsort(part.features.index.to_numpy(), kind="stable")
    features = part.features.iloc[order]
    require_memory(8 * len(people) * len(features), f"View '{name}'")
    values = np.full((len(people), len(features)), np.nan, np.float32)
    for row, place in zip(part.values, people.get_indexer(part.people), strict=True):
        if place >= 0:
            values[place] = row[order] + np.float32(0)  # -0.0 becomes 0.0
    if part.kind != ViewKind.GENOTYPE:
        refuse_apparent_in_view(values, features.index, reader.codes, part.label)
    # The levels of a column of text have no say in the kind, unless there is nothing else.
    plain = category_of(features) == ""
    measured = slice(None) if plain.all() or not plain.any() else plain
    if kind and filters:
        require_kind(values[:, measured], kind, name)
    if kind is None and expression:
        kind = infer_expression_kind(values[:, measured])
    elif kind is None:
        kind = infer_kind(values[:, measured], list(features.index[measured]), name)
    snps = part.snps and replace(part.snps, people=pd.Index(part.people))
    if filters and kind == ViewKind.GENOTYPE and not snps:
        snps = source_of_table(values, features, people, filters)
    if filters:
        kept = informative(values, features.index, name, kind, filters, ledger)
        if not kept.any():
            raise InputError(
                f"No feature of view '{name}' ({part.label}: {a_few(features.index, 3)}) varies: "
                "each is constant or empty. Give data on more people."
            )
        if not kept.all():
            values, features = values.compress(kept, axis=1), features[kept]
    flag_dates(features, name, ledger)
    if len(placed := features.get("region", pd.Series()).dropna()):
        examples = ", ".join(f"{code} is {region}" for code, region in placed.head(3).items())
        ledger.note(f"In view '{name}', {len(placed):,} of ADNI's codes name a region: {examples}.")
    return View(pd.DataFrame(values, people, features.index, copy=False), features, kind, snps)
