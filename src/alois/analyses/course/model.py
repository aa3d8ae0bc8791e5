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
_POWERS = (1, 2, 4)
_STAGE_BANDWIDTH = 0.1  # of the stages; their shares are smoothed, so no order can lean on a gap


class Model(NamedTuple):
    """Without `orders`, all markers rise in proportion: there is severity, but no order."""

    marker: np.ndarray  # of each event. A marker's events stand together, the lowest first
    threshold: np.ndarray  # of each event
    top: np.ndarray  # each marker's z-score at the end of the course
    orders: np.ndarray  # subtypes by positions: the event there
    shares: np.ndarray  # of the subtypes
    stage_shares: np.ndarray  # a row each for the other people, the controls, and everyone
    covariance: np.ndarray
    spread: np.ndarray  # by stage
    floor: np.ndarray  # each marker's z-score at the start; below 0 if some controls are ill
    power: np.ndarray  # one number: how late a marker leaves its floor for its first event

    @classmethod
    def published(
        cls, marker: np.ndarray, threshold: np.ndarray, top: np.ndarray, orders: np.ndarray
    ) -> "Model":
        """The model with equal shares, and independent noise of variance 1."""
        subtypes, stages = max(len(orders), 1), len(marker) + 1
        shares = np.full(subtypes, 1 / subtypes), np.full((3, stages), 1 / stages)
        noise = np.eye(len(top)), np.ones(stages)
        return cls(marker, threshold, top, orders, *shares, *noise, 0 * top, np.ones(1, int))

    @property
    def curves(self) -> tuple[np.ndarray, ...]:
        """All that `stage_means` needs besides an order."""
        return self.marker, self.threshold, self.floor, self.top, self.power

    @property
    def means(self) -> np.ndarray:
        """The expected z-scores: subtypes by stages by markers."""
        if not len(self.orders):
            return np.linspace(self.floor, self.top, len(self.spread))[None]
        return np.array([stage_means(order, self.curves) for order in self.orders])


@kernel
def stage_means(order: np.ndarray, curves: tuple) -> np.ndarray:
    """Each marker runs from its floor through its events to its top, in straight lines.

    Up to its first event, it follows a power of the way there. Stage k lies halfway between events
    k and k + 1.
    """
    marker, threshold, floor, top, power = curves
    events, markers = len(order), len(top)
    means, last, reached = (
        np.zeros((events + 1, markers)),
        np.zeros(markers, np.int64),
        floor.copy(),
    )
    for place in range(events + markers):
        if place < events:
            b, at, value = marker[order[place]], place + 1, threshold[order[place]]
        else:
            b, at, value = place - events, events + 1, top[place - events]
        for stage in range(last[b], at):
            share = way = (stage - last[b] + 0.5) / (at - last[b])
            for _ in range(power[0] - 1 if last[b] == 0 else 0):
                share *= way
            means[stage, b] = reached[b] + (value - reached[b]) * share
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
    is_control: np.ndarray | None = None  # known in the fit, and never used to stage anyone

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


class Study(NamedTuple):
    """The z-scores of one sample of each person, and how to fit them."""

    z: np.ndarray
    is_control: np.ndarray
    is_published: bool = False
    seed: int = 0

    def of_rows(self, rows: np.ndarray) -> "Study":
        """The study of some of the people."""
        return self._replace(z=self.z[rows], is_control=self.is_control[rows])

    def under(self, model: Model) -> Samples:
        """The samples with this model's noise."""
        return Samples(self.z, model.covariance, self.is_control)


