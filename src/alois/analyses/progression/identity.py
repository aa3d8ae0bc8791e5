"""Telling who is who from a history of visits, whatever the ids say."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alois.core.data.visits import FollowUp, Visits
from alois.core.ledger import Ledger
from alois.prepare.duplicates import duplicate_clusters, duplicate_pairs

_MAX_VISITS = 12  # of a person; more add time, and are not needed to tell people apart
_MAX_VALUES = 1000  # of a history, which bounds memory where there are hundreds of inputs


def individual_values(visits: Visits, landmark: float) -> dict[str, pd.DataFrame]:
    """Views with a row a person: their visits up to the landmark, and all their visits.

    The first stays the same as follow-up grows, and the second tells more people apart.
    """
    number = np.arange(len(visits.time)) - visits.starts[visits.person]
    names, values = ["(time)", *visits.columns], np.c_[visits.time, visits.values]
    count = int(np.clip(_MAX_VALUES // len(names), 1, _MAX_VISITS))
    columns = [f"{name} at visit {n}" for n in range(1, count + 1) for name in names]
    views = {}
    for view, until in {"early visits": landmark, "visits": np.inf}.items():
        rows = (number < count) & (visits.time <= until)
        wide = np.full((len(visits.people), count, len(names)), np.nan)
        wide[visits.person[rows], number[rows]] = values[rows]
        views[view] = pd.DataFrame(wide.reshape(len(wide), -1), visits.people, columns)
    return views


def with_duplicates(
    follow_up: FollowUp, landmark: float, ledger: Ledger
) -> tuple[FollowUp, pd.DataFrame]:
    """The follow-up in which duplicates are one cluster, and the table `duplicates`."""
    pairs = duplicate_pairs(individual_values(follow_up.visits, landmark))
    clusters = duplicate_clusters(pairs, follow_up.visits.people, ledger)
    return replace(follow_up, clusters=clusters), pairs
