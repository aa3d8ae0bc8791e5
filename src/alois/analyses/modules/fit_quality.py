"""How much of each view the modules account for."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alois.prepare.scaled_view import Panel

SHOWN_CELLS = 1000  # of each view, for the scatter plot
BLOCK_CELLS = 2_000_000


def quality_tables(
    panels: dict[str, Panel],
    loadings: Sequence[np.ndarray],
    scores: np.ndarray,
    names: Sequence[str],
    intercepts: Sequence[np.ndarray],
) -> dict[str, pd.DataFrame]:
    """`variance` by view and module, `reconstruction` by view, and a sample of cells.

    A view is modelled as its intercept plus scores times loadings, on the scale of its panel.
    """
    variance, whole, cells = [], [], []
    for (view, panel), own, level in zip(panels.items(), loadings, intercepts, strict=True):
        # The intercept rides along as a last module, whose score is 1.
        used, weights = np.pad(scores, ((0, 1), (0, 0)), constant_values=1), np.vstack([own, level])
        width = max(1, BLOCK_CELLS // len(panel.values))
        blocks = [slice(start, start + width) for start in range(0, weights.shape[1], width)]
        sums = [
            _sums(panel.values[:, b], ~panel.missing[:, b], used, weights[:, b]) for b in blocks
        ]
        count, x, y, xx, yy, xy, gap, floor, total, *alone, _ = np.sum(sums, axis=0)
        total = total or np.nan  # a single person has no variance to explain
        variance += [(name, view, share / total) for name, share in zip(names, alone, strict=True)]
        spread = np.sqrt(max((xx - x * x / count) * (yy - y * y / count), 0))
        correlation = (xy - x * y / count) / spread if spread else np.nan
        whole.append(
            (view, 1 - (xx - 2 * xy + yy) / total, correlation, gap / (x - floor or np.nan))
        )
        cells.append(_some_cells(panel, used, weights).assign(view=view))
    return {
        "variance": pd.DataFrame(variance, columns=["module", "view", "explained"]),
        "reconstruction": pd.DataFrame(
            whole, columns=["view", "explained", "pooled_correlation", "relative_error"]
        ),
        "reconstructed_cells": pd.concat(cells)[["view", "observed", "fitted"]],
    }


def _sums(
    values: np.ndarray, observed: np.ndarray, scores: np.ndarray, loadings: np.ndarray
) -> list[float]:
    seen = observed.astype(np.float32)
    counts = np.maximum(seen.sum(axis=0), 1)
    fitted = scores.T @ loadings * seen
    centred = (values - values.sum(axis=0) / counts) * seen
    # Each module alone, with its score centred among the people who have each feature.
    energy = scores**2 @ seen - (scores @ seen) ** 2 / counts
    alone = (loadings * (2 * scores @ centred - loadings * energy)).sum(axis=1, dtype=float)
    terms = seen, values, fitted, values**2, fitted**2, values * fitted, np.abs(values - fitted)
    # The paper's relative error divides by the mean of non-negative data, hence the floor.
    floor = values.min(axis=0) * counts
    return [*(term.sum(dtype=float) for term in (*terms, floor, centred**2)), *alone]


def _some_cells(panel: Panel, scores: np.ndarray, loadings: np.ndarray) -> pd.DataFrame:
    size = panel.values.size
    drawn = np.random.default_rng(0).choice(size, min(size, SHOWN_CELLS), replace=False)
    rows, columns = np.divmod(drawn[~panel.missing.flat[drawn]], panel.values.shape[1])
    fitted = np.einsum("ci,ci->i", scores[:, rows], loadings[:, columns])
    cells = pd.DataFrame({"observed": panel.values[rows, columns], "fitted": fitted})
    return cells.astype(float).round(3).sort_values(["observed", "fitted"])  # in no person's order
