"""Taking covariates and batches out of a view, and bringing its features to one scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alois.design.covariate_design import Batches
from alois.prepare.harmonisation import Shrinkage, batch_moments, harmonise, new_batch
from alois.prepare.scaled_view import ScaledView
from alois.stats.blocks import column_blocks
from alois.stats.correlation import unit_columns
from alois.stats.regression.estimates import covariate_basis
from alois.stats.shrinkage import across_features, adaptive_shrinkage

CLIP_SD = 4.0  # standard deviations; a normal value lies beyond this once in 16,000
_EXTREME_SD = 15.0  # robust standard deviations
_SAMPLED_PEOPLE = 250  # enough for a median and two quantiles
_NORMAL_RANGE_70 = 2.073  # between the 15th and 85th percentiles of the standard normal
_NO_VARIATION = 1e-30  # stands in for the SD of a feature that the covariates use up
_BLOCK_CELLS = 2_000_000  # handled at once, to bound memory
_MAX_NULL_EIGENVALUE = 1e-4  # the share of variance that rounding may leave
_MAX_SEARCHED_FEATURES = 2000  # the search takes time cubic in the features


class ViewScaling(NamedTuple):
    """A view's standardisation: (x - D effects) / (scale exp(D log_spread)), clipped to `limits`.

    D is the design matrix. Each array has features on its last axis.
    """

    effects: np.ndarray  # a row for each column of the design
    scale: np.ndarray  # zero for a feature that the covariates use up
    limits: np.ndarray  # low and high
    log_spread: np.ndarray  # as `effects`; without rows if there are no batches
    label_effects: np.ndarray  # of each standardised outcome that was protected, in `scale`s

    @classmethod
    def learn(
        cls,
        values: np.ndarray,
        design: np.ndarray,
        unit_range: bool,
        batches: Sequence[Batches] = (),
        label: np.ndarray | None = None,
        shrink: Shrinkage = across_features,
    ) -> "ViewScaling":
        """Learn to scale to mean 0 and variance 1 or, as in the paper, to the range 0 to 1.

        With a `label` (samples by outputs), its effects are protected: they stay in the view even
        where a batch has more cases, or cases are older. A discrete feature is then not adjusted at
        all, since a classifier could read the covariates back from its residuals.
        """
        blocks = _blocks(values, design)
        outcome = np.zeros((len(values), 0))
        if label is not None and design.shape[1] > 1:
            outcome = covariate_basis(label) * np.sqrt(len(values))
        explained = np.linalg.lstsq(design, outcome)[0]
        left, singular, right = np.linalg.svd(outcome - design @ explained, full_matrices=False)
        estimable = singular > 0.5  # under one sample's worth, the design determines the outcome
        full_design = np.hstack([design, left[:, estimable]])
        fits = [_fit(values[:, block], full_design, unit_range, batches) for block in blocks]
        effects, sd, is_discrete, *moments = (
            np.concatenate(part, axis=-1) for part in zip(*fits, strict=True)
        )
        effects, contrasts = np.split(effects, [design.shape[1]])
        label_effects = np.zeros((outcome.shape[1], len(sd)))
        for row, value, axis in zip(contrasts, singular[estimable], right[estimable], strict=True):
            label_effects += np.outer(axis / value, adaptive_shrinkage(row / sd) * sd)
        effects -= explained @ label_effects
        log_spread = np.zeros_like(effects[: len(effects) * bool(batches)])
        for one, of_batches in zip(batches, moments, strict=True):
            change, spread = harmonise(one, of_batches, effects, sd, shrink)
            effects, log_spread = effects + change, log_spread + spread * ~is_discrete
        if label is not None:
            effects[1:, is_discrete] = 0
        unscaled = cls(effects, sd, np.zeros((2, len(sd))), log_spread, label_effects)
        parts = [
            _standardised(unscaled.of_features(block), values[:, block], design, unit_range)
            for block in blocks
        ]
        return cls(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))

    def of_features(self, keep: np.ndarray | slice) -> "ViewScaling":
        """The scaling of some of the features."""
        return ViewScaling(*(part[..., keep] for part in self))

    def with_new_batches(
        self, values: np.ndarray, design: np.ndarray, batches: Sequence[Batches]
    ) -> tuple["ViewScaling", np.ndarray]:
        """The scaling and the design, with one more term for each batch that the fit lacks."""
        scaling = self
        for rows in (rows for one in batches for rows in one.new):
            scaled = scaling.residuals(values[rows], design[rows]) / self.scale
            level, spread = new_batch(_winsorised(scaled), self.label_effects)
            is_adjusted = self.log_spread.any(axis=0)
            scaling = scaling._replace(
                effects=np.vstack([scaling.effects, level * self.scale * is_adjusted]),
                log_spread=np.vstack([scaling.log_spread, np.log(spread) * is_adjusted]),
            )
            design = np.c_[design, rows]
        return scaling, design

    def residuals(self, values: np.ndarray, design: np.ndarray) -> np.ndarray:
        """The values without the covariates' and batches' effects, still in their own units."""
        return (values - design @ self.effects) / self._spread(design)

    def panel(self, values: np.ndarray, design: np.ndarray) -> ScaledView:
        """Residualise, standardise and clip values (people by features)."""
        scaled, missing = np.empty(values.shape, np.float32), np.isnan(values, order="C")
        for block in _blocks(values, design):
            part = self.of_features(block)
            residuals = part.residuals(values[:, block], design)
            scaled[:, block] = np.clip(residuals / part.scale, *part.limits)
        scaled[missing] = 0
        counts = np.maximum(len(values) - missing.sum(axis=0), 1)
        clipped = np.maximum(1 - np.einsum("ij,ij->j", scaled, scaled) / counts, 0)
        return ScaledView(scaled, missing, clipped.astype(np.float32), design.shape[1])

    def invert(self, scaled: np.ndarray, design: np.ndarray) -> np.ndarray:
        """Return scaled values to their units, with the covariates' effects added back."""
        residuals = scaled * self.scale * self._spread(design)
        return (residuals + design @ self.effects).astype(np.float32)

    def _spread(self, design: np.ndarray) -> np.ndarray | float:
        return np.exp(design @ self.log_spread) if len(self.log_spread) else 1.0


