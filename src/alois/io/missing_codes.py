"""Numbers that stand for a missing value: those that an option names, and those that look it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from alois.core.data.kinds import WIDE, ordinary_people
from alois.core.data.views import without_levels
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.io.options import EVERY_VIEW
from alois.io.tables.reading import coerce

Codes = Mapping[str, Sequence[float]]  # by column, as in `TableOptions.missing_codes`

_LARGE = [77, 88, *range(95, 100), 777, 888, *range(995, 1000), 7777, 8888, *range(9995, 10_000)]
_LARGE += [99_999, 999_999, 88.8, 99.9, 888.8, 999.9]  # type: ignore[list-item]
_SMALL = [-1, -3, -4, -7, -8, -9]
_COMMON_CODES = np.array([*_LARGE, *_SMALL, -66, -666, *np.negative(_LARGE)], np.float32)
_MIN_OTHER_VALUES = 8  # fewer do not show the range from which a code stands apart


def without_codes(
    frame: pd.DataFrame, codes: Codes, ledger: Ledger, spared: Collection[str] = ()
) -> pd.DataFrame:
    """The table with the named codes missing. `spared` columns lose only their own."""
    cleaned = {}
    for name in frame.columns if codes else ():
        if column_codes := codes.get(name, () if name in spared else codes.get(EVERY_VIEW)):
            coded = coerce(frame[name]).isin(column_codes)
            if coded.any():
                cleaned[name] = frame[name].mask(coded)
    _note(sorted(cleaned), ledger)
    return frame.assign(**cleaned)


def blank_codes(values: np.ndarray, features: pd.Index, codes: Codes, ledger: Ledger) -> None:
    """Set the named codes to NaN in a view's matrix, in place."""
    if not codes:
        return
    coded = np.isin(values, np.array(codes.get(EVERY_VIEW, ()), values.dtype))
    for column in np.flatnonzero(features.isin(list(codes))):
        column_codes = np.array(codes[features[column]], values.dtype)
        coded[:, column] = np.isin(values[:, column], column_codes)
    values[coded] = np.nan
    _note(features[coded.any(axis=0)], ledger)


def is_settled(name: str, codes: Codes) -> bool:
    """Whether the user has said what this column's codes are, or that there are none."""
    return name in codes or codes.get(EVERY_VIEW) == ()


def apparent_codes(values: np.ndarray, min_count: int = 1) -> list[float]:
    """Those of the usual codes that stand apart from the rest of one column."""
    values = values[~np.isnan(values)].astype(np.float32)
    usual = np.isin(values, _COMMON_CODES)
    others = values[~usual]
    if len(others) < _MIN_OTHER_VALUES or not usual.any():
        return []
    low, lower, upper, high = np.quantile(others, [0, 0.25, 0.75, 1])
    # A count with a long tail may reach 99 once.
    long_tailed = high > upper + 3 * max(upper - lower, 1) and not (others % 1).any()
    apparent: list[float] = []
    for code, count in zip(*np.unique(values[usual], return_counts=True), strict=True):
        if code > 0:
            apart = code > max(2 * high, 2 * high - low) and count > long_tailed
            apart &= not long_tailed or code > 5 * high or count > (others > high / 2).sum()
        elif code in _SMALL:  # a score that can be negative would have other such values
            spike = code < -1 or (high > 5 and count > max(1, (others <= 1).sum()))
            # Codes come in sets, as -3 for a refusal beside -1 for not known.
            apart = (
                low >= 0 and (spike or bool(apparent)) and (code != -3 or not (others % 1).any())
            )
        else:
            apart = low >= 0 or code < 3 * low - high
        if apart and count >= min_count:
            apparent.append(float(f"{code:.7g}"))
    return apparent


def refuse_apparent(
    name: str, values: np.ndarray, codes: Codes, label: str, min_count: int = 1
) -> None:
    """Refuse a column that seems to hold a missing code which no option has settled."""
    if is_settled(name, codes) or not (apparent := apparent_codes(values, min_count)):
        return
    others = values[~np.isin(values.astype(np.float32), np.array(apparent, np.float32))]
    listed = ",".join(f"{code:g}" for code in apparent)
    raise InputError(
        f"In {label}, '{name}' holds {listed.replace(',', ', ')} among values of "
        f"{np.nanmin(others):g} to {np.nanmax(others):g}, as a code for missing would. Add "
        f"--missing-codes {name}={listed}, or --missing-codes {listed} for every column. If the "
        "values are real, add --missing-codes none."
    )


def refuse_apparent_in_view(
    values: np.ndarray, features: pd.Index, codes: Codes, label: str
) -> None:
    """Refuse a view with an apparent missing code. A whole row of one is left as an outlier."""
    ends = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    columns = np.flatnonzero(np.isin(ends, _COMMON_CODES).any(axis=0))
    if not len(columns):
        return
    people = ordinary_people(values)
    if values.shape[1] == 2:
        people &= (values[:, 0] != values[:, 1]) | ~np.isin(values[:, 0], _COMMON_CODES)
    free = ~np.isin(ends, _COMMON_CODES)
    low, high = np.min(ends, where=free, initial=0), np.max(ends, where=free, initial=0)
    for column in columns:
        column_values = values[people, column]
        # Among thousands of features, chance alone puts an outlier on a usual code.
        beyond = ends[0][column] < min(3 * low, -1) or ends[1][column] > 3 * high
        min_count = 1 if beyond or values.shape[1] < WIDE else max(3, len(column_values) // 50)
        refuse_apparent(features[column], column_values, codes, label, min_count)


def _note(names: Collection[str], ledger: Ledger) -> None:
    if len(names):
        text = "The --missing-codes were read as missing in {}."
        ledger.note(text.format(a_few(names)), public=text.format(a_few(without_levels(names))))
