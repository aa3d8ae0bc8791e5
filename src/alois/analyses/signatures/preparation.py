"""Which samples and features enter the factorisations, and on what scale."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from alois.analyses.signatures.options import KINDS
from alois.core.data.kinds import ViewKind
from alois.core.errors import InputError
from alois.core.ledger import Kind, Ledger
from alois.prepare.transform import Preparation

MIN_SD = 1e-6  # a floor on divisors, for constant features
_MAX_LOG2_DEVIATION = 8  # beyond 256-fold, a few values would dominate nsNMF's divergence
_MAX_EXPONENT = 50  # 2 to twice this power is still well within float32
_QUANTILE_PEOPLE = 200  # people are plenty to judge a spread by
VIEW = "expression"
MIN_STUDY_SAMPLES = 4  # two groups of two, the smallest study that has a contrast and replicates
_MIN_FEATURES = 10  # the features are ICA's observations
_MIN_DEFAULT_FEATURES = 10_000  # a narrower table has been filtered already
_MIN_READS = 10  # the log of a smaller count is mostly Poisson noise
_MIN_DETECTED = 0.2  # the share of samples; in fewer, a censored feature is mostly imputed
# Affymetrix and Agilent controls, and spike-ins.
_CONTROL_PROBES = (
    r"AFFX[-._]|ERCC[-._]\d{5}|\([+-]\)(?:E1A_r60|3xSLv1|eQC)|(?:GE_)?(?:Bright|Dark)Corner"
    r"|NegativeControl"
)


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
        step = max(len(deviations) // _QUANTILE_PEOPLE, 1)
        widest = float(np.nanquantile(deviations[::step], 0.999))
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
        """Normalised log2 values, for ICA. A missing value stays missing, unless it is censored."""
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
        means, spreads = self.means[features], self.spreads[features]
        return replace(self, preparation=preparation, means=means, spreads=spreads)


def _means(values: np.ndarray) -> np.ndarray:
    return np.nanmean(values, axis=0, dtype=float).astype(np.float32)


class PreparedExpression(NamedTuple):
    """The expression as it is factorised, with the normalisation that made it."""

    logs: pd.DataFrame  # people x features: normalised log2 values, none missing
    normaliser: Normaliser
    filled: int  # missing values that took their feature's mean
    missing: np.ndarray | None = None  # a mask of those; a censored value is not among them


def prepare(
    values: pd.DataFrame,
    kind: ViewKind,
    features: int | None,
    ledger: Ledger,
    rank_normal: bool = False,
) -> PreparedExpression:
    """Filter, normalise and impute the expression.

    No step here sees the groups, so shuffling them afterwards is a valid test.
    """
    values = _drop_unusable(values, kind, ledger)
    if kind == ViewKind.COUNTS:
        enough = (values.to_numpy() >= _MIN_READS).sum(axis=0) >= max(2, len(values) // 10)
        reason = f"under {_MIN_READS} reads in nearly every sample"
        values = _keep(values, "feature", enough, reason, ledger)
    elif features is None:
        features = max(_MIN_DEFAULT_FEATURES, values.shape[1] // 2)
    if features is not None and features < values.shape[1]:
        learned = Preparation.learn(values.to_numpy(), kind, levelled=True)
        logs = learned.apply(values.to_numpy())
        # The spread is added so that a gene that is on in only some samples stays.
        level = np.nanmean(logs, axis=0, dtype=float) + np.nanstd(logs, axis=0, dtype=float)
        highest = pd.Series(level).rank(ascending=False, method="first").to_numpy() <= features
        values = _keep(values, "feature", highest, "low expression", ledger)
    _require_size(values)
    matrix = np.ascontiguousarray(values.to_numpy())
    normaliser = Normaliser.fit(matrix, kind, rank_normal)
    logs = normaliser.logs(matrix)
    missing, logs = np.isnan(logs), normaliser.filled(logs)
    if normaliser.preparation.censoring is not None:
        ledger.step("censoring", VIEW)
    frame = pd.DataFrame(logs, values.index, values.columns, copy=False)
    ledger.step("expression", depth_bias=kind == ViewKind.COUNTS, rank_normal=rank_normal)
    return PreparedExpression(frame, normaliser, int(missing.sum()), missing)


def _drop_unusable(values: pd.DataFrame, kind: ViewKind, ledger: Ledger) -> pd.DataFrame:
    """Leave out control probes, and the samples and features that are mostly missing or flat."""
    values = _keep(values, "feature", ~is_control(values.columns), "control probe", ledger)
    _require_size(values)
    values = drop_unmeasured_people(values, ledger)
    _require_size(values)
    kept = _is_measured(values, 0)
    if (values.isna().mean() > 0.5).any():
        # A censored value is known to be low, so a feature that only the cases have may stay.
        learned = Preparation.learn(values.to_numpy(), kind, levelled=True)
        if learned.censoring is not None:
            logs = pd.DataFrame(learned.apply(values.to_numpy()))
            kept |= _is_measured(logs, 0) & (values.notna().mean().to_numpy() >= _MIN_DETECTED)
    return _keep(values, "feature", kept, "mostly missing, or constant", ledger)


def is_control(features: pd.Index) -> np.ndarray:
    """Whether each feature is a control probe or a spike-in."""
    return np.asarray(features.str.match(_CONTROL_PROBES, case=False), dtype=bool)


def drop_unmeasured_people(values: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """The expression without the people whose values are constant or over half missing."""
    return _keep(values, "person", _is_measured(values, 1), "mostly missing, or constant", ledger)


def _require_size(values: pd.DataFrame) -> None:
    people, features = values.shape
    if people < MIN_STUDY_SAMPLES or features < _MIN_FEATURES:
        raise InputError(
            f"Signatures need at least {MIN_STUDY_SAMPLES} samples and {_MIN_FEATURES} features. "
            f"The expression has {people:,} and {features:,}, without control probes and those "
            "that are mostly missing, constant or not expressed."
        )


def _is_measured(values: pd.DataFrame, axis: int) -> np.ndarray:
    matrix = values.to_numpy()
    varies = np.fmax.reduce(matrix, axis) > np.fmin.reduce(matrix, axis)
    return varies & (np.isnan(matrix).mean(axis) <= 0.5)


def _keep(
    values: pd.DataFrame, kind: Kind, kept: np.ndarray, reason: str, ledger: Ledger
) -> pd.DataFrame:
    if kept.all():
        return values
    ledger.drop(kind, VIEW, (values.index if kind == "person" else values.columns)[~kept], reason)
    return values.loc[kept] if kind == "person" else values.loc[:, kept]
