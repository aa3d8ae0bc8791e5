"""`StableICA`: many FastICA runs, matched into components that each carry a stability."""

from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.stats import skew
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from alois.analyses.signatures.ica.icasso import PrincipalAxes, match_runs, principal_axes
from alois.core.errors import InputError
from alois.core.parallel.runner import Runner
from alois.stats.fast_ica import Unmixing, fast_ica, nearest_orthogonal

MIN_COMPONENT_STABILITY = 0.8  # the stability from which a component counts as reproducible
MAX_COMPONENTS = 50  # that "auto" will choose
_SURVEY_RANKS, _SURVEY_RUNS = 6, 15  # a coarse, quick search; the chosen rank gets all runs
_RUNS_PER_TASK = 5  # one run is too short to be worth sending to a worker
_PATIENCE = 10  # iterations without progress, after which a run stops
_FLOATS = (np.float64, np.float32)


class StableICA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Independent gene signatures, with the features as the observations.

    X (people x features) is about `scores @ components_`, and it is the rows of `components_`
    that are independent. Give expression on a log scale.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" tries several ranks, up to the number of principal axes that stand above the noise,
        and takes the smallest that gives the most stable components.
    n_restarts : int
        FastICA runs, each from its own random rotation.
    scaling : "center" or "standardize"
        Subtract each feature's mean, or else give each person a mean of 0 and a variance of 1.
    max_iter, tol
        When one run stops, as in scikit-learn's `FastICA`. A run also ends once ten iterations
        have made its components no less Gaussian.
    n_jobs : int or None
        Threads for the runs. The result is the same for any number.
    random_state : int, RandomState or None

    Attributes
    ----------
    components_ : (n_components_, n_features)
        Uncorrelated z-scores, each row skewed to the right, by falling variance explained.
    stability_ : (n_components_,)
        Mean |r| among the matched estimates, less their mean |r| to all others.
    frequency_ : (n_components_,)
        The share of runs that found the component.
    explained_variance_ratio_ : (n_components_,)
    survey_ : dict
        For each rank that was tried, the stabilities of its components.
    mean_ : (n_features,) or None
    n_components_, n_iter_ : int
    converged_ : float
        The share of runs that met `tol`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"})],
        "n_restarts": [Interval(Integral, 2, None, closed="left")],
        "scaling": [StrOptions({"center", "standardize"})],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        n_restarts: int = 100,
        scaling: str = "center",
        max_iter: int = 200,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.n_restarts = n_restarts
        self.scaling = scaling
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any = None, *, runner: Runner | None = None, max_rank: int | None = None
    ) -> Self:
        """Fit the components to X. A `runner` runs the restarts in place of `n_jobs` threads."""
        self._validate_params()
        values = validate_data(self, X, dtype=_FLOATS, ensure_min_samples=2, ensure_min_features=2)
        runner = runner or Runner(self.n_jobs or 1)
        seed = check_random_state(self.random_state).randint(2**31)
        self.mean_ = values.mean(axis=0, dtype=float) if self.scaling == "center" else None
        with runner.step("Whitening"):
            axes = self._whiten(values)
        self.survey_: dict[int, np.ndarray] = {}
        automatic = self.n_components == "auto"
        rank = (
            self._choose_rank(axes, max_rank, seed, runner)
            if automatic
            else len(axes.sums_of_squares)
        )
        runs = self._restart("ICA runs", axes.whitened[:rank], self.n_restarts, seed, runner)
        self._set_components(runs, axes, rank)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each person's scores: the least-squares coefficients on the components."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=_FLOATS, reset=False)
        return ica_scores(values, self.components_, self.mean_)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The values that scores stand for, apart from each person's own level and scaling."""
        check_is_fitted(self)
        return check_array(X) @ self.components_ + (0 if self.mean_ is None else self.mean_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _whiten(self, values: np.ndarray) -> PrincipalAxes:
        automatic = self.n_components == "auto"
        wanted = MAX_COMPONENTS if automatic else int(self.n_components)
        axes = principal_axes(_centre(values, self.mean_), wanted)
        if len(axes.sums_of_squares) < (1 if automatic else wanted):
            raise InputError(
                f"These {len(values):,} samples of {values.shape[1]:,} features vary along only "
                f"{len(axes.sums_of_squares)} axes, too few for ICA of rank {self.n_components}. "
                "Choose a lower rank, or remove repeated samples."
            )
        return axes

    def _choose_rank(
        self, axes: PrincipalAxes, limit: int | None, seed: int, runner: Runner
    ) -> int:
        max_rank = min(
            max(axes.signal_rank() if limit is None else limit, 2), len(axes.sums_of_squares)
        )

        def count_stable(rank: int) -> int:
            if rank not in self.survey_:
                label, runs = f"ICA at rank {rank}", min(_SURVEY_RUNS, self.n_restarts)
                unmixings = self._restart(label, axes.whitened[:rank], runs, seed, runner)
                rotations = np.array([run.rotation for run in unmixings])
                self.survey_[rank] = match_runs(rotations).stability
            return int((self.survey_[rank] >= MIN_COMPONENT_STABILITY).sum())

        min_rank = min(2, max_rank)
        ranks = np.linspace(min_rank, max_rank, _SURVEY_RANKS).round().astype(int).tolist()
        # The grid is coarse, and the rank that holds just the stable components may lie between.
        count_stable(max(min_rank, *map(count_stable, ranks)))
        return max(sorted(self.survey_), key=count_stable)

    def _restart(
        self, label: str, whitened: np.ndarray, runs: int, seed: int, runner: Runner
    ) -> list[Unmixing]:
        work = partial(_unmix, whitened.astype(np.float32), seed, self.max_iter, self.tol)
        pieces = [range(runs)[at : at + _RUNS_PER_TASK] for at in range(0, runs, _RUNS_PER_TASK)]
        return [run for piece in runner.map(label, work, pieces) for run in piece]

    def _set_components(self, runs: list[Unmixing], axes: PrincipalAxes, rank: int) -> None:
        matched = match_runs(np.array([run.rotation for run in runs]))
        # The centres come from different runs. Made orthogonal, their shares of variance add up.
        rotation = nearest_orthogonal(matched.centres)
        explained = rotation**2 @ axes.sums_of_squares[:rank] / axes.feature_sums_of_squares.sum()
        order = np.argsort(-explained, kind="stable")
        sources = rotation[order] @ axes.whitened[:rank]
        self.components_ = sources * np.where(skew(sources, axis=1) < 0, -1, 1)[:, None]
        self.explained_variance_ratio_ = explained[order]
        self.stability_ = self.survey_[rank] = matched.stability[order]
        self.frequency_ = matched.frequency[order]
        self.n_components_ = rank
        self.n_iter_ = max(run.iterations for run in runs)
        self.converged_ = float(np.mean([run.converged for run in runs]))


def ica_scores(values: np.ndarray, components: np.ndarray, mean: np.ndarray | None) -> np.ndarray:
    """Regress each person on the components. All three may be cut to the same few features."""
    centred = components - components.mean(axis=1, keepdims=True)
    return _centre(values, mean) @ np.linalg.pinv(centred)


def signal_rank(values: np.ndarray) -> int:
    """The number of principal components that stand above the noise of independent samples."""
    return principal_axes(_centre(values, values.mean(axis=0)), MAX_COMPONENTS).signal_rank()


def _centre(values: np.ndarray, mean: np.ndarray | None) -> np.ndarray:
    centred = np.subtract(values, 0 if mean is None else mean, dtype=float)
    centred -= centred.mean(axis=1, keepdims=True)
    if mean is None:
        sd = centred.std(axis=1, keepdims=True)
        centred /= np.where(sd > 0, sd, 1)
    return centred


def _unmix(
    whitened: np.ndarray, seed: int, max_iter: int, tol: float, runs: range
) -> list[Unmixing]:
    shape = len(whitened), len(whitened)
    starts = (np.random.default_rng([seed, run]).standard_normal(shape) for run in runs)
    return [
        fast_ica(whitened, start, max_iter=max_iter, tol=tol, patience=_PATIENCE)
        for start in starts
    ]
