"""`NonSmoothNMF`: Kullback-Leibler nsNMF, with consensus clustering of the people."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import entr
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from alois.analyses.signatures.ica.icasso import principal_axes
from alois.analyses.signatures.nsnmf.solver import (
    Factors,
    TiledMatrix,
    consensus,
    factorise,
    fit_scores,
    smoothing_matrix,
)
from alois.core.errors import InputError
from alois.core.parallel.runner import Runner
from alois.stats.correlation import unit_columns

MAX_METAGENES = 8  # that "auto" will choose
_SUBSAMPLE_VALUES, _SUBSAMPLE_MIN_FEATURES = 320_000, 1280  # what the restarts see, for speed
_SURVEY_RUNS = 12  # at each rank that is tried; only the chosen rank gets all restarts
_DISPERSION_TOLERANCE = 0.03  # a dispersion this near the best one counts as equal to it
_Solve = Callable[[TiledMatrix, np.ndarray, np.ndarray], Factors]


class RankTrial(NamedTuple):
    """The consensus and the best fit of the restarts at one rank."""

    rank: int
    cophenetic: float
    dispersion: float
    divergence: float
    smallest_cluster: int


class NonSmoothNMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Sparse metagenes: X is about `scores @ smoothing_ @ components_`.

    X (people x features) is non-negative, so give expression on a linear scale. The smoothing
    matrix blurs the product, and both factors grow sparse to make up for it.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" tries each rank from 2 to what the data's spectrum supports (8 at most), and takes
        the largest whose consensus is as clear as the best, with no cluster under two people.
    theta : float
        The smoothing, from 0 (plain Kullback-Leibler NMF) to just under 1.
    n_restarts : int
        Runs from random starts. The one of least divergence is kept.
    max_iter, tol
        A run stops when 20 iterations gain less than `tol` of the divergence. With `tol=0` it
        makes exactly `max_iter` of the published multiplicative updates.
    max_samples : int
        The restarts, and so the consensus, see at most this many people, drawn at random.
    screen : bool
        In a table of over 320,000 values, let the restarts see only the features that vary most.
        The best run always goes on to fit every person and feature.
    n_jobs : int or None
        Threads for the runs. The result is the same for any number.
    random_state : int, RandomState or None

    Attributes
    ----------
    components_ : (n_components_, n_features)
        The metagenes, by falling total score. Each sums to 1.
    smoothing_ : (n_components_, n_components_)
    labels_ : (n_samples,)
        Each person's cluster: the metagene with their largest score.
    consensus_, consensus_samples_
        The share of restarts that put two people together, and who its rows are, in tree order.
    cophenetic_, dispersion_ : float
    stability_ : (n_components_,)
        The mean correlation of a metagene's scores with those of its match in the other restarts.
    feature_scores_ : (n_features,)
        Kim and Park's score: 1 for a feature of one metagene, 0 for one shared evenly.
    survey_ : list of RankTrial
        One for each rank that was tried. "auto" compares ranks on 12 restarts each.
    divergence_ : float
    n_components_, n_iter_ : int
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"})],
        "theta": [Interval(Real, 0, 1, closed="left")],
        "n_restarts": [Interval(Integral, 1, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "max_samples": [Interval(Integral, 2, None, closed="left")],
        "screen": ["boolean"],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        theta: float = 0.5,
        n_restarts: int = 30,
        max_iter: int = 2000,
        tol: float = 1e-4,
        max_samples: int = 250,
        screen: bool = True,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.theta = theta
        self.n_restarts = n_restarts
        self.max_iter = max_iter
        self.tol = tol
        self.max_samples = max_samples
        self.screen = screen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, runner: Runner | None = None) -> Self:
        """Fit the metagenes to X. A `runner` runs the restarts in place of `n_jobs` threads."""
        self.fit_transform(X, runner=runner)
        return self

    def fit_transform(self, X: Any, y: Any = None, *, runner: Runner | None = None) -> np.ndarray:
        """Fit the metagenes to X, and return its scores (people x metagenes)."""
        self._validate_params()
        values = self._validate(X, reset=True, ensure_min_samples=2)
        if not values.any():
            raise InputError("nsNMF needs some positive values, and these are all zero.")
        runner = runner or Runner(self.n_jobs or 1)
        seed = check_random_state(self.random_state).randint(2**31)
        solve = partial(factorise, theta=self.theta, max_iter=self.max_iter, tol=self.tol)
        people, features = self._subsample(values, seed)
        subsample = values[np.ix_(people, features)]
        runs = self._restart(subsample, solve, seed, runner)
        agreement = consensus(_clusters(runs))
        best = min(runs, key=lambda run: run.divergence)
        stability = _stability(best, runs)
        if subsample.shape != values.shape:
            work = partial(_extend, values, features, solve, self.theta)
            [best] = runner.map("nsNMF on all the data", work, [best.loadings])
        order = np.argsort(-best.scores.sum(axis=0), kind="stable")
        loadings = best.loadings[order].astype(float)
        self.components_ = loadings / loadings.sum(axis=1, keepdims=True)
        self.n_components_, self.stability_ = len(order), stability[order]
        self.divergence_, self.n_iter_ = best.divergence, best.iterations
        self.smoothing_ = smoothing_matrix(len(order), self.theta)
        self.feature_scores_ = kim_park_scores(self.components_)
        self.consensus_ = agreement.matrix[np.ix_(agreement.order, agreement.order)]
        self.consensus_samples_ = people[agreement.order]
        self.cophenetic_, self.dispersion_ = agreement.cophenetic, agreement.dispersion
        with runner.step("nsNMF scores"):
            scores = fit_scores(values, self.components_, self.theta)
        self.labels_ = scores.argmax(axis=1)
        return scores

    def transform(self, X: Any) -> np.ndarray:
        """Each person's non-negative scores of least divergence, given the metagenes."""
        check_is_fitted(self)
        return fit_scores(self._validate(X, reset=False), self.components_, self.theta)

    def predict(self, X: Any) -> np.ndarray:
        """Each person's cluster."""
        return np.asarray(self.transform(X)).argmax(axis=1)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The values that the model fits to these scores."""
        check_is_fitted(self)
        return check_array(X) @ self.smoothing_ @ self.components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _validate(self, X: Any, **checks: Any) -> np.ndarray:
        floats = np.float64, np.float32
        return validate_data(self, X, dtype=floats, order="C", ensure_non_negative=True, **checks)

    def _subsample(self, values: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The people and the features that the restarts see."""
        people = np.sort(np.random.default_rng(seed).permutation(len(values))[: self.max_samples])
        max_features = max(_SUBSAMPLE_VALUES // len(people), _SUBSAMPLE_MIN_FEATURES)
        if not self.screen or values.shape[1] <= max_features:
            return people, np.arange(values.shape[1])
        order = np.argsort(-_rank_one_divergence(values[people]), kind="stable")
        return people, np.sort(order[:max_features])

    def _restart(
        self, subsample: np.ndarray, solve: _Solve, seed: int, runner: Runner
    ) -> list[Factors]:
        """Try each rank in question with a few restarts, and return all those of the chosen one."""
        profile = subsample.mean(axis=0)
        work = partial(_from_random_start, TiledMatrix.of(subsample), profile, solve, seed)
        restarts, runs_by_rank = range(self.n_restarts), {}
        if self.n_components == "auto":
            for rank in range(2, _max_rank(subsample) + 1):
                starts = [(rank, run) for run in restarts[:_SURVEY_RUNS]]
                runs_by_rank[rank] = runner.map(f"nsNMF at rank {rank}", work, starts)
        self.survey_ = [_trial(runs) for runs in runs_by_rank.values()]
        rank = _choose_rank(self.survey_) if runs_by_rank else int(self.n_components)
        runs = runs_by_rank.get(rank, [])
        runs += runner.map("nsNMF runs", work, [(rank, run) for run in restarts[len(runs) :]])
        self.survey_ = self.survey_ or [_trial(runs)]
        return runs


def kim_park_scores(loadings: np.ndarray) -> np.ndarray:
    """Each feature's specificity, 1 - entropy(its loadings) / log(rank) (Kim and Park 2007)."""
    if len(loadings) == 1:
        return np.zeros(loadings.shape[1])
    entropy = entr(loadings / loadings.sum(axis=0)).sum(axis=0)
    return (1 - entropy / np.log(len(loadings))).clip(0, 1)


def _max_rank(values: np.ndarray) -> int:
    """Metagenes mix to a person's whole profile, so k of them span k - 1 axes about the mean."""
    means = values.mean(axis=0)
    logs = np.log(values[:, means > 0] / means[means > 0] + 0.1)
    logs -= logs.mean(axis=1, keepdims=True)
    axes = principal_axes(unit_columns(logs, keep_precision=True), MAX_METAGENES - 1).signal_rank()
    return max(min(axes + 1, len(values) // 3), 2)


def _clusters(runs: list[Factors]) -> np.ndarray:
    return np.array([run.scores.argmax(axis=1) for run in runs])


def _trial(runs: list[Factors]) -> RankTrial:
    agreement, best = consensus(_clusters(runs)), min(runs, key=lambda run: run.divergence)
    rank = len(best.loadings)
    smallest = int(np.bincount(best.scores.argmax(axis=1), minlength=rank).min())
    return RankTrial(rank, agreement.cophenetic, agreement.dispersion, best.divergence, smallest)


def _choose_rank(trials: list[RankTrial]) -> int:
    eligible = [trial for trial in trials if trial.smallest_cluster >= 2] or trials[:1]
    threshold = max(trial.dispersion for trial in eligible) - _DISPERSION_TOLERANCE
    return max(trial.rank for trial in eligible if trial.dispersion >= threshold)


def _rank_one_divergence(values: np.ndarray) -> np.ndarray:
    """Each feature's divergence from the fit of rank 1: what more metagenes could explain."""
    depth, totals = values.sum(axis=1, dtype=float), values.sum(axis=0, dtype=float)
    log_share = np.log(np.where(depth > 0, depth, 1) / depth.sum())
    return entr(totals) - entr(values).sum(axis=0, dtype=float) - log_share @ values


def _from_random_start(
    values: TiledMatrix, profile: np.ndarray, solve: _Solve, seed: int, start: tuple[int, int]
) -> Factors:
    """Deal the people out at random, and start every metagene near the mean profile."""
    rank, people = start[0], values.tiles.shape[1]
    rng = np.random.default_rng([seed, *start])
    scores = values.unit * (rng.dirichlet(np.full(rank, 0.3), people) + 0.02)
    return solve(values, scores, profile * rng.uniform(0.99, 1.01, (rank, len(profile))))


def _extend(
    values: np.ndarray, features: np.ndarray, solve: _Solve, theta: float, loadings: np.ndarray
) -> Factors:
    """Carry metagenes that were fitted on some features and people over to the whole table."""
    scores = fit_scores(values[:, features], loadings, theta)
    scores += 0.01 * scores.mean()  # multiplicative updates cannot leave an exact zero
    start = np.tile(values.mean(axis=0, dtype=float), (len(loadings), 1))
    start[:, features] = loadings * start[0, features].mean()
    return solve(TiledMatrix.of(values), scores * values.mean() / values[:, features].mean(), start)


def _stability(best: Factors, runs: list[Factors]) -> np.ndarray:
    kept = unit_columns(best.scores, keep_precision=True).T
    correlations = [
        kept @ unit_columns(run.scores, keep_precision=True) for run in runs if run is not best
    ]
    matched = [r[linear_sum_assignment(r, maximize=True)] for r in correlations]
    return np.mean(matched, axis=0).clip(0, 1) if matched else np.full(len(best.loadings), np.nan)
