"""The default model of modules as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

from alois.core.data.views import view_slices
from alois.core.errors import InputError
from alois.core.parallel.cluster import single_threaded_blas
from alois.core.parallel.runner import Runner
from alois.prepare.scaled_view import ScaledView
from alois.prepare.scaling import ViewScaling, exact_totals
from alois.sparse_fa.discovery import SparseFactorModel


class SparseFA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Sparse factor analysis of one or several views: the model behind `alois modules`.

    Features are standardised inside. NaN cells, and whole rows of a view, may be missing.

    Parameters
    ----------
    n_components
        The number of factors, all of which are listed. By default the data decide it, and the
        stable factors that have members are listed.
    views
        The number of columns of X in each view, in order. By default X is one view.
    n_init
        Starts, each on nine tenths of the rows. The fit goes on from their consensus.
    n_jobs
        Threads. They do not change the result.

    Attributes
    ----------
    components_
        Loadings, modules by features, in standard deviations of the feature.
    probability_
        The posterior probability that each loading is not zero, and has its sign.
    stability_
        Each score's mean correlation with its partners in the starts.
    converged_
        Whether every chain settled before its limit of sweeps.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, None, closed="left"), None],
        "views": ["array-like", None],
        "n_init": [Interval(Integral, 2, None, closed="left")],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        views: Sequence[int] | None = None,
        n_init: int = 8,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.views = views
        self.n_init = n_init
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the modules of X. `y` is ignored."""
        self._validate_params()
        given = self._read(X, reset=True, ensure_min_samples=6)
        self._sizes = [given.shape[1]] if self.views is None else [int(n) for n in self.views]
        if sum(self._sizes) != given.shape[1] or min(self._sizes) < 1:
            raise InputError(
                f"views={self._sizes} must share out the {given.shape[1]} columns of X."
            )
        if (self.n_components or 0) > min(given.shape):
            raise InputError(
                f"n_components={self.n_components} is more than n_samples = {len(given)} and "
                f"n_features = {given.shape[1]} allow."
            )
        scaling = ViewScaling.learn(given, np.ones((len(given), 1)), unit_range=False)
        self._scaling = scaling._replace(scale=np.where(scaling.scale > 0, scaling.scale, np.inf))
        panels = [replace(panel, totals=exact_totals(panel)) for panel in self._panels(given)]
        seed = check_random_state(self.random_state).randint(2**31)
        with single_threaded_blas():
            found = SparseFactorModel(panels, {}).discover(
                self.n_components, self.n_init - 1, (seed,), Runner(self.n_jobs or 1)
            )
        rows = found.by_size(found.listed if self.n_components is None else None)
        fit = found.fit.arranged(rows)
        self._projection = found.projection_led_by(rows)
        self.components_, self.probability_ = fit.loadings.astype(given.dtype), fit.probability
        self.stability_, self.converged_ = found.stability[rows], fit.converged
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each row's expected scores, from the cells that it has."""
        check_is_fitted(self)
        given = self._read(X, reset=False)
        assert self._projection
        scores = self._projection.scores(dict(enumerate(self._panels(given))), self._sizes)
        return scores[: len(self.components_)].T.astype(given.dtype)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The values that these scores predict, in the units of the fitted data."""
        check_is_fitted(self)
        scaled = check_array(X) @ self.components_
        return scaled * np.nan_to_num(self._scaling.scale, posinf=0) + self._scaling.effects

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any, **checks: Any) -> np.ndarray:
        kinds = [np.float64, np.float32]
        return validate_data(self, X, dtype=kinds, ensure_all_finite="allow-nan", **checks)

    def _panels(self, given: np.ndarray) -> list[ScaledView]:
        level = np.ones((len(given), 1))
        columns = view_slices(self._sizes)
        return [self._scaling.of_features(view).panel(given[:, view], level) for view in columns]
