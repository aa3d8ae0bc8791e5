"""The paper's model of modules: OSJNMF-C from a random start, and members by z-score."""

from collections.abc import Sequence

import numpy as np

from alois.models.modules.module_model import ModuleFit, ModuleModel, Seed
from alois.solvers.factors.panel import Panel
from alois.solvers.nmf.joint_nmf import Factors, objective
from alois.solvers.nmf.starts import random_start

MEMBER_Z = 1.5


class PaperModules(ModuleModel):
    def fit(self, rank: int, seed: Seed) -> ModuleFit:
        solution = self.factorise(self.start(rank, seed))
        scores, loadings = solution.factors
        # Restarts are compared on the last objective, so that one is exact.
        exact = objective(self.matrix(), self.sizes, solution.factors, self.penalties, self.graphs)
        views = [loadings[:, columns] for columns in self.views]
        cuts = [
            v.mean(axis=1, keepdims=True) + MEMBER_Z * v.std(axis=1, keepdims=True) for v in views
        ]
        faded = scores.std(axis=1) * loadings.max(axis=1) == 0
        return ModuleFit(
            scores,
            loadings,
            np.full(loadings.shape, np.nan, np.float32),
            np.hstack([view > cut for view, cut in zip(views, cuts, strict=True)])
            & ~faded[:, None],
            faded,
            {},
            np.append(solution.objectives[:-1], exact),
            solution.converged,
        )

    def start(self, rank: int, seed: Seed) -> Factors:
        return random_start(self.matrix(), rank, np.random.default_rng(seed))

    def matrix(self, start: Factors | None = None, panels: Sequence[Panel] = ()) -> np.ndarray:
        return np.hstack([panel.with_gaps() for panel in panels or self.panels])
