"""Each module's association across views, tested on data that had no part in finding it.

One test holds out a view, and has every person. The other holds out people, and has every view, so
it can pass a module that no view would give alone.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from alois.analyses.modules.view_association import ViewTest, correlation_p, in_sample_correlation
from alois.core.parallel.runner import Runner
from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.module_model import SAME_MODULE, ModuleFit, ModuleModel
from alois.stats.clusters import cluster_codes
from alois.stats.correlation import match_components, unit_columns
from alois.stats.significance import ALPHA, benjamini_hochberg

MIN_SHARED_PEOPLE = 6  # beyond the covariates, who have both the tested view and another
IN_SAMPLE_ROUNDS = 999  # permutations, for p-values down to 0.001
MAX_FOLDS = 5  # each costs a fit, so more views share folds


class CrossViewTest(NamedTuple):
    """Each module's test across views. The last three arrays are modules by views."""

    p: np.ndarray
    q: np.ndarray
    view_p: np.ndarray  # NaN where no fit without the view, or without some people, has it
    view_match: np.ndarray
    tied: np.ndarray  # the views across which a significant module is associated

    def significant_first(self) -> np.ndarray:
        """The order that puts the modules with q below `ALPHA` first, and changes nothing else."""
        return np.argsort(~(self.q < ALPHA), kind="stable")

    def arranged(self, order: np.ndarray) -> "CrossViewTest":
        """The same tests, with the modules in this order."""
        return CrossViewTest(*(part[order] for part in self))


