"""The kind of a view's values: the one place that decides it."""

import re
from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pandas as pd

from alois.core.errors import InputError

WIDE = 100  # features; from here on, a view is a profile of one assay rather than a panel

_SAMPLED_PEOPLE, _SAMPLED_FEATURES = 300, 3000  # are plenty to judge by
MAX_LOG_VALUE, _MAX_LOG_MEAN = 100, 40  # no log2 value, and no mean of them, comes near these
_LINEAR_VARIATION = 0.25  # well-expressed features vary by more than this share only if linear
_VARIANTS = re.compile(
    r"(?i)(rs|snp|kgp|exm|ax|affx|gsa.rs)[-_.]?\d+.*|snp_a.\d+|(.*_)?chr\w{1,2}[:_]\d+.*"
    r"|(\d{1,2}|x|y):\d+.*"
)
_ITEMS = re.compile(r"(?i)(.*[_. ])?(q|item|question|symptom)[-_. ]?\d+\w?")
_ANATOMY = re.compile(
    r"(?i)(ctx[-_.]|wm[-_.])?(lh|rh|left|right)[-_. ].*|.*[-_. ](thickness|area|vol|volume|suvr)"
    r"|(roi|region)[-_. ]?\d+|st\d+(sv|cv|sa|ta|ts|hs)(_.*)?"
)
_GENES = re.compile(r"(?i)ens[a-z]*[gt]\d+.*|(hsa|mmu)-.*|(gene|otu|asv)[-_.]?\d+")


class ViewKind(StrEnum):
    """The kind of values in a view, which decides how it is normalised."""

    CONTINUOUS = "continuous"
    LOG = "log"
    INTENSITY = "intensity"
    COUNTS = "counts"
    PROPORTIONS = "proportions"
    BINARY = "binary"
    GENOTYPE = "genotype"


DISCRETE = ViewKind.BINARY, ViewKind.GENOTYPE


def infer_kind(values: np.ndarray, features: Sequence[str] = (), view: str = "") -> ViewKind:
    """Infer the kind from values (people by features) and the names of features and view.

    People whose row is mostly one odd value have no say.
    """
    step, total = 1 + values.shape[1] // _SAMPLED_FEATURES, _constant_total(values)
    values, names = _subsample(values[:, ::step]), list(features[::step])
    # A constant column, such as a cut-off, is dropped later and says nothing of the rest.
    is_setting = (values == values[:1]).all(axis=0) & (values[:1] % 1 != 0).any(axis=0)
    values = values[:, ~is_setting] if len(values) > 4 else values
    observed = values[~np.isnan(values)]
    if not observed.size:
        return ViewKind.CONTINUOUS
    if _are_genotypes(values, observed, names, view):
        return ViewKind.GENOTYPE
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    if len(values) > 4 and ((values == low) | (values == high) | np.isnan(values)).all():
        return ViewKind.BINARY
    whole = observed.min() >= 0 and (observed == observed.round()).all()
    # Reads that were rarefied to one depth are counts still.
    if total and not (whole and total > 101 and _are_counts(values, names, view)):
        return ViewKind.PROPORTIONS
    if _most_match(_ANATOMY, names) or re.fullmatch(r"(?i)(.*_)?(mri|pet|dti|roi)s?(_.*)?", view):
        return ViewKind.CONTINUOUS
    if whole and _are_counts(values, names, view):
        # A floor that many values share, or values in the millions, come from an instrument.
        floored = observed.min() > 1 and (observed == observed.min()).mean() > 0.01
        measured = floored or np.median(observed[observed > 0]) > 1e5
        return ViewKind.INTENSITY if measured else ViewKind.COUNTS
    if not whole and _are_estimated_counts(values, observed, names, view):
        return ViewKind.COUNTS
    if _are_intensities(values, observed):
        return ViewKind.INTENSITY
    logged = values.shape[1] >= WIDE and 8 < np.nanmean(values, axis=0).max() < _MAX_LOG_MEAN
    return ViewKind.LOG if logged else ViewKind.CONTINUOUS


def infer_expression_kind(values: np.ndarray) -> ViewKind:
    """Infer whether values that are known to be expression are counts, intensities or logs."""
    values = _subsample(values)
    observed = values[~np.isnan(values)]
    if not observed.size:
        return ViewKind.LOG
    means, sds = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    negative, large = (observed < 0).mean(), observed.max() > MAX_LOG_VALUE
    if negative > 0.02:
        # Log ratios and z-scores have no level. Background-subtracted intensities do.
        centred = negative > 0.25 and means.std() < np.median(sds)
        return ViewKind.INTENSITY if large and not centred else ViewKind.LOG
    if (observed == observed.round()).all():
        counted = large and observed.min() >= 0 and infer_kind(values) == ViewKind.COUNTS
        return ViewKind.COUNTS if counted else ViewKind.INTENSITY
    if _are_estimated_counts(values, observed, (), "counts"):
        return ViewKind.COUNTS
    expressed = means >= np.quantile(means, 0.9)
    varies = np.median(sds[expressed] - _LINEAR_VARIATION * means[expressed]) > 0
    linear = large or varies or means[expressed].min() > _MAX_LOG_MEAN
    return ViewKind.INTENSITY if linear else ViewKind.LOG


