"""The default model of modules: several searches, their consensus, and the chains that follow."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from alois.core.parallel.runner import Runner
from alois.sparse_fa.chain import Chain, Posterior, standardised
from alois.sparse_fa.consensus import consensus_scores
from alois.sparse_fa.module_model import SAME_MODULE, Discovery, ModuleFit, ModuleModel, Seed
from alois.sparse_fa.oblique import rotate_obliquely
from alois.sparse_fa.projection import Projection
from alois.sparse_fa.search import BURN_IN, DUPLICATE_R, search
from alois.stats.clusters import draw_rows
from alois.stats.correlation import match_components

MEMBER_PROBABILITY = 0.8
# A member's least loading, as a share of the mean of the three largest in its view and in any view.
# In a large cohort, nearly every loading is surely not zero.
MEMBER_SIZE_IN_VIEW, MEMBER_SIZE = 0.2, 0.1
STABLE = 0.8  # the stability from which a factor is listed
START_PEOPLE = 0.9  # the share of the people in each start
CHAINS, DRAWS = 2, 60
MAX_BURN_IN = 300  # sweeps


class _Start(NamedTuple):
    """What one start found."""

    scores: np.ndarray  # for everyone, also those whom it left out
    directions: np.ndarray  # 1 or -1 for a member, else 0


class _Run(NamedTuple):
    posterior: Posterior
    evidence: np.ndarray
    deviances: list[float]
    settled: bool


class SparseFactorModel(ModuleModel):
    """Sparse factor analysis by Gibbs sampling. `gibbs` states the model."""

    def discover(self, rank: int | None, restarts: int, seed: Seed, runner: Runner) -> Discovery:
        """Search from several starts, sample from their consensus, and compare it with each."""
        seeds = [(*seed, 1, index) for index in range(restarts + 1)]
        starts = runner.map("Starts", partial(self._start, rank), seeds)
        consensus = consensus_scores([start.scores for start in starts], rank, (*seed, 3))
        fit = self.finish(consensus, (*seed, 2), runner)
        fit = fit.arranged(np.arange(len(fit.scores)), _signs(fit.scores, fit.loadings))
        stability, frequency = _agreement(fit, starts)
        matches = [match_components(consensus, s.scores)[1] for s in starts if len(s.scores)]
        stable = self.is_stable(stability, np.abs(matches).sum(axis=0) / len(starts))
        return Discovery(fit, stability, frequency, stable)

    def is_stable(self, stability: np.ndarray, start_stability: np.ndarray) -> np.ndarray:
        """Whether each factor returns, given its own stability and that of its consensus start."""
        return stability >= STABLE

    def quick_fit(self, rank: int | None, seed: Seed) -> ModuleFit:
        """One search, and a few draws from where it ends."""
        chain = search(self.panels, self.own_graphs, rank, np.random.default_rng(seed))
        chain.burn_in(2 * BURN_IN)
        return self.fit_of(chain.posterior(), np.ones(chain.rank, bool))

    def finish(self, start: np.ndarray, seed: Seed, runner: Runner) -> ModuleFit:
        """The reported fit: the pooled draws of chains that go on from these scores."""
        seeds = [(*seed, index) for index in range(CHAINS)]
        runs = runner.map("Sampling from the consensus", partial(self._run, start), seeds)
        posteriors = [run.posterior for run in runs]
        pooled = Posterior(*(np.mean(parts, axis=0) for parts in zip(*posteriors, strict=True)))
        fit = self.fit_of(pooled, np.mean([run.evidence for run in runs], axis=0) > 0)
        return fit._replace(
            r_hat=_r_hat(posteriors),
            objectives=np.array(max((run.deviances for run in runs), key=len)),
            converged=all(run.settled for run in runs),
        )

    def fit_of(self, posterior: Posterior, has_evidence: np.ndarray) -> ModuleFit:
        """The scores and members that a posterior gives. A factor without evidence has none."""
        projection = Projection.of(posterior, self.panels)
        sizes, probability = np.abs(posterior.loadings), posterior.probability
        leading = np.column_stack([np.sort(sizes[:, view])[:, -3:].mean(1) for view in self.views])
        least = np.maximum(MEMBER_SIZE_IN_VIEW * leading, MEMBER_SIZE * leading.max(1)[:, None])
        members = (probability >= MEMBER_PROBABILITY) & (sizes > least.repeat(self.sizes, axis=1))
        # Two features of one view are mostly one thing measured twice, and no module.
        counts = np.column_stack([members[:, view].sum(axis=1) for view in self.views])
        is_module = (counts.max(axis=1) > 2) | (np.count_nonzero(counts, axis=1) > 1)
        members &= (has_evidence & is_module)[:, None]
        scores = projection.scores(dict(enumerate(self.panels)), self.sizes)
        r_hat = np.full(len(scores), np.nan)
        return ModuleFit(scores, posterior.loadings, probability, members, r_hat, projection)

    def usual_rank(self, seed: Seed) -> int:
        """The number of factors that one search keeps."""
        return max(search(self.panels, {}, None, np.random.default_rng(seed)).rank, 1)

    def _start(self, rank: int | None, seed: Seed) -> _Start:
        count = max(round(START_PEOPLE * self.people), rank or 0)
        rows = draw_rows(self.people, self.clusters, count, np.random.default_rng(seed))
        fit = self.of_people(rows).quick_fit(rank, (*seed, 0))
        assert fit.projection
        scores = fit.projection.scores(dict(enumerate(self.panels)), self.sizes)
        return _Start(scores, (np.sign(fit.loadings) * fit.members).astype(np.int8))

    def _run(self, start: np.ndarray, seed: Seed) -> _Run:
        """Burn in until the deviance falls by less between blocks than it varies within one."""
        chain, settled = (
            Chain(self.panels, start, np.random.default_rng(seed), self.own_graphs),
            False,
        )
        chain.burn_in(BURN_IN)
        while not settled and len(chain.deviances) < MAX_BURN_IN:
            rotate_obliquely(chain, DUPLICATE_R)
            chain.burn_in(2 * BURN_IN)
            earlier, later = np.reshape(chain.deviances[-2 * BURN_IN :], (2, -1))
            settled = bool(earlier.mean() - later.mean() < later.std())
        chain.restart()
        evidence = []
        for _ in range(3):
            chain.run(DRAWS // 3)
            evidence.append(chain.evidence())
        return _Run(chain.posterior(), np.mean(evidence, axis=0), chain.deviances, settled)


def _r_hat(chains: Sequence[Posterior]) -> np.ndarray:
    """Gelman and Rubin's (1992) statistic for each factor's scores, pooled over the people."""
    means = np.array([chain.scores for chain in chains])
    variances = np.array([chain.score_squares for chain in chains]) - means**2
    # A score's level and scale are arbitrary.
    scales = np.sqrt(means.var(axis=2, keepdims=True) + variances.mean(axis=2, keepdims=True))
    means = (means - means.mean(axis=2, keepdims=True)) / scales
    within, between = (variances / scales**2).mean(axis=(0, 2)), means.var(axis=0, ddof=1).mean(1)
    return np.sqrt(1 + between / within.clip(1e-12), dtype=float)


def _agreement(fit: ModuleFit, starts: Sequence[_Start]) -> tuple[np.ndarray, np.ndarray]:
    """Each factor's mean |r| with its match in each start, and the share that chose each member."""
    stability, chosen = np.zeros(len(fit.scores)), np.zeros(fit.loadings.shape, np.float32)
    for start in starts:
        if len(start.scores):
            partners, r = match_components(fit.scores, start.scores)
            stability += np.abs(r)
            signs = np.sign(r) * (np.abs(r) >= SAME_MODULE)
            chosen += signs[:, None] * start.directions[partners] * fit.loadings > 0
    return stability / len(starts), chosen / len(starts)


def _signs(scores: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """A score's sign is free. Put its long tail on top or, if it has none, its larger loadings."""
    skewness = np.mean(standardised(scores) ** 3, axis=1)
    has_tail = np.abs(skewness) > 2 * np.sqrt(6 / scores.shape[1])
    return np.where(np.where(has_tail, skewness, (loadings**3).sum(axis=1)) < 0, -1, 1)
