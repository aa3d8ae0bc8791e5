"""How like the training spectra a new one is, and the limit below which it is declined."""

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

from alois.analyses.staging.preprocessing.peak_grid import Measured
from alois.analyses.staging.study import LabelledSpectra
from alois.supervised.labels import mean_by

_SMALLEST_GROUP = 3  # people; the mean of fewer would be close to somebody's own spectrum
_LEAST_MARGIN = 0.2


def typical_spectra(study: LabelledSpectra, measured: Measured) -> np.ndarray:
    """The mean root heights, for each stage and each batch."""
    roots, found = _roots(measured), []
    for names in (study.stage[study.person], study.batch):
        group = pd.factorize(names)[0]
        people = pd.Series(study.person).groupby(group).nunique().to_numpy()
        found.append(mean_by(group, roots)[people >= min(_SMALLEST_GROUP, people.max())])
    return np.vstack(found)


def likeness(measured: Measured, typical: np.ndarray) -> np.ndarray:
    """Each spectrum's highest correlation with a typical one, over root heights.

    A list's peaks that match no reference peak take part, against a typical height of zero.
    """
    roots = _roots(measured)
    count = roots.shape[1] + np.array([[len(strays)] for strays in measured.strays])
    total = roots.sum(axis=1, keepdims=True) + [[np.sqrt(s).sum()] for s in measured.strays]
    squares = (roots**2).sum(axis=1, keepdims=True) + [[s.sum()] for s in measured.strays]
    covariance = roots @ typical.T - total * typical.sum(axis=1) / count
    own = squares - total**2 / count
    theirs = (typical**2).sum(axis=1) - typical.sum(axis=1) ** 2 / count
    return (covariance / np.sqrt(np.maximum(own * theirs, 1e-24))).max(axis=1)


def _roots(measured: Measured) -> np.ndarray:
    return np.sqrt(np.hstack([measured.heights, measured.between]))


def lowest_ordinary(held_out: np.ndarray) -> float:
    """The limit, from the likeness of spectra to models that had not seen them.

    It lies well below the ordinary range, since another day's spectra are a little less alike.
    """
    spread = median_abs_deviation(held_out, scale="normal")
    return float(np.quantile(held_out, 0.05) - max(_LEAST_MARGIN, 2 * spread))
