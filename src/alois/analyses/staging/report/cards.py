"""A staging result at a glance."""

from alois.analyses.staging.schema import PEAKS
from alois.core.plurals import count_text
from alois.report.blocks import Card, Member, Members
from alois.report.privacy import PublicResult
from alois.stats.significance import ALPHA
from alois.supervised.report.blocks import accuracy_cards

ACCURACY_SECTION, PEAKS_SECTION = "How well stages are told apart", "Peaks"
_PEAKS_PER_STAGE, _MAX_STAGES = 4, 6  # as many as fit on a card


def cards(result: PublicResult) -> list[Card]:
    """The card of accuracy, if it was measured, and a fit's card of marker peaks."""
    scored = accuracy_cards(result, ACCURACY_SECTION)
    return scored if result.applied else [*scored, _peaks(result)]


def _peaks(result: PublicResult) -> Card:
    peaks = result[PEAKS]
    markers = peaks[peaks["q"] <= ALPHA]
    name = f"{len(markers) or 'None'} of {count_text(len(peaks), 'peak')}"
    members = []
    for stage, masses in markers.groupby("highest_in", sort=False)["mz"]:
        leading = [Member(f"{mz:,.1f}", "up") for mz in masses[:_PEAKS_PER_STAGE]]
        members.append(Members(str(stage), leading, len(masses)))
    facts = [("Test", f"Each peak alone, between the stages, at q <= {ALPHA}.")]
    key = "↑ the peak at this m/z is highest in that stage" * bool(members)
    return Card("Markers", name, PEAKS_SECTION, (), facts, members[:_MAX_STAGES], key)
