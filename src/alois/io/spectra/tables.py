"""Spectra in tables: two columns for one spectrum, or a long or wide table of many."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from alois.core.data.headings import names_spectra
from alois.core.data.spectra import Spectrum
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.io.ids import Roster, refuse_duplicates
from alois.io.tables import numerals
from alois.io.tables.headings import plain_heading
from alois.io.tables.layout import EmptyTable
from alois.io.tables.reading import is_unnamed, label_of, numbers, read_table

# Headers are compared in lower case, with everything but letters and digits removed.
_MASS = re.compile(r"(substance|peak|mol)?(mz|mass|masstocharge|moverz)(es|da|value)?")
_INTENSITY = re.compile(r"(peak|tof|abs|rel)?(intens(ity|ities)?|int|height|abundance|signal)(au)?")
_MASS_IN_HEADER = re.compile(
    r"(?:x|m|mz|m/z|mass|peak)?[ _.]?([-+]?[0-9][0-9.,e+ ']*)(?:da)?", re.I
)


def read_one_spectrum(source: Source, sheet: str | None = None) -> Spectrum:
    """Read a table of m/z and intensity. An empty file is a spectrum without points."""
    # What the table reader notes would name the file, and with it a participant.
    try:
        table = read_table(source, Ledger(), header=None, sheet=sheet)
    except EmptyTable:
        return Spectrum(np.empty(0), np.empty(0))
    label = label_of(source) + (f", sheet '{sheet}'" if sheet else "")
    mass, intensity = _named(table, _MASS.fullmatch), _named(table, _INTENSITY.fullmatch)
    if mass is None or intensity is None:
        if table.shape[1] != 2:
            raise InputError(
                f"{label} has the columns {a_few(table.columns)}. A spectrum has two, m/z and "
                "intensity; among more, name those two 'mz' and 'intensity'."
            )
        is_swapped = mass == table.columns[1] or intensity == table.columns[0]
        mass, intensity = table.columns[::-1] if is_swapped else table.columns
    return _spectrum(_masses(table, mass, label), _values(table, intensity, label))


def read_many_spectra(source: Source, ids: Roster, ledger: Ledger) -> dict[str, Spectrum]:
    """The spectra of a long or wide table by name; nothing, if it is one spectrum's own table.

    `ids` are cells of the sample table, which settle the layout when headers do not.
    """
    table, label = read_table(source, Ledger(), header=None), label_of(source)
    if table.shape[1] <= 2:
        return {}
    mass, intensity = _named(table, _MASS.fullmatch), _named(table, _INTENSITY.fullmatch)
    if mass is not None and intensity is not None:
        name = _name_column(table, [mass, intensity], ids, label)
        # Ids are text, so the table is read again: `001` must not become 1.
        return _from_long(read_table(source, ledger, text=[name]), name, label) if name else {}
    table = read_table(source, Ledger(), first_is_text=True)
    first, *others = table.columns
    row_ids = Roster(table[first].dropna().astype(str))
    if mass is not None or ids.shared(Roster(others)) > ids.shared(row_ids):
        table, mass = read_table(source, ledger), mass or first
        mz, names = _masses(table, mass, label), [n for n in table if not is_unnamed(n)]
        return {name: _spectrum(mz, _values(table, name, label)) for name in names if name != mass}
    masses = _masses_in(others, label)
    if len(masses) <= len(others) / 2:
        raise InputError(
            f"{label} has the columns {a_few(table.columns)}, which is no layout of spectra. Give "
            "the columns sample, mz and intensity; or one row a spectrum, with masses as headers; "
            "or a column mz, then one column a spectrum."
        )
    table = read_table(source, ledger, text=set(table) - set(masses))
    name = _named(table, names_spectra) or first
    if unused := set(table) - {name, *masses}:
        ledger.drop("column", "spectra", unused, "its header is not a mass")
        ledger.note(f"Columns of the spectra left out, as no mass heads them: {len(unused):,}.")
    return _from_rows(table, name, masses, label)


def _masses_in(headers: list[str], label: str) -> dict[str, float]:
    """The mass of each column that is headed by one, such as `2009.1`, `X2009.1` or `2 009,1`."""
    texts = {name: m[1].strip() for name in headers if (m := _MASS_IN_HEADER.fullmatch(name))}
    mark = numerals.decimal_mark(texts.values())
    masses = numerals.as_numbers(pa.chunked_array([list(texts.values())], pa.string()), mark or ".")
    if masses is None or (mark is None and any("," in text for text in texts.values())):
        raise InputError(
            f"The masses in the header of {label} ({a_few(texts, 3)}) are not all plain numbers. "
            "Write each like 2009.1, without marks for thousands."
        )
    return dict(zip(texts, masses.to_pylist(), strict=True))


def _from_long(table: pd.DataFrame, name: str, label: str) -> dict[str, Spectrum]:
    _require_names(table[name], label)
    mz = _masses(table, str(_named(table, _MASS.fullmatch)), label)
    height = _values(table, str(_named(table, _INTENSITY.fullmatch)), label)
    groups = table.groupby(name).indices
    spectra = {str(key): _spectrum(mz[rows], height[rows]) for key, rows in groups.items()}
    for key, one in spectra.items():
        if len(np.unique(one.mz)) <= len(one.mz) / 2 and len(one.mz) > 2:
            raise InputError(
                f"In {label}, '{key}' of column '{name}' lists most of its masses more than once. "
                "If those are replicates, give each spectrum a name of its own."
            )
    return spectra


def _from_rows(
    table: pd.DataFrame, name: str, masses: dict[str, float], label: str
) -> dict[str, Spectrum]:
    _require_names(table[name], label)
    refuse_duplicates(table[name], label)
    mz = np.array(list(masses.values()))
    heights = np.column_stack([_values(table, column, label) for column in masses])
    return {key: _spectrum(mz, row) for key, row in zip(table[name], heights, strict=True)}


def _name_column(table: pd.DataFrame, points: list[str], ids: Roster, label: str) -> str | None:
    """The column of a long table that says which spectrum a row belongs to."""
    repeating = [c for c in table if c not in points and 0 < table[c].nunique() <= len(table) / 2]
    if (named := _named(table[repeating], names_spectra)) is not None:
        return named
    # Numbers further right are more likely a charge or a flag than a name.
    likely = [c for c in repeating if c == table.columns[0] or table[c].dtype.kind != "f"]
    known = {c: ids.shared(Roster(map(str, table[c].dropna().unique()))) for c in likely}
    best = [column for column in likely if known[column] == max(known.values())]
    if len(best) > 1:
        raise InputError(
            f"In {label}, any of {a_few(best)} could name the spectra. Call that one 'sample'."
        )
    return best[0] if best else None


def _named(table: pd.DataFrame, matches: Callable[[str], object]) -> str | None:
    """The first column of that name. `mz_2009` is a mass, not the name of a column of masses."""
    return next((name for name in table.columns if matches(plain_heading(name))), None)


def _require_names(names: pd.Series, label: str) -> None:
    if names.isna().any():
        raise InputError(
            f"In {label}, data row {names.isna().argmax() + 1:,} has no name in column "
            f"'{names.name}'. Name the spectrum on every row."
        )


def _values(table: pd.DataFrame, column: str, label: str) -> np.ndarray:
    return numbers(table, column, label).to_numpy(float)


def _masses(table: pd.DataFrame, column: str, label: str) -> np.ndarray:
    """A row may lack its mass only where it stands for a spectrum without peaks."""
    mz = _values(table, column, label)
    lost = np.isnan(mz) & table.select_dtypes("float").notna().any(axis=1).to_numpy()
    if lost.any():
        raise InputError(
            f"In {label}, data row {lost.argmax() + 1:,} has an intensity but no mass in column "
            f"'{column}'. Fill it in, or remove the row."
        )
    return mz


def _spectrum(mz: np.ndarray, intensity: np.ndarray) -> Spectrum:
    """A blank is a point that was not measured, or a peak that was not found."""
    measured = ~(np.isnan(mz) | np.isnan(intensity))
    if measured.all():
        return Spectrum(mz, intensity)
    return Spectrum(mz[measured], intensity[measured])