def require_kind(values: np.ndarray, kind: ViewKind, view: str) -> None:
    """Refuse a kind that was named for values that cannot be of it."""
    values = _subsample(values)
    if not values.size:
        return
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    faults = {
        ViewKind.COUNTS: (low.min() < 0 or high.max() <= 0, "has negative values, or only zeros"),
        ViewKind.PROPORTIONS: (low.min() < 0 or len(low) < 2, "has negative values, or one part"),
        ViewKind.INTENSITY: (high.max() <= 0, "has no positive value"),
        ViewKind.GENOTYPE: (low.min() < 0 or high.max() > 2, "has values outside 0 to 2"),
        ViewKind.BINARY: (((values > low) & (values < high)).any(), "has more than two values"),
    }
    wrong, cause = faults.get(kind, (False, ""))
    if wrong:
        raise InputError(f"View '{view}' cannot be of the kind '{kind}': it {cause}.")


def ordinary_people(values: np.ndarray) -> np.ndarray:
    """A mask of those who have values, less the few whose row is mostly one value: 0, or -999."""
    values = values[:, :: 1 + values.shape[1] // _SAMPLED_FEATURES]
    counts = (~np.isnan(values)).sum(axis=1)
    present = counts > 0
    if values.shape[1] < 3 or present.sum() < 4:
        return present
    median = np.take_along_axis(np.sort(values, axis=1), counts[:, None] // 2, axis=1)
    others = 1 - (values == median).sum(axis=1) / np.maximum(counts, 1)
    odd = present & (counts >= 3) & (others < np.median(others[present]) / 2)
    # Where most rows are flat, as with rare mutations, only its value gives such a row away.
    varied = present & (others > 0)
    if varied.any() and not np.median(others[present]):
        span = np.nanmin(values[varied]), np.nanmax(values[varied])
        odd = present & ~varied & ((median[:, 0] < span[0]) | (median[:, 0] > span[1]))
    return present & ~odd


def possible_people(values: np.ndarray) -> np.ndarray:
    """As `ordinary_people`, but a flat row stays if others have its values: no mutation, say."""
    ordinary = ordinary_people(values)
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    floor, ceiling = low[ordinary].min(initial=np.inf), high[ordinary].max(initial=-np.inf)
    return ordinary | ((low >= floor) & (high <= ceiling))


def _subsample(values: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(ordinary_people(values))
    values = values[rows[:: 1 + len(rows) // _SAMPLED_PEOPLE]].astype(float)
    return values[:, ~np.isnan(values).all(axis=0)]


def _constant_total(values: np.ndarray) -> float:
    """What nearly every complete row adds up to, or 0 if the rows are no parts of a whole."""
    values = values[:: 1 + len(values) // _SAMPLED_PEOPLE]
    values = values[:, ~np.isnan(values).all(axis=0)]
    values = values[(values >= 0).all(axis=1) & ordinary_people(values)]
    if len(values) < 5 or values.shape[1] < 2:
        return 0.0
    totals = values.sum(axis=1, dtype=float)
    total = float(np.median(totals))
    errors = np.abs(totals - total)
    rounding = np.quantile(errors, 0.8)
    # Any sum of many values is steady. That of parts is far steadier than if they were independent.
    independent = np.sqrt(values[errors <= rounding].var(axis=0, dtype=float).sum())
    if not total or rounding > min(0.03 * total, independent / 4):
        return 0.0
    # Quantile normalisation fixes the total of a profile too, but not at a power of ten.
    is_round = abs(total / 10 ** np.round(np.log10(total)) - 1) < 0.01
    return total if is_round or values.shape[1] < WIDE / 2 else 0.0


def _most_match(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    return sum(bool(pattern.fullmatch(str(name))) for name in names) > len(names) / 2


def _are_genotypes(
    values: np.ndarray, observed: np.ndarray, names: Sequence[str], view: str
) -> bool:
    """0, 1 and 2 may be answers too. It takes SNPs' names, or Hardy-Weinberg proportions."""
    if observed.min() < 0 or observed.max() > 2:
        return False
    called = np.isin(observed, (0, 1, 2)).mean()
    if _most_match(_VARIANTS, names) or (called > 0.5 and re.search("(?i)snp|genot|dosage", view)):
        return True
    narrow = values.shape[1] < WIDE / 2
    if called <= 0.5 or observed.max() < 2 or narrow or _most_match(_ITEMS, names):
        return False
    frequency = np.nanmean(values, axis=0) / 2
    common = (frequency > 0.05) & (frequency < 0.95)
    if not common.any():
        return False
    expected = 2 * frequency[common] * (1 - frequency[common])
    # The variance of an allele count is 2pq(1 + F), with F the inbreeding coefficient.
    inbreeding = np.median(np.nanvar(values[:, common], axis=0) / expected - 1)
    # A questionnaire's items all rise with one total. Unlinked SNPs do not.
    total = np.nanmean((values[:, common] - 2 * frequency[common]) / np.sqrt(expected), axis=1)
    shared_variance = np.nanvar(total) - 1 / common.sum()
    max_inbreeding = 0.25 if values.shape[1] >= 5 * WIDE else 0.08
    return bool(abs(inbreeding) < max_inbreeding and shared_variance < 0.05)


def _are_counts(values: np.ndarray, names: Sequence[str], view: str) -> bool:
    """Whole numbers may also be ratings, test scores or volumes."""
    width, means = values.shape[1], np.nanmean(values, axis=0)
    sds = np.nanstd(values[:, means > 0], axis=0)
    means = means[means > 0]
    # Counts vary at least as Poisson's do. Ratings vary less, and stop at a low ceiling.
    if width < 10 or np.nanmax(values) <= 10 or np.median(sds**2 / means) < 0.8:
        return False
    if _most_match(_GENES, names) or re.search("(?i)count|rna|reads", view) or width >= 5 * WIDE:
        return True
    logs = pd.DataFrame(np.log1p(values))
    depth = (logs - logs.mean()).median(axis=1)
    # Depth moves every feature by one factor. So does head size, but by far less.
    if depth.std() > 0.2 and depth.var() > 0.4 * logs.var().median():
        return True
    return width >= WIDE / 2 and bool(np.median(sds / means) > 0.25 and _dynamic_range(means) > 5)


def _are_estimated_counts(
    values: np.ndarray, observed: np.ndarray, names: Sequence[str], view: str
) -> bool:
    """Salmon and RSEM share some reads between genes, and count the rest in whole numbers."""
    small = observed[(observed > 0) & (observed < 1000)]  # larger ones may be rounded to be whole
    if observed.min() < 0 or small.size < observed.size / 10 or (small % 1 == 0).mean() < 0.2:
        return False
    means, variances = np.nanmean(values, axis=0), np.nanvar(values, axis=0)
    # In a table of mixed measures, the fractions vary less than counts of their size would.
    fractional = (np.nan_to_num(values) % 1).any(axis=0)
    is_dispersed = np.mean(variances[fractional] > means[fractional] / 2) > 0.8
    has_zeros = (observed == 0).any()
    return bool(is_dispersed and has_zeros and _are_counts(values, names, view))


def share_a_scale(values: np.ndarray) -> bool:
    """Whether one factor for each person may multiply all these positive values.

    No instrument spans a millionfold in its usual values. And such a factor would be part of every
    feature's variance, so dividing by it could not double that variance, as it does for shapes.
    """
    values = _subsample(values[:, :: 1 + values.shape[1] // _SAMPLED_FEATURES])
    # A floor holds a feature still, whatever the factor.
    logs = np.log(np.where(values > np.nanmin(values, initial=np.inf).clip(0), values, np.nan))
    logs = logs[:, (~np.isnan(logs)).mean(axis=0) > 0.8]
    if len(logs) < 10 or logs.shape[1] < 10:
        return True
    means = np.nanmean(logs, axis=0)
    logs -= means
    level = np.nan_to_num(np.ma.median(np.ma.masked_invalid(logs), axis=1).filled(0))
    level -= level.mean()
    inflation = np.nanvar(logs - level[:, None], axis=0) / np.nanvar(logs, axis=0).clip(1e-12)
    # Chance moves the log of a ratio of variances by up to 2 / sqrt(people).
    unmoved = np.log(inflation.clip(1e-12)) > np.log(2) + 2 / np.sqrt(len(logs))
    return bool(unmoved.mean() < 0.05 and _dynamic_range(np.exp(means)) < 1e6)


def _are_intensities(values: np.ndarray, observed: np.ndarray) -> bool:
    """Positive values whose noise multiplies, so that their logs are the more symmetric."""
    means, sds = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    usable = (means > 0) & (sds > 0)
    if usable.mean() < 0.5 or len(np.unique(observed)) <= 12:
        return False
    span, variation = _dynamic_range(means[usable]), np.median(sds[usable] / means[usable])
    wide, large = values.shape[1] >= WIDE, observed.max() > MAX_LOG_VALUE
    if (observed < 0).mean() > 0.02:  # only a subtracted background leaves intensities below zero
        return bool(wide and large and (observed < 0).mean() < 0.25 and span > 30 and variation < 2)
    if wide and large and span > 20 and (variation > 0.2 or values.shape[1] >= 5 * WIDE):
        return True
    positive = pd.DataFrame(np.where(values > 0, values, np.nan)[:, usable])
    skew, log_skew = positive.skew().median(), abs(np.log(positive).skew().median())
    return bool(skew > 1 and log_skew < skew / (2 if span > 10 or large else 4))


def _dynamic_range(means: np.ndarray) -> float:
    low, high = np.quantile(means, [0.05, 0.95])
    return float(high / low)