def add_unused_parts(arrays: dict[str, np.ndarray]) -> None:
    """Give each scaling that a format before 3 saved the parts that it had no use for."""
    for name in [name for name in arrays if name.endswith(".effects") and "scaling" in name]:
        for part in "log_spread", "label_effects":
            arrays[name.removesuffix("effects") + part] = arrays[name][:0]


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
    return column_blocks(values.shape[1], width)


def _fit(
    values: np.ndarray, design: np.ndarray, unit_range: bool, batches: Sequence[Batches]
) -> list[np.ndarray]:
    """Each feature's effects and residual SD, whether it is discrete, and its batch moments."""
    if design.shape[1] == 1 and not batches:
        width = values.shape[1]
        return [np.zeros((1, width)), np.ones(width), np.zeros(width, bool)]
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    values = values if unit_range else _winsorised(values)
    observed = ~np.isnan(values)
    is_discrete = ~((values > low) & (values < high) & (2 * values != low + high)).any(axis=0)
    counts = np.maximum(observed.sum(axis=0), 1)
    filled = np.where(observed, values, 0).astype(float)
    mean = filled.sum(axis=0) / counts
    centred = (filled - mean) * observed
    effects = _regress(centred, observed, design)
    residuals = (centred - design @ effects) * observed
    effects[0] += mean
    sd = _root_mean_square(residuals, counts)
    is_used_up = sd <= 1e-4 * _root_mean_square(centred, counts)
    sd = np.where(is_used_up, _NO_VARIATION, sd)
    residuals *= ~is_used_up / sd
    return [
        effects,
        sd,
        is_discrete,
        *(batch_moments(b.members, residuals, observed) for b in batches),
    ]


def _standardised(
    unscaled: ViewScaling, values: np.ndarray, design: np.ndarray, unit_range: bool
) -> ViewScaling:
    """The scaling with its centre, unit and limits, which follow from the adjusted values."""
    values = values if unit_range else _winsorised(values)
    observed = ~np.isnan(values)
    counts = np.maximum(observed.sum(axis=0), 1)
    residuals = np.where(observed, unscaled.residuals(values, design), 0)
    mean, effects = residuals.sum(axis=0) / counts, unscaled.effects.copy()
    residuals = (residuals - mean) * observed
    effects[0] += mean
    sd = _root_mean_square(residuals, counts)
    useful = (unscaled.scale > _NO_VARIATION) & (sd > 1e-7 * np.abs(effects[0]))
    useful &= counts > design.shape[1] + 1
    if unit_range:
        offset, scale = residuals.min(axis=0), np.ptp(residuals, axis=0)
        limits = np.tile([[0], [np.inf]], len(sd))
    else:
        # One wild value must not set the unit, so the scale is that of the values once cut.
        scale = _root_mean_square(np.clip(residuals, -CLIP_SD * sd, CLIP_SD * sd), counts)
        offset = np.clip(residuals, -CLIP_SD * scale, CLIP_SD * scale).sum(axis=0) / counts
        limits = np.array([[-CLIP_SD], [CLIP_SD]]) - offset / np.maximum(scale, 1e-300)
    effects[0] += offset
    label_effects = unscaled.label_effects * useful / np.maximum(scale, 1e-300)
    return ViewScaling(effects, scale * useful, limits, unscaled.log_spread, label_effects)


def _root_mean_square(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", values, values) / counts)


def _regress(centred: np.ndarray, observed: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Least squares for each feature on the people who have it."""
    width = design.shape[1]
    present = observed.any(axis=1)
    ridge = 1e-8 * np.eye(width)  # a level may be empty among a feature's people
    moments = design.T @ centred
    effects = np.linalg.solve(design[present].T @ design[present] + ridge, moments)
    incomplete = ~observed[present].all(axis=0)
    if incomplete.any():
        if incomplete.sum() < width:  # every row's outer product would take far more memory
            grams = np.array([design[rows].T @ design[rows] for rows in observed.T[incomplete]])
        else:
            outer = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
            grams = (observed[:, incomplete].T @ outer).reshape(-1, width, width)
        grams += ridge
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
