"""Whether new people's times are on the clock of the fit."""

from dataclasses import replace

from alois.core.data.visits import WIDEST_GAP_RATIO, FollowUp, Visits, tidy_time
from alois.core.errors import InputError
from alois.core.ledger import Ledger

_DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


def usual_gaps(visits: Visits) -> list[float]:
    """The bounds of another table's usual gap, if it is on this clock; none without a gap."""
    gap = visits.usual_gap
    return [gap / WIDEST_GAP_RATIO, gap * WIDEST_GAP_RATIO] if gap else []


def on_the_clock(
    new: FollowUp, given: str | None, unit: str, gaps: list[float], ledger: Ledger
) -> FollowUp:
    """Times in a unit that is `given` are converted. Otherwise the gaps must be plausible."""
    if given and given != unit:
        if unit not in _DAYS:
            ledger.note(f"The fit has no named unit of time, so it was taken to be {given} too.")
            return on_the_clock(new, None, unit, gaps, ledger)
        ledger.note(f"Times were converted from {given} to the {unit} of the fit.")
        factor = _DAYS[given] / _DAYS[unit]
        time, end, well = (tidy_time(t * factor) for t in (new.visits.time, new.end, new.well))
        return replace(new, visits=replace(new.visits, time=time), end=end, well=well)
    gap = new.visits.usual_gap
    if not given and gap and gaps and not gaps[0] <= gap <= gaps[1]:
        advice = "Name this table's unit with --time-unit" if unit in _DAYS else "Convert them"
        raise InputError(
            f"The times are not on the clock of the fit, which is in {unit}: visits here are "
            f"usually {gap:.3g} apart, far {'more' if gap > gaps[1] else 'less'} than there. "
            f"{advice}, or give --time-unit same if only the schedule differs."
        )
    return new
