"""Values under a limit of detection: telling them from gaps at random, and filling them.

A person's log value is x = level + y, and feature j's y is normal with a centre and a spread. It is
detected if rho z + sqrt(1 - rho^2) e > rho (limit - level - centre) / spread, where z is y's
standard score and e is noise. This is the selection model of Heckman (1979). At rho = 1 the limit
is sharp, as in Tobin (1958), and at rho = 0 gaps say nothing of the value.

Normalising gives each person another limit, so the gaps tell how much was loaded. Everyone is
therefore censored anew at a common limit. Those whose own limit is higher still have their gaps
drawn from the model. An expected value would not do: it is a function of the level, which a forest
reads back.
"""

import zlib
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from alois.prepare.known_values import MIN_SHARED, column_means, row_medians

_SAMPLED_PEOPLE, _SAMPLED_FEATURES = 500, 2000  # are plenty to tell the cause of the gaps
_BLOCK_CELLS = 2_000_000  # handled at once, to bound memory
_MIN_SHARPNESS = 0.4  # under this rho, a gap tells under a sixth of a value's variance
# The common limit is that of this share of people. A higher one discards more of what was
# measured, and a lower one leans more on the model.
_COMMON_SHARE = 0.8
_SPREAD_PRIOR = 4  # degrees of freedom that the typical feature lends to each feature's spread
_LIMIT_GROUPS = 32  # people with like limits are pooled, so that the fit's cost does not grow
_STEPS = 5  # of each fixed-point iteration
_MAX_SCORE = 2.5  # no feature pulls a level harder, so that true differences hardly move it
_LOWEST = 5  # a person's values from which their own limit is extrapolated
_MINIMUM_SD = 0.35  # of a normal sample's standardised minimum; it varies little with the size


