"""The check that new data are in the units of the fit.

Disease, age and site move features too. So distance from the fit is not enough: a change of units
moves level and spread together, and undoing it brings the values back.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from alois.core.data.columns import as_quantity
from alois.core.data.levels import fold_levels
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.design.covariate_design import Covariate
from alois.prepare.scaling import ViewScaling

_SAMPLED_PEOPLE, _SAMPLED_FEATURES = 200, 500  # enough for medians
_CHECKED_PEOPLE = 2000  # of whom enough have even a view that most lack
_MIN_PEOPLE, _MIN_VALUES = 5, 20  # for the spread of a feature, and of a view
_SHIFTED_SD, _FAR_SD, _IMPOSSIBLE_SD = 1.0, 4.5, 30.0
_FAR_COVARIATE_SD = 6.0  # a much younger cohort is within it
_SPREAD_RATIOS = 1.15, 2.0  # to the fit's; the first is as good as equal, the second too far
_MAX_LOGARITHM = 40  # no measurement's log2 is larger
_MIN_FACTOR = 5  # a marker that disease raises may be a few times the fit's, in spread as well
_CERTAIN_FACTOR = 100
_MAX_PANEL = 150  # features; in a wider view, no one of them carries a model
_MAX_ODD_SHARE = 0.05  # of a wide view's features
_REMEDY = "Give them in the same units and transformation as in the fit."

_Undo = Callable[[np.ndarray], np.ndarray]
_LOG_BASES = {"log2": 2.0, "natural logs": np.e, "log10": 10.0}


def odd_features(
    name: str,
    table: pd.DataFrame,
    features: pd.Index,
    scaling: ViewScaling,
    design: np.ndarray,
    ledger: Ledger,
) -> list[str]:
    """Refuse a prepared view in other units than the fit's, or name the few features to blank.

    `scaling` is the fit's, for these `features`, and `design` is the new samples' design matrix.
    """
    values = table.reindex(columns=features).to_numpy()
    mean, sd = scaling.effects[0], scaling.scale
    if np.isinf(scaling.limits).any():  # scaled to the range, which spans about five SDs
        mean, sd = mean + sd / 2, sd / 5
    rows = slice(None, None, 1 + len(values) // _CHECKED_PEOPLE)
    z = (values[rows] - design[rows, 1:] @ scaling.effects[1:] - mean) / sd
    odd = refuse_other_units(name, pd.DataFrame(z, columns=features), mean, sd)
    ledger.drop("feature", name, odd, "in other units than in the fit")
    return odd


def refuse_other_covariates(covariates: Sequence[Covariate], samples: pd.DataFrame) -> None:
    """Refuse a covariate that is coded otherwise: ages in months, or sex as 1 and 2 for F and M."""
    for covariate in (one for one in covariates if one.name in samples and len(one.levels) == 2):
        given = fold_levels(samples[covariate.name], covariate.levels).dropna()
        is_recoded = given.nunique() == 2 and not given.isin(covariate.levels).any()
        if is_recoded and not (covariate.is_batch or covariate.personal):
            raise InputError(
                f"'{covariate.name}' holds {a_few(sorted(set(given)))}, and in the fit it held "
                f"{a_few(covariate.levels)}. Give it the labels of the fit."
            )
    for covariate in (one for one in covariates if one.name in samples and not one.levels):
        numbers = as_quantity(samples[covariate.name])
        if numbers is None or not covariate.means:
            continue
        limit = _FAR_COVARIATE_SD if numbers.count() >= _MIN_PEOPLE else _IMPOSSIBLE_SD
        if abs(numbers.median() - covariate.means[0]) > limit * covariate.scale:
            raise InputError(
                f"The values of '{covariate.name}' lie around {numbers.median():.3g}, and in the "
                f"fit they lay around {covariate.means[0]:.3g}, so its effect cannot be taken out. "
                + _REMEDY
            )


def refuse_other_units(view: str, z: pd.DataFrame, mean: np.ndarray, sd: np.ndarray) -> list[str]:
    """Raise `InputError` if a view, or a feature of a panel, is in other units than in the fit.

    `z` holds the new samples' unclipped z-scores by the fit's `mean` and `sd`, with NaN for gaps.
    Returns the few features of a wide view that seem to be in other units, which stop nothing.
    """
    rows = np.flatnonzero(z.notna().any(axis=1))
    scores = z.iloc[rows[:: 1 + len(rows) // _SAMPLED_PEOPLE]].to_numpy(float)
    usable = np.isfinite(scores).any(axis=0) & (sd > 0) & np.isfinite(mean)
    if not usable.any():
        return []
    names, mean, sd = z.columns[usable], mean[usable].astype(float), sd[usable].astype(float)
    values = mean + sd * np.where(np.isfinite(scores), scores, np.nan)[:, usable]
    # Indicators and allele counts have no units, and a rare one has a large z-score.
    is_code = (np.abs(values - values.round().clip(0, 2)) < 1e-4) | np.isnan(values)
    measured = ~(is_code.all(axis=0) & (mean >= 0) & (mean <= 2))
    if not measured.any():
        return []
    with np.errstate(all="ignore"):
        factors = np.where(measured, _factors(values, mean, sd), np.nan)
    if cause := other_transformation(values, mean, sd):
        raise InputError(f"The values of '{view}' ({a_few(names, 3)}) {cause}. {_REMEDY}")
    odd = ~np.isnan(factors)
    if odd.any() and (len(usable) <= _MAX_PANEL or odd.mean() > _MAX_ODD_SHARE):
        sizes = ", ".join(f"{float(f'{factor:.2g}'):g}" for factor in factors[odd][:4])
        raise InputError(
            f"In '{view}', the values of {a_few(names[odd], 4)} are about {sizes} times the fit's, "
            f"so they seem to be in other units. {_REMEDY}"
        )
    far = (np.abs(values - mean) > _FAR_SD * sd)[~np.isnan(values) & measured]
    if len(far) >= _MIN_VALUES and far.mean() > 0.5:
        raise InputError(
            f"{far.mean():.0%} of the values of '{view}' ({a_few(names, 3)}) are outside the "
            f"model's range. {_REMEDY}"
        )
    return list(names[odd])


@np.errstate(all="ignore")
def other_transformation(values: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> str | None:
    """The transformation of a whole view that explains its distance from the fit, if one does."""
    some = slice(None, None, 1 + len(mean) // _SAMPLED_FEATURES)
    values, mean, sd = values[:, some].astype(float), mean[some], sd[some]
    shift, spread = _misfit((values - mean) / sd)
    # Many people and features show a smaller change, as no disease moves all features alike.
    is_large = len(values) >= _MIN_PEOPLE and len(mean) >= _MIN_VALUES
    min_shift, min_ratio = (_SHIFTED_SD / 2, 2.5) if is_large else (_SHIFTED_SD, _MIN_FACTOR)
    if shift < min_shift and not spread > np.log(min_ratio):
        return None
    # A few values can be anywhere in a severe case. Many have a spread, which must improve too.
    is_few = np.isfinite(values).sum() < _MIN_VALUES
    if is_few and shift < _IMPOSSIBLE_SD:
        return None
    misfits = {}
    for cause, undo in _transformations(values, mean).items():
        new_shift, new_spread = _misfit((undo(values) - mean) / sd)
        returns = new_shift < np.clip(shift / 2.5, min_shift / 2, 2 * _SHIFTED_SD)
        if returns and (shift > _FAR_SD or new_spread < np.clip(spread, *np.log(_SPREAD_RATIOS))):
            misfits[cause] = new_shift + np.nan_to_num(new_spread)
    is_far = shift > 2 * _SHIFTED_SD or (spread > np.log(2) and len(values) >= _MIN_PEOPLE)
    if is_far and not is_few and _are_z_scores(values):
        return "seem to be z-scores, which the fit's were not"
    return min(misfits, key=lambda cause: misfits[cause], default=None)


def _transformations(values: np.ndarray, mean: np.ndarray) -> dict[str, _Undo]:
    """The usual mistakes, and how each is undone."""
    undo: dict[str, _Undo] = {
        "seem to be percentages, where the fit had fractions": lambda x: x / 100,
        "seem to be fractions, where the fit had percentages": lambda x: x * 100,
    }
    fit_logged = np.median(np.abs(mean)) < _MAX_LOGARITHM
    new_logged = np.nanmedian(np.abs(values)) < _MAX_LOGARITHM
    for name, base in _LOG_BASES.items():
        log = np.log(base)
        if new_logged:
            undo[f"seem to be {name}, where the fit had unlogged values"] = _power(log)
        if fit_logged:
            undo[f"seem to be unlogged, where the fit had {name}"] = _logarithm(log)
        for other, other_base in _LOG_BASES.items():
            if fit_logged and new_logged and other != name:
                cause = f"seem to be {other}, where the fit had {name}"
                undo[cause] = _multiple(np.log(other_base) / log)
    return undo


def _power(log_base: float) -> _Undo:
    return lambda values: np.exp(np.minimum(values * log_base, 100))


def _logarithm(log_base: float) -> _Undo:
    return lambda values: np.log(np.maximum(values, 1e-30)) / log_base


def _multiple(factor: float) -> _Undo:
    return lambda values: values * factor


def _misfit(z: np.ndarray) -> tuple[float, float]:
    """The typical feature's shift in SDs, and the absolute log ratio of its spread to the fit's.

    With few people, the spread is taken across the features.
    """
    table = pd.DataFrame(z)
    spreads = table.std(axis=0 if len(z) >= _MIN_PEOPLE else 1).dropna()
    return float(table.median().abs().median()), float(np.abs(np.log(spreads.median())))


def _are_z_scores(values: np.ndarray) -> bool:
    table = pd.DataFrame(values if len(values) >= _MIN_PEOPLE else values.T)
    return bool(table.mean().abs().median() < 0.5 < table.std().dropna().median() < 1.5)


def _factors(values: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """For each feature in other units, its size as a multiple of the fit's. NaN for the rest."""
    table, counts = pd.DataFrame(values), (~np.isnan(values)).sum(axis=0)
    places = np.round(np.outer([0.25, 0.5, 0.75], counts - 1)).astype(int)
    low, median, high = np.take_along_axis(np.sort(values, axis=0), places, axis=0)
    distance = np.abs(median - mean) / sd
    level, spread = table.mean().to_numpy() / mean, table.std().to_numpy() / sd
    size = np.maximum(level, 1 / level)  # negative if the sign changed, as no unit does
    together = (np.abs(np.log(spread / level)) < np.log(3)) & (size > _MIN_FACTOR)
    by_level = together & ((distance > _FAR_SD) | ((level < 1) & (distance > 2 * _SHIFTED_SD)))
    # A feature that is skewed or centred on zero has no level to go by. Quartiles ignore a wild
    # value, and are equal in a feature that is mostly at a floor.
    quartiles = (high - low) / sd
    by_spread = (quartiles > _IMPOSSIBLE_SD) | ((spread < 1 / _CERTAIN_FACTOR) & (quartiles > 0))
    # One person has no spread, so only a value that no patient could have will do.
    is_steady = np.abs(mean) > 3 * sd
    too_high = (distance > _IMPOSSIBLE_SD) & (size > np.where(is_steady, _MIN_FACTOR, 300))
    too_low = is_steady & (level < 1) & (size > _CERTAIN_FACTOR) & (np.abs(median) > 1e-5 * sd)
    odd = np.where(counts >= _MIN_PEOPLE, by_level | by_spread, too_high | too_low)
    return np.where(odd, np.where(together | (counts < _MIN_PEOPLE), level, spread), np.nan)
