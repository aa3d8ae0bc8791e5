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
from alois.sparse_fa.graphs import Graphs, sparse_graphs
from alois.sparse_fa.module_model import ModuleFit, Seed
from alois.sparse_fa.sampler.chain import Chain, standardised
from alois.sparse_fa.sampler.directions import view_weights
from alois.sparse_fa.sampler.projection import Projection
from alois.sparse_fa.signed_modules import SignedModules, Start, likely_members

START_SWEEPS, MOST_SWEEPS, TOLERANCE = 30, 300, 1e-5
SETTLING, GLIMPSE, AVERAGED = 8, 8, 50  # draws of the loadings


class PenalisedModules(Factorised, SignedModules):
    def explore(self, start: Start, exhaustive: bool, seed: Seed) -> ModuleFit:
        return self._fit(start.scores, START_SWEEPS, GLIMPSE, seed)

    def finish(self, start: Start, seed: Seed, runner: Runner) -> ModuleFit:
        with runner.step("Factorising from the consensus"):
            return self._fit(start.scores, MOST_SWEEPS, AVERAGED, seed)

    def problem(self, rank: int, seed: Seed) -> Problem:
        rng = np.random.default_rng(seed)
        return self._problem_from(self.first_scores(self.survey(seed), rank, rng)[0].scores)

    def random_start(self, matrix: np.ndarray, rank: int, seed: Seed) -> Factors:
        rng, size = np.random.default_rng(seed), np.float32(np.nanstd(matrix) / rank)
        scores = standardised(rng.standard_normal((rank, len(matrix))))
        return Factors(scores, size * rng.random((rank, matrix.shape[1]), np.float32))

    def factorise(self, matrix: np.ndarray, start: Factors, sweeps: int = MOST_SWEEPS) -> Solution:
        data, graphs = Tiles(matrix, self.sizes), self.graphs
        return solve(
            data, start, self.penalties, graphs, max_iter=sweeps, tol=TOLERANCE, centred=True
        )

    def data_graphs(self) -> Graphs:
        return sparse_graphs([panel.independent(panel.values) for panel in self.panels])

    def _problem_from(self, scores: np.ndarray) -> Problem:
        scores, weights = standardised(scores), np.repeat(view_weights(self.panels), self.sizes)
        loadings = np.hstack([panel.independent(panel.slopes(scores)) for panel in self.panels])
        signs = np.where((loadings**3).sum(axis=0) < 0, np.float32(-1), np.float32(1))
        multipliers = signs * weights
        return Problem(Factors(scores, np.maximum(loadings * multipliers, 0)), multipliers)

    def _fit(self, start: np.ndarray, sweeps: int, draws: int, seed: Seed) -> ModuleFit:
        first, multipliers = self._problem_from(start)
        solution = self.factorise(self.matrix(multipliers), first, sweeps)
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
        chain.warm_up(SETTLING)
        posterior = chain.average(draws)
        probability = posterior.probability
        return ModuleFit(
            scores,
            posterior.loadings,
            probability,
            likely_members(probability),
            projection,
            solution.objectives,
            solution.converged,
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
