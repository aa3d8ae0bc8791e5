"""K-means, with k chosen by bootstrap stability (Hennig 2007) and a test of unimodality."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression, linear_sum_assignment

from alois.stats.correlation import normal_scores
from alois.stats.significance import ALPHA, permutation_p

MAX_SUBTYPES = 6  # the largest k that is tried
STABLE_JACCARD = 0.75  # Hennig's bound on a cluster's mean Jaccard index
MIN_SUBTYPE_SIZE = 5  # the least size of a cluster, both in people and in per cent
RESAMPLES, NULL_COHORTS = 30, 99  # bootstrap samples; and null data sets, so that p can reach 0.01
_STABILITY_TOLERANCE = 0.02  # Jaccard indices that differ by less count as equal
_PEAKEDNESS = 0.5  # of the null's mode: at 0 it may be flat, and at 1 no flatter than the normal's
_STARTS, _STEPS = 4, 12  # k-means++ starts, and Lloyd iterations from each


class Partitions(NamedTuple):
    """One entry for each number of groups that was tried."""

    counts: np.ndarray
    centres: list[np.ndarray]
    stability: np.ndarray  # of the least stable group
    smallest: np.ndarray
    p: np.ndarray  # allows for every number tried; NaN if none was stable, and so none tested
    passed: np.ndarray  # whether the split is stable, large enough and significant

    @property
    def chosen(self) -> int | None:
        """The position of the most stable split that passed, or None if there are no subtypes."""
        if not self.passed.any():
            return None
        # A merger of two true groups can be as stable as they are, so of equals the finest wins.
        least = self.stability[self.passed].max() - _STABILITY_TOLERANCE
        return int(np.flatnonzero(self.passed & (self.stability >= least))[-1])


def partition(points: np.ndarray, rng: np.random.Generator) -> Partitions:
    """Cluster `points` (people by scores) for each k, and choose a k if any is supported.

    A skewed or flat cloud also splits stably, so stability alone is not enough.
    """
    people, points = len(points), points.astype(np.float32)
    counts = np.arange(2, min(MAX_SUBTYPES, people // (2 * MIN_SUBTYPE_SIZE)) + 1)
    centres = [_k_means(points[None], int(k), rng, 8 * _STARTS)[0][0] for k in counts]
    stability = np.array([_stability(points, fitted, rng) for fitted in centres])
    smallest = np.array(
        [np.bincount(nearest_centre(points, c), minlength=len(c)).min() for c in centres]
    )
    admissible = (stability >= STABLE_JACCARD) & (
        smallest >= MIN_SUBTYPE_SIZE * max(1, people / 100)
    )
    p = _unimodality_p(points, counts, rng) if admissible.any() else np.full(len(counts), np.nan)
    return Partitions(counts, centres, stability, smallest, p, admissible & (p < ALPHA))


def nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The index of each point's nearest centre."""
    distances = np.vecdot(centres, centres)[..., None] - 2 * centres @ points.mT
    return np.asarray(distances.argmin(axis=-2))