def posterior(model: Model, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's probabilities of subtype and stage, and its log likelihood."""
    _, _, counts, constant = samples.terms
    joint = samples.distances(model.means) / (-2 * model.spread)
    group = np.full(len(counts), 2) if samples.is_control is None else samples.is_control * 1
    joint += np.log(model.shares)[:, None] + np.log(model.stage_shares)[group, None]
    joint -= counts[:, None, None] * np.log(model.spread) / 2
    largest = joint.max(axis=(1, 2), keepdims=True)
    joint = np.exp(joint - largest)
    total = joint.sum(axis=(1, 2), keepdims=True)
    return joint / total, (np.log(total) + largest).ravel() + constant


def log_likelihoods(model: Model, study: Study) -> np.ndarray:
    """Each sample's log likelihood."""
    return posterior(model, study.under(model))[1]


def updated(model: Model, study: Study) -> Model:
    """One step of EM for everything but the orders. The published model has only its shares."""
    samples, is_published = study.under(model), study.is_published
    if len(model.orders) and not is_published:
        tried = (model._replace(power=np.array([power])) for power in _POWERS)
        model = max(tried, key=lambda one: posterior(one, samples)[1].sum())
    weights = posterior(model, samples)[0]
    shares = weights[:, :, 1 - is_published :].sum(axis=(0, 2)) + 0.01  # so that none is zero
    model = model._replace(shares=shares / shares.sum())
    if is_published:
        return model
    # That the controls lie early ties the course to the disease, and not to any skewed marker.
    groups = np.array([~study.is_control, study.is_control, np.ones(len(weights))])
    counts, stages = groups @ weights.sum(axis=1), np.linspace(0, 1, len(model.spread))
    near = np.exp(-(((stages[1:, None] - stages[1:]) / _STAGE_BANDWIDTH) ** 2) / 2)
    smooth = np.c_[counts[:, 0] + 1, counts[:, 1:] @ (near / near.sum(axis=0)).T + 1 / len(stages)]
    spreads = 1 + np.outer(_GROWTHS, stages)
    squares = np.einsum("ick,ick->k", weights, samples.distances(model.means))
    cells = samples.terms[2] @ weights.sum(axis=1)
    # Each growth is judged at its own best overall variance.
    deviance = cells.sum() * np.log((squares / spreads).sum(axis=1)) + np.log(spreads) @ cells
    model = model._replace(
        stage_shares=smooth / smooth.sum(axis=1, keepdims=True), spread=spreads[deviance.argmin()]
    )
    scaled = (weights / model.spread).reshape(len(weights), -1)
    by_pattern = np.zeros((len(samples.precisions), scaled.shape[1]))
    np.add.at(by_pattern, samples.patterns[1], scaled)
    for end in "floor", "top":
        model = _with_end(model, end, samples, scaled, by_pattern)
    return model._replace(covariance=_covariance(model, samples, scaled, by_pattern))


def _with_end(
    model: Model, end: str, samples: Samples, weights: np.ndarray, by_pattern: np.ndarray
) -> Model:
    """The means are linear in the floors and in the tops, which generalised least squares gives."""
    size, ends = len(model.top), {"floor": model.floor, "top": model.top}
    base, unit = (
        model._replace(**{end: np.full(size, value)}).means.reshape(-1, size)  # type: ignore[arg-type]
        for value in (0.0, 1.0)
    )
    slopes, information = unit - base, np.tensordot(by_pattern.T, samples.precisions, 1)
    pulls = weights.T @ samples.terms[0] - np.einsum("kab,kb->ka", information, base)
    normal = np.einsum("ka,kab,kb->ab", slopes, information, slopes) + np.eye(size)
    ends[end] = np.linalg.solve(normal, (slopes * pulls).sum(axis=0) + ends[end])
    highest = np.zeros(size)
    highest[model.marker] = model.threshold * bool(len(model.orders))
    return model._replace(floor=ends["floor"].clip(max=0), top=np.maximum(ends["top"], highest))


def _covariance(
    model: Model, samples: Samples, weights: np.ndarray, by_pattern: np.ndarray
) -> np.ndarray:
    """Of each pair of markers among those who have both, shrunk towards the identity."""
    size, known = len(model.top), ~np.isnan(samples.z)
    values, means = np.nan_to_num(samples.z), model.means.reshape(-1, size)
    cross = values.T @ (weights @ means * known)
    of_means = (by_pattern @ _outer(means) * _outer(~samples.patterns[0])).sum(axis=0)
    squares = values.T * weights.sum(axis=1) @ values - cross - cross.T + of_means.reshape(size, -1)
    counts = known.T @ known.astype(float) + size
    covariance = (squares + size * np.eye(size)) / counts
    sizes, axes = np.linalg.eigh(with_shrunk_correlations(covariance, counts))
    return np.asarray(axes * sizes.clip(_MIN_EIGENVALUE) @ axes.T)


def with_shrunk_correlations(covariance: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Shrink all correlations by the share of their squares that is sampling variance.

    This is the estimator of Schäfer and Strimmer (2005), with the variance (1 - r²)² / n.
    """
    variances, is_pair = np.diag(covariance), ~np.eye(len(covariance), dtype=bool)
    squared = (covariance**2 / np.outer(variances, variances))[is_pair]
    noise = ((1 - squared.clip(max=1)) ** 2 / counts[is_pair]).sum()
    return np.where(is_pair, max(1 - noise / max(squared.sum(), 1e-12), 0), 1) * covariance


def _outer(rows: np.ndarray) -> np.ndarray:
    return np.asarray((rows[:, :, None] * rows[:, None]).reshape(len(rows), -1))
