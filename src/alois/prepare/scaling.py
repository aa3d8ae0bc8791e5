"""Taking covariates out of a view and bringing its features to one scale."""

from typing import NamedTuple

import numpy as np

from alois.prepare.scaled_view import ScaledView
from alois.stats.correlation import unit_columns

CLIP_SD = 4.0  # standard deviations; a normal value lies beyond this once in 16,000
_EXTREME_SD = 15.0  # robust standard deviations
_SAMPLED_PEOPLE = 250  # enough for a median and two quantiles
_NORMAL_RANGE_70 = 2.073  # between the 15th and 85th percentiles of the standard normal
_BLOCK_CELLS = 2_000_000  # handled at once, to bound memory
_MAX_NULL_EIGENVALUE = 1e-4  # the share of variance that rounding may leave
_MAX_SEARCHED_FEATURES = 2000  # the search takes time cubic in the features


class ViewScaling(NamedTuple):
    """A view's standardisation: (x - design @ effects) / scale, clipped to `limits`."""

    effects: np.ndarray  # columns of the design by features
    scale: np.ndarray  # zero for a feature that the covariates use up
    limits: np.ndarray  # low and high, by features

    @classmethod
    def learn(cls, values: np.ndarray, design: np.ndarray, unit_range: bool) -> "ViewScaling":
        """Learn to scale to mean 0 and variance 1 or, as in the paper, to the range 0 to 1."""
        parts = [_learn(values[:, block], design, unit_range) for block in _blocks(values, design)]
        return cls(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))

    def of_features(self, keep: np.ndarray | slice) -> "ViewScaling":
        """The scaling of some of the features."""
        return ViewScaling(*(part[..., keep] for part in self))

    def panel(self, values: np.ndarray, design: np.ndarray) -> ScaledView:
        """Residualise, standardise and clip values (people by features)."""
        scaled, missing = np.empty(values.shape, np.float32), np.isnan(values, order="C")
        for block in _blocks(values, design):
            residuals = values[:, block] - design @ self.effects[:, block]
            scaled[:, block] = np.clip(residuals / self.scale[block], *self.limits[:, block])
        scaled[missing] = 0
        counts = np.maximum(len(values) - missing.sum(axis=0), 1)
        clipped = np.maximum(1 - np.einsum("ij,ij->j", scaled, scaled) / counts, 0)
        return ScaledView(scaled, missing, clipped.astype(np.float32), design.shape[1])

    def invert(self, scaled: np.ndarray, design: np.ndarray) -> np.ndarray:
        """Return scaled values to their units, with the covariates' effects added back."""
        return (scaled * self.scale + design @ self.effects).astype(np.float32)


def robust_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and the standard deviation that its middle 70% would imply."""
    ordered = np.sort(values[:: 1 + len(values) // _SAMPLED_PEOPLE], axis=0)
    last = ((~np.isnan(ordered)).sum(axis=0) - 1).clip(0)
    places = np.round(np.outer([0.15, 0.5, 0.85], last)).astype(int)
    low, median, high = np.take_along_axis(ordered, places, axis=0)
    return median, (high - low) / _NORMAL_RANGE_70


def _winsorised(values: np.ndarray) -> np.ndarray:
    """Winsorise rare extreme cells, such as missing codes, so that they set no mean or SD."""
    median, scale = robust_scale(values)
    extreme = np.abs(values - median) > _EXTREME_SD * scale
    rare = (scale > 0) & (extreme.sum(axis=0) <= max(2, 0.03 * len(values)))
    return np.where(extreme & rare, median + np.sign(values - median) * CLIP_SD * scale, values)


def _blocks(values: np.ndarray, design: np.ndarray) -> list[slice]:
    width = max(1, _BLOCK_CELLS // max(len(values), design.shape[1] ** 2))
    return [slice(start, start + width) for start in range(0, values.shape[1], width)]


def _learn(values: np.ndarray, design: np.ndarray, unit_range: bool) -> ViewScaling:
    values = values if unit_range else _winsorised(values)
    observed = ~np.isnan(values)
    counts = np.maximum(observed.sum(axis=0), 1)
    filled = np.where(observed, values, 0).astype(float)
    mean = filled.sum(axis=0) / counts
    centred = (filled - mean) * observed
    effects = _regress(centred, observed, design)
    residuals = (centred - design @ effects) * observed
    effects[0] += mean

    def root_mean_square(of: np.ndarray) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->j", of, of) / counts)

    residual_sd = root_mean_square(residuals)
    useful = (
        (residual_sd > 1e-4 * root_mean_square(centred))
        & (residual_sd > 1e-7 * np.abs(mean))
        & (counts > design.shape[1] + 1)
    )
    if unit_range:
        effects[0] += residuals.min(axis=0)
        limits = np.tile([[0], [np.inf]], len(residual_sd))
        return ViewScaling(effects, np.ptp(residuals, axis=0) * useful, limits)
    # One wild value must not set the unit, so the scale is that of the values once they are cut.
    scale = root_mean_square(np.clip(residuals, -CLIP_SD * residual_sd, CLIP_SD * residual_sd))
    offset = np.clip(residuals, -CLIP_SD * scale, CLIP_SD * scale).sum(axis=0) / counts
    effects[0] += offset
    limits = np.array([[-CLIP_SD], [CLIP_SD]]) - offset / np.maximum(scale, 1e-300)
    return ViewScaling(effects, scale * useful, limits)


def _regress(centred: np.ndarray, observed: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Least squares for each feature on the people who have it."""
    width = design.shape[1]
    present = observed.any(axis=1)
    ridge = 1e-8 * np.eye(width)  # a level may be empty among a feature's people
    moments = design.T @ centred
    effects = np.linalg.solve(design[present].T @ design[present] + ridge, moments)
    incomplete = ~observed[present].all(axis=0)
    if incomplete.any():
        outer = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
        grams = (observed[:, incomplete].T @ outer).reshape(-1, width, width) + ridge
        effects[:, incomplete] = np.linalg.solve(grams, moments.T[incomplete, :, None])[..., 0].T
    return effects


def exact_totals(panel: ScaledView) -> tuple[int, ...]:
    """Features that others add up to, such as a whole volume beside its parts.

    Their noise is the others' over again, and would make a module of its own.
    """
    ordinary = ~panel.missing.any(axis=1) & (np.abs(panel.values) < CLIP_SD - 1).all(axis=1)
    people, features = ordinary.sum(), panel.values.shape[1]
    if people < 2 * features or features > _MAX_SEARCHED_FEATURES:
        return ()
    unit = unit_columns(panel.values[ordinary]).astype(float)
    eigenvalues, eigenvectors = np.linalg.eigh(unit.T @ unit)
    totals = []
    # Each identity gives up its largest term, which for a sum of like parts is the sum.
    for identity in (identities := eigenvectors[:, eigenvalues < _MAX_NULL_EIGENVALUE].T):
        totals.append(int(np.abs(identity).argmax()))
        identities -= np.outer(identities[:, totals[-1]], identity / identity[totals[-1]])
    return tuple(sorted(totals))
