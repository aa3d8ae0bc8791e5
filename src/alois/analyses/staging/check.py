"""`alois check` on spectra."""

import re
from pathlib import Path

import numpy as np

from alois.analyses.staging.options import StagingOptions
from alois.core import parsers
from alois.core.data.columns import types_of
from alois.core.data.spectra import Spectra
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.core.parallel.runner import Runner
from alois.core.plurals import count_text
from alois.io.check_options import CheckedInputs
from alois.io.formats import Holds, holds
from alois.io.inspection import Inspection, count_levels, first_lines, input_table
from alois.io.tables.layout import split_line
from alois.io.tables.numerals import is_number
from alois.io.tables.reading import label_of
from alois.io.views.cohort import BASE_MEMORY_BYTES

_BYTES_PER_POINT = 40  # of a spectrum: as read, and as cleaned


def inspect_spectra(options: CheckedInputs, ledger: Ledger) -> Inspection | None:
    """A summary of the input for `alois check`, or None if it does not hold spectra."""
    source = options.only_input
    if source is None or not (options.label or _looks_like_spectra(source)):
        return None
    from alois.io.spectra.reading import Roles, read_spectra

    stages, batch = parsers.names(options.stages or ()), options.batch or ()
    labelled = bool(options.label) and options.samples is not None
    roles = Roles(options.label or "", options.subject or None, stages, batch, new=not labelled)
    spectra = read_spectra(source, options.samples, roles, ledger, options)
    points = np.array([len(spectrum.mz) for spectrum in spectra.spectra])
    if not len(points):
        raise InputError(f"No spectrum of {label_of(source)} is left to use.")
    people = spectra.table.drop_duplicates("subject")
    size = f"{count_text(len(points), 'spectrum')} x {np.median(points):,.0f} points (median)"
    row = ["spectra", _kind_of_source(source), size, f"{(points == 0).sum():,} empty", ""]
    facts = [f"{len(people):,}, with {count_text(len(points), 'spectrum')}."]
    facts += [count_levels(options.label, people["stage"])] if labelled else []
    facts += _design(source, spectra, options, ledger) if labelled else []
    memory = BASE_MEMORY_BYTES + _BYTES_PER_POINT * int(points.sum())
    return Inspection(input_table([row]), facts, memory, types=types_of(spectra.samples))


def _design(source: Source, spectra: Spectra, options: CheckedInputs, ledger: Ledger) -> list[str]:
    """Note the batches and faulty spectra as the analysis would, and name any duplicates."""
    from alois.analyses.staging.fit import make_folds
    from alois.analyses.staging.preprocessing.screening import choose_cleaning, screen
    from alois.prepare.duplicates import duplicate_facts

    settings = options.for_analysis(StagingOptions, spectra=source)
    screened = screen(spectra, choose_cleaning(spectra, settings), settings, ledger, Runner())
    make_folds(screened.study, settings)
    return duplicate_facts(screened.duplicates)


def _kind_of_source(source: Source) -> str:
    if not isinstance(source, Path):
        return "data frame"
    suffix = Path(source.name.removesuffix(".gz")).suffix
    return "folder" if source.is_dir() else f"{suffix[1:]} file"


def _looks_like_spectra(source: Source) -> bool:
    if isinstance(source, Path) and source.is_dir():
        return not any(source.rglob("*.stats"))
    if holds(source) == Holds.SPECTRA:
        return True
    start = first_lines(source)
    lines = [line for line in start if line.strip() and line[0] != "#"]
    if not lines or start[0].startswith("#1."):  # GCT, whose second line has two numbers too
        return False
    cells = split_line(re.sub("[,;\t]", " ", lines[0]), " ")
    return (len(cells) == 2 and all(map(is_number, cells))) or any(
        re.fullmatch(r"(?i)m[/.]?z|mass", cell) for cell in cells[:3] if len(cells) <= 4
    )
