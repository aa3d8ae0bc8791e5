"""The `default` model: a blend of ridge and sparse logistic regression and a forest."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from alois.analyses.staging.study import LabelledSpectra, balanced_weight
from alois.evaluate.blending import best_model, blend, blend_shares
from alois.evaluate.folds import person_folds
from alois.models.staging.person_forest import Forest, grow_forest
from alois.solvers.elastic_net import LinearModels, fit_elastic_nets

PARTS = ("logistic", "sparse_logistic", "forest")
_RIDGE, _LASSO = np.geomspace(10, 0.002, 7), np.geomspace(0.15, 0.002, 7)
# One row for each of the two regressions, from the strongest penalty to the weakest.
_L1 = np.array([np.zeros_like(_RIDGE), _LASSO])
_L2 = np.array([_RIDGE, _LASSO / 2])
_INNER_FOLDS = 5
_PEOPLE_FOR_EQUAL_SHARES = 5.0


@dataclass(frozen=True)
class DefaultModel:
    coefficients: np.ndarray  # stages x the two regressions x peaks
    intercepts: np.ndarray
    forest: Forest
    sharpness: float  # the power that calibrates the forest's vote shares
    shares: np.ndarray

    @classmethod
    def fit(
        cls, study: LabelledSpectra, scaled: np.ndarray, *, trees: int, seed: int
    ) -> "DefaultModel":
        """Penalties, calibration and shares are all chosen on held-out people of `study`."""
        weight = balanced_weight(study.stage)
        paths = _held_out_regressions(study, scaled, seed)
        chosen = [0, 1], [best_model(study.stage, path, weight) for path in paths]
        linear = fit_elastic_nets(
            scaled, study.stage[study.person], study.spectrum_weight, _L1[chosen], _L2[chosen]
        )
        forest, unseen = grow_forest(scaled, study.person, study.stage, n_trees=trees, seed=seed)
        sharpness = _calibrate(study.stage, study.by_person(unseen), weight)
        held_out = np.array([*paths[chosen], study.by_person(_sharpen(unseen, sharpness))])
        shares = blend_shares(study.stage, held_out, weight, prior=_PEOPLE_FOR_EQUAL_SHARES)
        return cls(*linear, forest, sharpness, shares)

    def probabilities(self, scaled: np.ndarray) -> dict[str, np.ndarray]:
        """Spectra by stages, for the blend and for each of its parts."""
        linear = LinearModels(self.coefficients, self.intercepts).probabilities(scaled)
        parts = np.array([*linear, _sharpen(self.forest.probabilities(scaled), self.sharpness)])
        return {"default": blend(self.shares, parts), **dict(zip(PARTS, parts, strict=True))}


def _held_out_regressions(study: LabelledSpectra, scaled: np.ndarray, seed: int) -> np.ndarray:
    """The two regressions x penalties x people x stages."""
    found = np.empty((_L1.size, len(scaled), len(study.stages)))
    folds = min(_INNER_FOLDS, len(study.stage))
    for fold in person_folds(study.stage, folds=folds, repeats=1, seed=seed):
        inside, train = np.isin(study.person, fold.train), study.with_people(fold.train)
        labels, weight = train.stage[train.person], train.spectrum_weight
        models = fit_elastic_nets(scaled[inside], labels, weight, _L1.ravel(), _L2.ravel())
        found[:, ~inside] = models.probabilities(scaled[~inside])
    return np.array([study.by_person(one) for one in found]).reshape(
        *_L1.shape, len(study.stage), -1
    )


def _sharpen(shares: np.ndarray, power: float) -> np.ndarray:
    return softmax(power * np.log(shares + 0.01), axis=1)


def _calibrate(stage: np.ndarray, shares: np.ndarray, weight: np.ndarray) -> float:
    """The power with the least log loss, under a mild prior for 1."""

    def loss(log_power: float) -> float:
        likelihood = _sharpen(shares, np.exp(log_power))[np.arange(len(stage)), stage]
        return float(log_power**2 - weight @ np.log(likelihood))

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x))
