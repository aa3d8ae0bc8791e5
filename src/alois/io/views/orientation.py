"""Which way round each table is. The strongest evidence counts first, in any order of views."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from alois.core.data.headings import ROW_WORDS, names_features, names_rows_as_samples
from alois.core.errors import InputError, a_few
from alois.io.ids import Roster
from alois.io.options import EVERY_VIEW, FEATURES_IN_ROWS, PEOPLE_IN_ROWS
from alois.io.views.view_table import ViewTable

_PEOPLE = re.compile(
    rf"(?i)gsm\d+|[sed]rr\d+|(tcga|gtex)[-._].*|x?\d{{3}}_s_\d{{4,5}}|(na|hg)\d{{5}}"
    rf"|(s|sub|pt|id|{ROW_WORDS})[-_. ]?\d+|p[-_.]?\d{{1,4}}"
)
_FEATURES = re.compile(
    r"(?i).*_at|ens[a-z]*[gtp]\d+.*|(rs|cg|ilmn_)\d+.*|hsa-.*|(lh|rh|left|right)[-_.].*"
    r"|(f|g|gene|feature|probe|snp|roi|region|protein)[-_.]?\d+"
)
_AXES = {"rows": PEOPLE_IN_ROWS, "columns": FEATURES_IN_ROWS}


class _Axes:
    """The rival readings of one table."""

    def __init__(self, view: ViewTable) -> None:
        self.view = view
        frame = view.table.frame
        self.rows = {name: list(frame[name].dropna()) for name in view.candidates[:12]}
        self.first = self.rows[view.candidates[0]]

    @cached_property
    def rosters(self) -> dict[str | None, Roster]:
        """By the column of people's ids, with None for the header."""
        return {name: Roster(ids) for name, ids in [*self.rows.items(), (None, self.view.headings)]}

    def likeness(self, others: Sequence[Roster]) -> dict[str | None, float]:
        return {
            name: max((self.rosters[name].likeness(other) for other in others), default=0)
            for name in [*self.rows, None]
        }

    def by_matches(self, others: Sequence[Roster]) -> str | None:
        scores = self.likeness(others)
        header = scores.pop(None)
        if not header and not any(scores.values()):
            spelled = (Roster(ids) for ids in self.view.other_headings)
            header = max((one.likeness(other) for one in spelled for other in others), default=0)
        return _clearer(max(scores.values()), header)

    def by_features(self, known: Collection[str]) -> str | None:
        return _clearer(*(sum(n in known for n in ids) for ids in (self.view.headings, self.first)))

    def by_spelling(self) -> str | None:
        def evidence_of_people(ids: list[str]) -> int:
            some = ids[:: 1 + len(ids) // 500]
            people = sum(map(bool, map(_PEOPLE.fullmatch, some)))
            features = sum(map(bool, map(_FEATURES.fullmatch, some)))
            return (people > 0.8 * len(some)) - (features > 0.5 * len(some))

        rows, header = evidence_of_people(self.first), evidence_of_people(self.view.headings)
        return _clearer(rows > header, header > rows)

    def by_corner(self) -> str | None:
        corner = self.view.candidates[0]
        if names_features(corner):
            return FEATURES_IN_ROWS
        names_people = corner in self.view.options.id_column or names_rows_as_samples(corner)
        if names_people:
            return PEOPLE_IN_ROWS
        labels = () if self.view.table.stack is None else self.view.table.stack.index
        return FEATURES_IN_ROWS if any(map(names_rows_as_samples, labels)) else None

    def declared(self) -> str | None:
        if self.view.table.annotations:
            return FEATURES_IN_ROWS
        chosen = dict(self.view.options.orientation)  # type: ignore[arg-type]
        by_format = _AXES.get(self.view.table.hints.people)
        return chosen.get(self.view.name, by_format or chosen.get(EVERY_VIEW))

    def people_column(self, others: Sequence[Roster]) -> str:
        """By count, not by share: a column such as sex matches wholly, but in two values only."""
        return max(
            self.rows, key=lambda n: max((self.rosters[n].shared(o) for o in others), default=0)
        )


def orient(
    views: Sequence[ViewTable], people: Sequence[Roster], known: Collection[str] = ()
) -> dict[ViewTable, str | None]:
    """For each view, its column of people's ids, or None if the people are in its header.

    `people` holds ids from inputs that leave no doubt, and `known` the features of an earlier fit.
    """
    tables = [_Axes(view) for view in views]
    settled: dict[_Axes, str] = {}

    def known_people(but: _Axes) -> list[Roster]:
        """The rosters that are known to be of people."""
        return [*people] + [
            roster
            for axes, orientation in settled.items()
            for name, roster in axes.rosters.items()
            if axes is not but and (name is None) == (orientation == FEATURES_IN_ROWS)
        ]

    def unsettled_ids(axes: _Axes) -> list[Roster]:
        """The files of one view may share their features as well as their people."""
        others = (t for t in tables if t.view.name != axes.view.name and t not in settled)
        return [roster for other in others for roster in other.rosters.values()]

    def settle(rule: Callable[[_Axes], str | None]) -> bool:
        verdicts = {axes: rule(axes) for axes in tables if axes not in settled}
        settled.update({axes: verdict for axes, verdict in verdicts.items() if verdict})
        return any(verdicts.values())

    settle(_Axes.declared)
    settle(lambda axes: axes.by_features(known))
    weaker: list[Callable[[_Axes], str | None]] = [
        lambda axes: axes.by_matches(known_people(axes)),
        _Axes.by_spelling,
        _Axes.by_corner,
        lambda axes: axes.by_matches(unsettled_ids(axes)),
    ]
    while any(settle(rule) for rule in weaker):
        pass
    for axes in (axes for axes in tables if axes not in settled):
        others = known_people(axes) + unsettled_ids(axes)
        # With other inputs and no match at all, the join will say that no ids are shared.
        unmatched = bool(others) and not any(axes.likeness(others).values())
        if not unmatched and axes.view.table.format != "data frame":
            raise InputError(
                f"It is unclear whether the people in {axes.view.label} are its rows "
                f"({a_few(axes.first, 3)}) or its columns ({a_few(axes.view.headings, 3)}). Add "
                f"--orientation {PEOPLE_IN_ROWS} or {FEATURES_IN_ROWS}, or give a table with "
                "--samples."
            )
    settle(lambda axes: PEOPLE_IN_ROWS)
    return {
        axes.view: axes.people_column(people or known_people(axes))
        if orientation == PEOPLE_IN_ROWS
        else None
        for axes, orientation in settled.items()
    }


def _clearer(people_in_rows: float, features_in_rows: float) -> str | None:
    if people_in_rows > 2 * features_in_rows:
        return PEOPLE_IN_ROWS
    return FEATURES_IN_ROWS if features_in_rows > 2 * people_in_rows else None
