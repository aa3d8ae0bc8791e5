"""Numbers and lists as they read in a sentence."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from alois.core.plurals import count_text

NOT_ESTIMABLE = "n/a"


def p_text(p: float | None) -> str:
    """A p-value or q-value to two figures, without "p =": 0.43, 0.0021, 3.2e-8."""
    if p is None or math.isnan(p):
        return NOT_ESTIMABLE
    if p < 1e-300:
        return "<1e-300"
    if p < 0.001:
        return _scientific(p, 1)
    # A third figure where two would round onto 0.05 from either side.
    return f"{p:.3g}" if f"{p:.2g}" == "0.05" else f"{p:#.2g}"


def stated(name: str, p: float | None) -> str:
    """A p-value or q-value with its name: q = 0.0021, or q < 1e-300."""
    return f"{name} = {p_text(p)}".replace("= <", "< ")


def number_text(x: float | None, figures: int = 3) -> str:
    """A number to a few significant figures: 0.873, 12.4, 1,602,572."""
    if x is None or math.isnan(x):
        return NOT_ESTIMABLE
    if math.isinf(x):
        return str(x)
    if x and not 1e-4 <= abs(x) < 1e12:
        return _scientific(x, figures - 1)
    return f"{x + 0:,.0f}" if abs(x) >= 10**figures - 0.5 else f"{x + 0:.{figures}g}"


def list_text(items: Iterable[object], limit: int | None = None, conjunction: str = "and") -> str:
    """Items in a sentence: "a, b and c" or, past the limit, "a, b and 3 more"."""
    words = [str(item) for item in items]
    if limit is not None and len(words) > limit + 1:
        words = [*words[:limit], f"{len(words) - limit:,} more"]
    parts = [", ".join(words[:-1]), words[-1]] if len(words) > 1 else words
    return f" {conjunction} ".join(parts)


def distinct_names(names: pd.Series, views: pd.Series) -> pd.Series:
    """Features' names, each with its view if another feature has the same."""
    return names.mask(names.duplicated(keep=False), names.astype(str) + " in " + views.astype(str))


def _scientific(x: float, decimals: int) -> str:
    digits, exponent = f"{x:.{decimals}e}".split("e")
    return f"{digits}e{int(exponent)}"


def people_text(summary: Mapping[str, Any]) -> str:
    """The number of people, and of their samples if those are more."""
    people, samples = summary["people"], summary.get("samples", 0)
    return count_text(people, "person") + f" ({samples:,} samples)" * (samples > people)
