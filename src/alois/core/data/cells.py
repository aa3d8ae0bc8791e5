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
# A number with a unit or a remark, a duration, or a ratio. Codes such as `95/012` are padded.
_QUANTITY = re.compile(
    r"[<>≤≥~]?=?\s*[-+\u2212]?\d*[.,]?\d+(\s*[%°±(].*|\s+[^\d\s].*|[a-zµμ]{2,}\S*|(:\d\d)+\D*)"
    r"|[<>≤≥].*\d|[\d:]+:\d\d[.,]\d+|(0|[1-9]\d{0,2})\s*/\s*(0|[1-9]\d{0,2})(\s*[a-z].+)?"
)
_DATE_FORMATS = (
    "ISO8601",
    *(f"{order}/{year}" for order in ("%m/%d", "%d/%m") for year in ("%Y", "%y")),
    *(f"{order}-{year}" for order in ("%m-%d", "%d-%m", "%d-%b") for year in ("%Y", "%y")),
    *("%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
    *("%d%b%Y", "%d%b%y", "%d%b%Y:%H:%M:%S", "%d%b%y:%H:%M:%S"),  # SAS and Stata
)
_YEAR_FIRST = ("%y/%m/%d", "%y-%m-%d", "%y.%m.%d")
_DATE = re.compile(
    r"(\d{1,4}[-/. ]\w{1,9}[-/. ]|[A-Za-z]{3,9} \d{1,2}, )\d{1,4}([ T]\d.*)?"
    r"|(?i:\d\d(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\d{2,4}(:[\d:]+)?)"
)
_TIME_OF_DAY = r"^(\d\d?[-/.]\w+[-/.]\d+),? +\d\d?:[\d:.]+ ?(?i:[ap]m)?$"  # ISO's is parsed with it
_NEARLY_ALL = 0.9  # of a column's cells; the rest may be mistyped
_MOST_OF_A_MONTH = 24  # days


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


def looks_like_quantities(cells: pd.Series) -> bool:
    """Whether cells are measurements that are written as text: `61%`, `2:05` or `135/84`."""
    texts = as_text(cells).dropna()
    is_plain = texts.str.fullmatch(r"[-+]?\d*[.,]?\d+")
    is_quantity = texts.map(lambda text: _QUANTITY.fullmatch(text) is not None)
    return bool(is_quantity.any() and (is_quantity | is_plain).mean() > _NEARLY_ALL)


def are_packed_dates(cells: pd.Series) -> bool:
    """Whether nearly all cells are dates without separators, such as `201302` or `08022013`."""
    if (words := _unpacked(cells.dropna())) is None:
        return False
    return bool(date_readings(words)[0].between("1940", "2061").mean() >= _NEARLY_ALL)


def _unpacked(cells: pd.Series) -> pd.Series | None:
    """Whole numbers of six or eight digits, with the separators that they would have as dates."""
    numbers = pd.to_numeric(cells, errors="coerce").dropna()
    if not 0 < len(numbers) == cells.count() or (numbers % 1).any():
        return None
    if not 1e5 <= (high := numbers.quantile(_NEARLY_ALL)) < 1e8:
        return None
    digits = as_text(numbers).str.zfill(6 if high < 1e6 else 8)
    iso = digits.str.extract(r"^(19[4-9]\d|20[0-5]\d)(0[1-9]|1[0-2])(\d\d)?$").fillna({2: "01"})
    if iso[0].count() >= _NEARLY_ALL * len(digits):
        return (digits.str[:4] + "-" + digits.str[4:6] + "-" + iso[2]).reindex(cells.index)
    return (digits.str[:2] + "/" + digits.str[2:4] + "/" + digits.str[4:]).reindex(cells.index)


def are_day_numbers(cells: pd.Series) -> bool:
    """Whether all cells could be dates of 1940 to 2060: a spreadsheet's serials, or YYYYMMDD."""
    numbers = pd.to_numeric(cells.dropna(), errors="coerce")
    spans = (14_600, 58_500), (19_400_101, 20_601_231)
    return bool(len(numbers) and any(numbers.between(*span).all() for span in spans))


def date_readings(cells: pd.Series) -> list[pd.Series]:
    """The dates under each format that fits most cells, month first, day first, then year first."""
    if are_day_numbers(cells):
        if (numbers := cells.astype(float)).max() > 1e7:
            return [pd.to_datetime(as_text(numbers), format="%Y%m%d", errors="coerce")]
        return [pd.to_datetime(numbers, unit="D", origin="1899-12-30")]
    cells = (cells if (unpacked := _unpacked(cells)) is None else unpacked).astype(object)
    distinct = cells.dropna().unique()
    words = pd.Series(list(map(str, distinct)), distinct, dtype=object)
    words = words.str.replace(_TIME_OF_DAY, r"\1", regex=True)
    last, first = (_best_readings(words, formats) for formats in (_DATE_FORMATS, _YEAR_FIRST))
    # One mistyped date must not decide at which end the year stands.
    most = max(last[0].count(), first[0].count())
    orders = [order for order in (last, first) if order[0].count() >= _NEARLY_ALL * most]
    orders = [order for order in orders if _has_usual_days(order[0], order is last)] or orders
    return [
        reading.dt.tz_localize(None).reindex(cells).set_axis(cells.index)
        for order in orders
        for reading in order
    ]


def _best_readings(words: pd.Series, formats: tuple[str, ...]) -> list[pd.Series]:
    tried = [pd.to_datetime(words, format=f, errors="coerce", utc=True) for f in formats]
    most = max(reading.count() for reading in tried)
    return [reading for reading in tried if reading.count() == most]


def _has_usual_days(dates: pd.Series, year_last: bool) -> bool:
    """Days fill the month, or are all set to its start or middle. Misread years do neither."""
    days, years = (part.max() - part.min() for part in (dates.dt.day, dates.dt.year))
    if days == 0:  # as a single year would be, so this only upholds the commoner order
        return year_last and dates.dt.day.max() in (1, 15) and years < _MOST_OF_A_MONTH
    return bool(days >= max(_MOST_OF_A_MONTH, years + 4))


def as_text(cells: pd.Series) -> pd.Series:
    """The cells as text, with `729` for `729.0`. A missing cell stays NaN."""
    values = cells.astype(object)
    words = {v: f"{v:.15g}" if isinstance(v, float) else str(v) for v in values.dropna().unique()}
    return values.map(words).astype(object)


def natural_order(level: str) -> list[tuple[float, str]]:
    """A key that puts `stage 2` before `stage 10`."""
    parts = re.split(r"(\d+(?:\.\d+)?)", level)
    return [(float(p), p) if i % 2 else (0, p.casefold()) for i, p in enumerate(parts)]
