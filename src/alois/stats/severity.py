"""Whether clusters of people differ in pattern, or only in degree along one axis."""

from collections.abc import Sequence

import numpy as np

from alois.stats.regression.estimates import covariate_basis, residuals
from alois.stats.significance import ALPHA
from alois.stats.subtypes import MIN_SUBTYPE_SIZE, Partitions, nearest_centre, partition

# Adjusted. Two clear clusters still give this much when a fifth of the people are mislabelled.
FOLLOWS_R2 = 0.3
_UNRELATED_R2 = 0.05  # adjusted; a diagnosis that explains less of an axis is not graded along it
_ALONG_SHARE = 0.9  # of the variance between centres: with more on one axis, they lie along it
_PATTERN_R2 = 0.15  # of the second discriminant, beyond chance: with less, groups lie on a line


def differ_in_pattern(
    points: np.ndarray,
    splits: Partitions,
    severity: Sequence[np.ndarray],
    nuisance: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """For each of the `splits`, whether it passed its tests and is more than cuts along one axis.

    `severity` and `nuisance` hold one matrix for each column of that kind, with NaN for gaps.
    The axis is that of such a column, or that of a split whose groups lie on a line. One gap along
    an axis makes every finer split pass too, so these then need evidence of their own: clusters
    across the axis or, if no column gives it, a middle group that is no blend of the outer ones.
    """
    passed = splits.passed.copy()
    if not passed.any():
        return passed
    linear = passed & [_lie_on_a_line(points, centres) for centres in splits.centres]
    axis = _recorded_axis(points, [*severity, *nuisance])
    if axis is not None:
        linear |= [_share_along(centres, axis) > _ALONG_SHARE for centres in splits.centres]
    elif linear.any():
        finest = splits.centres[np.flatnonzero(linear)[-1]]
        axis = np.linalg.svd(finest - finest.mean(axis=0))[2][0]
        position = points @ axis
        if _is_no_severity(position, len(finest), severity):
            return passed
        thirds = np.digitize(position, np.quantile(position, [1 / 3, 2 / 3]))
        if _second_discriminant(points, thirds) >= _PATTERN_R2:
            return passed & ~linear
    else:
        return passed
    passed &= ~linear
    return passed & (passed.any() and _has_clusters_across(points, axis, rng))


def adjusted_r2(values: np.ndarray, column: np.ndarray) -> np.ndarray:
    """The share of each column of `values` that a covariate explains, where that is known."""
    known = ~np.isnan(column).any(axis=1)
    if known.sum() < 2 * (MIN_SUBTYPE_SIZE + column.shape[1]):
        return np.zeros(values.shape[1])
    values, basis = values[known], covariate_basis(column[known])
    unexplained = np.square(residuals(values, basis)).sum(axis=0) + 1e-30
    total = values.var(axis=0, ddof=1) + 1e-30
    return np.asarray(1 - unexplained / (len(values) - basis.shape[1] - 1) / total)


def _recorded_axis(points: np.ndarray, columns: Sequence[np.ndarray]) -> np.ndarray | None:
    """The direction in which a column moves the points, if they follow it there."""
    best, axis = FOLLOWS_R2, None
    for column in columns:
        known = ~np.isnan(column).any(axis=1)
        if known.any() and (basis := covariate_basis(column[known])).size:
            direction = np.linalg.svd(basis.T @ points[known])[2][0]
            # The direction was fitted too, and gains about this much by chance.
            chance = (points.shape[1] - 1) / known.sum()
            if (r2 := adjusted_r2(points @ direction[:, None], column)[0] - chance) >= best:
                best, axis = r2, direction
    return axis


def _is_no_severity(position: np.ndarray, groups: int, severity: Sequence[np.ndarray]) -> bool:
    """Whether the records show that the two ends of an axis are equally ill.

    Either the disease grows with the distance from the middle, or it is the same in two groups.
    Without records, two groups on one score cannot be told from cases and controls.
    """
    values = np.column_stack([position, np.abs(position - position.mean())])
    r2 = np.array([adjusted_r2(values, column) for column in severity]).reshape(-1, 2)
    if not len(r2):
        return False
    return bool(r2[:, 1].max() >= FOLLOWS_R2 if groups > 2 else r2[:, 0].max() < _UNRELATED_R2)


def _lie_on_a_line(points: np.ndarray, centres: np.ndarray) -> bool:
    """Two groups always do, so they count only if they are the high and the low of one score."""
    if len(centres) == 2:
        return bool(centres.var(axis=0).max() > _ALONG_SHARE * centres.var(axis=0).sum())
    return _second_discriminant(points, nearest_centre(points, centres)) < _PATTERN_R2


def _share_along(centres: np.ndarray, axis: np.ndarray) -> float:
    return float((centres @ axis).var() / centres.var(axis=0).sum())


def _second_discriminant(points: np.ndarray, groups: np.ndarray) -> float:
    """The second squared canonical correlation of points and groups, less its share by chance.

    It ignores the scores' weights, so a small module that marks a middle group counts in full.
    """
    scores, indicators = covariate_basis(points), covariate_basis(np.eye(groups.max() + 1)[groups])
    r = np.linalg.svd(scores.T @ indicators, compute_uv=False)
    if len(r) < 2:
        return 0.0
    chance = (scores.shape[1] - 1) * (indicators.shape[1] - 1) / (len(points) - 2)
    return float(r[1] ** 2 - chance)


def _has_clusters_across(points: np.ndarray, axis: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether the people on either side of the axis's mean form clusters once it is taken out."""
    position = points @ axis
    # The other scores determine what is left of the one that is nearest to the axis.
    across = np.delete(points - np.outer(position, axis), np.abs(axis).argmax(), axis=1)
    for side in (position > position.mean(), position <= position.mean()):
        if across.size and side.sum() >= 4 * MIN_SUBTYPE_SIZE:
            splits = partition(across[side], rng)
            if (splits.passed & (splits.p < ALPHA / 2)).any():
                return True
    return False
