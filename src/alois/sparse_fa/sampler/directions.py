"""Directions among people: how views are balanced in them, and what chance gives."""

from collections.abc import Iterable, Sequence

import numpy as np

from alois.prepare.scaled_view import ScaledView
from alois.stats.subspace import leading_eigenvalues


def view_weights(panels: Sequence[ScaledView]) -> np.ndarray:
    """Give each view's noise the same say in the directions among people, whatever its width.

    Together the weights bring the mean energy of a direction to one, which is the unit of the
    default penalties.
    """
    people, sizes = len(panels[0].values), np.array([panel.values.shape[1] for panel in panels])
    squared = 1 / (people + 2 * np.sqrt(people * sizes))
    energy = people * (squared @ sizes) / min(people, sizes.sum())
    return np.sqrt(squared / energy).astype(np.float32)


def balanced(
    panels: Sequence[ScaledView], values: Iterable[np.ndarray] | None = None
) -> np.ndarray:
    """The weighted views (or other values of theirs) side by side, with linkage undone."""
    people, features = len(panels[0].values), sum(panel.values.shape[1] for panel in panels)
    matrix, start = np.empty((people, features), np.float32), 0
    parts = (panel.values for panel in panels) if values is None else values
    for panel, part, weight in zip(panels, parts, view_weights(panels), strict=True):
        np.multiply(panel.independent(part), weight, out=matrix[:, start : start + part.shape[1]])
        start += part.shape[1]
    return matrix


def chance_energies(matrix: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The leading energies under random signs, which keep every size and gap and no structure."""
    rounds = int(np.clip(2e6 // matrix.size, 1, 10))
    signs = (2 * rng.integers(2, size=matrix.shape, dtype=np.int8) - 1 for _ in range(rounds))
    return np.mean([leading_eigenvalues(matrix * flips, count) for flips in signs], axis=0)


def edge_scatter(rows: int, columns: int) -> float:
    """The relative standard deviation of the largest energy of noise (Tracy-Widom)."""
    return 1.27 * (rows**-0.5 + columns**-0.5) ** (1 / 3) / (rows**0.5 + columns**0.5)
