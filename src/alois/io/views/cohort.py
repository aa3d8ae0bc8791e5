"""Read views and a sample table, and join them by id into a cohort."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.data.kinds import ViewKind, infer_kind, require_kind
from alois.data.ledger import Ledger
from alois.data.views import Cohort, View
from alois.errors import InputError, a_few
from alois.io.column_types import type_columns
from alois.io.ids import Roster, canonical_order, no_shared_ids, unify_ids
from alois.io.limits import MAX_PEOPLE, require_at_most, require_memory
from alois.io.samples import SampleTable, index_samples, of_described
from alois.io.tables.reading import label_of, require_columns
from alois.io.views.feature_filters import flag_dates, informative
from alois.io.views.measurements import Measurements
from alois.io.views.sources import Opened, open_inputs
from alois.options.base import Source
from alois.options.reading import EVERY_VIEW, ReadingOptions

_SAMPLES = "the sample table"
_COPIES = 6  # of the data as float32, at the peak of a fit
OVERHEAD = 400 * 10**6  # bytes of any run: Python and its libraries


class Fitted(NamedTuple):
    """What an earlier fit knew of its inputs. It stops all filters, and all guessing."""

    features: Mapping[str, pd.DataFrame]
    kinds: Mapping[str, str]
    types: Mapping[str, str]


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
) -> Cohort:
    """Read, check and join."""
    cohort = read_inputs(views, samples, options, ledger, fitted).cohort
    if fitted is None and len(cohort.people) == 1:
        raise InputError(
            f"There is only one person in {' and '.join(map(label_of, views.values()))}. "
            "Give a table of the whole cohort."
        )
    require_memory(memory_of_run(cohort), "An analysis of these views")
    return cohort


def memory_of_run(cohort: Cohort) -> int:
    return _COPIES * 4 * sum(view.values.size for view in cohort.views.values()) + OVERHEAD


def read_inputs(
    sources: Mapping[str, Source],
    samples: Source | None,
    options: ReadingOptions,
    ledger: Ledger,
    fitted: Fitted | None = None,
) -> Reading:
    known = fitted.features if fitted else None
    opened = open_inputs(sources, samples, options, ledger, known)
    parts, table = opened.views, opened.samples or _carried_table(opened, ledger)
    _choose_spellings(parts, table)
    described = _index(table, parts, ledger) if table else pd.DataFrame()
    rosters = {_role(name): part.people for name, part in parts.items()}
    spelling = unify_ids(rosters | {_SAMPLES: described.index}, _SAMPLES, ledger)
    for name, part in parts.items():
        part.people = [spelling[_role(name)][person] for person in part.people]
    described = described.rename(index=spelling[_SAMPLES])
    people = _people(parts, ledger)
    if known is None:
        _require_overlap(parts)
    if table:
        _report_samples(table, described.index, parts, people, ledger)
    formats = {name: part.format for name, part in parts.items()}
    filters = options if known is None and len(people) > 1 else None
    kinds = _kinds(parts, options, fitted)
    views = {
        name: _view(name, parts.pop(name), people, kinds.get(name), filters, ledger)
        for name in sorted(parts)
    }
    covariates = described.reindex(index=people, columns=sorted(described.columns))
    require_columns(covariates, options.column_type, "the sample table (--column-type)")
    covariates = type_columns(
        covariates,
        ledger,
        declared=dict(options.column_type),  # type: ignore[arg-type]
        fitted=fitted.types if fitted else None,
        used=options.named_columns(),
    )
    cohort = Cohort(views, covariates)
    count = int(people.isin(described.index).sum())
    return Reading(cohort, formats, table.format if table else None, count)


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


def _role(view: str) -> str:
    return f"view '{view}'"


def _carried_table(opened: Opened, ledger: Ledger) -> SampleTable | None:
    """Without a sample table, the descriptions inside GEO, GCT and AnnData sources serve."""
    parts = [part for _, part in sorted(opened.views.items()) if part.described is not None]
    if not parts:
        return None
    frame = pd.DataFrame()
    for part in parts:
        frame = frame.combine_first(pd.DataFrame(part.described).astype(object))
    ledger.note("No sample table was given, so the data's own description of its samples served.")
    return of_described(frame, parts[0].label, "from the data")


def _choose_spellings(parts: Mapping[str, Measurements], table: SampleTable | None) -> None:
    open_ones = [part for part in parts.values() if part.other_spelling]
    if not open_ones:
        return
    others = [Roster(part.people) for part in parts.values() if not part.other_spelling]
    others += [Roster(table.frame[name].dropna()) for name in table.candidates] if table else []
    for part in open_ones:
        part.people = max(
            (part.people, part.other_spelling or []),
            key=lambda ids: max((Roster(ids).shared(other) for other in others), default=0),
        )


def _index(table: SampleTable, parts: Mapping[str, Measurements], ledger: Ledger) -> pd.DataFrame:
    orders = {tuple(part.people) for part in parts.values()}
    if not table.candidates and len(orders) > 1:
        raise InputError(
            f"{table.label} labels samples by position, but the views differ in their samples or "
            "in their order. Give a sample table with ids."
        )
    return index_samples(table, [person for order in orders for person in order], ledger)


def _people(parts: Mapping[str, Measurements], ledger: Ledger) -> pd.Index:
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
            f"The views hold different people ({counts}). All {len(everyone):,} are kept; "
            f"{len(shared):,} are in every view."
        )
    return pd.Index(canonical_order(everyone), object, name="sample")


def _require_overlap(parts: Mapping[str, Measurements]) -> None:
    for name, part in sorted(parts.items()):
        others = {p for other in parts.values() if other is not part for p in other.people}
        if others and others.isdisjoint(part.people):
            raise no_shared_ids(
                f"view '{name}', {part.label}", part.people, "the other views", others
            )


def _report_samples(
    table: SampleTable,
    listed: pd.Index,
    parts: Mapping[str, Measurements],
    people: pd.Index,
    ledger: Ledger,
) -> None:
    absent = people.difference(listed)
    if len(absent) == len(people):
        labels = " and ".join(sorted({part.label for part in parts.values()}))
        raise no_shared_ids(table.label, listed, labels, people)
    ledger.drop("person", "samples", listed.difference(people), "in no view")
    if len(absent):
        ledger.note(
            f"{len(absent):,} of {len(people):,} people are not in the sample table. They are "
            "kept, with their covariates missing."
        )


def _view(
    name: str,
    part: Measurements,
    people: pd.Index,
    kind: ViewKind | None,
    filters: ReadingOptions | None,
    ledger: Ledger,
) -> View:
    order = np.argsort(part.features.index.to_numpy(), kind="stable")
    features = part.features.iloc[order]
    require_memory(8 * len(people) * len(features), f"View '{name}'")
    values = np.full((len(people), len(features)), np.nan, np.float32)
    for row, place in zip(part.values, people.get_indexer(part.people), strict=True):
        if place >= 0:
            values[place] = row[order] + np.float32(0)  # -0.0 becomes 0.0
    if kind and filters:
        require_kind(values, kind, name)
    kind = kind or infer_kind(values, list(features.index), name)
    if filters:
        kept = informative(values, features.index, name, kind, filters, ledger)
        if not kept.any():
            alone = len(part.people) == 1
            cause = "it holds one person only" if alone else "each is constant or empty"
            raise InputError(
                f"No feature of view '{name}' ({part.label}: {a_few(features.index, 3)}) varies: "
                f"{cause}. Give data on more people."
            )
        if not kept.all():
            values, features = values.compress(kept, axis=1), features[kept]
    flag_dates(features, name, ledger)
    return View(pd.DataFrame(values, people, features.index, copy=False), features, kind)
