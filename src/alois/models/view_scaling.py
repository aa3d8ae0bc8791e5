"""Taking covariates out of a view and bringing its features to one scale."""

from typing import NamedTuple

import numpy as np

from alois.solvers.factors.panel import Panel

CLIP = 4.0  # standard deviations
BLOCK_CELLS = 2_000_000


class ViewScaling(NamedTuple):
    """Scaled values are (x - design @ effects) / scale, cut to [low, high]."""

    effects: np.ndarray  # columns of the design by features
    scale: np.ndarray  # zero for a feature that the covariates use up
    limits: np.ndarray  # low and high, by features

    @classmethod
    def learn(cls, values: np.ndarray, design: np.ndarray, unit_range: bool) -> "ViewScaling":
        """To mean 0 and variance 1 with outliers cut or, as in the paper, to the range 0 to 1."""
        parts = [_learn(values[:, block], design, unit_range) for block in _blocks(values, design)]
        return cls(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))

    def of_features(self, keep: np.ndarray) -> "ViewScaling":
        return ViewScaling(*(part[..., keep] for part in self))

    def panel(self, values: np.ndarray, design: np.ndarray) -> Panel:
        scaled, missing = np.empty(values.shape, np.float32), np.isnan(values, order="C")
        for block in _blocks(values, design):
            residuals = values[:, block] - design @ self.effects[:, block]
            scaled[:, block] = np.clip(residuals / self.scale[block], *self.limits[:, block])
        scaled[missing] = 0
        counts = np.maximum(len(values) - missing.sum(axis=0), 1)
        clipped = np.maximum(1 - np.einsum("ij,ij->j", scaled, scaled) / counts, 0)
        return Panel(scaled, missing, clipped.astype(np.float32), design.shape[1])


def _blocks(values: np.ndarray, design: np.ndarray) -> list[slice]:
    width = max(1, BLOCK_CELLS // max(len(values), design.shape[1] ** 2))
    return [slice(start, start + width) for start in range(0, values.shape[1], width)]


def _learn(values: np.ndarray, design: np.ndarray, unit_range: bool) -> ViewScaling:
    observed = ~np.isnan(values)
    counts = np.maximum(observed.sum(axis=0), 1)
    filled = np.where(observed, values, 0).astype(float)
    level = filled.sum(axis=0) / counts
    centred = (filled - level) * observed
    effects = _regress(centred, observed, design)
    residuals = (centred - design @ effects) * observed
    effects[0] += level

    def spread(of: np.ndarray) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->j", of, of) / counts)

    plain = spread(residuals)
    useful = (
        (plain > 1e-4 * spread(centred))
        & (plain > 1e-7 * np.abs(level))
        & (counts > design.shape[1] + 1)
    )
    if unit_range:
        effects[0] += residuals.min(axis=0)
        limits = np.tile([[0], [np.inf]], len(plain))
        return ViewScaling(effects, np.ptp(residuals, axis=0) * useful, limits)
    # One wild value must not set the unit, so the scale is that of the values once they are cut.
    scale = spread(np.clip(residuals, -CLIP * plain, CLIP * plain))
    offset = np.clip(residuals, -CLIP * scale, CLIP * scale).sum(axis=0) / counts
    effects[0] += offset
    limits = np.array([[-CLIP], [CLIP]]) - offset / np.maximum(scale, 1e-300)
    return ViewScaling(effects, scale * useful, limits)


def _regress(centred: np.ndarray, observed: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Least squares for each feature on the people who have it."""
    width = design.shape[1]
    present = observed.any(axis=1)
    steady = 1e-8 * np.eye(width)  # a level may be empty among a feature's people
    moments = design.T @ centred
    effects = np.linalg.solve(design[present].T @ design[present] + steady, moments)
    gappy = ~observed[present].all(axis=0)
    if gappy.any():
        outer = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
        grams = (observed[:, gappy].T @ outer).reshape(-1, width, width) + steady
        effects[:, gappy] = np.linalg.solve(grams, moments.T[gappy, :, None])[..., 0].T
    return effects
