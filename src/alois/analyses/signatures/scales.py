"""From prepared expression to the scale that each method needs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from alois.analyses.signatures.options import KINDS
from alois.core.data.kinds import ViewKind
from alois.prepare.transform import Preparation

_WIDEST_DOUBLINGS = 8
_SAFE_POWER = 50  # 2 to twice this power is still well within float32
_LOOKED_AT = 200  # people are plenty to judge a spread by


@dataclass(frozen=True)
class Normaliser:
    """Makes people comparable, by what was learned from the people of the fit."""

    preparation: Preparation
    means: np.ndarray  # of each feature, once prepared
    spreads: np.ndarray
    stretch: float = 1.0  # over 1 only where logs vary too widely to be undone as they are

    @classmethod
    def fit(cls, values: np.ndarray, kind: ViewKind, rank_normal: bool = False) -> Self:
        preparation = Preparation.learn(values, kind, rank_normal=rank_normal, levelled=True)
        logs = preparation.apply(values)
        means = _means(logs)
        gaps = np.abs(logs - means)
        widest = float(np.nanquantile(gaps[:: max(len(gaps) // _LOOKED_AT, 1)], 0.999))
        stretch = max(widest / _WIDEST_DOUBLINGS, 1.0) if preparation.offset is None else 1.0
        return cls(preparation, means, np.sqrt(_means(gaps**2)), stretch)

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
        """Levelled log2 values, for ICA. A missing value stays missing."""
        return self.preparation.apply(values)

    def filled(self, logs: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(logs), self.means, logs)

    def linear(self, logs: np.ndarray) -> np.ndarray:
        """Non-negative values, for nsNMF."""
        level, change = self.means, (logs - self.means) / self.stretch
        doublings = level.clip(-_SAFE_POWER, _SAFE_POWER) + change.clip(max=_SAFE_POWER)
        return np.maximum(np.exp2(doublings) - self.offset, 0)

    def cut_to(self, features: np.ndarray) -> Self:
        preparation = self.preparation.of_features(features)
        return replace(
            self,
            preparation=preparation,
            means=self.means[features],
            spreads=self.spreads[features],
        )


def _means(values: np.ndarray) -> np.ndarray:
    return np.nanmean(values, axis=0, dtype=float).astype(np.float32)
