"""Conversion of new people's times to the unit of the fit."""

from dataclasses import replace

from alois.core.data.visits import WIDEST_GAP_RATIO, FollowUp, Visits, tidy_time
from alois.core.errors import InputError
from alois.core.ledger import Ledger

_DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


def plausible_gaps(visits: Visits) -> list[float]:
    """The range of median gaps between visits that is plausible in this unit, if there is a gap."""
    gap = visits.median_gap
    return [gap / WIDEST_GAP_RATIO, gap * WIDEST_GAP_RATIO] if gap else []


def in_fitted_unit(
    new: FollowUp, given: str | None, unit: str, gaps: list[float], ledger: Ledger
) -> FollowUp:
    """The follow-up in the fit's unit. If no unit is `given`, the gaps must be plausible in it."""
    if given and given != unit:
        if unit not in _DAYS:
            ledger.note(f"The fit has no named unit of time, so it was taken to be {given} too.")
            return in_fitted_unit(new, None, unit, gaps, ledger)
        ledger.note(f"Times were converted from {given} to the {unit} of the fit.")
        factor = _DAYS[given] / _DAYS[unit]
        time, end, last_well = (
            tidy_time(t * factor) for t in (new.visits.time, new.end, new.last_well)
        )
        return replace(new, visits=replace(new.visits, time=time), end=end, last_well=last_well)
    gap = new.visits.median_gap
    if not given and gap and gaps and not gaps[0] <= gap <= gaps[1]:
        advice = "Name this table's unit with --time-unit" if unit in _DAYS else "Convert them"
        raise InputError(
            f"The times are not on the clock of the fit, which is in {unit}: visits here are "
            f"usually {gap:.3g} apart, far {'more' if gap > gaps[1] else 'less'} than there. "
            f"{advice}, or give --time-unit same if only the schedule differs."
        )
    return new