def held_out_view_tests(
    model: ModuleModel,
    fit: ModuleFit,
    designs: Sequence[np.ndarray],
    rank: int | None,
    rounds: int,
    seed: int,
    runner: Runner,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit afresh without each fold of views, and test each module's match against those views.

    Returns the p-values and the matches' |r|, both modules by views. They are NaN for a view that
    too few people share with the others, and a p-value is NaN where the module has no match.
    """
    tests = np.full((2, len(fit.scores), len(model.panels)), np.nan)
    if len(model.panels) > 1 and len(fit.scores):
        work = partial(_hold_out_views, model, fit.scores, designs, rank, rounds, seed)
        folds = view_folds(fit.weight_by_view(model.views))
        for fold in runner.map("Testing on held-out views", work, folds):
            for view, test in fold.items():
                tests[:, :, view] = test
    return tests[0], tests[1]


def view_folds(weight: np.ndarray) -> list[list[int]]:
    """A fold for each view, or so few that the cost stays linear in the views.

    `weight` is modules by views. Views that hold a module together go to different folds, so that
    the rest can still find it.
    """
    views = weight.shape[1]
    if views <= MAX_FOLDS:
        return [[view] for view in range(views)]
    shares = weight / weight.sum(axis=1, keepdims=True).clip(1e-30)
    together, folds = shares.T @ shares, [list[int]() for _ in range(MAX_FOLDS)]
    np.fill_diagonal(together, 0)
    for view in np.argsort(-together.max(axis=1), kind="stable").tolist():
        free = (fold for fold in folds if len(fold) < views / MAX_FOLDS)
        min(free, key=lambda fold: (together[view, fold].sum(), len(fold))).append(view)
    return [fold for fold in folds if fold]


def held_out_people_p(
    model: ModuleModel,
    scores: np.ndarray,
    designs: Sequence[np.ndarray],
    training: np.ndarray,
    refit: ModuleFit,
) -> np.ndarray:
    """Test each module's match in `refit` on the people outside its `training` rows.

    Each is scored twice, from one view and from the rest, and the two scores are correlated.
    The p-values are modules by views, and NaN where the match lacks members on either side.
    """
    p = np.full((len(scores), len(model.panels)), np.nan)
    if refit.projection is None or not (len(scores) and len(refit.scores)):
        return p
    partners, r = match_components(scores[:, training], refit.scores)
    has_members = refit.weight_by_view(model.views)[partners] > 0
    testable = has_members & ((np.abs(r) >= SAME_MODULE) & (has_members.sum(axis=1) > 1))[:, None]
    held_out = np.setdiff1d(np.arange(model.people), training)
    others = model.of_people(held_out)
    # With their prior correlation, a factor's score would follow the members of other factors.
    projection = refit.projection._replace(prior=np.eye(len(refit.scores)))
    for view in np.flatnonzero(testable.any(axis=0)).tolist():
        rest = dict(enumerate(others.panels))
        alone = {view: rest.pop(view)}
        people = alone[view].present & np.any([panel.present for panel in rest.values()], axis=0)
        if _has_enough_people(others, view, people):
            rows = partners[testable[:, view]]
            first, second = (
                projection.scores(side, model.sizes)[rows][:, people].T for side in (alone, rest)
            )
            design, clusters = designs[view][held_out[people]], _clusters(others, people)
            p[testable[:, view], view] = correlation_p(first, second, design, clusters)
    return p


def across_views(
    by_views: np.ndarray, match: np.ndarray, by_people: Sequence[np.ndarray], weight: np.ndarray
) -> CrossViewTest:
    """Join each view's tests by Bonferroni's rule, and each module's views by Simes's.

    The held-out view has half of the level, and the splits of the people share the other half. A
    test that could not be made counts as p = 1. `weight` is from `ModuleFit.weight_by_view`.
    """
    view_p = by_views
    if by_people:
        view_p = np.minimum(2 * np.fmin(by_views, len(by_people) * np.fmin.reduce(by_people)), 1)
    tested, ordered = np.isfinite(match).any(axis=0).sum(), np.sort(np.fmin(view_p, 1), axis=1)
    scaled = ordered * tested / np.minimum(np.arange(match.shape[1]) + 1, tested or 1)
    p = np.minimum(scaled.min(axis=1), 1) if tested else np.full(len(match), np.nan)
    q = benjamini_hochberg(p)
    largest_rejected = np.where(scaled < ALPHA, ordered, 0).max(axis=1, keepdims=True)
    tied = (view_p <= largest_rejected) & (q < ALPHA)[:, None]
    # A view that passed is tied to the one that carried the score, which may not pass itself:
    # without it, the rest may fail to find the module.
    for module, view in zip(*np.nonzero(tied), strict=True):
        others = np.where(np.arange(match.shape[1]) == view, -1, weight[module])
        tied[module, others.argmax()] = True
    return CrossViewTest(p, q, view_p, match, tied)


def in_sample_test(model: ModuleModel, membership: np.ndarray, seed: int) -> np.ndarray:
    """The paper's mean correlation and its p-value, for each module."""
    units = [unit_columns(panel.with_gaps()) for panel in model.panels]
    statistics = np.full((len(membership), 2), np.nan)
    for module, members in enumerate(membership):
        chosen = [
            unit[:, members[columns]] for unit, columns in zip(units, model.views, strict=True)
        ]
        profiles = np.array([unit.mean(axis=1) for unit in chosen if unit.size])
        if len(profiles) > 1:
            rng = np.random.default_rng((seed, 8, module))
            statistics[module] = in_sample_correlation(profiles, IN_SAMPLE_ROUNDS, rng)
    return statistics


def _hold_out_views(
    model: ModuleModel,
    scores: np.ndarray,
    designs: Sequence[np.ndarray],
    rank: int | None,
    rounds: int,
    seed: int,
    fold: list[int],
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    rest = model.of_views([other for other in range(len(model.panels)) if other not in fold])
    elsewhere = np.any([panel.present for panel in rest.panels], axis=0)
    shared = {view: elsewhere & model.panels[view].present for view in fold}
    shared = {view: rows for view, rows in shared.items() if _has_enough_people(model, view, rows)}
    if not shared:
        return {}
    if not elsewhere.all():
        rest = rest.of_people(elsewhere)
    refit = rest.quick_fit(rank and min(rank, rest.people, sum(rest.sizes)), (seed, 6, fold[0]))
    if not len(refit.scores):
        return dict.fromkeys(shared, (np.full(len(scores), np.nan), np.zeros(len(scores))))
    tests = {}
    for view, people in shared.items():
        values, rng = _centred(model.panels[view], people), np.random.default_rng((seed, 7, view))
        test = ViewTest(values, designs[view][people], _clusters(model, people), rounds, rng)
        refitted = refit.scores[:, people[elsewhere]]
        partners, r = match_components(scores[:, people], refitted)
        # A match may be a blend that owes its association to another module. The module's own score
        # saw the view, so its p-value is too small, and can only raise the other.
        p = np.maximum(test.conditional_p(refitted.T)[partners], test.p(scores[:, people].T))
        tests[view] = np.where(np.abs(r) >= SAME_MODULE, p, np.nan), np.abs(r)
    return tests


def _clusters(model: ModuleModel, people: np.ndarray) -> np.ndarray | None:
    return None if model.clusters is None else cluster_codes(model.clusters[people])


def _has_enough_people(model: ModuleModel, view: int, people: np.ndarray) -> bool:
    units = people.sum() if model.clusters is None else len(np.unique(model.clusters[people]))
    return bool(units >= MIN_SHARED_PEOPLE + model.panels[view].design_df)


def _centred(held: ScaledView, people: np.ndarray) -> np.ndarray:
    values, observed = held.independent(held.values[people]), ~held.missing[people]
    values -= (values.sum(axis=0) / observed.sum(axis=0).clip(1)).astype(np.float32) * observed
    return values
