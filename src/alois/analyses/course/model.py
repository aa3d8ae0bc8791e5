"""The z-score model of Young et al. (2018): its likelihood, and all its parts but the orders.

A sample of subtype c at stage k is normal, with the mean mu[c, k] that the subtype's order of
events gives, and the covariance spread[k] * covariance. The published model is the case of an
identity covariance and equally likely stages.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alois.core.parallel.kernels import kernel

_MIN_EIGENVALUE = 0.02  # of the noise; two copies of one marker would else have none
_GROWTHS = np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 5, 8])  # of the variance, up to the last stage
_STAGE_BANDWIDTH = 0.1  # of the stages; their shares are smoothed, so no order can lean on a gap


class Model(NamedTuple):
    """Without `orders`, all markers rise in proportion: there is severity, but no order."""

    marker: np.ndarray  # of each event. A marker's events stand together, the lowest first
    threshold: np.ndarray  # of each event
    top: np.ndarray  # each marker's z-score at the end of the course
    orders: np.ndarray  # subtypes by positions: the event there
    shares: np.ndarray  # of the subtypes
    stage_shares: np.ndarray
    covariance: np.ndarray
    spread: np.ndarray  # by stage

    @classmethod
    def published(
        cls, marker: np.ndarray, threshold: np.ndarray, top: np.ndarray, orders: np.ndarray
    ) -> "Model":
        """The model with equal shares, and independent noise of variance 1."""
        subtypes, stages = max(len(orders), 1), len(marker) + 1
        shares = np.full(subtypes, 1 / subtypes), np.full(stages, 1 / stages)
        return cls(marker, threshold, top, orders, *shares, np.eye(len(top)), np.ones(stages))

    @property
    def means(self) -> np.ndarray:
        """The expected z-scores: subtypes by stages by markers."""
        if not len(self.orders):
            return np.outer(np.linspace(0, 1, len(self.spread)), self.top)[None]
        return np.array(
            [stage_means(o, self.marker, self.threshold, self.top) for o in self.orders]
        )


@kernel
def stage_means(
    order: np.ndarray, marker: np.ndarray, threshold: np.ndarray, top: np.ndarray
) -> np.ndarray:
    """Each marker runs in straight lines from 0 through its events to its top.

    Stage k lies halfway between events k and k + 1.
    """
    events, markers = len(order), len(top)
    means, last = np.zeros((events + 1, markers)), np.zeros(markers, np.int64)
    reached = np.zeros(markers)
    for place in range(events + markers):
        if place < events:
            b, at, value = marker[order[place]], place + 1, threshold[order[place]]
        else:
            b, at, value = place - events, events + 1, top[place - events]
        slope = (value - reached[b]) / (at - last[b])
        for stage in range(last[b], at):
            means[stage, b] = reached[b] + slope * (stage - last[b] + 0.5)
        last[b], reached[b] = at, value
    return means


@dataclass(frozen=True)
class Samples:
    """Z-scores with gaps, and the terms of their normal density for one covariance.

    If P is the precision of all markers, that of a pattern of gaps is P - U'U, where U has a row
    for each gap.
    """

    z: np.ndarray
    covariance: np.ndarray

    @cached_property
    def patterns(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pattern's mask of gaps, and each sample's pattern."""
        gaps = np.isnan(self.z)
        codes = gaps @ (1 << np.arange(gaps.shape[1]))
        _, first, pattern = np.unique(codes, return_index=True, return_inverse=True)
        return gaps[first], pattern

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """P, each pattern's U among rows of zeros, and the log determinant of its covariance."""
        gaps, precision = self.patterns[0], np.linalg.inv(self.covariance)
        both = gaps[:, :, None] & gaps[:, None]
        root = np.linalg.cholesky(np.where(both, precision, np.eye(len(precision))))
        lost = 2 * np.log(root.diagonal(axis1=1, axis2=2)).sum(axis=1)
        removed = np.linalg.solve(root, precision * gaps[:, :, None])
        return precision, removed, np.linalg.slogdet(self.covariance)[1] + lost

    @cached_property
    def precisions(self) -> np.ndarray:
        """Each pattern's precision matrix, with zeros for its gaps."""
        precision, removed, _ = self.factors
        return np.asarray(precision - removed.mT @ removed)

    @cached_property
    def terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each sample's Pz, its z'Pz, its number of markers, and the log of its normal constant."""
        pattern, values = self.patterns[1], np.nan_to_num(self.z)
        pulls = np.einsum("ij,ijk->ik", values, self.precisions[pattern])
        counts = (~np.isnan(self.z)).sum(axis=1)
        constant = -(self.factors[2][pattern] + counts * np.log(2 * np.pi)) / 2
        return pulls, np.vecdot(pulls, values), counts, constant

    def distances(self, means: np.ndarray) -> np.ndarray:
        """Squared Mahalanobis distances: samples by subtypes by stages."""
        flat, (pulls, squares, _, _) = means.reshape(-1, means.shape[-1]), self.terms
        of_means = self.precisions.reshape(len(self.precisions), -1) @ _outer(flat).T
        distances = squares[:, None] - 2 * pulls @ flat.T + of_means[self.patterns[1]]
        return np.asarray(distances.reshape(len(self.z), *means.shape[:2]))


def posterior(model: Model, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's probabilities of subtype and stage, and its log likelihood."""
    _, _, counts, constant = samples.terms
    joint = samples.distances(model.means) / (-2 * model.spread)
    joint += np.log(np.outer(model.shares, model.stage_shares))
    joint -= counts[:, None, None] * np.log(model.spread) / 2
    largest = joint.max(axis=(1, 2), keepdims=True)
    joint = np.exp(joint - largest)
    total = joint.sum(axis=(1, 2), keepdims=True)
    return joint / total, (np.log(total) + largest).ravel() + constant


