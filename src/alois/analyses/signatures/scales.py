"""What kind of values a table holds, and the way from them to the scale that each method needs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from alois.errors import InputError

_LARGEST_LOG, _HIGHEST_LOG_LEVEL = 100, 40  # no log2 value, and no mean of them, comes near these
_LINEAR_VARIATION = 0.25  # well-expressed features vary by more than this share only if linear
_WIDEST_DOUBLINGS = 8
_SAFE_POWER = 50  # 2 to twice this power is still well within float32
_LOOKED_AT = 200  # people are plenty to judge a scale by


def settle_scale(values: np.ndarray, asked: str) -> str:
    """The scale that was asked for, or else the one that the values suggest."""
    if asked == "counts" and np.nanmin(values) < 0:
        raise InputError("--scale counts was given, but the expression has negative values.")
    if asked == "linear" and not np.nanmax(values) > 0:
        raise InputError("--scale linear was given, but the expression has no positive value.")
    return _guess_scale(values[:: max(len(values) // _LOOKED_AT, 1)]) if asked == "auto" else asked


def _guess_scale(values: np.ndarray) -> str:
    values = values[:, ~np.isnan(values).all(axis=0)]
    seen = values[~np.isnan(values)]
    means, spreads = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    negative, large = (seen < 0).mean(), seen.max() > _LARGEST_LOG
    if negative > 0.02:
        # Log ratios and z-scores have no level. Background-subtracted intensities do.
        centred = negative > 0.25 and means.std() < np.median(spreads)
        return "linear" if large and not centred else "log"
    if (seen == seen.round()).all():
        return "counts" if large and seen.min() == 0 else "linear"
    expressed = means >= np.quantile(means, 0.9)
    varies = np.median(spreads[expressed] - _LINEAR_VARIATION * means[expressed]) > 0
    return "linear" if large or varies or means[expressed].min() > _HIGHEST_LOG_LEVEL else "log"


@dataclass(frozen=True)
class LogScale:
    """The step from the file's values to log2."""

    kind: str
    offset: float = 0.0  # added before the log, where there are zeros
    floor: float = 0.0  # smaller values are raised to it

    @classmethod
    def fit(cls, values: np.ndarray, kind: str) -> Self:
        if kind != "linear":
            return cls(kind, offset=float(kind == "counts"))
        positive, undetected = values[values > 0], np.count_nonzero(values <= 0)
        if not undetected:
            return cls(kind, floor=float(positive.min()))
        # The more values are undetected, the higher the limit of detection must lie.
        return cls(kind, offset=float(np.quantile(positive, min(undetected / values.size, 0.25))))

    def logs(self, values: np.ndarray, level: np.ndarray | float = 0.0) -> np.ndarray:
        """Log2 values, less each person's `level` (a column, in doublings)."""
        level = np.asarray(level, dtype=np.float32)
        if self.kind == "log":
            return values - level
        return np.log2(np.maximum(values, self.floor) * np.exp2(-level) + self.offset)


@dataclass(frozen=True)
class Normaliser:
    """Puts people on one footing, by what was learned from the people of the fit."""

    scale: LogScale
    reference: np.ndarray  # the mean profile, against which a person's level is measured
    means: np.ndarray  # of each feature, once levels are removed
    spreads: np.ndarray
    stretch: float = 1.0  # over 1 only where logs vary too widely to be undone as they are

    @classmethod
    def fit(cls, values: np.ndarray, kind: str) -> Self:
        scale = LogScale.fit(values, kind)
        reference = _means(scale.logs(values))
        logs = _levelled(values, scale, reference)
        means = _means(logs)
        gaps = np.abs(logs - means)
        widest = float(np.nanquantile(gaps[:: max(len(gaps) // _LOOKED_AT, 1)], 0.999))
        stretch = max(widest / _WIDEST_DOUBLINGS, 1.0) if kind == "log" else 1.0
        return cls(scale, reference, means, np.sqrt(_means(gaps**2)), stretch)

    def logs(self, values: np.ndarray) -> np.ndarray:
        """Levelled log2 values, for ICA. A missing value stays missing."""
        return _levelled(values, self.scale, self.reference)

    def filled(self, logs: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(logs), self.means, logs)

    def linear(self, logs: np.ndarray) -> np.ndarray:
        """Non-negative values, for nsNMF."""
        level, change = self.means, (logs - self.means) / self.stretch
        doublings = level.clip(-_SAFE_POWER, _SAFE_POWER) + change.clip(max=_SAFE_POWER)
        return np.maximum(np.exp2(doublings) - self.scale.offset, 0)

    def cut_to(self, features: np.ndarray) -> Self:
        kept = {name: getattr(self, name)[features] for name in ("reference", "means", "spreads")}
        return replace(self, **kept)


def _levelled(values: np.ndarray, scale: LogScale, reference: np.ndarray) -> np.ndarray:
    """The level is the median log ratio to the reference: array brightness, or depth of reads."""
    ratios = scale.logs(values) - reference
    return scale.logs(values, np.nanmedian(ratios, axis=1, keepdims=True))


def _means(values: np.ndarray) -> np.ndarray:
    return np.nanmean(values, axis=0, dtype=float).astype(np.float32)
