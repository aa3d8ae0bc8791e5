"""The OSJNMF-C solver: hierarchical alternating least squares (HALS) with extrapolation.

Over W >= 0 and H_v >= 0, it minimises the objective of Kong et al. (2023),

    sum_v |X_v - W H_v|^2 + gamma_1 |W|^2 + gamma_2 sum_v |H_v|_1
    + alpha sum_v |H_v H_v' - I|^2 + beta sum_v tr(H_v L_v H_v') - lambda sum_u<v tr(H_u A_uv H_v')

where A_uv links the features of two views, and L_v is the Laplacian of the graph within one.

A sweep updates H and then W, one component k at a time. With G = W'W and B = W'X,

    H_k <- max(0, H_k + (B_k - G_k H) / G_kk)

and likewise for W, with G = H H' + gamma_1 I and B = H X'. The penalties on H add a local quadratic
model to G and B (`Penalty.step`). Each factor F is then extrapolated to max(0, F + m (F -
F_previous)), with the momentum m of Ang and Gillis (2019).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alois.analyses.modules.nmf.hals import Chunk, Tiles, descend, update_loadings
from alois.analyses.modules.nmf.penalties import Penalties, Penalty, Step
from alois.core.data.views import view_slices
from alois.core.parallel.threads import Map
from alois.sparse_fa.graphs import Graphs

# Inner passes over the loadings and the scores. A penalty's quadratic model holds only nearby.
PLAIN_PASSES, PENALISED_PASSES = (4, 8), (2, 4)
REFRESH_EVERY = 12  # sweeps between products with dense graphs
PATIENCE = 4  # sweeps over which progress is judged: one extrapolated step can stall by chance


class Factors(NamedTuple):
    """The two factors, W' and H."""

    scores: np.ndarray  # components by people
    loadings: np.ndarray  # components by features


class Solution(NamedTuple):
    """The fitted factors, and how the objective converged."""

    factors: Factors
    objectives: np.ndarray  # one for each sweep
    error: float  # the squared error after the last
    converged: bool


def solve(
    data: Tiles,
    start: Factors,
    penalties: Penalties,
    graphs: Graphs,
    *,
    max_iter: int,
    tol: float,
    each: Map = map,
    centred: bool = False,
) -> Solution:
    """Sweep until the objective falls by less than `tol` of the squared error in a sweep.

    With `centred` data, each feature's level is free, so the scores have no floor.
    """
    penalty = Penalty(penalties, graphs, data.views) if penalties else None
    state = _State(data, start, penalty, each, centred)
    lazy = state.penalty is not None and state.penalty.graph.is_lazy
    momentum, objectives, error, last = _Momentum(), [], np.inf, np.inf
    stalled = converged = False
    refreshed = 0
    for sweep in range(max_iter):
        if lazy and (stalled or sweep - refreshed >= REFRESH_EVERY):
            last += state.refresh_graphs()
            refreshed = sweep
        error, objective = state.sweep(momentum.value)
        objectives.append(objective)
        if objective > last:
            state.restart_momentum(
                plain_step=momentum.value == 0 and objective - last > 1e-5 * error
            )
        momentum.update(improved=objective <= last)
        last = objective
        recent = objectives[-PATIENCE - 1 :]
        stalled = sweep >= PATIENCE and max(recent) - min(recent) < tol * PATIENCE * error
        if converged := stalled and (not lazy or refreshed == sweep):
            break
    return Solution(Factors(state.scores, state.loadings), np.array(objectives), error, converged)


def objective(
    matrix: np.ndarray, sizes: Sequence[int], factors: Factors, penalties: Penalties, graphs: Graphs
) -> float:
    """The exact objective, with missing cells left out."""
    scores, loadings = factors
    views = view_slices(sizes)
    penalty = Penalty(penalties, graphs, views)
    penalty.graph.refresh(loadings)
    penalty.move_to(loadings, _view_grams(loadings, views))
    rows = range(0, len(matrix), 64)
    residuals = (matrix[i : i + 64] - scores[:, i : i + 64].T @ loadings for i in rows)
    return sum(float(np.nansum(part**2, dtype=float)) for part in residuals) + penalty.value(scores)


class _Momentum:
    """Grows while the objective falls, and pauses when it rises (Ang and Gillis, 2019)."""

    def __init__(self) -> None:
        self.value, self._size, self._ceiling = 0.0, 0.5, 1.0

    def update(self, improved: bool) -> None:
        if improved:
            self._ceiling = min(1.0, self._ceiling * 1.01)
            self.value = self._size = min(self._ceiling, self._size * 1.08)
        elif self.value:
            self.value, self._ceiling, self._size = 0.0, self._size, self._size / 1.5


