"""What each value in the columns of an outcome means."""

from dataclasses import replace

import pandas as pd

from alois.core.data.levels import fold_level, fold_levels
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.covariates import MIN_GROUP, RARE
from alois.io.tables.reading import coerce
from alois.io.visits.cells import levels_of
from alois.io.visits.layout import VisitLayout

_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n"}
_DEMENTIA = {"dementia", "demented", "ad"}
_IMPAIRED = {"mci", "emci", "lmci"}
_NORMAL = {"cn", "nl", "nc", "smc", "normal", "control"}
_DEAD = {"dead", "death", "deceased", "died"}


def with_outcomes(
    layout: VisitLayout, table: pd.DataFrame, label: str, ledger: Ledger
) -> VisitLayout:
    """The layout with the meaning of each value in the outcome's columns settled."""
    if not layout.competing:
        layout = _with_deaths(layout, table[layout.diagnosis or layout.event], ledger)
    given = (layout.event, layout.event_value), (layout.competing, layout.competing_value)
    for column, value in given:
        held = set() if value is None else set(fold_levels(table[column]).dropna())
        if held and (absent := event_values(value) - held):
            raise InputError(
                f"In {label}, column '{column}' holds {a_few(sorted(held))}, but not "
                f"{a_few(sorted(absent))}."
            )
    if layout.competing and layout.competing in (layout.event, layout.diagnosis):
        taken = event_values(layout.event_value) if layout.event else set()
        if layout.competing_value is None or taken & event_values(layout.competing_value):
            raise InputError(
                f"'{layout.competing}' holds the event too. Give the competing event a value of "
                f"its own, as in --competing {layout.competing}=VALUE."
            )
    if layout.diagnosis:
        return _with_states(layout, table[layout.diagnosis], label, ledger)
    return replace(layout, censored=_censored(layout, table, ledger))


def _with_deaths(layout: VisitLayout, cells: pd.Series, ledger: Ledger) -> VisitLayout:
    """The dead are not at risk, whether or not an option says so."""
    named = set(map(fold_level, [*layout.target, *layout.at_risk, *layout.controls]))
    named |= event_values(layout.event_value)
    if not (dead := sorted(set(fold_levels(cells).dropna()) & _DEAD - named)):
        return layout
    if layout.event and layout.event_value is None:  # the event itself is still to be named
        return layout
    ledger.note(
        f"In '{cells.name}', {a_few(dead)} was taken as a competing event.",
        public=f"In '{cells.name}', death was taken as a competing event.",
    )
    return replace(layout, competing=str(cells.name), competing_value=",".join(dead))


def _censored(layout: VisitLayout, table: pd.DataFrame, ledger: Ledger) -> dict[str, int]:
    """People by each value of the event's column that no option explains, if there are several."""
    words, subject = fold_levels(table[layout.event]), table[layout.subject]
    explained = words.isin(event_values(layout.event_value))
    if layout.competing:
        explained |= fold_levels(table[layout.competing]).isin(event_values(layout.competing_value))
    rest = ~explained.groupby(subject).transform("any")
    counts = subject[rest].groupby(words[rest]).nunique()
    if len(counts) < 2 or layout.event_value is None:
        return {}
    ledger.note(
        f"In '{layout.event}', {a_few(counts.index)} all count as censoring. If one of them rules "
        f"the event out, as death does, give --competing {layout.event}=VALUE.",
        public=f"Several values of '{layout.event}' count as censoring. If one of them rules the "
        f"event out, as death does, give --competing {layout.event}=VALUE.",
    )
    pooled = counts.groupby(counts.index.where(counts >= MIN_GROUP, RARE), sort=False).sum()
    return {str(word): int(count) for word, count in pooled.items()}


def _with_states(layout: VisitLayout, cells: pd.Series, label: str, ledger: Ledger) -> VisitLayout:
    """The layout with each state's role, from the options or else from the usual names."""
    levels = set(levels_of(cells, label))
    is_shared = layout.competing == layout.diagnosis
    ruled_out = event_values(layout.competing_value) if is_shared else set()
    given = layout.target, layout.at_risk, layout.controls
    named = [list(map(fold_level, states)) for states in given]
    every = [state for states in named for state in states] + sorted(ruled_out)
    holds = f"In {label}, column '{cells.name}' holds {a_few(sorted(levels), 30)}"
    if absent := set(every) - levels:
        raise InputError(f"{holds}, but not {a_few(sorted(absent))}.")
    if len(set(every)) < len(every):
        raise InputError(
            "A state may be named in only one of --target, --at-risk, --controls and --competing."
        )
    unassigned = levels - set(every)
    target = set(named[0]) or unassigned & (_YES if levels - ruled_out <= _YES | _NO else _DEMENTIA)
    if not target:
        raise InputError(f"{holds}. Name the state to forecast with --target.")
    at_risk = set(named[1]) or unassigned & _IMPAIRED or unassigned - target
    if not at_risk:
        raise InputError(f"{holds}, so no one is at risk of {a_few(sorted(target))}.")
    unassigned -= target | at_risk
    controls = set(named[2]) or unassigned & _NORMAL or _milder(unassigned, at_risk, target)
    if other := unassigned - controls:
        meaning = "are neither at risk, the target nor controls: they count as free of the event."
        ledger.note(f"The states {a_few(sorted(other))} {meaning}", public=f"Some states {meaning}")
    return replace(
        layout, target=sorted(target), at_risk=sorted(at_risk), controls=sorted(controls)
    )


def marked_rows(cells: pd.Series, value: str | None, flag: str, label: str) -> pd.Series:
    """Which rows hold one of the values that mark an event."""
    words = fold_levels(cells)
    if value is None and not words.dropna().isin(_YES | _NO).all():
        raise InputError(
            f"In {label}, column '{cells.name}' holds {a_few(sorted(words.dropna().unique()))}. "
            f"Say which value is the event, as in {flag} {cells.name}=VALUE."
        )
    return words.isin(event_values(value))


def event_values(given: str | None) -> set[str]:
    """The values that mark an event: those given between commas, or else the words for yes."""
    return _YES if given is None else set(map(fold_level, given.split(",")))


def _milder(states: set[str], at_risk: set[str], target: set[str]) -> set[str]:
    """Where states are numbers that rise towards the target, those below the states at risk."""
    every = sorted(states | at_risk | target)
    number = dict(zip(every, coerce(pd.Series(every, dtype=object)), strict=True))
    lowest = min(number[state] for state in at_risk)
    rising = all(number[state] > lowest for state in target)
    return {state for state in states if rising and number[state] < lowest}
