"""Signed, sparse loadings for given scores, and scores for those loadings, in turn.

Plain alternation is overconfident: a feature's own noise enters the scores, and comes back as
evidence for that feature. Each half-step here takes that echo out (the Onsager term of approximate
message passing). That calibrates the probabilities, and lets a module made of noise fade away.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from alois.solvers.graphs import Graphs
from alois.solvers.panel import Panel, spread_gaps
from alois.solvers.spike_slab import Slab, update_posterior

HOPEFUL_ROUNDS = 15
MOST_ROUNDS = 60
SETTLED = 2e-5  # mean squared change of the scores in a round
LEAST_NOISE = 0.05  # of a feature's variance; copies of one feature would otherwise take a module


class ViewProjection(NamedTuple):
    """What one view adds to a person's scores. The first two arrays are modules by features."""

    loadings: np.ndarray
    weights: np.ndarray  # the loadings times the inverse covariance of the noise
    doubt: np.ndarray  # what the uncertainty of the loadings adds to each score's precision
    centre: np.ndarray  # the mean score of the people who have the view


class Shrunk(NamedTuple):
    scores: np.ndarray  # modules by people
    probability: np.ndarray  # of membership, modules by the features of all views
    views: list[ViewProjection]


def shrink(panels: Sequence[Panel], scores: np.ndarray, graphs: Graphs | None = None) -> Shrunk:
    """Refine `scores` (modules by people). `graphs` may tell which features share modules."""
    rank = len(scores)
    views = [_View(panel, rank) for panel in panels]
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores = (0.8 * scores / np.maximum(scores.std(axis=1, keepdims=True), 1e-12)).astype(
        np.float32
    )
    # People with the same coverage of each view share one posterior covariance.
    coverage = np.ceil(20 * np.array([view.person_coverage for view in views]).T) / 20
    patterns, pattern_of = np.unique(coverage, axis=0, return_inverse=True)
    groups = [np.flatnonzero(pattern_of == index) for index in range(len(patterns))]
    covered = np.array([coverage[group].sum(axis=0) for group in groups]) > 0
    counts = covered * np.array([len(group) for group in groups])[:, None]
    steps = np.minimum(0.9, 1.5 * np.where(patterns > 0, patterns, 1).min(axis=1))
    covariances = np.tile(0.36 * np.eye(rank), (len(groups), 1, 1))
    neighbours = _Neighbours(graphs) if graphs else None
    for round_ in range(MOST_ROUNDS):
        if neighbours and round_ > 2:
            neighbours.tilt(views)
        for view, count in zip(views, counts.T, strict=True):
            uncertainty = np.tensordot(count, covariances, 1).astype(np.float32)
            view.update(scores, uncertainty, hopeful=round_ < HOPEFUL_ROUNDS)
        slopes, information, doubts = zip(*(view.evidence(scores) for view in views), strict=True)
        precisions = np.tensordot(patterns, information, 1) + np.eye(rank)
        covariances = np.linalg.inv(precisions)
        doubt = patterns @ np.array(doubts)
        slope = sum(slopes) - (1 + doubt[pattern_of].T) * scores
        gains = np.linalg.inv(precisions + doubt[:, None] * np.eye(rank)) * steps[:, None, None]
        updated = scores.copy()
        for group, gain in zip(groups, gains, strict=True):
            updated[:, group] += gain @ slope[:, group]
        updated -= updated.mean(axis=1, keepdims=True)
        # The prior gives scores a variance of one. Holding them to it speeds the learning of sizes.
        unsure = np.einsum("gcc->gc", covariances)[pattern_of].mean(axis=0)
        spread = np.sqrt(updated.var(axis=1) + unsure).astype(np.float32)
        updated /= spread[:, None]
        covariances /= np.outer(spread, spread)
        for view in views:
            view.rescale(spread)
        change, scores = np.square(updated - scores).mean(axis=1).max(), updated
        if round_ > HOPEFUL_ROUNDS + 3 and change < SETTLED:
            break
    probability = np.hstack([view.probability for view in views])
    return Shrunk(scores, probability, [view.projection(scores) for view in views])


def posterior_scores(views: Sequence[ViewProjection], panels: Sequence[Panel]) -> np.ndarray:
    """Each person's scores, from whichever cells that person has. Modules by people."""
    pairs = list(zip(views, panels, strict=True))
    rank, people = len(views[0].loadings), len(panels[0].values)
    fields = sum(view.weights @ panel.values.T for view, panel in pairs) + np.zeros((rank, people))
    wholes = [view.weights @ view.loadings.T for view, _ in pairs]
    scores = np.empty((rank, people))
    for person in range(people):
        precision = np.eye(rank)
        for (view, panel), whole in zip(pairs, wholes, strict=True):
            if panel.present[person]:
                gaps = np.flatnonzero(panel.missing[person])
                information = whole - view.weights[:, gaps] @ view.loadings[:, gaps].T
                precision += information + np.diag(
                    view.doubt * (1 - len(gaps) / panel.values.shape[1])
                )
                fields[:, person] += information @ view.centre
        scores[:, person] = np.linalg.solve(precision, fields[:, person])
    return scores


