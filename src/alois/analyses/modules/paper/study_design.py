"""Who and what enters the fit: `--subset` and the screen against controls."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from alois.analyses.modules.options import ModulesOptions
from alois.core.data.levels import fold_levels
from alois.core.data.views import Cohort, View, require_column
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.study_design import Design
from alois.stats.clusters import cluster_means

MIN_SCREENED_PEOPLE = 3  # on each side of the screen; fewer give Welch's test no usable variance


def fitted_cohort(
    cohort: Cohort, design: Design, options: ModulesOptions, ledger: Ledger
) -> tuple[Cohort, np.ndarray]:
    """The people whom `--subset` keeps, with the features that pass `--screen`.

    It also returns a mask of all who had a part in the fit, which the screen's controls did.
    """
    if not (options.subset or options.screen):
        return cohort, np.ones(len(cohort.people), bool)
    fitted = _in_groups(cohort.samples, options.subset, "--subset")
    if options.subset:
        ledger.step("subset", groups=dict(options.subset))
    views = cohort.views
    if options.screen:
        controls = _in_groups(cohort.samples, options.screen, "--screen")
        if options.screen.keys() & options.subset.keys() and (fitted & controls).any():
            raise InputError(
                "The controls of --screen cannot also be fitted. Take them out of --subset."
            )
        # The controls come from the same stratum as the fitted people, such as the same sex.
        strata = {
            name: groups for name, groups in options.subset.items() if name not in options.screen
        }
        controls &= _in_groups(cohort.samples, strata, "--subset")
        fitted &= ~controls
        views = views | _screened(cohort, design.clusters, fitted, controls, options, ledger)
        ledger.drop("person", "samples", cohort.people[controls], "a control for the screen")
        left_out = ~fitted & ~controls
    else:
        left_out = ~fitted
    ledger.drop("person", "samples", cohort.people[left_out], "outside --subset")
    screened = Cohort(views, cohort.samples)
    measured = screened.measured
    ledger.drop(
        "person", "samples", cohort.people[fitted & ~measured], "no value left after the screen"
    )
    return screened.of_people(fitted & measured), ~left_out


def _require_views(cohort: Cohort, names: Sequence[str], flag: str) -> None:
    if unknown := [name for name in names if name not in cohort.views]:
        raise InputError(
            f"{flag} names the view {a_few(unknown)}. The views are {a_few(cohort.views)}."
        )


def _in_groups(samples: pd.DataFrame, groups: Mapping[str, Sequence[str]], flag: str) -> np.ndarray:
    inside = np.ones(len(samples), bool)
    for column, names in groups.items():
        require_column(samples, column, flag)
        levels = fold_levels(samples[column])
        wanted = fold_levels(pd.Series(names, index=names), levels.dropna().unique())
        if absent := list(wanted.index[~wanted.isin(levels)]):
            there = a_few(sorted(samples[column].dropna().unique(), key=str), 20)
            raise InputError(f"{flag}: nobody has {a_few(absent)} in '{column}'. It holds {there}.")
        inside &= levels.isin(wanted).to_numpy()
    return inside


def _screened(
    cohort: Cohort,
    clusters: np.ndarray | None,
    fitted: np.ndarray,
    controls: np.ndarray,
    options: ModulesOptions,
    ledger: Ledger,
) -> dict[str, View]:
    """The screen sees the fitted people only as one pool, in no order.

    It is therefore the same under any permutation of them, and biases no later test among them.
    """
    _require_views(cohort, options.screen_views, "--screen-views")
    if min(controls.sum(), fitted.sum()) < MIN_SCREENED_PEOPLE:
        raise InputError(
            f"--screen needs at least {MIN_SCREENED_PEOPLE} people on each side, and has "
            f"{controls.sum()} controls and {fitted.sum()} others."
        )
    screened = {}
    for name in options.screen_views or cohort.views:
        view = cohort.views[name]
        sides = (
            cluster_means(
                view.values.to_numpy()[rows], None if clusters is None else clusters[rows]
            )
            for rows in (fitted, controls)
        )
        keep = welch_p(*map(pd.DataFrame, sides)) < options.screen_p
        if keep.sum() < 2:
            raise InputError(
                f"--screen leaves {keep.sum()} of the {len(keep):,} features of '{name}'. Raise "
                "--screen-p, or name the other views in --screen-views."
            )
        ledger.drop(
            "feature", name, view.values.columns[~keep], "does not differ from the controls"
        )
        ledger.note(
            f"The screen kept {keep.sum():,} of {len(keep):,} features of '{name}'; chance alone "
            f"would keep about {options.screen_p * len(keep):,.0f}."
        )
        ledger.step("screen", name, controls=dict(options.screen), p=options.screen_p)
        screened[name] = view.of_features(keep)
    return screened


def welch_p(cases: pd.DataFrame, controls: pd.DataFrame) -> np.ndarray:
    """Welch's test for each column, on the values that are there."""
    from scipy import stats  # slow to import, and only the screen needs it

    sides = [np.array([s.mean(), s.std(), s.count()], float) for s in (cases, controls)]
    return np.asarray(stats.ttest_ind_from_stats(*sides[0], *sides[1], equal_var=False).pvalue)
