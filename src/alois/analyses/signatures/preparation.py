"""Which samples and features enter the factorisations."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.signatures.normaliser import Normaliser
from alois.core.data.kinds import ViewKind
from alois.core.errors import InputError
from alois.core.ledger import Kind, Ledger
from alois.prepare.transform import Preparation

VIEW = "expression"
MIN_STUDY_SAMPLES = 4  # two groups of two, the smallest study that has a contrast and replicates
_MIN_FEATURES = 10  # the features are ICA's observations
_MIN_DEFAULT_FEATURES = 10_000  # a narrower table has been filtered already
_MIN_READS = 10  # the log of a smaller count is mostly Poisson noise
# Affymetrix and Agilent controls, and spike-ins.
_CONTROL_PROBES = (
    r"AFFX[-._]|ERCC[-._]\d{5}|\([+-]\)(?:E1A_r60|3xSLv1|eQC)|(?:GE_)?(?:Bright|Dark)Corner"
    r"|NegativeControl"
)


class PreparedExpression(NamedTuple):
    """The expression as it is factorised, with the normalisation that made it."""

    logs: pd.DataFrame  # people x features: normalised log2 values, none missing
    normaliser: Normaliser
    filled: int  # missing values that took their feature's mean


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
    values = _drop_unusable(values, ledger)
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
    logs = normaliser.filled(normaliser.logs(matrix))
    frame = pd.DataFrame(logs, values.index, values.columns, copy=False)
    ledger.step("expression", depth_bias=kind == ViewKind.COUNTS, rank_normal=rank_normal)
    return PreparedExpression(frame, normaliser, int(np.isnan(matrix).sum()))


def _drop_unusable(values: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Leave out control probes, and the samples and features that are mostly missing or flat."""
    values = _keep(values, "feature", ~is_control(values.columns), "control probe", ledger)
    _require_size(values)
    values = drop_unmeasured_people(values, ledger)
    _require_size(values)
    return _keep(values, "feature", _is_measured(values, 0), "mostly missing, or constant", ledger)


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