class Censoring(NamedTuple):
    """A view's model of detection, on the log scale. Each field has one entry for each feature."""

    code: np.ndarray  # a value at or under this stands for "not detected"
    blanks: np.ndarray  # 1 where a blank does too
    centre: np.ndarray
    spread: np.ndarray
    limit: np.ndarray
    common_limit: np.ndarray  # on the scale of y
    reference: np.ndarray  # 1 for the features that a person's level is measured on
    sharpness: np.ndarray  # rho
    random_rate: np.ndarray  # the share of detectable values that are gaps all the same
    own_limits: np.ndarray  # 1 if `limit` counts from each person's lowest value

    @classmethod
    def learn(cls, logs: np.ndarray, *, levelled: bool, abundances: bool) -> Self | None:
        """The model for people by features, or None if the gaps are at random. Log 0 is -inf.

        Unless the values are known to be `abundances`, only blanks under one limit for all
        features count: a score or a lesion's volume may end sharply by nature. A value that was
        put in a gap's place does harm only once it is `levelled`.
        """
        code = np.full(logs.shape[1], -np.inf, np.float32)
        if levelled and abundances:
            code = _substitutes(logs)
        gaps, blank = logs <= code, np.isnan(logs)
        # Beside a code in common use, a blank means something else.
        by_blanks = gaps.sum() < min(blank.sum(), 0.01 * logs.size)
        if by_blanks:
            gaps |= blank
        if not gaps.any() or not (by_blanks or levelled):
            return None
        detected = np.where(gaps, np.float32(np.nan), logs)
        if np.isneginf(logs).any() and not by_blanks and _runs_to_zero(detected):
            return None
        if (cause := _cause(detected, gaps, levelled, abundances)) is None:
            return None
        sharpness, random_rate, _ = cause
        shares = gaps.sum(axis=0) / np.maximum((gaps | ~blank).sum(axis=0), 1)
        censored = _exceeds(shares, random_rate, len(logs))
        centre = column_means(detected)
        reference = levelled & (shares <= np.median(shares)) & ~np.isnan(centre)
        unknown = np.full(len(code), -np.inf)
        fields = (code, by_blanks & censored, centre, 1, unknown, unknown, reference, *cause)
        model = cls(*np.array(np.broadcast_arrays(*fields), np.float32))
        for _ in range(2 * _STEPS if (reference & censored).any() else 1):
            levels, shifts = model._levels_and_shifts(detected, gaps)
            model = model._refitted(detected, gaps, levels, shifts)
            # Under a soft limit, the common one lies where hardly anything is detected.
            softness = 2 * model.spread * np.sqrt(1 - sharpness**2) / sharpness
            common = model.limit + np.quantile(shifts, _COMMON_SHARE) - softness
            model = model._replace(common_limit=np.where(censored, common, -np.inf).astype("f4"))
        return model

    def levels(self, logs: np.ndarray) -> np.ndarray:
        """Each person's level, free of the bias that comes of seeing only their higher values."""
        return self._levels_and_shifts(self._detected(logs), self._gaps(logs))[0]

    def filled(self, logs: np.ndarray, assayed: np.ndarray | bool = True) -> np.ndarray:
        """The levelled logs, censored at the common limit. Gaps at random stay NaN.

        Values under that limit take their expected value, which is the same for everyone.
        `assayed` marks the features that were looked for at all.
        """
        filled = np.empty(logs.shape, np.float32)
        edge = ((self.common_limit - self.centre) / self.spread).clip(-8, 8)
        under = self.centre - self.spread * _inverse_mills(-edge)
        for rows in np.array_split(np.arange(len(logs)), 1 + logs.size // _BLOCK_CELLS):
            block, gaps = self._detected(logs[rows]), self._gaps(logs[rows]) & assayed
            levels, shifts = self._levels_and_shifts(block, gaps)
            block -= levels[:, None]
            block[gaps] = self._draws(gaps, shifts)
            filled[rows] = np.where(block < self.common_limit, under, block)
        return filled

    def ceilings(self, logs: np.ndarray) -> np.ndarray:
        """Each censored cell's expected log value, with the person's level, and inf elsewhere."""
        detected, gaps = self._detected(logs), self._gaps(logs)
        levels, shifts = self._levels_and_shifts(detected, gaps)
        thresholds = self._thresholds(shifts)
        expected = self.centre - self.spread * self.sharpness * _inverse_mills(-thresholds)
        expected += levels[:, None]
        # A sharp limit lies under all that was detected, whatever its estimate.
        lowest = np.fmin.reduce(detected, axis=int(self.own_limits[0]), keepdims=True)
        expected = np.where(self.sharpness == 1, np.fmin(expected, lowest), expected)
        likelier = ndtr(thresholds) >= self.random_rate * ndtr(-thresholds)
        return np.where(gaps & likelier, expected, np.inf)

    def _detected(self, logs: np.ndarray) -> np.ndarray:
        return np.where(logs > self.code, logs, np.float32(np.nan))

    def _gaps(self, logs: np.ndarray) -> np.ndarray:
        """The censored cells. Someone with no detected value was not measured."""
        gaps = (logs <= self.code) | (np.isnan(logs) & (self.blanks > 0))
        return gaps & (logs > self.code).any(axis=1, keepdims=True)

    def _thresholds(self, shifts: np.ndarray, of: np.ndarray | slice = np.s_[:]) -> np.ndarray:
        """People by features: the probit of the chance of being censored."""
        margins = shifts[:, None] + (self.limit - self.centre)[of]
        return (margins * (self.sharpness / self.spread)[of]).clip(-8, 5)

    def _levels_and_shifts(
        self, detected: np.ndarray, gaps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each person's level, and how far their limits lie above `limit` once it is removed.

        The level is the median distance from the centres of the reference features. If those are
        censored too, Fisher scoring moves it until the standard scores sum to 0, with each gap at
        its expected score.
        """
        own = np.zeros(len(detected), np.float32)
        if self.own_limits[0]:
            own = np.nan_to_num(_own_limits(detected)[0])
        some = np.flatnonzero(self.reference)
        residuals, gaps = detected[:, some] - self.centre[some], gaps[:, some]
        levels = np.nan_to_num(row_medians(residuals))
        rho, rate, spread = self.sharpness[0], self.random_rate[0], self.spread[some]
        counted = gaps | ~np.isnan(residuals)
        for _ in range(_STEPS if np.isfinite(self.common_limit[some]).any() else 0):
            thresholds = self._thresholds(own - levels, some)
            chance, density = ndtr(thresholds), np.exp(-(thresholds**2) / 2) / (2 * np.pi) ** 0.5
            expected = -rho * density * (1 - rate) / (chance + rate * (1 - chance))
            scores = np.where(gaps, expected, (residuals - levels[:, None]) / spread)
            scores = scores.clip(-_MAX_SCORE, _MAX_SCORE).sum(axis=1, where=counted)
            information = 1 - chance + rho**2 * density * (thresholds + density / chance)
            slopes = (information / spread).sum(axis=1, where=counted) + 1e-6
            levels = levels + (scores / slopes).clip(-np.median(spread), np.median(spread))
        return levels.astype(np.float32), (own - levels).astype(np.float32)

    def _refitted(
        self, detected: np.ndarray, gaps: np.ndarray, levels: np.ndarray, shifts: np.ndarray
    ) -> Self:
        """Match each feature's number of gaps, and the mean and variance of what was detected."""
        rho, random_rate, known = self.sharpness[0], self.random_rate[0], ~np.isnan(detected)
        groups = np.array_split(np.argsort(shifts), min(_LIMIT_GROUPS, len(shifts)))
        shift = np.array([[shifts[group].mean()] for group in groups])
        seen, unseen = (np.array([of[g].sum(axis=0) for g in groups]) for of in (known, gaps))
        counts, sizes = seen.sum(axis=0), (seen + unseen).sum(axis=0).clip(1)
        shares = ((1 - counts / sizes - random_rate) / (1 - random_rate)).clip(0)
        shares = (shares * sizes + 0.1) / (sizes + 0.2)  # never 0 or 1
        levelled = detected - levels[:, None]
        means = column_means(levelled)
        variances = np.nan_to_num(column_means((levelled - means) ** 2))
        squares = variances * counts
        weights, enough = seen / counts.clip(1), counts >= MIN_SHARED
        spread = np.full(len(means), np.sqrt(np.median(variances[enough])) + 1e-6)
        probit = ndtri(shares)
        for _ in range(2 * _STEPS):
            offsets = (shift - shifts.mean()) * rho / spread
            expected = ((seen + unseen) * ndtr(probit + offsets)).sum(axis=0) / sizes
            error = ndtri(shares) - ndtri(expected.clip(1e-9, 1 - 1e-9))
            probit += error * np.sqrt(1 + offsets.var(axis=0))
            thresholds = (probit + offsets).clip(-8, 5)
            mills = _inverse_mills(thresholds)
            bias = rho * (weights * mills).sum(axis=0)
            kept_variance = 1 + rho**2 * (weights * thresholds * mills).sum(axis=0) - bias**2
            estimates = squares / kept_variance / (counts - 1).clip(1)
            prior = _SPREAD_PRIOR * (np.median(estimates[enough]) + 1e-12)
            spread = np.sqrt((squares / kept_variance + prior) / (counts - 1 + _SPREAD_PRIOR))
        centre = means - spread * bias
        limit = centre + probit * spread / rho - shifts.mean()
        # A feature that hardly anyone has takes the typical limit, and so holds nobody's value.
        typical = np.median(limit[enough & (shares >= np.median(shares[enough]))])
        centre = np.where(enough, centre, typical + shifts.mean() - probit * spread / rho)
        limit = np.where(enough, limit, typical)
        centre, spread, limit = np.array([centre, spread, limit], np.float32)
        return self._replace(centre=centre, spread=spread, limit=limit)

    def _draws(self, gaps: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """A value for each gap, seeded by the person's own gaps so that nobody else sways it."""
        seeded = (np.random.default_rng(zlib.crc32(np.packbits(row).tobytes())) for row in gaps)
        parts = [
            rng.random((count, 2)) for rng, count in zip(seeded, gaps.sum(axis=1), strict=True)
        ]
        uniform, noise = np.concatenate([np.empty((0, 2)), *parts]).T
        chance = ndtr(self._thresholds(shifts)[gaps].astype(float))
        rho, random_rate = self.sharpness[0], max(self.random_rate[0], 1e-30)
        # A gap is censored, or else a detectable value that was lost at random.
        place = uniform * (chance + random_rate * (1 - chance))
        place = np.where(place <= chance, place, chance + (place - chance) / random_rate)
        scores = rho * ndtri(place.clip(1e-12, 1 - 1e-12)) + np.sqrt(1 - rho**2) * ndtri(noise)
        features = np.nonzero(gaps)[1]
        return self.centre[features] + self.spread[features] * scores


def _substitutes(logs: np.ndarray) -> np.ndarray:
    """What stands in for a gap: a lowest value that more people share than rounding gives."""
    finite = np.where(logs > -np.inf, logs, np.float32(np.nan))
    lowest = np.fmin.reduce(finite, axis=0)
    tied = (finite == lowest).sum(axis=0)
    second = np.fmin.reduce(finite, axis=0, where=finite > lowest, initial=np.inf)
    heaped = (tied >= MIN_SHARED) & (tied > 2 * (finite == second).sum(axis=0))
    heaped &= ~np.isneginf(logs).any(axis=0)
    floor = np.fmin.reduce(lowest)
    # In log(x + 1), zero is a true value, and the others start close above it.
    if not heaped.any() or (floor == 0 and np.quantile(second[heaped], 0.1, method="lower") < 2):
        return np.full(len(lowest), -np.inf, np.float32)
    shared = np.median(lowest[heaped]) == floor  # one code for all features
    return np.where(heaped & (not shared), lowest, floor if shared else -np.inf).astype(np.float32)


def _runs_to_zero(detected: np.ndarray) -> bool:
    """Whether values thin out evenly towards zero, as after a subtracted background.

    Zero is then a small value and no code. The lowest five of such values span three doublings;
    above a limit, even a soft one, they span under half of that.
    """
    spacings = _own_limits(detected[:: 1 + len(detected) // _SAMPLED_PEOPLE])[1]
    return bool(np.nanmedian(spacings) * (_LOWEST - 1) > 1.5)


def _cause(
    detected: np.ndarray, gaps: np.ndarray, levelled: bool, abundances: bool
) -> tuple[float, float, bool] | None:
    """Rho, the rate of gaps at random and whether limits are personal; None without censoring."""
    rows = np.s_[:: 1 + len(gaps) // _SAMPLED_PEOPLE]
    detected, gaps = detected[rows], gaps[rows]
    own, spacings = _own_limits(detected)
    usable = np.flatnonzero(np.fmax.reduce(detected, axis=0) > np.fmin.reduce(detected, axis=0))
    usable = usable[:: 1 + len(usable) // _SAMPLED_FEATURES]
    detected, gaps = detected[:, usable].astype(float), gaps[:, usable]
    counts = (~np.isnan(detected)).sum(axis=0)
    if not (counts >= MIN_SHARED).any():
        return None
    residuals = detected - np.nanmean(detected, axis=0)
    levels = np.nan_to_num(row_medians(residuals))
    spread = np.median(np.nanstd(residuals - levels[:, None] * levelled, axis=0))
    random_rate = _random_rate(gaps, levels)
    shares = gaps.sum(axis=0) / (gaps.sum(axis=0) + counts)
    if not _exceeds(shares, random_rate, len(gaps)).any():
        return None
    shares = ((shares - random_rate) / (1 - random_rate)).clip(0)
    # Batches, or a normalisation that was done already, give people limits of their own. Those
    # show if each person's values crowd against their lowest.
    own_limits = bool(levelled and np.median(np.nan_to_num(spacings, nan=np.inf)) < spread / 10)
    if own_limits:
        detected = detected - np.nan_to_num(own)[:, None]
    correlation = _abundance_correlation(detected, shares)
    if (abundances or correlation) and _ends_sharply(detected, shares):
        return 1.0, random_rate, own_limits
    if not correlation:
        return None
    noise = np.median(np.nanstd(detected, axis=0)) * np.sqrt(1 / correlation**2 - 1)
    sharpness = float(spread / np.hypot(spread, noise))
    return (sharpness, random_rate, own_limits) if sharpness >= _MIN_SHARPNESS else None


def _random_rate(gaps: np.ndarray, levels: np.ndarray) -> float:
    """The rate of gaps where censoring is least: in high levels and in well-detected features."""
    high = levels >= np.quantile(levels, 0.75)
    # The features are chosen on the other people, since the choice would bias the rate.
    others = gaps[~high].sum(axis=0)
    return min(float(gaps[high][:, others <= np.quantile(others, 0.25)].mean()), 0.99)


def _exceeds(shares: np.ndarray, rate: float, people: int) -> np.ndarray:
    """Whether each share of gaps is three standard errors above the rate."""
    return shares > rate + 3 * np.sqrt(rate * (1 - rate) / people)


def _own_limits(detected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's lowest value less the spacing of their lowest few, and that spacing."""
    last = min(_LOWEST, detected.shape[1]) - 1
    lowest = np.partition(detected, last, axis=1)[:, : last + 1]
    minimum = np.fmin.reduce(lowest, axis=1)
    spacing = (np.fmax.reduce(lowest, axis=1) - minimum) / max(last, 1)
    return minimum - spacing, spacing


def _ends_sharply(detected: np.ndarray, shares: np.ndarray) -> bool:
    """Whether features' minima lie where a normal that lost these shares would be cut off."""
    counts = (~np.isnan(detected)).sum(axis=0)
    cut = ndtri(shares.clip(1e-9))
    mills, first = _inverse_mills(cut), 0.625 / (counts + 0.25)  # Blom's plotting position
    if_random = -ndtri(first)
    if_cut = (mills - ndtri(shares + (1 - shares) * first)) / np.sqrt(1 + cut * mills - mills**2)
    telling = if_random - if_cut > _MINIMUM_SD
    if not telling.any():
        return False
    values, if_random, if_cut = detected[:, telling], if_random[telling], if_cut[telling]
    depth = (np.nanmean(values, 0) - np.nanmin(values, 0)) / np.nanstd(values, 0, ddof=1)
    log_ratio = ((depth - if_random) ** 2 - (depth - if_cut) ** 2).sum() / (2 * _MINIMUM_SD**2)
    return bool(log_ratio > 3 and np.median((if_random - depth) / (if_random - if_cut)) > 0.7)


def _abundance_correlation(detected: np.ndarray, shares: np.ndarray) -> float:
    """The correlation of value and detection with which one limit best gives the features' gaps.

    It is 0 unless the features with lower values have significantly more gaps.
    """
    means, sds = np.nanmean(detected, axis=0), np.nanstd(detected, axis=0) + 1e-9
    ranks = means.argsort().argsort()
    if not np.ptp(shares) or np.corrcoef(ranks, shares)[0, 1] * np.sqrt(len(shares) - 1) > -2.5:
        return 0.0
    cut = ndtri(shares.clip(1e-9))
    mills, grid = _inverse_mills(cut), np.linspace(0.05, 1, 20)[:, None]
    spreads = sds / np.sqrt(1 - grid**2 * mills * (mills - cut))
    centres = means - spreads * grid * mills
    limits = np.average(centres + cut * spreads / grid, axis=1, weights=shares * (1 - shares))
    errors = ((ndtr((limits[:, None] - centres) * grid / spreads) - shares) ** 2).mean(axis=1)
    return float(grid[errors.argmin(), 0]) if errors.min() < shares.var() / 2 else 0.0


def _inverse_mills(thresholds: np.ndarray) -> np.ndarray:
    """The mean of a standard normal above each threshold."""
    return np.exp(-(thresholds**2) / 2 - log_ndtr(-thresholds)) / (2 * np.pi) ** 0.5
