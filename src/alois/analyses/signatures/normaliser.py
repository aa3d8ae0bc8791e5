"""The normalisation of expression, to the log2 scale of ICA and the linear scale of nsNMF."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from alois.analyses.signatures.options import KINDS
from alois.core.data.kinds import ViewKind
from alois.prepare.transform import Preparation

MIN_SD = 1e-6  # a floor on divisors, for constant features
_MAX_LOG2_DEVIATION = 8  # beyond 256-fold, a few values would dominate nsNMF's divergence
_MAX_EXPONENT = 50  # 2 to twice this power is still well within float32
_QUANTILE_PEOPLE = 200  # people are plenty to judge a spread by


@dataclass(frozen=True)
class Normaliser:
    """The normalisation that was learned from the people of the fit."""

    preparation: Preparation
    means: np.ndarray  # of each feature, once prepared
    spreads: np.ndarray  # standard deviations
    stretch: float = 1.0  # over 1 only where logs vary too widely to be undone as they are

    @classmethod
    def fit(cls, values: np.ndarray, kind: ViewKind, rank_normal: bool = False) -> Self:
        """Learn the normalisation from raw values (people x features)."""
        preparation = Preparation.learn(values, kind, rank_normal=rank_normal, levelled=True)
        logs = preparation.apply(values)
        means = _means(logs)
        deviations = np.abs(logs - means)
        widest = float(
            np.nanquantile(deviations[:: max(len(deviations) // _QUANTILE_PEOPLE, 1)], 0.999)
        )
        stretch = max(widest / _MAX_LOG2_DEVIATION, 1.0) if preparation.offset is None else 1.0
        return cls(preparation, means, np.sqrt(_means(deviations**2)), stretch)

    @property
    def scale(self) -> str:
        """The kind of view, in the words of `--scale`."""
        return next(word for word, kind in KINDS.items() if kind == self.preparation.kind)

    @property
    def offset(self) -> float:
        """What was added before the log. It is the same for all features."""
        offset = self.preparation.offset
        return 0.0 if offset is None or self.preparation.knots is not None else float(offset[0])

    def logs(self, values: np.ndarray) -> np.ndarray:
        """Normalised log2 values, for ICA. A missing value stays missing."""
        return self.preparation.apply(values)

    def filled(self, logs: np.ndarray) -> np.ndarray:
        """The logs, with each missing value imputed by its feature's mean."""
        return np.where(np.isnan(logs), self.means, logs)

    def linear(self, logs: np.ndarray) -> np.ndarray:
        """Non-negative values, for nsNMF."""
        level, change = self.means, (logs - self.means) / self.stretch
        exponents = level.clip(-_MAX_EXPONENT, _MAX_EXPONENT) + change.clip(max=_MAX_EXPONENT)
        return np.maximum(np.exp2(exponents) - self.offset, 0)

    def of_features(self, features: np.ndarray) -> Self:
        """The same normalisation for the features at these positions."""
        preparation = self.preparation.of_features(features)
        return replace(
            self,
            preparation=preparation,
            means=self.means[features],
            spreads=self.spreads[features],
        )


def _means(values: np.ndarray) -> np.ndarray:
    return np.nanmean(values, axis=0, dtype=float).astype(np.float32)
