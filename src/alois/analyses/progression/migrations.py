"""Results of `progression` that earlier releases saved."""

import numpy as np

from alois.analyses.progression.schema import BLEND
from alois.core.data.visits import UNNAMED_UNIT, WIDEST_GAP_RATIO
from alois.core.ledger import DROPPED
from alois.core.result import ResultData
from alois.design.cohort_table import COHORT_TABLES
from alois.io.visits.layout import VisitLayout, unit_of

_WITHOUT_LANDMARK = [table.name for table in (BLEND, *COHORT_TABLES, DROPPED)]


def migrate(result: ResultData, version: int) -> None:
    """Bring a result of this format version up to date, in place."""
    if version < 2:
        _from_format_1(result)
    if version < 3:
        result.public_notes = [note for note in result.public_notes if not _names_levels(note)]


def _names_levels(note: str) -> bool:
    """Whether a note of format 1 or 2 quotes values that one person may have."""
    of_indicator = note.startswith("The static column '") and "=" in note
    return of_indicator or note.startswith("The states '") or "all count as censoring" in note


def _from_format_1(result: ResultData) -> None:
    """That format had one landmark, one cause, and onsets dated to a visit."""
    summary, landmark = result.summary, result.summary.pop("landmark")
    unit = summary["unit"] or UNNAMED_UNIT
    if not result.applied:
        _upgrade_model(result, landmark)
        unit = unit_of(VisitLayout(**result.model["layout"]))
    summary |= {
        "training_landmarks": summary["landmarks"],
        "landmarks": [landmark],
        "followed": [summary["followed"]],
        "thresholds": [summary["thresholds"]],
        "unit": unit,
        "competing": "",
        "censored": {},
        "onset_between_visits": False,
        "scored_between_visits": False,
        "latest": False,
    }
    for name, table in result.tables.items():
        if name not in _WITHOUT_LANDMARK:
            table["landmark"], table["unit"] = landmark, unit
    # These notes gave a range, whose ends are two people's values.
    result.public_notes = [note for note in result.public_notes if "range of the fit (" not in note]


def _upgrade_model(result: ResultData, landmark: float) -> None:
    model = result.model
    arrays = {name.removeprefix("default."): array for name, array in result.arrays.items()}
    for name, array in arrays.items():
        if name.startswith("last_visit.linear."):  # axes for the landmarks and the causes
            arrays[name] = array[None, None]
        elif name.startswith(("last_visit.", "history_logistic.linear.", "thresholds")):
            arrays[name] = array[None]
        elif name.startswith("gru.members."):
            arrays[name] = array[:, None]
    members, causes, _, units = arrays["gru.members.fusion"].shape
    arrays |= {
        "last_visit.landmarks": np.array([landmark]),
        "gru.members.pairs": np.zeros((members, causes, 2, units)),
        "window": np.array(0),
        "span": np.array([landmark, landmark]),
        "trend": np.zeros((2, len(model["columns"]))),
    }
    result.arrays = {f"default.{name}": array for name, array in arrays.items()}
    # No gap between visits was kept. Where histories had several, their mean age is of its order.
    had_changes = (arrays["gru.design.scale.stride"] < 1).any()
    longest = WIDEST_GAP_RATIO * float(arrays["gru.design.scale.clock"][0])
    model |= {
        "landmarks": [model.pop("landmark")],
        "followed": [model["followed"]],
        "risk_cuts": [model["risk_cuts"]],
        "gaps": [0, longest] if had_changes else [],
        "onset_when_found": True,
    }
    if model["layout"]["event"]:  # so that no interval is sought
        model["layout"]["last_well"] = model["layout"]["event_time"]
