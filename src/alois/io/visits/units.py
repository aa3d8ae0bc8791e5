"""The unit in which a table of visits counts time."""

import re

from alois.core.data.visits import UNNAMED_UNIT
from alois.core.errors import InputError
from alois.io.visits.layout import VisitLayout

_NAMES = {
    "days": r"(?<!birth)day",
    "weeks": r"week|wks?(?![a-z])",
    "months": r"month|mths?(?![a-z])",
    "years": r"year|yrs?(?![a-z])|(?<![a-z])age",
}


def unit_of(layout: VisitLayout, given: str | None = None) -> str:
    """From what the table is known to hold, the option, or else the time column's name."""
    if layout.unit and given and layout.unit != given:
        raise InputError(f"The times of this table are counted in {layout.unit}, not in {given}.")
    named = (unit for unit, pattern in _NAMES.items() if re.search(pattern, layout.time.lower()))
    return layout.unit or given or next(named, UNNAMED_UNIT)
