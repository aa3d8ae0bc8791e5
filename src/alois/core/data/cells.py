"""Numbers, dates and yes or no, as they are written in a column of text."""

import re

import numpy as np
import pandas as pd

YES = frozenset({"1", "true", "yes", "y", "dead"})
NO = frozenset({"0", "false", "no", "n", "alive"})

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_LOOSE_NUMBER = (
    rf"^(?:[<>≤≥]=?)?\s*(?P<low>[-+]?{_NUMBER}(?:[eE][-+]?\d+)?)"
    rf"\s*(?:\+|[-\u2013]\s*(?P<high>{_NUMBER}))?"
    r"\s*(?P<unit>(?i:y(?:ea)?rs?(?: old)?|y|months?|weeks?|days?|h(?:ou)?rs?|h|min|kg|[cm]m|%"
    r"|[pnuμm]?g/[mdu]?l))?$"
)
_DATE_FORMATS = (
    "ISO8601",
    *(f"{order}/{year}" for order in ("%m/%d", "%d/%m") for year in ("%Y", "%y")),
    *(f"{order}-%Y" for order in ("%m-%d", "%d-%m", "%d-%b")),
    *("%d.%m.%Y", "%d.%m.%y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_DATE = re.compile(r"(\d{1,4}[-/. ]\w{1,9}[-/. ]|[A-Za-z]{3,9} \d{1,2}, )\d{1,4}([ T]\d.*)?")


def parse_numbers(cells: pd.Series, *, exact: bool = False) -> pd.Series:
    """Floats, with NaN for each word. A bound (`>1700`, `100+`) is that number.

    Unless `exact`, a range (`90-94`) is its middle, and `60 years` is 60 if the column has no
    other unit.
    """
    if cells.dtype.kind in "iuf":
        return cells.astype(float).where(lambda values: np.isfinite(values))
    distinct = pd.Series(*[cells.dropna().astype(object).unique()] * 2, dtype=object)
    texts = distinct.map(str).astype(object).str.normalize("NFKC").str.strip()
    parts = texts.str.extract(_LOOSE_NUMBER)
    low, high = parts["low"].astype(float), parts["high"].astype(float)
    unit = parts["unit"].dropna().map(lambda word: word.lower().rstrip("s"))
    unit = unit.replace({"y": "year", "yr": "year", "years old": "year", "h": "hour", "hr": "hour"})
    unclear = high < low  # such as 2011-03
    if exact or unit.nunique() > 1:
        unclear |= parts["unit"].notna() | (high.notna() & exact)
    numbers = low.where(high.isna(), (low + high) / 2).mask(unclear)
    return cells.astype(object).map(numbers).astype(float).where(lambda v: np.isfinite(v))


def looks_like_dates(cells: pd.Series) -> bool:
    """Whether most of the first cells are written as dates."""
    some = cells.dropna().iloc[:200]
    return bool(sum(bool(_DATE.fullmatch(str(cell))) for cell in some) > len(some) / 2)


def are_day_numbers(cells: pd.Series) -> bool:
    """Whether all cells could be dates of 1940 to 2060: a spreadsheet's serials, or YYYYMMDD."""
    numbers = pd.to_numeric(cells.dropna(), errors="coerce")
    spans = (14_600, 58_500), (19_400_101, 20_601_231)
    return bool(len(numbers) and any(numbers.between(*span).all() for span in spans))


def date_readings(cells: pd.Series) -> list[pd.Series]:
    """The dates under each format that fits most cells, month first before day first."""
    if are_day_numbers(cells):
        if (numbers := cells.astype(float)).max() > 1e7:
            return [pd.to_datetime(numbers, format="%Y%m%d", errors="coerce")]
        return [pd.to_datetime(numbers, unit="D", origin="1899-12-30")]
    distinct = cells.dropna().astype(object).unique()
    words = pd.Series(list(map(str, distinct)), distinct, dtype=object)
    tried = [pd.to_datetime(words, format=f, errors="coerce", utc=True) for f in _DATE_FORMATS]
    most = max(reading.count() for reading in tried)
    return [
        reading.dt.tz_localize(None).reindex(cells.astype(object)).set_axis(cells.index)
        for reading in tried
        if reading.count() == most
    ]


def as_text(cells: pd.Series) -> pd.Series:
    """The cells as text, with `729` for `729.0`. A missing cell stays NaN."""
    values = cells.astype(object)
    words = {v: f"{v:.15g}" if isinstance(v, float) else str(v) for v in values.dropna().unique()}
    return values.map(words).astype(object)


def natural_order(level: str) -> list[tuple[float, str]]:
    """A key that puts `stage 2` before `stage 10`."""
    parts = re.split(r"(\d+(?:\.\d+)?)", level)
    return [(float(p), p) if i % 2 else (0, p.casefold()) for i, p in enumerate(parts)]
