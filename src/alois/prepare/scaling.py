"""Taking covariates out of a view and bringing its features to one scale."""

from typing import NamedTuple

import numpy as np

from alois.prepare.scaled_view import Panel
from alois.stats.correlation import unit_columns

CLIP = 4.0  # standard deviations
WILD = 15.0  # robust standard deviations
PEOPLE_SEEN = 250
BLOCK_CELLS = 2_000_000
EXACT = 1e-4  # the share of variance that rounding may leave
MOST_SEARCHED = 2000  # features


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

    def of_features(self, keep: np.ndarray | slice) -> "ViewScaling":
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

    def invert(self, scaled: np.ndarray, design: np.ndarray) -> np.ndarray:
        return (scaled * self.scale + design @ self.effects).astype(np.float32)


def robust_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and the standard deviation that its middle 70% would imply."""
    ordered = np.sort(values[:: 1 + len(values) // PEOPLE_SEEN], axis=0)
    last = ((~np.isnan(ordered)).sum(axis=0) - 1).clip(0)
    places = np.round(np.outer([0.15, 0.5, 0.85], last)).astype(int)
    low, middle, high = np.take_along_axis(ordered, places, axis=0)
    return middle, (high - low) / 2.073


def _tamed(values: np.ndarray) -> np.ndarray:
    """A rare wild cell, such as a code for missing, must set neither mean nor unit."""
    middle, scale = robust_scale(values)
    wild = np.abs(values - middle) > WILD * scale
    rare = (scale > 0) & (wild.sum(axis=0) <= max(2, 0.03 * len(values)))
    return np.where(wild & rare, middle + np.sign(values - middle) * CLIP * scale, values)


def _blocks(values: np.ndarray, design: np.ndarray) -> list[slice]:
    width = max(1, BLOCK_CELLS // max(len(values), design.shape[1] ** 2))
    return [slice(start, start + width) for start in range(0, values.shape[1], width)]


def _learn(values: np.ndarray, design: np.ndarray, unit_range: bool) -> ViewScaling:
    values = values if unit_range else _tamed(values)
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


def exact_totals(panel: Panel) -> tuple[int, ...]:
    """Features that others add up to, such as a whole volume beside its parts.

    Their noise is the others' over again, and would make a module of its own.
    """
    ordinary = ~panel.missing.any(axis=1) & (np.abs(panel.values) < CLIP - 1).all(axis=1)
    people, features = ordinary.sum(), panel.values.shape[1]
    if people < 2 * features or features > MOST_SEARCHED:
        return ()
    unit = unit_columns(panel.values[ordinary]).astype(float)
    variances, vectors = np.linalg.eigh(unit.T @ unit)
    totals = []
    # Each identity gives up its largest term, which for a sum of like parts is the sum.
    for identity in (identities := vectors[:, variances < EXACT].T):
        totals.append(int(np.abs(identity).argmax()))
        identities -= np.outer(identities[:, totals[-1]], identity / identity[totals[-1]])
    return tuple(sorted(totals))
