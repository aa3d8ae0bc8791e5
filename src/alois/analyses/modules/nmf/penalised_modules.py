"""OSJNMF-C and its simpler kin on standardised views, with signed members.

Each feature has a free level, so the scores' zero is arbitrary and only the loadings are bound.
A feature that falls with its module is turned over before the factorisation.
"""

import numpy as np

from alois.analyses.modules.nmf.factorised import Factorised, Problem
from alois.analyses.modules.nmf.hals import Tiles
from alois.analyses.modules.nmf.solver import Factors, Solution, solve
from alois.core.errors import require_finite
from alois.core.parallel.runner import Runner
from alois.sparse_fa.chain import Chain, standardised
from alois.sparse_fa.discovery import DRAWS, STABLE, SparseFactorModel
from alois.sparse_fa.graphs import Graphs, sparse_graphs
from alois.sparse_fa.module_model import SAME_MODULE, ModuleFit, Seed
from alois.sparse_fa.projection import Projection
from alois.sparse_fa.proposals import view_weights
from alois.sparse_fa.search import BURN_IN, first_scores

MAX_SWEEPS = 300  # of the solver
TOLERANCE = 1e-5  # the solver's gain in a sweep, as a share of the squared error


class PenalisedModules(Factorised, SparseFactorModel):
    """The joint NMF decides the scores. Its rank and starts are the default model's."""

    def quick_fit(self, rank: int | None, seed: Seed) -> ModuleFit:
        """The factors of one search that can start a factorisation.

        In an NMF, spare factors blend with the others. So those without members are left out, and
        those of linked SNPs alone, which have nothing to explain once linkage is undone.
        """
        start = super().quick_fit(rank, seed)
        unlinked = np.repeat([panel.whitener is None for panel in self.panels], self.sizes)
        kept = start.members[:, unlinked | ~unlinked.any()].any(axis=1)
        return start.arranged(np.flatnonzero(kept))

    def finish(self, start: np.ndarray, seed: Seed, runner: Runner) -> ModuleFit:
        """The factorisation from these scores, run to convergence."""
        with runner.step("Factorising from the consensus"):
            return self._fit(start, seed)

    def is_stable(self, stability: np.ndarray, start_stability: np.ndarray) -> np.ndarray:
        """Whether the searches agree on each factor's start, and the NMF kept to that module.

        Little holds an NMF's rotation, so its scores move away from those of every search.
        """
        return (np.maximum(stability, start_stability) >= STABLE) & (stability >= SAME_MODULE)

    def problem(self, rank: int, seed: Seed) -> Problem:
        """A start from the rotated principal components."""
        return self._problem_from(
            first_scores(self.panels, rank, rank, np.random.default_rng(seed))
        )

    def random_start(self, matrix: np.ndarray, rank: int, seed: Seed) -> Factors:
        """Normal scores and uniform loadings."""
        rng, size = np.random.default_rng(seed), np.float32(np.nanstd(matrix) / rank)
        scores = standardised(rng.standard_normal((rank, len(matrix))))
        return Factors(scores, size * rng.random((rank, matrix.shape[1]), np.float32))

    def factorise(self, matrix: np.ndarray, start: Factors, sweeps: int = MAX_SWEEPS) -> Solution:
        """Solve with free scores and non-negative loadings."""
        data, graphs = Tiles(matrix, self.sizes), self.graphs
        return solve(
            data, start, self.penalties, graphs, max_iter=sweeps, tol=TOLERANCE, centred=True
        )

    def data_graphs(self) -> Graphs:
        """Each feature's few strongest correlations."""
        return sparse_graphs([panel.independent(panel.values) for panel in self.panels])

    def _problem_from(self, scores: np.ndarray) -> Problem:
        scores, weights = standardised(scores), np.repeat(view_weights(self.panels), self.sizes)
        loadings = np.hstack([panel.independent(panel.slopes(scores)) for panel in self.panels])
        signs = np.where((loadings**3).sum(axis=0) < 0, np.float32(-1), np.float32(1))
        multipliers = signs * weights
        return Problem(Factors(scores, np.maximum(loadings * multipliers, 0)), multipliers)

    def _fit(self, start: np.ndarray, seed: Seed) -> ModuleFit:
        first, multipliers = self._problem_from(start)
        solution = self.factorise(self.matrix(multipliers), first)
        require_finite("The factorisation", *solution.factors)
        projection, own_terms = self._projection(solution, multipliers)
        scores = projection.scores(dict(enumerate(self.panels)), self.sizes)
        own_terms /= np.maximum(scores.std(axis=1, keepdims=True), 1e-6)
        # Signed loadings and their probabilities come from a regression on these fixed scores.
        penalised = {
            (u, v): graph
            for (u, v), graph in self.own_graphs.items()
            if (self.penalties.graphnet if u == v else self.penalties.link)
        }
        rng, by_view = np.random.default_rng(seed), [own_terms[:, view] for view in self.views]
        chain = Chain(self.panels, scores, rng, penalised, by_view)
        chain.burn_in(BURN_IN)
        chain.burn_in(DRAWS)
        return self.fit_of(chain.posterior(), chain.evidence() > 0)._replace(
            scores=scores,
            projection=projection,
            objectives=solution.objectives,
            converged=solution.converged,
        )

    def _projection(
        self, solution: Solution, multipliers: np.ndarray
    ) -> tuple[Projection, np.ndarray]:
        """The factorisation's own rule for a person's scores, and each feature's part in them."""
        scores, loadings = solution.factors
        noise = solution.error / self.people / loadings.shape[1] + 1e-12
        signed = loadings * scores.std(axis=1, keepdims=True) * multipliers / np.float32(noise)
        unit = standardised(scores)
        pairs = zip(self.panels, self.views, strict=True)
        weights = np.hstack([panel.independent(signed[:, view]) for panel, view in pairs])
        slopes = np.hstack([panel.slopes(unit) for panel in self.panels])
        prior, uncertainty = np.eye(len(unit)), np.zeros((len(unit), len(self.panels)))
        left = np.clip(1 - np.vecdot(slopes.T, slopes.T @ (unit @ unit.T / self.people)), 0, 1)
        own_terms = np.linalg.solve(weights @ slopes.T + prior, signed) * left * self.people
        projection = Projection(slopes, weights, uncertainty, prior, np.zeros_like(multipliers))
        return projection, own_terms.astype(np.float32)
