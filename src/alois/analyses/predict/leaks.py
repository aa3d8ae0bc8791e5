"""Inputs that are the label under another name or coding."""

import numpy as np

from alois.analyses.predict.options import PredictOptions
from alois.analyses.predict.study import Study
from alois.core.data.kinds import ViewKind
from alois.core.data.views import columns_as_view
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.stats.ranks import mid_ranks
from alois.supervised.labels import Labels

# Shares of a feature's variance that the label explains. No assay is this exact.
_COPY_R_SQUARED = 0.995
_CODED_COPY_R_SQUARED = 0.9  # for class codes, a few of which were mistyped or have changed
_MIN_ROWS = 12  # with fewer, the ranks of noise may match those of a number
_FALSE_ALARM_RATE = 1e-3  # the probability that any feature of noise is taken for a copy
_BLOCK_FEATURES = 2048  # held in memory at once


def refuse_copies_of_the_label(study: Study, options: PredictOptions, ledger: Ledger) -> None:
    """Raise `InputError` for label leakage, and note any perfect separation."""
    # A SNP may well decide a trait.
    views = {f"view '{n}'": v for n, v in study.cohort.views.items() if v.kind != ViewKind.GENOTYPE}
    if adjusted := sorted(set().union(*study.design.adjust.values()) - {*study.design.batches}):
        views["--adjust"] = columns_as_view(study.cohort.samples[adjusted])
    labels = study.labels
    for source, view in views.items():
        names, values = view.values.columns, view.values.to_numpy()
        parts = np.split(values, range(_BLOCK_FEATURES, len(names), _BLOCK_FEATURES), axis=1)
        copies, splits = np.hstack([_find_leaks(part, labels, len(names)) for part in parts])
        copies &= ~names.isin(options.keep_features)
        if copies.any():
            raise InputError(
                f"In {source}, {a_few(names[copies], 3)} is the label '{options.label}' in another "
                "form, so predicting from it would show nothing. Leave it out, as with "
                "--ignore-columns, or name it in --keep-features if it is a real measurement."
            )
        if splits.any():
            ledger.note(
                f"In {source}, {a_few(names[splits], 3)} separates the classes without one error. "
                f"If '{options.label}' was defined from it, leave it out with --ignore-columns."
            )


def _find_leaks(values: np.ndarray, labels: Labels, n_features: int) -> np.ndarray:
    """Two masks of features: the copies, and those that a threshold turns into the label."""
    observed = ~np.isnan(values)
    counts = observed.sum(axis=0)
    if not labels.n_classes:
        # Ranks among those who have the feature, so that a log of the label shows too.
        label_ranks = mid_ranks(np.where(observed, labels.truth[:, None], np.nan))
        a, b = _centred(label_ranks), _centred(mid_ranks(values))
        explained = (a * b).sum(0) ** 2 / ((a * a).sum(0) * (b * b).sum(0)).clip(1e-30)
        return np.array([(explained >= _COPY_R_SQUARED) & (counts >= _MIN_ROWS), counts < 0])
    centred, sizes = _centred(values), labels.matrix.T @ observed
    between = ((labels.matrix.T @ centred) ** 2 / sizes.clip(1)).sum(axis=0)
    explained = between / (centred**2).sum(axis=0).clip(1e-30)
    distinct = 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    # In a small study, one of thousands of features splits the classes by luck alone.
    label_entropy = -(sizes * np.log(sizes.clip(1) / counts.clip(1))).sum(axis=0)
    beyond_chance = label_entropy > np.log(n_features / _FALSE_ALARM_RATE)
    threshold = np.where(distinct <= labels.n_classes, _CODED_COPY_R_SQUARED, _COPY_R_SQUARED)
    splits = np.zeros(values.shape[1], bool)
    if labels.n_classes == 2:
        (low, high), (other_low, other_high) = (
            (np.fmin.reduce(part, axis=0), np.fmax.reduce(part, axis=0))
            for part in (values[labels.truth == 0], values[labels.truth == 1])
        )
        splits = (high < other_low) | (other_high < low)
    return np.array([explained >= threshold, splits]) & beyond_chance


def _centred(values: np.ndarray) -> np.ndarray:
    """With zero where a value is missing."""
    means = np.nansum(values, axis=0, dtype=float) / (~np.isnan(values)).sum(axis=0).clip(1)
    return np.nan_to_num(values - means)