class _State:
    """The factors, each with its value before the last extrapolation."""

    def __init__(
        self, data: Tiles, start: Factors, penalty: Penalty | None, each: Map, centred: bool
    ) -> None:
        self.data, self.penalty, self.each, self.centred = data, penalty, each, centred
        self.scores, self.loadings = (np.array(part, np.float32, order="C") for part in start)
        self.extrapolated_scores, self.plain_loadings = self.scores.copy(), self.loadings.copy()
        self.damping_scale, self.passes = 1.0, PENALISED_PASSES if penalty else PLAIN_PASSES
        rank, features = self.loadings.shape
        empty = np.zeros((0, 0), np.float32)
        self._no_penalty = Step(
            np.zeros((len(data.views), rank, rank)), np.zeros(features, np.float32), empty
        )
        if penalty:
            penalty.move_to(self.loadings, _view_grams(self.loadings, data.views))
            for _ in range(3):
                self._rescale(penalty)

    def sweep(self, momentum: float) -> tuple[float, float]:
        """Update H, then W. Return the squared error and the objective."""
        squares_of_data = self.data.fill_gaps(self.extrapolated_scores, self.loadings)
        cross, view_grams = self._update_loadings(momentum)
        loading_gram, ridge = view_grams.sum(axis=0), np.zeros(cross.shape[1], np.float32)
        gram = loading_gram
        if self.penalty:
            self.penalty.move_to(self.loadings, view_grams)
            ridge_scale = (
                np.diag(loading_gram)
                if self.penalty.weights.fixes_norms
                else np.ones(len(loading_gram))
            )
            gram = loading_gram + np.diag(self.penalty.weights.ridge * ridge_scale)
        scores = self.extrapolated_scores
        if self.centred:
            scores = (np.linalg.pinv(gram, 1e-7, hermitian=True) @ cross).astype(np.float32)
        else:
            descend(scores, gram.astype(np.float32), cross, ridge, self.passes[1])
        extrapolated = scores + np.float32(momentum) * (scores - self.scores)
        self.extrapolated_scores = extrapolated if self.centred else np.maximum(extrapolated, 0)
        self.scores, exact = scores, scores.astype(float)
        error = max(squares_of_data + float(np.vdot(exact, loading_gram @ exact - 2 * cross)), 0.0)
        if not self.penalty:
            return error, error
        self._rescale(self.penalty)
        return error, error + self.penalty.value(self.scores)

    def restart_momentum(self, plain_step: bool) -> None:
        """Drop the extrapolation of W. If even a plain step overshot, take shorter ones."""
        self.extrapolated_scores = self.scores.copy()
        if plain_step:
            self.damping_scale *= 2

    def refresh_graphs(self) -> float:
        """Bring the dense graphs' product up to date, and return how the objective moves."""
        assert self.penalty
        before = self.penalty.value(self.scores)
        self.penalty.graph.refresh(self.loadings, self.each)
        self.penalty.move_to(self.loadings, _view_grams(self.loadings, self.data.views))
        return self.penalty.value(self.scores) - before

    def _update_loadings(self, momentum: float) -> tuple[np.ndarray, np.ndarray]:
        scores, basis = self.extrapolated_scores, self.data.basis
        step = self._no_penalty
        if self.penalty:
            step = self.penalty.step(scores, self.loadings, self.damping_scale)
        grams = (scores @ scores.T + step.gram).astype(np.float32)
        coordinates = scores if basis is None else scores @ basis

        def update(chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
            return update_loadings(
                self.data.values,
                chunk.bounds,
                coordinates,
                grams[chunk.view],
                step.pull,
                step.ridge,
                self.plain_loadings,
                self.loadings,
                momentum,
                self.passes[0],
            )

        cross, view_grams = np.zeros_like(coordinates), np.zeros(grams.shape)
        for chunk, parts in zip(self.data.chunks, self.each(update, self.data.chunks), strict=True):
            cross += parts[0]
            view_grams[chunk.view] += parts[1]
        return (cross if basis is None else cross @ basis.T), view_grams

    def _rescale(self, penalty: Penalty) -> None:
        factors = penalty.best_scale(self.scores)
        penalty.rescale(factors)
        self.loadings *= factors[:, None]
        self.plain_loadings *= factors[:, None]
        self.scores /= factors[:, None]
        self.extrapolated_scores /= factors[:, None]


def _view_grams(loadings: np.ndarray, views: Sequence[slice]) -> np.ndarray:
    return np.array([loadings[:, view] @ loadings[:, view].T for view in views], float)
