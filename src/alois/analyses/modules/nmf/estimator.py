"""OSJNMF-C as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from alois.analyses.modules.nmf.hals import Tiles
from alois.analyses.modules.nmf.penalties import Penalties
from alois.analyses.modules.nmf.solver import Factors, Solution, objective, solve
from alois.analyses.modules.nmf.starts import nonnegative_scores, random_start, svd_start
from alois.core.data.views import view_slices
from alois.core.errors import InputError
from alois.core.parallel.threads import Map, thread_map
from alois.sparse_fa.graphs import Graph, Graphs, dense_graphs, sparse_graphs

_PENALTIES = ("link", "graphnet", "orthogonality", "ridge", "sparsity")


class JointNMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Non-negative scores W, shared by all views, and loadings H, with X close to W H.

    With the default arguments this is plain NMF on X as given. NaN cells are left out of the loss.
    `alois.analyses.modules.nmf.solver` gives the objective and the updates.

    Parameters
    ----------
    n_components
        The rank.
    views
        The number of columns of X in each view, in order. By default X is one view.
    link, graphnet, orthogonality, ridge, sparsity
        The weights lambda, beta, alpha, gamma 1 and gamma 2. With any of them but no
        orthogonality, each row of H is held to norm 1.
    graphs
        "sparse" or "dense" to build them from the correlations in X, or a mapping from the views'
        positions (u, v), u <= v, to a non-negative matrix, dense or sparse.
    init
        "svd" or "random". Any restart after the first is random.
    n_init
        Restarts. The one with the lowest objective is kept.
    max_iter, tol
        Stop after `max_iter` sweeps, or once a sweep gains less than `tol` of the squared error.
    n_jobs
        Threads. By default, as many as BLAS may use. They do not change the result.

    Attributes
    ----------
    components_
        H, components by features.
    objective_curve_
        The objective after each sweep; between products with dense graphs, an estimate.
    reconstruction_err_
        The Frobenius norm of X - W H over the observed cells.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{
            name: [Interval(Integral, 1, None, closed="left")]
            for name in ("n_components", "n_init", "max_iter")
        },
        **{name: [Interval(Real, 0, None, closed="left")] for name in (*_PENALTIES, "tol")},
        "views": ["array-like", None],
        "graphs": [StrOptions({"sparse", "dense"}), Mapping],
        "init": [StrOptions({"svd", "random"})],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int = 10,
        *,
        views: Sequence[int] | None = None,
        link: float = 0.0,
        graphnet: float = 0.0,
        orthogonality: float = 0.0,
        ridge: float = 0.0,
        sparsity: float = 0.0,
        graphs: str | Mapping[tuple[int, int], Any] = "sparse",
        init: str = "svd",
        n_init: int = 1,
        max_iter: int = 500,
        tol: float = 1e-5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.views = views
        self.link = link
        self.graphnet = graphnet
        self.orthogonality = orthogonality
        self.ridge = ridge
        self.sparsity = sparsity
        self.graphs = graphs
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the factorisation."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit the factorisation, and return the scores W."""
        self._validate_params()
        data_matrix = self._validated(X, reset=True)
        sizes = [data_matrix.shape[1]] if self.views is None else [int(size) for size in self.views]
        if sum(sizes) != data_matrix.shape[1] or min(sizes) < 1:
            raise InputError(
                f"views={sizes} must share out the {data_matrix.shape[1]} columns of X."
            )
        penalties = Penalties(*(float(getattr(self, name)) for name in _PENALTIES))
        matrix, unit = _in_float32(data_matrix, may_rescale=not penalties)
        graphs = self._graphs(matrix, sizes) if self.link or self.graphnet else {}
        seeds = check_random_state(self.random_state).randint(2**31, size=self.n_init)

        def restart(index: int, each: Map = map) -> Solution:
            if index or self.init == "random":
                start = random_start(matrix, self.n_components, np.random.default_rng(seeds[index]))
            else:
                start = svd_start(matrix, sizes, self.n_components, each)
            data = Tiles(matrix, sizes)
            return solve(
                data, start, penalties, graphs, max_iter=self.max_iter, tol=self.tol, each=each
            )

        with thread_map(self.n_jobs) as each:
            if self.n_init == 1:
                best = restart(0, each)
            else:
                solutions = each(restart, range(self.n_init))
                best = min(
                    solutions, key=lambda s: objective(matrix, sizes, s.factors, penalties, graphs)
                )
        scores, loadings = best.factors if penalties else _balanced(best.factors)
        self.components_ = loadings.astype(data_matrix.dtype)
        self.objective_curve_ = best.objectives * unit**2
        self.reconstruction_err_ = unit * best.error**0.5
        self.n_iter_, self.converged_ = len(best.objectives), best.converged
        return np.ascontiguousarray(scores.T, data_matrix.dtype) * unit

    def transform(self, X: Any) -> np.ndarray:
        """Each row's best non-negative scores for the fitted loadings."""
        check_is_fitted(self)
        data_matrix = self._validated(X, reset=False)
        return nonnegative_scores(data_matrix, self.components_, self.ridge).astype(
            data_matrix.dtype
        )

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The reconstruction W H, from scores W."""
        check_is_fitted(self)
        return check_array(X) @ self.components_

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validated(self, X: Any, reset: bool) -> np.ndarray:
        kinds = [np.float64, np.float32]
        data_matrix = validate_data(
            self, X, reset=reset, dtype=kinds, ensure_all_finite="allow-nan"
        )
        if np.fmin.reduce(data_matrix, axis=None) < 0:
            raise InputError("Negative values in data passed to JointNMF. Shift X above zero.")
        return data_matrix

    def _graphs(self, matrix: np.ndarray, sizes: list[int]) -> Graphs:
        if isinstance(self.graphs, str):
            build = dense_graphs if self.graphs == "dense" else sparse_graphs
            return build([matrix[:, columns] for columns in view_slices(sizes)])
        graphs = {key: g if isinstance(g, Graph) else Graph(g) for key, g in self.graphs.items()}
        for (u, v), graph in graphs.items():
            if not 0 <= u <= v < len(sizes) or graph.weights.shape != (sizes[u], sizes[v]):
                raise InputError(f"The graph {(u, v)} does not fit views of sizes {sizes}.")
        return graphs


def _in_float32(data_matrix: np.ndarray, may_rescale: bool) -> tuple[np.ndarray, float]:
    """Sums of squares must fit float32, so data of an extreme scale are brought near one."""
    largest = float(np.fmax.reduce(data_matrix, axis=None))
    if np.isnan(largest):
        raise InputError("X holds no value: every cell is missing.")
    if largest == 0 or 1e-6 < largest < 1e8:
        return data_matrix.astype(np.float32, copy=False), 1.0
    if not may_rescale:
        raise InputError(
            f"X reaches {largest:.3g}. Penalties depend on scale: bring X nearer to 1."
        )
    return (data_matrix / largest).astype(np.float32), largest


def _balanced(factors: Factors) -> Factors:
    """Without penalties the scale of a component is free. Give both of its sides one norm."""
    left, right = (np.linalg.norm(part, axis=1, keepdims=True) for part in factors)
    ratio = np.sqrt(np.divide(right, left, out=np.ones_like(left), where=left * right > 0))
    return Factors(factors.scores * ratio, factors.loadings / ratio)
