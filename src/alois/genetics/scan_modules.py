"""Modules that the scan finds: each is the few features on which one locus acts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alois.genetics.feature_loci import Locus


class ScanModel(NamedTuple):
    """How anyone is scored on the scan's modules. Each array has one row a module.

    Let z be a person's factor scores, and e the residuals of that person's features from the factor
    model, with 0 for a missing value. The scores are then

        s = weights e + factor_weights z.

    A locus that shows only in the residuals has `factor_weights` of 0. Otherwise they add back the
    fitted values, so that s is a weighted sum of the features themselves. `loadings` are the
    features' regressions on s. They describe the module, and enter no score.
    """

    weights: np.ndarray
    factor_weights: np.ndarray
    loadings: np.ndarray

    @classmethod
    def of(cls, modules: Sequence["ScanModule"], factors: int, features: int) -> "ScanModel":
        """The model of these modules, of which there may be none."""
        widths = features, factors, features
        model = cls(*(np.zeros((len(modules), width), np.float32) for width in widths))
        for row, module in enumerate(modules):
            model.weights[row, module.locus.features] = module.weights
            model.factor_weights[row] = module.factor_weights
            model.loadings[row, module.locus.features] = module.loadings
        return model


class ScanModule(NamedTuple):
    """One locus as a module. `weights` and `loadings` run over the locus's features."""

    locus: Locus
    weights: np.ndarray
    factor_weights: np.ndarray
    loadings: np.ndarray
    scores: np.ndarray  # of the scanned cohort

    @classmethod
    def of(cls, locus: Locus, values: np.ndarray, factor_loadings: np.ndarray) -> "ScanModule":
        """Weight each feature by its correlation with the lead SNP, for a score of variance 1.

        `values` (people by the locus's features) are those in which the locus was found.
        """
        centred = np.nan_to_num(values - np.nanmean(values, axis=0))
        weights = locus.r / np.nanstd(values, axis=0)
        weights /= (centred @ weights).std() * np.copysign(1, locus.r.sum())
        scores = centred @ weights
        factor_weights = factor_loadings[:, locus.features] @ weights * locus.is_marginal
        return cls(locus, weights, factor_weights, scores @ centred / len(scores), scores)
