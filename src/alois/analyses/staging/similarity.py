"""A spectrum's similarity to the training spectra, and the limit below which it is declined."""

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

from alois.analyses.staging.preprocessing.peak_grid import PeakHeights
from alois.analyses.staging.study import LabelledSpectra
from alois.core.errors import InputError
from alois.prepare.whitening import MIN_PEOPLE
from alois.supervised.labels import mean_by

_MIN_MARGIN = 0.2  # of correlation, for training spectra that hardly vary
# Of `height_spread` to the fit's. A square root gives 0.5, and a logarithm less. Another
# instrument's own effects on the peaks can only widen the spread, so that limit is looser.
_SPREAD_RATIOS = 0.65, 3.0
_MIN_COMPARED_PEAKS = 8  # of a spectrum, for a standard deviation


def typical_spectra(study: LabelledSpectra, measured: PeakHeights) -> np.ndarray:
    """The mean square-root heights of each stage and of each batch that is not tiny, in rows."""
    roots, batch = _root_heights(measured), pd.factorize(study.batch)[0]
    is_large = pd.Series(study.person).groupby(batch).nunique().to_numpy() >= MIN_PEOPLE
    return np.vstack([mean_by(study.stage[study.person], roots), mean_by(batch, roots)[is_large]])


def height_spread(heights: np.ndarray, typical: np.ndarray) -> float:
    """The SD of a spectrum's log heights over that of the same peaks' typical ones, or else 0.

    It is the geometric mean over spectra. A change of unit leaves it alone, but no power does.
    """
    used = (heights > 0) & (typical > 0)
    own, usual = (
        np.ma.log(np.ma.array(np.broadcast_to(side, used.shape), mask=~used)).std(axis=1)
        for side in (heights, typical)
    )
    ratios = np.ma.log(own / usual)[used.sum(axis=1) >= _MIN_COMPARED_PEAKS].compressed()
    return float(np.exp(ratios.mean())) if len(ratios) else 0.0


def refuse_other_scale(spread: float, fitted_spread: float) -> None:
    """Refuse spectra whose intensities were transformed otherwise than the fit's."""
    low, high = np.multiply(_SPREAD_RATIOS, fitted_spread)
    if spread and fitted_spread and not low <= spread <= high:
        raise InputError(
            f"On a log scale, the peaks of these spectra differ {spread / fitted_spread:.2g} times "
            "as much as in the fit, so one of the two seems to hold logarithms or square roots. "
            "Give the intensities in the same units and transformation as in the fit."
        )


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
