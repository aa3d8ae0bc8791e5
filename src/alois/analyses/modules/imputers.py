"""Models that predict cells. Unlike modules, they use every factor that helps, stable or not."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from alois.core.parallel.runner import Runner
from alois.prepare.scaled_view import Panel
from alois.sparse_fa.module_model import Seed
from alois.sparse_fa.sampler.chain import Chain
from alois.sparse_fa.sampler.directions import balanced
from alois.sparse_fa.sampler.projection import Projection
from alois.sparse_fa.sampler.rotation import sparsest_rotation
from alois.stats.subspace import leading_directions

CHAINS, MOST_FACTORS = 6, 60
WARM_UP, AVERAGED = 50, 30


def fit_imputers(panels: Sequence[Panel], seed: Seed, runner: Runner) -> list[Projection]:
    """Chains from unlike starts. The mean of their predictions beats that of any one."""
    people, features = len(panels[0].values), sum(panel.values.shape[1] for panel in panels)
    rank = max(1, min(MOST_FACTORS, people // 2, features // 2))
    basis = leading_directions(balanced(panels), rank, rough=True)[0].T
    seeds = [(*seed, index) for index in range(CHAINS)]
    return runner.map("Fitting the imputation", partial(_sampled, panels, basis), seeds)


def _sampled(panels: Sequence[Panel], basis: np.ndarray, seed: Seed) -> Projection:
    rng = np.random.default_rng(seed)
    chain = Chain(panels, sparsest_rotation(basis, panels, rng), rng)
    chain.warm_up(WARM_UP)
    return Projection.of(chain.average(AVERAGED), panels)
