"""`alois check` on a table of visits."""

import re

import numpy as np
import pandas as pd

from alois.api.shared_options import CheckOptions
from alois.data.ledger import Ledger
from alois.io.adni import visits as adni_visits
from alois.io.inspection import (
    Inspection,
    describe_input,
    first_lines,
    input_table,
)
from alois.io.tables.reading import label_of, open_table, require_columns
from alois.io.views.cohort import OVERHEAD
from alois.options.base import Source
from alois.options.progression import ProgressionOptions

_JAX_BYTES = 600 * 10**6


def inspect_visits(options: CheckOptions, ledger: Ledger) -> Inspection | None:
    source = options.only_input
    if source is None or not (options.time or options.landmark or _is_adnimerge(source, options)):
        return None
    from alois.io.visits.reading import read_visits

    table = open_table(source, ledger, text={options.subject or ""})
    complete = (
        options.landmark is not None and options.horizons and (options.diagnosis or options.event)
    )
    if not complete and not adni_visits.is_adnimerge(table.frame.columns):
        named = [column for column in (options.subject, options.time) if column]
        require_columns(table.frame, named, label_of(source))
        row = describe_input("visits", table.format, table.frame.isna().to_numpy(), "visit")
        facts = [f"{table.frame[options.subject].nunique():,}."] if options.subject else []
        facts.append("To see who is at risk, add the outcome, --landmark and --horizons.")
        return Inspection(input_table([row]), facts, OVERHEAD + _JAX_BYTES)
    study = read_visits(options.for_analysis(ProgressionOptions, visits=source), ledger)
    visits = study.follow_up.visits
    format = "ADNIMERGE" if study.layout.adni else table.format
    missing, modality = np.isnan(visits.values), np.array(visits.modality)
    rows = []
    for name in study.layout.modalities:
        own, unit = missing[:, modality == name], "visit"
        if name in study.layout.static:  # held once for each person
            own, unit = np.logical_and.reduceat(own, visits.starts), "person"
        rows.append(describe_input(name, format, own, unit))
    facts = [f"{len(visits.people):,}, with {len(visits.time):,} visits."]
    for landmark in study.landmarks:
        at_risk = study.follow_up.at_risk(landmark)
        facts.append(
            f"{len(at_risk):,} are at risk at the landmark ({landmark:g}), and "
            f"{int(study.follow_up.event[at_risk].sum()):,} of them have the event later."
        )
    return Inspection(input_table(rows), facts, OVERHEAD + _JAX_BYTES + 50 * visits.values.nbytes)


def _is_adnimerge(source: Source, options: CheckOptions) -> bool:
    if options.pick or options.split:  # it is to serve as a view
        return False
    if isinstance(source, pd.DataFrame):
        return adni_visits.is_adnimerge(list(map(str, source.columns)))
    return adni_visits.is_adnimerge(re.findall(r"[\w.]+", " ".join(first_lines(source)[:5])))
