"""A first look at the views: how many modules to start from, and which small groups to add."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import linalg

from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.sampler.chain import Chain
from alois.sparse_fa.sampler.directions import balanced, chance_energies, edge_scatter
from alois.sparse_fa.sampler.rotation import sparsest_rotation
from alois.sparse_fa.sampler.tight_groups import stand_apart, tight_groups
from alois.stats.subspace import truncated_svd

MOST_MODULES = 40
SWEEPS = 20
FEW_GROUPS = 5  # more mean that the residuals are not independent after all
MOST_PASSES = 4
CLEAR_STEP = 1.2  # from one direction's variance to the next


class Survey(NamedTuple):
    """`exhaustive` says that `rank` factors leave only independent noise.

    In most real data no rank does. Further factors then predict cells, but they are arbitrary
    mixtures of small effects, and fitting them unsettles the large modules.
    """

    rank: int
    exhaustive: bool
    noise: list[np.ndarray]  # of each view's features
    groups: list[np.ndarray]  # columns of the views side by side
    energies: np.ndarray
    chance: np.ndarray

    @property
    def sure_rank(self) -> int:
        """The directions up to the last clear step in the spectrum, which no start may lack."""
        steps = self.energies[:-1] > CLEAR_STEP * self.energies[1:]
        return int(np.flatnonzero(steps[: self.rank]).max(initial=0)) + 1


class _Spectrum(NamedTuple):
    basis: np.ndarray
    energies: np.ndarray
    chance: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, count: int, lost: int, rng: np.random.Generator) -> "_Spectrum":
        """`lost` degrees of freedom crowd the data's energy into fewer directions than chance's."""
        basis, energies = truncated_svd(matrix, count)
        margin = (1 + 2.5 * edge_scatter(*matrix.shape)) * len(matrix) / (len(matrix) - lost)
        return cls(basis.T, energies, margin * chance_energies(matrix, count, rng))

    @property
    def above_chance(self) -> int:
        """Horn's parallel analysis."""
        return int(np.cumprod(self.energies > self.chance).sum())


def most_modules(panels: Sequence[ScaledView]) -> int:
    freedom = len(panels[0].values) - max(panel.design_df for panel in panels)
    features = sum(panel.values.shape[1] for panel in panels)
    return max(1, min(MOST_MODULES, freedom // 3, features // 2))


def survey(panels: Sequence[ScaledView], rng: np.random.Generator) -> Survey:
    most, lost = most_modules(panels), max(panel.design_df for panel in panels)
    first = _Spectrum.of(balanced(panels), most + 1, lost, rng)
    rank = min(max(first.above_chance, 1), most)
    chain = Chain(panels, sparsest_rotation(first.basis[:rank], panels, rng), rng)
    chain.warm_up(SWEEPS)
    groups = _groups(chain, rng)
    # Strong factors hide weaker ones from the spectrum, so look again at what each fit leaves.
    # Enough factors would exhaust any data, so only a modest number counts.
    features = sum(panel.values.shape[1] for panel in panels)
    reach = min(most, features // 3, len(panels[0].values) // 5)
    for _ in range(MOST_PASSES):
        residuals = balanced(panels, (view.residuals(chain.scores) for view in chain.views))
        left, fitted = _Spectrum.of(residuals, most + 1, lost, rng), len(chain.scores)
        hidden = int((left.energies > left.chance[0]).sum())
        if not hidden:
            small = _groups(chain, rng) if groups and fitted > rank else groups
            large, values = linalg.orth(chain.scores.T).T, [panel.values for panel in panels]
            small = list(compress(small, stand_apart(values, small, large, clearly=False)))
            if len(small) > FEW_GROUPS:
                break
            return Survey(fitted, True, [view.noise for view in chain.views], small, *first[1:])
        if fitted + left.above_chance > reach:
            break
        chain.keep(np.arange(fitted), sparsest_rotation(left.basis[:hidden], panels, rng))
        chain.warm_up(SWEEPS)
    noise = [np.ones_like(view.noise) for view in chain.views]
    return Survey(rank, False, noise, groups, *first[1:])


def _groups(chain: Chain, rng: np.random.Generator) -> list[np.ndarray]:
    unlinked = [view for view in chain.views if view.panel.whitener is None]
    if not unlinked:
        return []
    searched = np.concatenate([[v in unlinked] * v.features for v in chain.views])
    residuals = np.hstack([view.residuals(chain.scores) for view in unlinked])
    return [np.flatnonzero(searched)[group] for group in tight_groups(residuals, rng)]
