"""Each module's association across views, tested on a view that its score has never seen."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from alois.analyses.modules.view_association import clustered_association_p, in_sample_correlation
from alois.core.parallel.runner import Runner
from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.module_model import SAME_MODULE, ModuleFit, ModuleModel
from alois.stats.clusters import cluster_codes
from alois.stats.correlation import match_components, unit_columns
from alois.stats.significance import ALPHA, benjamini_hochberg

MIN_SHARED_PEOPLE = 6  # people who have both the held-out view and another
NO_MEMBER_PENALTY = 10  # the factor on a p-value from a view in which the module has no member
NO_MEMBER_PEOPLE = 500  # such a view gives no more evidence than so many people would
IN_SAMPLE_ROUNDS = 999  # permutations, for p-values down to 0.001
MAX_FOLDS = 5  # each costs a fit, so more views share folds


class HeldOutView(NamedTuple):
    """The tests of one view against the scores of a fit to the other views."""

    people: np.ndarray
    scores: np.ndarray  # fitted on the other views, for those people
    p: np.ndarray
    joint_p: np.ndarray  # of the modules' own scores, which saw the view: only ever a veto


class CrossViewTest(NamedTuple):
    """Each module's test across views. The last three arrays are modules by views."""

    p: np.ndarray
    q: np.ndarray
    view_p: np.ndarray  # NaN where the other views alone do not find the module
    view_match: np.ndarray
    tied: np.ndarray  # the views across which a significant module is associated

    def significant_first(self) -> np.ndarray:
        """The order that puts the modules with q below `ALPHA` first, and changes nothing else."""
        return np.argsort(~(self.q < ALPHA), kind="stable")

    def arranged(self, order: np.ndarray) -> "CrossViewTest":
        """The same tests, with the modules in this order."""
        return CrossViewTest(*(part[order] for part in self))


def hold_out_views(
    model: ModuleModel,
    joint: ModuleFit,
    designs: Sequence[np.ndarray],
    rank: int | None,
    rounds: int,
    seed: int,
    runner: Runner,
) -> list[HeldOutView | None]:
    """Hold out each fold of views, fit the rest afresh, and test their scores against it."""
    if len(model.panels) == 1:
        return [None]
    folds = view_folds(joint.weight_by_view(model.views))
    work = partial(_hold_out, model, joint.scores, designs, rank, rounds, seed)
    tested = runner.map("Testing on held-out views", work, folds)
    by_view = {view: one for fold in tested for view, one in fold.items()}
    return [by_view.get(view) for view in range(len(model.panels))]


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


def across_views(
    held_out: Sequence[HeldOutView | None],
    fit: ModuleFit,
    stable: np.ndarray,
    views: Sequence[slice],
) -> CrossViewTest:
    """Combine the p-values of each module's matches in the held-out fits by Simes's rule.

    A view counts only for a stable module with members in another. If the module has no member in
    the view itself, p becomes 10 p^(500 / max(n, 500)) for n people. Raising a p-value keeps it
    valid. The factor spares view-specific modules most false calls. The power asks for an effect of
    some size, since in a large cohort the mere trace of a shared score would be significant.
    """
    view_p, view_match = np.full((2, len(fit.scores), len(views)), np.nan)
    for view, result in enumerate(held_out):
        if result is not None and len(fit.scores):
            partners, r = match_components(fit.scores[:, result.people], result.scores)
            view_match[:, view] = np.abs(r)
            # A partner may be a blend that owes its association to another module.
            confirmed_p = np.maximum(result.p[partners], result.joint_p)
            view_p[:, view] = np.where(np.abs(r) >= SAME_MODULE, confirmed_p, np.nan)
    tested = sum(result is not None for result in held_out)
    weight = fit.weight_by_view(views)
    has_members = weight > 0
    is_eligible = stable[:, None] & (has_members.sum(axis=1, keepdims=True) > has_members)
    people = np.array([0 if result is None else result.people.sum() for result in held_out])
    penalised_p = NO_MEMBER_PENALTY * view_p ** (NO_MEMBER_PEOPLE / people.clip(NO_MEMBER_PEOPLE))
    eligible_p = np.where(is_eligible, np.fmin(np.where(has_members, view_p, penalised_p), 1), 1)
    # Simes's rule, and the views that it rejects.
    scaled = (
        np.sort(eligible_p, axis=1) * tested / np.minimum(np.arange(len(views)) + 1, tested or 1)
    )
    p = np.minimum(scaled.min(axis=1), 1) if tested else np.full(len(eligible_p), np.nan)
    q = benjamini_hochberg(p)
    passing = np.where(scaled < ALPHA, np.sort(eligible_p, axis=1), 0).max(axis=1, keepdims=True)
    tied = (eligible_p <= passing) & (q < ALPHA)[:, None]
    # A view that passed is tied to the one that carried the score, which may not pass itself:
    # without it, the rest may fail to find the module.
    for module, view in zip(*np.nonzero(tied), strict=True):
        tied[module, np.argmax(weight[module] * (np.arange(len(views)) != view))] = True
    return CrossViewTest(p, q, view_p, view_match, tied)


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


def _hold_out(
    model: ModuleModel,
    joint: np.ndarray,
    designs: Sequence[np.ndarray],
    rank: int | None,
    rounds: int,
    seed: int,
    fold: list[int],
) -> dict[int, HeldOutView]:
    rest = model.of_views([other for other in range(len(model.panels)) if other not in fold])
    elsewhere = np.any([panel.present for panel in rest.panels], axis=0)
    shared = {view: elsewhere & model.panels[view].present for view in fold}
    shared = {
        view: people for view, people in shared.items() if _has_enough_people(model, view, people)
    }
    if not shared:
        return {}
    if not elsewhere.all():
        rest = rest.of_people(elsewhere)
    scores = rest.quick_scores(rank and min(rank, rest.people, sum(rest.sizes)), (seed, 6, fold[0]))
    tested = {}
    for view, people in shared.items():
        refitted, joint_scores, panel = (
            scores[:, people[elsewhere]],
            joint[:, people],
            model.panels[view],
        )
        if len(refitted):
            clusters = None if model.clusters is None else cluster_codes(model.clusters[people])
            values, rng = _centred(panel, people), np.random.default_rng((seed, 7, view))
            p = clustered_association_p(
                refitted, values, designs[view][people], rounds, rng, joint_scores, clusters
            )
        else:
            refitted, p = np.zeros((1, people.sum())), np.ones(1 + len(joint))
        tested[view] = HeldOutView(people, refitted, p[: len(refitted)], p[len(refitted) :])
    return tested


def _has_enough_people(model: ModuleModel, view: int, people: np.ndarray) -> bool:
    units = people.sum() if model.clusters is None else len(np.unique(model.clusters[people]))
    return bool(units >= MIN_SHARED_PEOPLE + model.panels[view].design_df)


def _centred(held: ScaledView, people: np.ndarray) -> np.ndarray:
    values, observed = held.independent(held.values[people]), ~held.missing[people]
    values -= (values.sum(axis=0) / observed.sum(axis=0).clip(1)).astype(np.float32) * observed
    return values