def log_likelihoods(model: Model, z: np.ndarray) -> np.ndarray:
    """Each sample's log likelihood."""
    return posterior(model, Samples(z, model.covariance))[1]


def updated(model: Model, z: np.ndarray, is_published: bool) -> Model:
    """One step of EM for everything but the orders. The published model has only its shares."""
    samples = Samples(z, model.covariance)
    weights = posterior(model, samples)[0]
    # One person's worth of each keeps every share above zero.
    shares = weights[:, :, 1 - is_published :].sum(axis=(0, 2)) + 1
    model = model._replace(shares=shares / shares.sum())
    if is_published:
        return model
    counts = weights.sum(axis=(0, 1))
    stages = np.linspace(0, 1, len(counts))
    near = np.exp(-(((stages[1:, None] - stages[1:]) / _STAGE_BANDWIDTH) ** 2) / 2)
    smooth = np.r_[counts[0] + 1, near / near.sum(axis=0) @ counts[1:] + 1 / len(counts)]
    spreads = 1 + np.outer(_GROWTHS, stages)
    squares = np.einsum("ick,ick->k", weights, samples.distances(model.means))
    cells = samples.terms[2] @ weights.sum(axis=1)
    # Each growth is judged at its own best overall variance.
    deviance = cells.sum() * np.log((squares / spreads).sum(axis=1)) + np.log(spreads) @ cells
    model = model._replace(stage_shares=smooth / smooth.sum(), spread=spreads[deviance.argmin()])
    scaled = (weights / model.spread).reshape(len(z), -1)
    by_pattern = np.zeros((len(samples.precisions), scaled.shape[1]))
    np.add.at(by_pattern, samples.patterns[1], scaled)
    model = model._replace(top=_tops(model, samples, scaled, by_pattern))
    return model._replace(covariance=_covariance(model, samples, scaled, by_pattern))


def _tops(
    model: Model, samples: Samples, weights: np.ndarray, by_pattern: np.ndarray
) -> np.ndarray:
    """The means are linear in the tops, which generalised least squares then gives."""
    size = len(model.top)
    base = model._replace(top=np.zeros(size)).means.reshape(-1, size)
    slopes = model._replace(top=np.ones(size)).means.reshape(-1, size) - base
    information = np.tensordot(by_pattern.T, samples.precisions, 1)
    pulls = weights.T @ samples.terms[0] - np.einsum("kab,kb->ka", information, base)
    normal = np.einsum("ka,kab,kb->ab", slopes, information, slopes) + np.eye(size)
    top = np.linalg.solve(normal, (slopes * pulls).sum(axis=0) + model.top)
    highest = np.zeros(size)
    highest[model.marker] = model.threshold * bool(len(model.orders))
    return np.maximum(top, highest)


def _covariance(
    model: Model, samples: Samples, weights: np.ndarray, by_pattern: np.ndarray
) -> np.ndarray:
    """Of each pair of markers among those who have both, shrunk towards the identity."""
    size, known = len(model.top), ~np.isnan(samples.z)
    values, means = np.nan_to_num(samples.z), model.means.reshape(-1, size)
    cross = values.T @ (weights @ means * known)
    of_means = (by_pattern @ _outer(means) * _outer(~samples.patterns[0])).sum(axis=0)
    squares = values.T * weights.sum(axis=1) @ values - cross - cross.T + of_means.reshape(size, -1)
    covariance = (squares + size * np.eye(size)) / (known.T @ known.astype(float) + size)
    sizes, axes = np.linalg.eigh(covariance)
    return np.asarray(axes * sizes.clip(_MIN_EIGENVALUE) @ axes.T)


def _outer(rows: np.ndarray) -> np.ndarray:
    return np.asarray((rows[:, :, None] * rows[:, None]).reshape(len(rows), -1))
