"""`alois check` on a table of visits."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from alois.analyses.progression.options import ProgressionOptions
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.core.parallel.runner import Rehearsal, Rehearsed
from alois.io.adni import visits as adni_visits
from alois.io.check_options import CheckedInputs
from alois.io.inspection import Inspection, describe_input, first_lines, input_table
from alois.io.table_reader import TableReader
from alois.io.tables.reading import label_of, require_columns
from alois.io.views.cohort import BASE_MEMORY_BYTES
from alois.io.visits.joins import open_visits

_JAX_BYTES = 600 * 10**6  # an allowance for JAX and its compiled programs
_NEEDED = {True: "the measurements with --join", False: "the outcome, --landmark and --horizons"}


def inspect_visits(options: CheckedInputs, ledger: Ledger) -> Inspection | None:
    """Describe a table of visits and who is at risk in it, or return None for other inputs."""
    source = options.only_input
    if source is None or options.samples is not None or options.label or options.group:
        return None
    if not (options.time or options.landmark or _is_adni(source, options)):
        return None
    from alois.analyses.progression.identity import with_duplicates
    from alois.analyses.progression.reading import read_visits
    from alois.analyses.progression.run import analyse
    from alois.prepare.duplicates import duplicate_facts

    reader = TableReader(options, Ledger())
    part = reader.parts(source, "visits", main=True)[0]
    table = open_visits(part, options.subject or "", (), reader)
    adni = adni_visits.is_adni(table.frame.columns)
    measured = adni and adni_visits.modalities(adni_visits.with_merged_names(table.frame), Ledger())
    has_outcome = options.diagnosis or options.event
    complete = options.landmark is not None and options.horizons and has_outcome
    if not complete and not (adni and (measured or options.join or options.modality)):
        named = [column for column in (options.subject, options.time) if column]
        with reader:
            require_columns(table.frame, named, label_of(source))
        row = describe_input("visits", table.format, table.frame.isna().to_numpy(), "visit")
        facts = [f"{table.frame[options.subject].nunique():,}."] if options.subject else []
        facts.append(f"To see who is at risk, add {_NEEDED[adni]}.")
        return Inspection(input_table([row]), facts, BASE_MEMORY_BYTES + _JAX_BYTES)
    settings = options.for_analysis(ProgressionOptions, visits=source)
    with suppress(Rehearsed):
        analyse(settings, Ledger(), Rehearsal())
    study = read_visits(settings, ledger)
    visits = study.follow_up.visits
    format = table.format
    if adni:
        format = "DXSUM" if "DIAGNOSIS" in table.frame else "ADNIMERGE"
    missing, modality = np.isnan(visits.values), np.array(visits.modality)
    rows = []
    for name in study.layout.modalities:
        blank, unit = missing[:, modality == name], "visit"
        if name in study.layout.static:  # held once for each person
            blank, unit = np.logical_and.reduceat(blank, visits.starts), "person"
        rows.append(describe_input(name, format, blank, unit))
    facts = [f"{len(visits.people):,}, with {len(visits.time):,} visits."]
    for landmark in study.landmarks:
        at_risk = study.follow_up.at_risk(landmark)
        facts.append(
            f"{len(at_risk):,} are at risk at the landmark ({landmark:g}), and "
            f"{int(study.follow_up.event[at_risk].sum()):,} of them have the event later."
        )
    facts += duplicate_facts(with_duplicates(study.follow_up, study.landmarks[-1], ledger)[1])
    memory = BASE_MEMORY_BYTES + _JAX_BYTES + 50 * visits.values.nbytes
    types = {
        c: "category" if c in study.layout.levels else "number" for _, c in study.layout.inputs
    }
    return Inspection(input_table(rows), facts, memory, types=types)


def _is_adni(source: Source, options: CheckedInputs) -> bool:
    if options.join or options.modality:
        return True
    if options.pick or options.split:  # it is to serve as a view
        return False
    if isinstance(source, pd.DataFrame):
        return adni_visits.is_adni(list(map(str, source.columns)))
    return adni_visits.is_adni(re.findall(r"[\w.]+", " ".join(first_lines(source)[:5])))