def _k_means(
    cohorts: np.ndarray, k: int, rng: np.random.Generator, starts: int = _STARTS
) -> tuple[np.ndarray, np.ndarray]:
    """Each cohort's centres, and the share of its variance that is left within the groups.

    Hundreds of small cohorts go at once: fitting each with scikit-learn would take seconds.
    Centres are cohorts by starts by groups by scores.
    """
    count, people, width = cohorts.shape
    every, lengths = np.arange(count), np.vecdot(cohorts, cohorts)[:, None]
    # With a column of ones, one product gives the distances, and one the groups' sums and sizes.
    padded = np.concatenate([cohorts, np.ones_like(cohorts[..., :1])], axis=2)
    by_score = np.ascontiguousarray(padded.mT)

    def distances(centres: np.ndarray) -> np.ndarray:
        """Squared, and less each point's own squared length."""
        terms = np.concatenate([-2 * centres, np.vecdot(centres, centres)[..., None]], axis=3)
        return (terms.reshape(count, -1, width + 1) @ by_score).reshape(count, starts, -1, people)

    centres = np.empty((count, starts, k, width), np.float32)
    nearest = np.ones((count, starts, people), np.float32)
    for group in range(k):  # k-means++
        mark = rng.random((count, starts, 1)) * nearest.sum(axis=2, keepdims=True)
        drawn = (nearest.cumsum(axis=2) >= mark).argmax(axis=2)
        centres[:, :, group] = cohorts[every[:, None], drawn]
        to_new = (distances(centres[:, :, group, None])[:, :, 0] + lengths).clip(0)
        nearest = np.minimum(nearest, to_new) if group else to_new
    for _ in range(_STEPS):
        membership = distances(centres)
        np.equal(membership, membership.min(axis=2, keepdims=True), out=membership)
        totals = (membership.reshape(count, -1, people) @ padded).reshape(count, starts, k, -1)
        sums, sizes = totals[..., :-1], totals[..., -1:]
        centres = np.where(sizes > 0, sums / sizes.clip(1), centres)
    inertia = (distances(centres).min(axis=2) + lengths).mean(axis=2)
    best = centres[every, inertia.argmin(axis=1)]
    return best, inertia.min(axis=1) / cohorts.var(axis=1).sum(axis=1)


def _stability(points: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> float:
    k, drawn = len(centres), rng.integers(len(points), size=(RESAMPLES, len(points)))
    original, resampled = (
        np.eye(k)[nearest_centre(points, c)] for c in (centres, _k_means(points[drawn], k, rng)[0])
    )
    intersection = original.T @ resampled
    jaccard = intersection / (
        original.sum(axis=0)[:, None] + resampled.sum(axis=1)[:, None] - intersection
    ).clip(1)
    paired = [table[linear_sum_assignment(table, maximize=True)] for table in jaccard]
    return float(np.mean(paired, axis=0).min())


def _unimodality_p(points: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Whether the clusters are tighter than under a Gaussian copula with unimodal margins."""
    normal = normal_scores(points)
    root = np.linalg.qr(normal - normal.mean(axis=0), mode="r")
    # A sample's correlations overstate the true ones, so each null cohort is given them exactly.
    noise = rng.standard_normal((NULL_COHORTS, len(points), len(root)))
    latent = np.linalg.qr(noise - noise.mean(axis=1, keepdims=True))[0] @ root
    grid, uniform = np.linspace(0, 1, len(points)), np.sort(rng.random(latent.shape), axis=1)
    columns = [np.interp(uniform[..., j], grid, _unimodal_fit(x)) for j, x in enumerate(points.T)]
    cohorts = np.empty_like(latent)
    np.put_along_axis(cohorts, latent.argsort(axis=1), np.stack(columns, axis=2), axis=1)
    cohorts *= points.std(axis=0) / cohorts.std(axis=1, keepdims=True).clip(1e-12)
    cohorts = np.concatenate([points[None], cohorts]).astype(np.float32)
    tightness = -np.log(np.column_stack([_k_means(cohorts, k, rng)[1] for k in counts]).clip(1e-9))
    tightness = (tightness - tightness.mean(axis=0)) / tightness.std(axis=0).clip(1e-9)
    return permutation_p(tightness[0], tightness[1:].max(axis=1, keepdims=True))


def _unimodal_fit(values: np.ndarray) -> np.ndarray:
    """The nearest sorted values whose gaps shrink towards one mode. Skew and tails are kept."""
    ordered = np.sort(values).astype(float)
    normal_gaps = np.diff(normal_scores(np.arange(len(ordered)))) ** _PEAKEDNESS
    gaps, fits = np.diff(ordered) / normal_gaps, []
    for mode in np.linspace(1, len(gaps) - 1, 20).astype(int):
        sides = (
            isotonic_regression(gaps[part], weights=normal_gaps[part], increasing=rises).x
            for part, rises in ((slice(mode), False), (slice(mode, None), True))
        )
        fits.append(ordered[0] + np.append(0, np.cumsum(normal_gaps * np.concatenate([*sides]))))
    return min(fits, key=lambda fit: float(np.square(fit - ordered).sum()))
