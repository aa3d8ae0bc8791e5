"""Each module's association across views, tested on a view that its score has never seen."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from alois.analyses.modules.stability import SAME_MODULE
from alois.models.modules.module_model import ModuleFit, ModuleModel
from alois.runtime.runner import Runner
from alois.solvers.graphs import unit_columns
from alois.solvers.subspace import leading_directions
from alois.stats.matching import match_components
from alois.stats.significance import benjamini_hochberg
from alois.stats.view_association import association_p, in_sample_correlation

MOST_DIRECTIONS = 400
FEWEST_SHARED = 6  # people who have both the held-out view and another
MEMBERLESS = 10  # the factor on a p-value from a view in which the module has no member
IN_SAMPLE_ROUNDS = 999


class HeldOutView(NamedTuple):
    people: np.ndarray
    scores: np.ndarray  # fitted on the other views, for those people
    p: np.ndarray


class CrossViewTest(NamedTuple):
    p: np.ndarray
    q: np.ndarray
    view_p: np.ndarray  # modules by views; NaN where the other views alone do not find the module
    view_match: np.ndarray


def across_views(
    model: ModuleModel,
    fit: ModuleFit,
    designs: Sequence[np.ndarray],
    rounds: int,
    seed: int,
    runner: Runner,
) -> CrossViewTest:
    """Hold out each view in turn, fit the rest afresh, and test the scores against it.

    Every such p-value is valid. A module takes those of its partners, one to one, so it can claim
    no more than the whole family would; one with no partner gets 1.
    """
    rank, count = len(fit.scores), len(model.panels)
    work = partial(_hold_out, model, designs, rank, rounds, seed)
    held = runner.map("Testing on held-out views", work, range(count)) if count > 1 else [None]
    view_p, view_match = np.full((2, rank, count), np.nan)
    for view, result in enumerate(held):
        if result is not None:
            partners, r = match_components(fit.scores[:, result.people], result.scores)
            view_match[:, view] = np.abs(r) * ~fit.faded
            view_p[:, view] = np.where(
                view_match[:, view] >= SAME_MODULE, result.p[partners], np.nan
            )
    tested = sum(result is not None for result in held)
    # Raising a p-value keeps it valid. This one spares most private factors the false calls that
    # a controlled rate would allow, and still lets a strong but diffuse association through.
    reached = np.column_stack([fit.members[:, columns].any(axis=1) for columns in model.views])
    least = np.fmin.reduce(view_p * np.where(reached, 1, MEMBERLESS), axis=1)
    p = np.fmin(1, tested * least) if tested else np.full(rank, np.nan)
    return CrossViewTest(p, benjamini_hochberg(p), view_p, view_match)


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
    model: ModuleModel, designs: Sequence[np.ndarray], rank: int, rounds: int, seed: int, view: int
) -> HeldOutView | None:
    rest = model.of_views([other for other in range(len(model.panels)) if other != view])
    elsewhere = np.any([panel.present for panel in rest.panels], axis=0)
    held = model.panels[view]
    people = elsewhere & held.present
    if people.sum() < FEWEST_SHARED + held.spent:
        return None
    if not elsewhere.all():
        rest = rest.of_people(elsewhere)
    fit = rest.fit(min(rank, rest.people, sum(rest.sizes)), (seed, 6, view))
    scores = fit.scores[~fit.faded][:, people[elsewhere]]
    if not len(scores):
        return HeldOutView(people, np.zeros((1, people.sum())), np.ones(1))
    values = held.whitened()[people]
    observed = ~held.missing[people]
    values -= (values.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)).astype(
        np.float32
    ) * observed
    directions, energies = leading_directions(values, MOST_DIRECTIONS)
    rng = np.random.default_rng((seed, 7, view))
    return HeldOutView(
        people,
        scores,
        association_p(scores, directions, energies, designs[view][people], rounds, rng),
    )
