"""The fit, and how well further fits bear it out."""

from functools import partial
from typing import NamedTuple

import numpy as np

from alois.models.modules.module_model import ModuleFit, ModuleModel, Seed
from alois.runtime.runner import Runner
from alois.stats.matching import match_components

RESAMPLED = 0.8  # of the people
SAME_MODULE = 0.5  # the least correlation at which two fits have found the same thing


class Stability(NamedTuple):
    modules: np.ndarray  # mean correlation of each module's loadings with its partners'
    members: np.ndarray  # modules by features: the share of fits that chose each


def over_resamples(
    model: ModuleModel, fit: ModuleFit, count: int, seed: int, runner: Runner
) -> Stability:
    """Each further fit starts afresh, on a random part of the people."""
    work = partial(_resampled, model, fit, seed)
    return _mean(runner.map("Refitting on resampled people", work, range(count)))


def best_of_restarts(
    model: ModuleModel, rank: int, count: int, seed: int, runner: Runner
) -> tuple[ModuleFit, Stability, Seed]:
    """The paper's way: the best of random starts, how the rest agree with it, and its seed."""
    seeds = [(seed, 3, restart) for restart in range(count + 1)]
    fits = runner.map("Restarts", partial(model.fit, rank), seeds)
    winner = int(np.argmin([fit.objectives[-1] for fit in fits]))
    best = fits.pop(winner)
    return best, _mean([compare_fits(best, other) for other in fits]), seeds[winner]


def compare_fits(fit: ModuleFit, other: ModuleFit) -> Stability:
    """Each module's likeness to its partner in `other`, and that partner's members."""
    partners, r = match_components(fit.loadings, other.loadings)
    likeness = np.abs(r) * ~(fit.faded | other.faded[partners])
    agrees = np.sign(r)[:, None] * other.loadings[partners] * fit.loadings >= 0
    return Stability(
        likeness, other.members[partners] & agrees & (likeness >= SAME_MODULE)[:, None]
    )


def _resampled(model: ModuleModel, fit: ModuleFit, seed: int, index: int) -> Stability:
    rank = len(fit.scores)
    order = np.random.default_rng((seed, 4, index)).permutation(model.people)
    rows = np.sort(order[: max(round(RESAMPLED * model.people), rank)])
    return compare_fits(fit, model.of_people(rows).fit(rank, (seed, 5, index)))


def _mean(each: list[Stability]) -> Stability:
    chosen = sum(one.members.astype(np.uint16) for one in each)
    return Stability(np.mean([one.modules for one in each], axis=0), np.divide(chosen, len(each)))
