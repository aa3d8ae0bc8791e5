"""The paper's model of modules: OSJNMF-C from random starts, and members by z-score."""

from functools import partial

import numpy as np

from alois.analyses.modules.nmf.factorised import Factorised, Problem
from alois.analyses.modules.nmf.hals import Tiles
from alois.analyses.modules.nmf.solver import Factors, Solution, objective, solve
from alois.analyses.modules.nmf.starts import random_start
from alois.core.errors import require_finite
from alois.core.parallel.runner import Runner
from alois.sparse_fa.graphs import Graphs, dense_graphs
from alois.sparse_fa.module_model import Discovery, ModuleFit, Seed, compare_fits

MEMBER_Z = 1.5  # inferred from the sizes of the paper's modules
SWEEPS, MAX_MODULES = 350, 40  # as in the paper


class PaperModules(Factorised):
    """The method of Kong et al. (2023), on features scaled to the range 0 to 1."""

    def discover(self, rank: int | None, restarts: int, seed: Seed, runner: Runner) -> Discovery:
        """The start with the lowest objective, and how the others agree with it."""
        seeds = [(*seed, 3, restart) for restart in range(restarts + 1)]
        fits = runner.map("Restarts", partial(self.fit, rank or self.usual_rank(seed)), seeds)
        best = fits.pop(int(np.argmin([fit.objectives[-1] for fit in fits])))
        likeness, chosen = zip(*(compare_fits(best, other) for other in fits), strict=True)
        stable = np.ones(len(best.scores), bool)  # the paper asks for no stability
        return Discovery(best, np.mean(likeness, axis=0), np.mean(chosen, axis=0), stable)

    def quick_fit(self, rank: int | None, seed: Seed) -> ModuleFit:
        """The factors of one random start that have members."""
        fit = self.fit(rank or self.usual_rank(seed), seed)
        return fit.arranged(np.flatnonzero(fit.members.any(axis=1)))

    def usual_rank(self, seed: Seed) -> int:
        """The paper's rule of thumb."""
        return max(1, min(MAX_MODULES, round(0.3 * min(self.people, *self.sizes))))

    def fit(self, rank: int, seed: Seed) -> ModuleFit:
        """The factorisation from one random start."""
        start, multipliers = self.problem(rank, seed)
        matrix = self.matrix(multipliers)
        solution = self.factorise(matrix, start)
        scores, loadings = solution.factors
        require_finite("The factorisation", scores, loadings)
        # Restarts are compared on the last objective, so that one is exact.
        exact = objective(matrix, self.sizes, solution.factors, self.penalties, self.graphs)
        members = [
            view > view.mean(axis=1, keepdims=True) + MEMBER_Z * view.std(axis=1, keepdims=True)
            for view in (loadings[:, columns] for columns in self.views)
        ]
        return ModuleFit(
            scores,
            loadings,
            np.full(loadings.shape, np.nan, np.float32),
            np.hstack(members) & (scores.std(axis=1, keepdims=True) > 0),
            np.full(rank, np.nan),
            None,
            np.append(solution.objectives[:-1], exact),
            solution.converged,
        )

    def problem(self, rank: int, seed: Seed) -> Problem:
        """A random start, for the views as they are."""
        ones = np.ones(sum(self.sizes), np.float32)
        return Problem(self.random_start(self.matrix(ones), rank, seed), ones)

    def random_start(self, matrix: np.ndarray, rank: int, seed: Seed) -> Factors:
        """Uniform scores and loadings, scaled to the matrix."""
        return random_start(matrix, rank, np.random.default_rng(seed))

    def factorise(self, matrix: np.ndarray, start: Factors) -> Solution:
        """Solve with non-negative scores and loadings."""
        data = Tiles(matrix, self.sizes)
        return solve(data, start, self.penalties, self.graphs, max_iter=SWEEPS, tol=1e-5)

    def data_graphs(self) -> Graphs:
        """The correlations of all pairs of features."""
        return dense_graphs([panel.with_gaps() for panel in self.panels])