class _View:
    """The posterior of one view's loadings, and its features' noise."""

    def __init__(self, panel: Panel, rank: int) -> None:
        self.panel = panel
        features, people = panel.values.shape[1], max(int(panel.present.sum()), 1)
        counts = len(panel.values) - panel.missing.sum(axis=0)
        self.coverage = (counts / people).astype(np.float32)
        self.person_coverage = 1 - panel.missing.mean(axis=1)
        self.freedom = np.maximum(counts - panel.spent, 1).astype(np.float32)
        self.squares = np.einsum("ij,ij->j", panel.values, panel.values)
        self.slab = Slab.first_guess(rank, people)
        self.mean, self.variance, self.probability, self.tilt = (
            np.zeros((rank, features), np.float32) for _ in range(4)
        )
        self.noise = np.ones(features, np.float32)
        self.exposure: np.ndarray | int = features

    def update(self, scores: np.ndarray, uncertainty: np.ndarray, hopeful: bool) -> None:
        """`uncertainty` is the scores' posterior covariance, summed over the view's people."""
        centred = self._centred(scores)
        gram = centred @ centred.T
        product, squares = centred @ self.panel.values, self.squares
        if len(self.panel.gaps[0]):
            by_person, by_feature = centred.T.copy(), self.mean.T.copy()
            filled, extra = spread_gaps(*self.panel.gaps, by_person, by_feature, by_person)
            product, squares = product + filled.T, squares + extra
        slope = product - gram @ self.mean
        echo = uncertainty @ self.mean
        echo *= self.coverage
        product += slope - 2 * echo
        residual = squares - np.einsum("cj,cj->j", self.mean, product)
        residual += self.coverage * (np.diag(gram) @ self.variance)
        self.noise = np.maximum(residual / self.freedom + self.panel.clipped, LEAST_NOISE)
        slope -= echo
        posterior = self.mean, self.variance, self.probability
        sums = update_posterior(
            slope, gram, self.coverage, self.noise, self.slab.as_array(), self.tilt, *posterior
        )
        self.slab.learn(sums, self.exposure, hopeful)

    def evidence(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The view's pull on each score, its information on a complete person, and its doubt."""
        centred, weights = self._centred(scores), self._weights()
        information = weights @ self.mean.T
        slope = weights @ self.panel.values.T - information @ centred
        if len(self.panel.gaps[0]):
            factors = self.mean.T.copy(), centred.T.copy(), weights.T.copy()
            slope += spread_gaps(*self.panel.gaps[::-1], *factors)[0].T
        return slope, information, self._doubt()

    def rescale(self, factors: np.ndarray) -> None:
        self.mean *= factors[:, None]
        self.slab.rescale(factors)

    def projection(self, scores: np.ndarray) -> ViewProjection:
        return ViewProjection(self.mean, self._weights(), self._doubt(), self._centre(scores))

    def _centre(self, scores: np.ndarray) -> np.ndarray:
        return (
            scores @ self.panel.present.astype(np.float32) / max(int(self.panel.present.sum()), 1)
        )

    def _centred(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self._centre(scores)[:, None]) * self.panel.present

    def _doubt(self) -> np.ndarray:
        return self.variance @ (1 / self.noise)

    def _weights(self) -> np.ndarray:
        if self.panel.whitener is None:
            return self.mean / self.noise
        scale, whitener = self.noise**-0.5, self.panel.whitener
        return (whitener @ (whitener @ (self.mean * scale).T)).T * scale


class _Neighbours:
    """Raises a feature's prior odds with the share of its neighbours that are members.

    Each graph's strength is learned, so a graph that says nothing of modules changes nothing.
    """

    STRONGEST = 8.0

    def __init__(self, graphs: Graphs) -> None:
        self.arrows = [(u, v, g.weights, g.column_sums) for (u, v), g in graphs.items()]
        self.arrows += [(v, u, g.weights.T, g.row_sums) for (u, v), g in graphs.items() if u != v]
        self.strengths = np.zeros(len(self.arrows))

    def tilt(self, views: Sequence[_View]) -> None:
        tilts = [np.zeros_like(view.tilt) for view in views]
        for index, (source, target, weights, sums) in enumerate(self.arrows):
            members, view = views[source].probability, views[target]
            near = (
                (members - members.mean(axis=1, keepdims=True)) @ weights / np.maximum(sums, 1e-20)
            )
            prior = _prior(view, view.tilt)
            slope = np.vdot(view.probability - prior, near)
            curvature = np.vdot(prior * (1 - prior), near * near) + 0.1
            step = np.clip(slope / curvature, -1, 1)
            self.strengths[index] = np.clip(self.strengths[index] + step, 0, self.STRONGEST)
            tilts[target] += np.float32(self.strengths[index]) * near
        for view, tilt in zip(views, tilts, strict=True):
            view.tilt = tilt
            view.exposure = _prior(view, tilt).sum(axis=1) / (view.slab.up + view.slab.down)


def _prior(view: _View, tilt: np.ndarray) -> np.ndarray:
    return special.expit(special.logit(view.slab.up + view.slab.down)[:, None] + tilt)
