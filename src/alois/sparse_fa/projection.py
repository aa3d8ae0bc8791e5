"""Scores for anyone, from whichever cells that person has, with the loadings held fixed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from alois.core.data.views import view_slices
from alois.core.parallel.kernels import kernel
from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.chain import Posterior

BLOCK_CELLS = 2_000_000  # of the precision matrices of people with gaps, held at once


class Projection(NamedTuple):
    """A linear model of the views: x = intercept + scores' loadings + noise."""

    loadings: np.ndarray  # factors by the features of all views
    weights: np.ndarray  # the loadings times the inverse covariance of the noise
    uncertainty: np.ndarray  # factors by views: what unsure loadings add to a score's precision
    prior: np.ndarray  # the precision matrix of the scores, before any view is seen
    intercept: np.ndarray

    @classmethod
    def of(cls, posterior: Posterior, panels: Sequence[ScaledView]) -> "Projection":
        """The rule that a posterior gives, with the loadings' uncertainty as further precision."""
        loadings, noise = posterior.loadings, posterior.noise
        columns = view_slices([panel.values.shape[1] for panel in panels])
        weights = [
            p.weights(loadings[:, c], noise[c]) for p, c in zip(panels, columns, strict=True)
        ]
        variance = np.maximum(posterior.squares - loadings**2, 0) / noise
        uncertainty = np.column_stack([variance[:, view].sum(axis=1) for view in columns])
        return cls(
            loadings, np.hstack(weights), uncertainty, posterior.precision, posterior.intercept
        )

    def arranged(self, rows: np.ndarray, signs: np.ndarray) -> "Projection":
        """The factors in this order, each times its sign."""
        column = signs.astype(np.float32)[:, None]
        return Projection(
            column * self.loadings[rows],
            column * self.weights[rows],
            self.uncertainty[rows],
            column * self.prior[np.ix_(rows, rows)] * column.T,
            self.intercept,
        )

    def scores(self, panels: Mapping[int, ScaledView], sizes: Sequence[int]) -> np.ndarray:
        """Factors by people. `panels` holds the views that are there, by their positions."""
        rank, columns = len(self.prior), view_slices(sizes)
        people = len(next(iter(panels.values())).values)
        scores, views = np.zeros((people, rank)), list[Any]()
        for view, panel in panels.items():
            weights, loadings = self.weights[:, columns[view]], self.loadings[:, columns[view]]
            scores += panel.values @ weights.T
            # The intercept rides along as one more factor, whose score is known to be 1.
            model = np.vstack([loadings, self.intercept[columns[view]]])
            parts = (np.ascontiguousarray(part.T, np.float32) for part in (weights, model))
            views.append(
                (panel, (weights @ model.T).astype(float), *parts, self.uncertainty[:, view])
            )
        if not rank:
            return scores.T
        # Those without a gap share one matrix, and each of the others has their own.
        has_gaps = np.any([panel.missing.any(axis=1) for panel in panels.values()], axis=0)
        others, step = np.flatnonzero(has_gaps), max(1, BLOCK_CELLS // (rank + 1) ** 2)
        if len(rows := np.flatnonzero(~has_gaps)):
            shared = self._information(views, rows[:1])[0]
            scores[rows] = np.linalg.solve(shared[:, :-1], (scores[rows] - shared[:, -1]).T).T
        for rows in (others[start : start + step] for start in range(0, len(others), step)):
            own = self._information(views, rows)
            pulls = scores[rows] - own[:, :, -1]
            scores[rows] = np.linalg.solve(own[:, :, :-1], pulls[..., None])[..., 0]
        return scores.T

    def _information(self, views: Sequence[Any], rows: np.ndarray) -> np.ndarray:
        """Each person's precision matrix of the scores, with the intercept's column after it."""
        information = np.pad(self.prior, ((0, 0), (0, 1)))[None].repeat(len(rows), 0)
        for panel, *arrays in views:
            _add_view(information, panel.missing[rows], *arrays)
        return information


@kernel
def _add_view(
    information: np.ndarray,
    missing: np.ndarray,
    whole: np.ndarray,
    weights: np.ndarray,
    model: np.ndarray,
    uncertainty: np.ndarray,
) -> None:
    """To each person's information, add the `whole` view's less that of the person's gaps."""
    for person in range(len(information)):
        gaps, own = np.flatnonzero(missing[person]), information[person]
        if len(gaps) < len(weights):
            own += whole
            for c in range(len(own)):
                own[c, c] += uncertainty[c] * (1 - len(gaps) / len(weights))
            if len(gaps):
                own -= np.dot(weights[gaps].T, model[gaps])
