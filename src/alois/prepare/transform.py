"""The one preparation of a view. It is learned in the fit, and treats each person alone."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from alois.core.data.kinds import (
    DISCRETE,
    WIDE,
    ViewKind,
    ordinary_people,
    possible_people,
    share_a_scale,
)
from alois.core.result import ResultData
from alois.prepare import counts, ranks
from alois.prepare.censoring import Censoring
from alois.prepare.known_values import column_means, column_ranges, rounded_down, row_medians

_MIN_REFERENCE_FEATURES = 10  # with fewer, depth comes from the total and not the median ratio
_MIN_REFERENCE_READS = 5  # the log ratio of a smaller count is mostly noise
_MAX_EXPONENT = 120  # of two, within float32
_LOGGED = (ViewKind.COUNTS, ViewKind.INTENSITY, ViewKind.PROPORTIONS)


@dataclass(frozen=True)
class Preparation:
    """A view's normalisation. Amounts and proportions become log2(value / 2**level + offset).

    A person's level is their depth of reads, the brightness of their array or the size of their
    reference parts, in doublings from the fit's typical person.
    Each array has features on its last axis, and None skips its step.
    """

    kind: ViewKind
    offset: np.ndarray | None = None
    floor: np.ndarray | None = None  # smaller values are raised to it
    reference: np.ndarray | None = None  # the log2 profile that levels are measured against
    mean_counts: np.ndarray | None = None  # at level 0
    bounds: np.ndarray | None = None  # low and high, which lie within the scale of the values
    censoring: np.ndarray | None = None  # the fields of a `Censoring`
    knots: np.ndarray | None = None  # of the rank-normal step, which comes last

    @classmethod
    def learn(
        cls,
        values: np.ndarray,
        kind: ViewKind,
        *,
        rank_normal: bool = False,
        levelled: bool | None = None,
    ) -> Self:
        """Learn from people by features, ignoring those whose row is mostly one odd value.

        Counts and proportions are always levelled. Intensities, and logs with a limit of detection,
        are if they are a wide profile: in a small panel the overall level may be the finding.
        `levelled` overrules that, also for other logs. Intensities in mixed units never are.
        """
        wide = values.shape[1] >= WIDE if levelled is None else levelled
        learned = cls(kind)
        if kind in DISCRETE:
            values = values[possible_people(values)]
        else:
            values = values[ordinary_people(values) & ~learned.unmeasured(values)]
        if wide and kind == ViewKind.INTENSITY:
            wide = share_a_scale(values)
        if kind == ViewKind.COUNTS:
            learned = learned._for_counts(values)
        elif kind == ViewKind.PROPORTIONS:
            learned = learned._for_proportions(values)
        elif kind not in DISCRETE:
            learned = learned._for_measurements(values, wide, bool(levelled))
        if rank_normal:
            learned = replace(learned, knots=ranks.learn_knots(learned.apply(values)))
        return replace(learned, bounds=column_ranges(values))

    @property
    def changes_values(self) -> bool:
        """Whether `apply` does anything to the values."""
        steps = self.reference, self.censoring, self.knots
        return self.kind in _LOGGED or any(step is not None for step in steps)

    def apply(self, values: np.ndarray, assayed: np.ndarray | bool = True) -> np.ndarray:
        """People by features, on the scale of the analysis. NaN stays NaN unless it is censored.

        A feature that was not `assayed` in these people is not censored in them.
        """
        if not self.changes_values:
            return values
        if self.censoring is None:
            levels = self.levels(values)
            prepared = self._logs(values, levels[:, None]) - self._bias(levels)
        else:
            prepared = Censoring(*self.censoring).filled(self._plain_logs(values), assayed)
        prepared[self.unmeasured(values)] = np.nan
        return prepared if self.knots is None else ranks.to_normal(prepared, self.knots)

    def invert(self, prepared: np.ndarray, levels: np.ndarray | None = None) -> np.ndarray:
        """Back to the view's own units, at these people's `levels` or else at the typical one.

        Counts are expected counts, so not whole.
        """
        levels = np.zeros(len(prepared), np.float32) if levels is None else levels
        values = prepared if self.knots is None else ranks.from_normal(prepared, self.knots)
        if self.offset is None:
            return values + levels[:, None]
        powers = np.exp2(np.minimum(values + self._bias(levels), _MAX_EXPONENT))
        return np.maximum(powers - self.offset, 0) * np.exp2(levels[:, None])

    def ceilings(self, values: np.ndarray) -> np.ndarray:
        """The most that each cell may be imputed as: inf, unless it is censored."""
        if self.censoring is None:
            return np.full(values.shape, np.inf, np.float32)
        logs = Censoring(*self.censoring).ceilings(self._plain_logs(values))
        return logs if self.offset is None else np.exp2(logs)

    def levels(self, values: np.ndarray) -> np.ndarray:
        """Each person's level, from the features that they have. It is 0 if they have none."""
        if self.reference is None:
            return np.zeros(len(values), np.float32)
        if self.censoring is not None:
            return Censoring(*self.censoring).levels(self._plain_logs(values))
        in_reference = ~np.isnan(self.reference)
        if self.kind == ViewKind.PROPORTIONS:
            return _mean_ratios(self._plain_logs(values), self.reference)
        if self.mean_counts is None:
            return np.nan_to_num(row_medians(self._logs(values) - self.reference))
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.log2(np.maximum(values[:, in_reference], 0)) - self.reference[in_reference]
            expected = ~np.isnan(values) @ np.nan_to_num(self.mean_counts)
            by_total = np.log2(np.nansum(np.maximum(values, 0), axis=1) / expected)
        # A few abundant features can rule a total, so it serves only where there is no median.
        levels = row_medians(ratios)
        enough = np.isfinite(levels) & ((~np.isnan(ratios)).sum(axis=1) >= _MIN_REFERENCE_FEATURES)
        levels = np.where(enough, levels, by_total)
        return np.nan_to_num(levels, posinf=0, neginf=0).astype(np.float32)

    def unmeasured(self, values: np.ndarray) -> np.ndarray:
        """A mask of those who have values but nothing to take a log of: all 0, or mostly -999."""
        if self.kind not in _LOGGED or values.shape[1] < 3:
            return np.zeros(len(values), bool)
        known = (~np.isnan(values)).sum(axis=1)
        coded = (values == np.fmin.reduce(values, axis=1)[:, None]) & (values < 0)
        return (known >= 3) & (~(values > 0).any(axis=1) | (coded.sum(axis=1) > known / 2))

    def of_features(self, kept: np.ndarray) -> Self:
        """The preparation of some of the features."""
        parts = {name: array[..., kept] for name, array in self._arrays().items()}
        return replace(self, **parts)

    def save_in(self, result: ResultData, prefix: str) -> None:
        """Store the arrays in a result, under names that start with `prefix`."""
        result.arrays |= {prefix + name: array for name, array in self._arrays().items()}

    @classmethod
    def saved_in(cls, result: ResultData, prefix: str, kind: str) -> Self:
        """Restore a preparation from the arrays that `save_in` stored."""
        arrays = {field.name: result.arrays.get(prefix + field.name) for field in fields(cls)[1:]}
        return cls(ViewKind(kind), **arrays)

    def _arrays(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    def _logs(self, values: np.ndarray, levels: np.ndarray | float = 0.0) -> np.ndarray:
        levels = np.asarray(levels, np.float32)
        if self.offset is None or self.floor is None:
            return values - levels
        return np.log2(np.maximum(values, self.floor) * np.exp2(-levels) + self.offset)

    def _plain_logs(self, values: np.ndarray) -> np.ndarray:
        """Without offset or floor, so -inf for zero."""
        with np.errstate(divide="ignore"):
            return np.log2(np.maximum(values, 0)) if self.kind in _LOGGED else values

    def _bias(self, levels: np.ndarray) -> np.ndarray | np.float32:
        if self.mean_counts is None or self.offset is None or not levels.any():
            return np.float32(0)
        return counts.depth_bias(np.nan_to_num(self.mean_counts), levels, float(self.offset[0]))

    def _for_measurements(self, values: np.ndarray, wide: bool, level_logs: bool) -> Self:
        """Intensities, logs and continuous values, any of which may have a limit of detection."""
        linear, learned, censoring = self.kind == ViewKind.INTENSITY, self, None
        # Where a background was subtracted, values under the limit were reported as they came.
        if not (linear and (values < 0).any()):
            abundances = self.kind != ViewKind.CONTINUOUS
            logs = self._plain_logs(values)
            censoring = Censoring.learn(logs, levelled=wide, abundances=abundances)
        if censoring is not None:
            zeros = np.zeros(values.shape[1], np.float32) if linear else None
            reference = censoring.centre if wide else None
            return replace(
                self, offset=zeros, floor=zeros, reference=reference, censoring=np.array(censoring)
            )
        if linear:
            parts = [values] if wide else values.T  # a panel's features have units of their own
            shifts = np.array([_shift(part) for part in parts], np.float32).T
            offset, floor = np.broadcast_to(shifts, (2, values.shape[1]))
            learned = replace(self, offset=offset, floor=floor)
        if (linear and wide) or (self.kind == ViewKind.LOG and level_logs):
            learned = replace(learned, reference=column_means(learned._logs(values)))
        return learned

    def _for_proportions(self, values: np.ndarray) -> Self:
        """Log ratios (Aitchison 1982) to the geometric mean of the parts that vary least.

        With all parts in the reference, one that rises would lower the ratios of all the others.
        """
        logs = np.where(values > 0, self._plain_logs(values), np.nan)
        prevalence = (values > 0).sum(axis=0) / (~np.isnan(values)).sum(axis=0).clip(1)
        means = column_means(logs)
        common = (prevalence >= min(0.9, np.quantile(prevalence, 0.75))) & ~np.isnan(means)
        ratios = logs[:, common] - means[common]
        ratios -= row_medians(ratios)[:, None]
        variances = np.full(len(means), np.inf)
        variances[common] = np.nanvar(ratios, axis=0)
        # A part that is the whole reference would be constant, so there are at least two.
        stable = variances.argsort(kind="stable")[: max(2, (common.sum() + 1) // 2)]
        reference = np.full_like(means, np.nan)
        reference[stable] = means[stable]
        offset, floor = _shift(values)
        zeros = np.zeros_like(means)
        return replace(self, offset=zeros + (offset or floor / 4), floor=zeros, reference=reference)

    def _for_counts(self, values: np.ndarray) -> Self:
        """Depth is the median ratio to the reference, over the features that nearly all have."""
        values = np.maximum(values, 0)
        known = np.maximum((~np.isnan(values)).sum(axis=0), 1)
        in_reference = (values >= _MIN_REFERENCE_READS).sum(axis=0) / known >= 0.9
        # A median of few features is noisy.
        in_reference &= in_reference.sum() >= min(WIDE, len(in_reference) / 2)
        reference = np.where(in_reference, column_means(np.log2(np.maximum(values, 0.5))), np.nan)
        first = replace(self, reference=reference, mean_counts=column_means(values))
        depths = np.exp2(first.levels(values))
        scaled = values / depths[:, None]
        offset = counts.pseudocount(counts.dispersion(scaled[:, (values > 0).any(axis=0)], depths))
        zeros = np.zeros(values.shape[1], np.float32)
        return replace(first, offset=zeros + offset, floor=zeros, mean_counts=column_means(scaled))


def _shift(values: np.ndarray) -> tuple[float, float]:
    """The offset and the floor that keep a log finite."""
    positive, undetected = values[values > 0], np.count_nonzero(values <= 0)
    if not positive.size:
        return 1.0, 0.0
    if not undetected:
        return 0.0, rounded_down(positive.min())
    # The more values are undetected, the higher the limit of detection must lie.
    return rounded_down(np.quantile(positive, min(undetected / values.size, 0.25))), 0.0


def _mean_ratios(logs: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each person's mean log ratio to the reference, over the parts that they have."""
    ratios = logs - reference
    known = np.isfinite(ratios)
    return (ratios.sum(axis=1, where=known) / known.sum(axis=1).clip(1)).astype(np.float32)
