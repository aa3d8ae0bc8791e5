"""A spectrum's similarity to the training spectra, and the limit below which it is declined."""

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

from alois.analyses.staging.preprocessing.peak_grid import PeakHeights
from alois.analyses.staging.study import LabelledSpectra
from alois.supervised.labels import mean_by

_MIN_AVERAGED_PEOPLE = 3  # people; the mean of fewer would be close to somebody's own spectrum
_MIN_MARGIN = 0.2  # of correlation, for training spectra that hardly vary


def typical_spectra(study: LabelledSpectra, measured: PeakHeights) -> np.ndarray:
    """The mean square-root heights of each stage and of each batch, in rows."""
    roots, means = _root_heights(measured), []
    for names in (study.stage[study.person], study.batch):
        group = pd.factorize(names)[0]
        people = pd.Series(study.person).groupby(group).nunique().to_numpy()
        means.append(mean_by(group, roots)[people >= min(_MIN_AVERAGED_PEOPLE, people.max())])
    return np.vstack(means)


def similarity(measured: PeakHeights, typical: np.ndarray) -> np.ndarray:
    """Each spectrum's highest correlation with a typical one, over root heights.

    A list's peaks that match no reference peak take part, against a typical height of zero.
    """
    roots = _root_heights(measured)
    count = roots.shape[1] + np.array([[len(unmatched)] for unmatched in measured.unmatched])
    total = roots.sum(axis=1, keepdims=True) + [[np.sqrt(s).sum()] for s in measured.unmatched]
    squares = (roots**2).sum(axis=1, keepdims=True) + [[s.sum()] for s in measured.unmatched]
    covariance = roots @ typical.T - total * typical.sum(axis=1) / count
    spectrum_variation = squares - total**2 / count
    typical_variation = (typical**2).sum(axis=1) - typical.sum(axis=1) ** 2 / count
    norms = np.sqrt(np.maximum(spectrum_variation * typical_variation, 1e-24))
    return (covariance / norms).max(axis=1)


def _root_heights(measured: PeakHeights) -> np.ndarray:
    return np.sqrt(np.hstack([measured.heights, measured.between]))


def similarity_threshold(held_out: np.ndarray) -> float:
    """The 5th percentile of the held-out similarities, minus max(0.2, 2 robust SDs).

    It lies well below their range, since another day's spectra are a little less similar.
    """
    robust_sd = median_abs_deviation(held_out, scale="normal")
    return float(np.quantile(held_out, 0.05) - max(_MIN_MARGIN, 2 * robust_sd))
