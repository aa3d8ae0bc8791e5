"""A staging result at a glance."""

from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.report.blocks import Card, Member, Members
from alois.stats.significance import ALPHA
from alois.supervised.report.cards import accuracy

ACCURACY, PEAKS = "How well stages are told apart", "Peaks"
_IN_A_STAGE, _MOST_STAGES = 4, 6


def cards(result: ResultData) -> list[Card]:
    found = [accuracy(result, ACCURACY)] if "metrics" in result.tables else []
    return found if result.applied else [*found, _peaks(result)]


def _peaks(result: ResultData) -> Card:
    peaks = result.tables["peaks"]
    markers = peaks[peaks["q"] <= ALPHA]
    name = f"{len(markers) or 'None'} of {count_text(len(peaks), 'peak')}"
    members = [
        Members(str(stage), [Member(f"{mz:,.1f}", "up") for mz in rows[:_IN_A_STAGE]], len(rows))
        for stage, rows in markers.groupby("highest_in", sort=False)["mz"]
    ]
    facts = [("Test", f"Each peak alone, between the stages, at q <= {ALPHA}.")]
    key = "↑ the peak at this m/z is highest in that stage" * bool(members)
    return Card("Markers", name, PEAKS, (), facts, members[:_MOST_STAGES], key)
