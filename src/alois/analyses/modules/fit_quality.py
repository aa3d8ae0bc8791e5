"""How much of each view the modules account for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.modules.schema import RECONSTRUCTED_CELLS, RECONSTRUCTION
from alois.interpret.schema import VARIANCE
from alois.prepare.scaled_view import ScaledView

SHOWN_CELLS = 1000  # of each view, for the scatter plot
BLOCK_CELLS = 2_000_000  # held at once, which bounds the memory


class _Sums(NamedTuple):
    """Sums over the observed cells x and their fitted values y."""

    n: float
    x: float
    y: float
    xx: float
    yy: float
    xy: float
    absolute_error: float
    minimum: float  # of each cell's feature; the paper's relative error is for non-negative data
    total_squares: float  # around each feature's mean


def quality_tables(
    panels: Mapping[str, ScaledView],
    loadings: Mapping[str, np.ndarray],
    intercepts: Mapping[str, np.ndarray],
    scores: np.ndarray,
    names: Sequence[str],
) -> dict[str, pd.DataFrame]:
    """The tables `variance`, `reconstruction` and `reconstructed_cells`.

    A view is modelled as its intercept plus scores times loadings, on the scale of its panel.
    """
    # The intercept is treated as a last module, whose score is 1.
    scores = np.pad(scores, ((0, 1), (0, 0)), constant_values=1)
    variance, reconstruction, cells = [], [], []
    for view, panel in panels.items():
        weights = np.vstack([loadings[view], intercepts[view]])
        width = max(1, BLOCK_CELLS // len(panel.values))
        blocks = [slice(start, start + width) for start in range(0, weights.shape[1], width)]
        parts = [
            _sums(panel.values[:, b], ~panel.missing[:, b], scores, weights[:, b]) for b in blocks
        ]
        overall, explained = np.split(np.sum(parts, axis=0), [len(_Sums._fields)])
        s = _Sums(*overall)
        total = s.total_squares or np.nan  # a single person has no variance to explain
        variance += [(n, view, part / total) for n, part in zip(names, explained[:-1], strict=True)]
        scale = np.sqrt(max((s.xx - s.x * s.x / s.n) * (s.yy - s.y * s.y / s.n), 0))
        r = (s.xy - s.x * s.y / s.n) / scale if scale else np.nan
        r2 = 1 - (s.xx - 2 * s.xy + s.yy) / total
        reconstruction.append((view, r2, r, s.absolute_error / (s.x - s.minimum or np.nan)))
        cells.append(_sampled_cells(panel, scores, weights).assign(view=view))
    return {
        VARIANCE.name: pd.DataFrame(variance, columns=["module", "view", "explained"]),
        RECONSTRUCTION.name: RECONSTRUCTION.from_rows(reconstruction),
        RECONSTRUCTED_CELLS.name: pd.concat(cells)[RECONSTRUCTED_CELLS.column_names],
    }


def _sums(
    values: np.ndarray, observed: np.ndarray, scores: np.ndarray, loadings: np.ndarray
) -> list[float]:
    """The fields of `_Sums`, and then the sum of squares that each module alone explains."""
    mask = observed.astype(np.float32)
    counts = np.maximum(mask.sum(axis=0), 1)
    fitted = scores.T @ loadings * mask
    centred = (values - values.sum(axis=0) / counts) * mask
    # Each score is centred among the people who have each feature.
    score_squares = scores**2 @ mask - (scores @ mask) ** 2 / counts
    explained = loadings * (2 * scores @ centred - loadings * score_squares)
    terms = mask, values, fitted, values**2, fitted**2, values * fitted, np.abs(values - fitted)
    sums = [term.sum(dtype=float) for term in (*terms, values.min(axis=0) * counts, centred**2)]
    return [*sums, *explained.sum(axis=1, dtype=float)]


def _sampled_cells(panel: ScaledView, scores: np.ndarray, loadings: np.ndarray) -> pd.DataFrame:
    size = panel.values.size
    drawn = np.random.default_rng(0).choice(size, min(size, SHOWN_CELLS), replace=False)
    rows, columns = np.divmod(drawn[~panel.missing.flat[drawn]], panel.values.shape[1])
    fitted = np.einsum("ci,ci->i", scores[:, rows], loadings[:, columns])
    cells = pd.DataFrame({"observed": panel.values[rows, columns], "fitted": fitted})
    return cells.astype(float).round(3).sort_values(["observed", "fitted"])  # in no person's order
