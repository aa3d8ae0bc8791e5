"""Spectra in tables: two columns for one spectrum, or a long or wide table of many."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from alois.data.ledger import Ledger
from alois.data.spectra import Spectrum
from alois.errors import InputError, a_few
from alois.io.ids import refuse_duplicates
from alois.io.tables import label_of, numbers, read_table
from alois.options.base import Source

# Headers are compared in lower case, with everything but letters and digits removed.
_MASS = re.compile(r"(substance|peak|mol)?(mz|mass|masstocharge|moverz)(es|da|value)?")
_INTENSITY = re.compile(r"(peak|tof|abs|rel)?(intens(ity|ities)?|int|height|abundance|signal)(au)?")
_NAME = re.compile(r"(sample|spectrum|file)(id|name|tag)?|id")
_MASS_IN_HEADER = re.compile(r"(?:x|m|mz|m/z|mass|peak)?[ _.]?(\d+(?:[.,]\d+)?(?:e\+?\d+)?)", re.I)


def read_one_spectrum(source: Source, sheet: str | None = None) -> Spectrum:
    # What the table reader notes would name the file, and with it a participant.
    table = read_table(source, Ledger(), header=None, sheet=sheet)
    label = label_of(source) + (f", sheet '{sheet}'" if sheet else "")
    mass, intensity = _named(table, _MASS), _named(table, _INTENSITY)
    if mass is None or intensity is None:
        if table.shape[1] != 2:
            raise InputError(
                f"{label} has the columns {a_few(table.columns)}. A spectrum has two, m/z and "
                "intensity; among more, name those two 'mz' and 'intensity'."
            )
        first, second = table.columns
        mass, intensity = (
            (second, first) if mass == second or intensity == first else (first, second)
        )
    return _spectrum(_values(table, mass, label), _values(table, intensity, label))


def read_many_spectra(source: Source, ids: Collection[str], ledger: Ledger) -> dict[str, Spectrum]:
    """The spectra of a long or wide table by name; nothing, if it is one spectrum's own table.

    `ids` are cells of the sample table, which settle the layout when headers do not.
    """
    table, label = read_table(source, ledger, header=None), label_of(source)
    mass, intensity = _named(table, _MASS), _named(table, _INTENSITY)
    if table.shape[1] <= 2:
        return {}
    if mass is not None and intensity is not None:
        name = _name_column(table.drop(columns=[mass, intensity]), ids, label)
        if name is None:
            return {}
        if table[name].dtype.kind == "f":  # ids are text, so `001` must be read again
            table = read_table(source, Ledger(), text=[name])
        return _from_long(table, name, mass, intensity, label)
    table = read_table(source, Ledger(), first_is_text=mass is None)
    first, *others = table.columns
    in_header = [_MASS_IN_HEADER.fullmatch(name.strip()) for name in others]
    names_in_header = np.isin(others, list(ids)).mean() > table[first].isin(ids).mean()
    if mass is not None or names_in_header:
        table = table if mass is not None else read_table(source, Ledger())
        mz = _values(table, mass or first, label)
        return {n: _spectrum(mz, _values(table, n, label)) for n in table if n != (mass or first)}
    masses = {n: float(m[1].replace(",", ".")) for n, m in zip(others, in_header, strict=True) if m}
    if len(masses) <= len(others) / 2:
        raise InputError(
            f"{label} has the columns {a_few(table.columns)}, which is no layout of spectra. Give "
            "the columns sample, mz and intensity; or one row a spectrum, with masses as headers; "
            "or a column mz, then one column a spectrum."
        )
    ledger.drop("column", "spectra", set(others) - set(masses), "its header is not a mass")
    return _from_rows(table, masses, label)


def _from_long(
    table: pd.DataFrame, name: str, mass: str, intensity: str, label: str
) -> dict[str, Spectrum]:
    _require_names(table[name], label)
    mz, height = _values(table, mass, label), _values(table, intensity, label)
    groups = table.groupby(name).indices
    spectra = {str(key): _spectrum(mz[rows], height[rows]) for key, rows in groups.items()}
    for key, one in spectra.items():
        if len(np.unique(one.mz)) <= len(one.mz) / 2 and len(one.mz) > 2:
            raise InputError(
                f"In {label}, '{key}' of column '{name}' lists most of its masses more than once. "
                "If those are replicates, give each spectrum a name of its own."
            )
    return spectra


def _from_rows(table: pd.DataFrame, masses: dict[str, float], label: str) -> dict[str, Spectrum]:
    names = table.iloc[:, 0]
    _require_names(names, label)
    refuse_duplicates(names, label)
    mz = np.array(list(masses.values()))
    heights = np.column_stack([_values(table, column, label) for column in masses])
    return {name: _spectrum(mz, row) for name, row in zip(names, heights, strict=True)}


def _name_column(table: pd.DataFrame, ids: Collection[str], label: str) -> str | None:
    """The column of a long table that says which spectrum a row belongs to."""
    if (named := _named(table, _NAME)) is not None:
        return named
    repeating = [name for name in table if table[name].nunique() <= len(table) / 2]
    known = {name: int(table[name].drop_duplicates().isin(ids).sum()) for name in repeating}
    if any(known.values()):
        return max(known, key=known.__getitem__)
    if len(repeating) > 1:
        raise InputError(
            f"In {label}, any of {a_few(repeating)} could name the spectra. Call that one 'sample'."
        )
    return repeating[0] if repeating else None


def _named(table: pd.DataFrame, pattern: re.Pattern[str]) -> str | None:
    """The first column of that name. `mz_2009` is a mass, not the name of a column of masses."""
    plain = {name: re.sub("[^a-z0-9]", "", name.lower()) for name in table.columns}
    return next((name for name, text in plain.items() if pattern.fullmatch(text)), None)


def _require_names(names: pd.Series, label: str) -> None:
    if names.isna().any():
        raise InputError(
            f"In {label}, data row {names.isna().argmax() + 1:,} has no name in column "
            f"'{names.name}'. Name the spectrum on every row."
        )


def _values(table: pd.DataFrame, column: str, label: str) -> np.ndarray:
    values: np.ndarray = numbers(table, column, label).to_numpy(float)
    return values


def _spectrum(mz: np.ndarray, intensity: np.ndarray) -> Spectrum:
    """A blank is a point that was not measured, or a peak that was not found."""
    measured = ~(np.isnan(mz) | np.isnan(intensity))
    return (
        Spectrum(mz, intensity) if measured.all() else Spectrum(mz[measured], intensity[measured])
    )
