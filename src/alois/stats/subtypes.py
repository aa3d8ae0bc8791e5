"""Do people fall into groups, and how many? K-means, judged by resampling and against one mode."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression, linear_sum_assignment

from alois.stats.correlation_tails import normal_scores
from alois.stats.significance import ALPHA, permutation_p

MOST_SUBTYPES = 6
STABLE_JACCARD = 0.75  # Hennig's bound on a cluster's mean Jaccard index
SMALLEST = 5  # people, and per cent of them
RESAMPLES, NULL_COHORTS = 30, 99
_AS_STABLE = 0.02
_PEAKED = 0.5  # of the null's mode: at 0 it may be flat, and at 1 no flatter than the normal's
_STARTS, _STEPS = 4, 12


class Partitions(NamedTuple):
    """One entry for each number of groups that was tried."""

    counts: np.ndarray
    centres: list[np.ndarray]
    stability: np.ndarray  # of the least stable group
    smallest: np.ndarray
    p: np.ndarray  # allows for every number tried; NaN if none was stable, and so none tested
    chosen: int | None  # a position; None means that there are no subtypes


def partition(points: np.ndarray, rng: np.random.Generator) -> Partitions:
    """`points` is people by scores. A skewed or flat cloud splits stably too, hence the test."""
    people, points = len(points), points.astype(np.float32)
    counts = np.arange(2, min(MOST_SUBTYPES, people // (2 * SMALLEST)) + 1)
    centres = [_k_means(points[None], int(k), rng, 8 * _STARTS)[0][0] for k in counts]
    stability = np.array([_stability(points, found, rng) for found in centres])
    smallest = np.array([np.bincount(nearest(points, c), minlength=len(c)).min() for c in centres])
    sound = (stability >= STABLE_JACCARD) & (smallest >= SMALLEST * max(1, people / 100))
    p = _against_one_mode(points, counts, rng) if sound.any() else np.full(len(counts), np.nan)
    chosen = None
    if (passed := sound & (p < ALPHA)).any():
        # A merger of two true groups can be as stable as they are, so of equals the finest wins.
        chosen = int(
            np.flatnonzero(passed & (stability >= stability[passed].max() - _AS_STABLE))[-1]
        )
    return Partitions(counts, centres, stability, smallest, p, chosen)


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.asarray(_distances(points, centres).argmin(axis=-2))


def _distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Centres by points: squared, and less each point's own squared length."""
    return np.asarray(np.vecdot(centres, centres)[..., None] - 2 * centres @ points.mT)


def _k_means(
    cohorts: np.ndarray, k: int, rng: np.random.Generator, starts: int = _STARTS
) -> tuple[np.ndarray, np.ndarray]:
    """Each cohort's centres, and the share of its variance that is left within the groups.

    Hundreds of small cohorts go at once: fitting each with scikit-learn would take seconds.
    """
    points = cohorts.repeat(starts, axis=0)
    every, lengths = np.arange(len(points)), np.vecdot(points, points)
    centres, far = points[:, :0], np.ones_like(lengths)
    for _ in range(k):  # k-means++
        drawn = (
            far.cumsum(axis=1) >= rng.random((len(far), 1)) * far.sum(1, keepdims=True)
        ).argmax(1)
        centres = np.concatenate([centres, points[every, drawn, None]], axis=1)
        far = (_distances(points, centres).min(axis=1) + lengths).clip(0)
    for _ in range(_STEPS):
        distances = _distances(points, centres)
        inside = (distances == distances.min(axis=1, keepdims=True)).astype(np.float32)
        sizes = inside.sum(axis=2, keepdims=True)
        centres = np.where(sizes > 0, inside @ points / sizes.clip(1), centres)
    left = (_distances(points, centres).min(axis=1) + lengths).mean(axis=1).reshape(-1, starts)
    best = left.argmin(axis=1) + starts * np.arange(len(cohorts))
    return centres[best], left.min(axis=1) / cohorts.var(axis=1).sum(axis=1)


def _stability(points: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> float:
    k, drawn = len(centres), rng.integers(len(points), size=(RESAMPLES, len(points)))
    own, again = (
        np.eye(k)[nearest(points, c)] for c in (centres, _k_means(points[drawn], k, rng)[0])
    )
    shared = own.T @ again
    jaccard = shared / (own.sum(axis=0)[:, None] + again.sum(axis=1)[:, None] - shared).clip(1)
    paired = [table[linear_sum_assignment(table, maximize=True)] for table in jaccard]
    return float(np.mean(paired, axis=0).min())


def _against_one_mode(
    points: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Are the groups tighter than in cohorts with the same ranks' correlation, and one mode?"""
    normal = normal_scores(points)
    root = np.linalg.qr(normal - normal.mean(axis=0), mode="r")
    # A sample's correlations overstate the true ones, so each null cohort is given them exactly.
    noise = rng.standard_normal((NULL_COHORTS, len(points), len(root)))
    latent = np.linalg.qr(noise - noise.mean(axis=1, keepdims=True))[0] @ root
    places, even = np.linspace(0, 1, len(points)), np.sort(rng.random(latent.shape), axis=1)
    shares = np.take_along_axis(even, latent.argsort(axis=1).argsort(axis=1), axis=1)
    columns = [np.interp(shares[..., j], places, _one_mode(x)) for j, x in enumerate(points.T)]
    cohorts = np.stack(columns, axis=2)
    cohorts *= points.std(axis=0) / cohorts.std(axis=1, keepdims=True).clip(1e-12)
    cohorts = np.concatenate([points[None], cohorts]).astype(np.float32)
    tight = -np.log(np.column_stack([_k_means(cohorts, k, rng)[1] for k in counts]).clip(1e-9))
    tight = (tight - tight.mean(axis=0)) / tight.std(axis=0).clip(1e-9)
    return permutation_p(tight[0], tight[1:].max(axis=1, keepdims=True))


def _one_mode(values: np.ndarray) -> np.ndarray:
    """The nearest sorted values whose gaps shrink towards one mode. Skew and tails are kept."""
    ordered = np.sort(values).astype(float)
    usual = np.diff(normal_scores(np.arange(len(ordered)))) ** _PEAKED
    gaps, fits = np.diff(ordered) / usual, []
    for mode in np.linspace(1, len(gaps) - 1, 20).astype(int):
        sides = (
            isotonic_regression(gaps[part], weights=usual[part], increasing=rises).x
            for part, rises in ((slice(mode), False), (slice(mode, None), True))
        )
        fits.append(ordered[0] + np.append(0, np.cumsum(usual * np.concatenate([*sides]))))
    return min(fits, key=lambda fit: float(np.square(fit - ordered).sum()))
