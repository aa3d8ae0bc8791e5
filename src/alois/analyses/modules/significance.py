"""Each module's association across views, tested on a view that its score has never seen."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from alois.analyses.modules.view_association import clustered_association_p, in_sample_correlation
from alois.core.parallel.runner import Runner
from alois.prepare.scaled_view import Panel
from alois.sparse_fa.module_model import SAME_MODULE, ModuleFit, ModuleModel
from alois.stats.clusters import numbered
from alois.stats.correlation import unit_columns
from alois.stats.matching import match_components
from alois.stats.significance import ALPHA, benjamini_hochberg

FEWEST_SHARED = 6  # people who have both the held-out view and another
MEMBERLESS = 10  # the factor on a p-value from a view in which the module has no member
MEMBERLESS_PEOPLE = 500  # such a view gives no more evidence than so many people would
IN_SAMPLE_ROUNDS = 999
MOST_FOLDS = 5


class HeldOutView(NamedTuple):
    people: np.ndarray
    scores: np.ndarray  # fitted on the other views, for those people
    p: np.ndarray
    joint_p: np.ndarray  # of the modules' own scores, which saw the view: only ever a veto


class CrossViewTest(NamedTuple):
    """The last three are modules by views."""

    p: np.ndarray
    q: np.ndarray
    view_p: np.ndarray  # NaN where the other views alone do not find the module
    view_match: np.ndarray
    tied: np.ndarray  # the views that a finding may name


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
    if views <= MOST_FOLDS:
        return [[view] for view in range(views)]
    shares = weight / weight.sum(axis=1, keepdims=True).clip(1e-30)
    together, folds = shares.T @ shares, [list[int]() for _ in range(MOST_FOLDS)]
    np.fill_diagonal(together, 0)
    for view in np.argsort(-together.max(axis=1), kind="stable").tolist():
        free = (fold for fold in folds if len(fold) < views / MOST_FOLDS)
        min(free, key=lambda fold: (together[view, fold].sum(), len(fold))).append(view)
    return [fold for fold in folds if fold]


def across_views(
    held: Sequence[HeldOutView | None], fit: ModuleFit, stable: np.ndarray, views: Sequence[slice]
) -> CrossViewTest:
    """Every held-out p-value is valid, and a module takes those of its partners, one to one.

    A view counts only for a stable module with members in another. Raising a p-value keeps it
    valid, and MEMBERLESS spares private factors most of the false calls that the rate allows.
    In a large cohort, the mere trace of a shared score in a private one would be significant. The
    log of a p-value grows with the people, so MEMBERLESS_PEOPLE asks for an effect of some size.
    """
    view_p, view_match = np.full((2, len(fit.scores), len(views)), np.nan)
    for view, result in enumerate(held):
        if result is not None and len(fit.scores):
            partners, r = match_components(fit.scores[:, result.people], result.scores)
            view_match[:, view] = np.abs(r)
            # A partner may be a blend that owes its association to another module.
            borne_out = np.maximum(result.p[partners], result.joint_p)
            view_p[:, view] = np.where(np.abs(r) >= SAME_MODULE, borne_out, np.nan)
    tested = sum(result is not None for result in held)
    weight = fit.weight_by_view(views)
    has = weight > 0
    counts = stable[:, None] & (has.sum(axis=1, keepdims=True) > has)
    people = np.array([0 if result is None else result.people.sum() for result in held])
    faint = MEMBERLESS * view_p ** (MEMBERLESS_PEOPLE / people.clip(MEMBERLESS_PEOPLE))
    counted = np.where(counts, np.fmin(np.where(has, view_p, faint), 1), 1)
    # Simes's rule, and the views that it rejects.
    scaled = np.sort(counted, axis=1) * tested / np.minimum(np.arange(len(views)) + 1, tested or 1)
    p = np.minimum(scaled.min(axis=1), 1) if tested else np.full(len(counted), np.nan)
    q = benjamini_hochberg(p)
    passing = np.where(scaled < ALPHA, np.sort(counted, axis=1), 0).max(axis=1, keepdims=True)
    tied = (counted <= passing) & (q < ALPHA)[:, None]
    # A view that passed is tied to the one that carried the score, which may not pass itself:
    # without it, the rest may fail to find the module.
    for module, view in zip(*np.nonzero(tied), strict=True):
        tied[module, np.argmax(weight[module] * (np.arange(len(views)) != view))] = True
    return CrossViewTest(p, q, view_p, view_match, tied)


def in_sample(model: ModuleModel, fit: ModuleFit, seed: int) -> np.ndarray:
    """The paper's mean correlation and its p-value, for each module."""
    units = [unit_columns(panel.with_gaps()) for panel in model.panels]
    figures = np.full((len(fit.scores), 2), np.nan)
    for module, members in enumerate(fit.members):
        chosen = [
            unit[:, members[columns]] for unit, columns in zip(units, model.views, strict=True)
        ]
        profiles = np.array([unit.mean(axis=1) for unit in chosen if unit.size])
        if len(profiles) > 1:
            rng = np.random.default_rng((seed, 8, module))
            figures[module] = in_sample_correlation(profiles, IN_SAMPLE_ROUNDS, rng)
    return figures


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
    shared = {view: people for view, people in shared.items() if _enough(model, view, people)}
    if not shared:
        return {}
    if not elsewhere.all():
        rest = rest.of_people(elsewhere)
    scores = rest.quick_scores(rank and min(rank, rest.people, sum(rest.sizes)), (seed, 6, fold[0]))
    tested = {}
    for view, people in shared.items():
        own, whole, held = scores[:, people[elsewhere]], joint[:, people], model.panels[view]
        if len(own):
            clusters = None if model.clusters is None else numbered(model.clusters[people])
            values, rng = _centred(held, people), np.random.default_rng((seed, 7, view))
            p = clustered_association_p(
                own, values, designs[view][people], rounds, rng, whole, clusters
            )
        else:
            own, p = np.zeros((1, people.sum())), np.ones(1 + len(joint))
        tested[view] = HeldOutView(people, own, p[: len(own)], p[len(own) :])
    return tested


def _enough(model: ModuleModel, view: int, people: np.ndarray) -> bool:
    units = people.sum() if model.clusters is None else len(np.unique(model.clusters[people]))
    return bool(units >= FEWEST_SHARED + model.panels[view].design_columns)


def _centred(held: Panel, people: np.ndarray) -> np.ndarray:
    values, observed = held.independent(held.values[people]), ~held.missing[people]
    values -= (values.sum(axis=0) / observed.sum(axis=0).clip(1)).astype(np.float32) * observed
    return values
