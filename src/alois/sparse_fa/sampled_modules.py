"""The default model of modules: sparse factor analysis, by Gibbs sampling."""

from functools import partial
from typing import NamedTuple

import numpy as np

from alois.core.parallel.runner import Runner
from alois.sparse_fa.module_model import ModuleFit, Seed
from alois.sparse_fa.sampler.chain import Chain, Posterior
from alois.sparse_fa.sampler.projection import Projection
from alois.sparse_fa.sampler.splits import merge_twins, split_merged
from alois.sparse_fa.sampler.survey import most_modules
from alois.sparse_fa.signed_modules import SignedModules, Start, likely_members

WARM_UP, AFTER_A_SPLIT, MOST_SPLITS, GLIMPSE = 25, 15, 4, 15  # sweeps of a start
CHAINS, MOST_SWEEPS, AVERAGED = 2, 300, 70


class _Run(NamedTuple):
    posterior: Posterior
    costs: list[float]
    settled: bool


class SampledModules(SignedModules):
    def explore(self, start: Start, exhaustive: bool, seed: Seed) -> ModuleFit:
        chain = self._chain(start, seed)
        chain.warm_up(WARM_UP)
        merge_twins(chain)
        for _ in range(MOST_SPLITS * (exhaustive and self.is_wide)):
            if not split_merged(chain, max(most_modules(self.panels), len(start.scores))):
                break
            chain.warm_up(AFTER_A_SPLIT)
            merge_twins(chain)
        return self._fit_of(_Run(chain.average(GLIMPSE), chain.costs, True))

    def finish(self, start: Start, seed: Seed, runner: Runner) -> ModuleFit:
        seeds = [(*seed, index) for index in range(CHAINS)]
        runs = runner.map("Sampling from the consensus", partial(self._run, start), seeds)
        pooled = Posterior(*(np.mean(p, 0) for p in zip(*(r.posterior for r in runs), strict=True)))
        longest = max((run.costs for run in runs), key=len)
        return self._fit_of(_Run(pooled, longest, all(run.settled for run in runs)))

    def _chain(self, start: Start, seed: Seed) -> Chain:
        rng = np.random.default_rng(seed)
        return Chain(self.panels, start.scores, rng, self.own_graphs, tight=start.tight)

    def _run(self, start: Start, seed: Seed) -> _Run:
        chain = self._chain(start, seed)
        settled = chain.settle(MOST_SWEEPS)
        return _Run(chain.average(AVERAGED), chain.costs, settled)

    def _fit_of(self, run: _Run) -> ModuleFit:
        projection = Projection.of(run.posterior, self.panels)
        probability = run.posterior.probability
        return ModuleFit(
            projection.scores(dict(enumerate(self.panels)), self.sizes),
            projection.loadings,
            probability,
            likely_members(probability),
            projection,
            np.array(run.costs),
            run.settled,
        )
