"""Failed samples: a dim or scrambled array, a failed scan, other units, -999.

Such a row lies far from the others, and nothing explains it. A severe case lies as far, but along
the cohort's own factors. A rare subgroup shares a pattern, and a small site shares a batch.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd

from alois.core.data.kinds import DISCRETE, ViewKind, ordinary_people
from alois.core.data.views import Cohort, View
from alois.core.ledger import Ledger
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.prepare.known_values import MIN_SHARED, column_means, row_medians
from alois.prepare.scaling import robust_scale
from alois.prepare.schema import OUTLIERS

FAR, FLAT = "far from the others in most features", "one value in most features"
_SAMPLED_FEATURES = 2000  # enough for the quartile of a person's z-scores
_SAMPLED_PEOPLE = 300  # enough for the strong factors and for the limit
_MAD_TO_SD = 1.4826  # 1 / the upper quartile of the standard normal
_MIN_REFERENCE_PEOPLE = 8  # fewer give no usable median and MAD to judge a distance by
_MIN_FLAT_FEATURES = 10  # among fewer, most values may be equal by chance
_LIMIT_SD = 8  # robust SDs above the median distance, so that only gross failures are excluded
_NORMAL_DISTANCE = 1.15  # the upper quartile of the absolute value of a standard normal
_MIN_LIMIT = 2.0  # however alike the others' distances are
_GROSS_DISTANCE = 20.0  # nothing but a batch excuses this; also the limit for discrete views
# More people than this are a subgroup, which the modules should see.
_MAX_OUTLIERS, _MAX_OUTLIER_SHARE = 3, 0.05
_MAX_FACTORS = 10  # of the cohort, and as many again of its subgroups
_FEATURES_PER_FACTOR = 4  # with fewer, factors would explain much of any row
_MIN_COSINE = 0.7  # two rows then share half of their variance


class _Rule(NamedTuple):
    features: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    # Of the distance; of the share of one value, or 1 where that is normal; of the distance of a
    # row that is the typical one rescaled; and of the distance that the factors leave.
    limits: np.ndarray
    factors: np.ndarray  # by features; the longer a factor, the better its direction is known

    def scores(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Each person's robust z-scores, and the share of their values that equal their median."""
        values = view.values.reindex(columns=self.features).to_numpy(np.float32)
        counts = (~np.isnan(values)).sum(axis=1)
        tied = (values == _quantile(values, counts, 0.5)[:, None]).sum(axis=1)
        tied_share = tied / counts.clip(1) * (counts >= _MIN_FLAT_FEATURES)
        return (values - self.centre) / self.scale, tied_share

    def distances(self, scores: np.ndarray, batch: np.ndarray) -> np.ndarray:
        """Each person's distance after whatever explains it best, with or without their batch."""
        distance = self._unexplained(scores)
        for label in np.unique(batch[(batch >= 0) & (distance > _MIN_LIMIT)]):
            rows = np.flatnonzero((batch == label) & ~np.isnan(distance))
            sound = rows[distance[rows] < _GROSS_DISTANCE]
            # Gross failures set no batch's centre, unless the whole batch is that far.
            peers = sound if len(sound) > len(rows) / 10 else rows
            if len(peers) >= MIN_SHARED:
                within = scores[rows] - row_medians(scores[peers].T)
                if len(peers) >= _MIN_REFERENCE_PEOPLE:
                    within /= max(np.nanmedian(_distance(within)) / _NORMAL_DISTANCE, 1)
                distance[rows] = np.fmin(distance[rows], self._unexplained(within))
        return distance

    def with_subgroups(self, scores: np.ndarray) -> "_Rule":
        """The rule with a factor for each pattern that several outlying people share."""
        rule, distance = self, _distance(scores)
        scores = scores[(distance > self.limits[0]) & (distance < _GROSS_DISTANCE)]
        scores = scores[~self._is_rescaled(scores)][:_SAMPLED_PEOPLE]
        for _ in range(min(_MAX_FACTORS, len(self.features) // _FEATURES_PER_FACTOR)):
            scores = scores[rule._unexplained(scores) > self.limits[0]]
            if len(scores) < MIN_SHARED:
                break
            # Scrambled arrays are alike in having lost the typical profile, which is no pattern.
            shapes = np.nan_to_num(_regress(scores, self._rescalings)[0])
            shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-12
            alike = shapes @ shapes.T > _MIN_COSINE
            members = alike[alike.sum(axis=1).argmax()]
            if members.sum() < MIN_SHARED:
                break
            pattern = np.nan_to_num(column_means(scores[members])) * members.sum() ** 0.5
            rule = rule._replace(factors=np.vstack([rule.factors, pattern], dtype=np.float32))
            scores = scores[~members]
        return rule

    @property
    def _rescalings(self) -> np.ndarray:
        """What adding a number to a row, and multiplying it by one, do to its z-scores."""
        return np.array([1 / self.scale, self.centre / self.scale])

    def _is_rescaled(self, scores: np.ndarray) -> np.ndarray:
        return _distance(_regress(scores, self._rescalings)[0]) < _distance(scores) / 2

    def _unexplained(self, scores: np.ndarray) -> np.ndarray:
        """The distance of the residuals from the factors, in units of their prediction error."""
        distance = _distance(scores)
        rows = np.flatnonzero((distance > _MIN_LIMIT) & (distance < _GROSS_DISTANCE))
        residuals, coefficients = _regress(scores[rows], self.factors)
        rescaled = self._is_rescaled(scores[rows])
        # A factor's error grows with the score on it. That is no excuse for a dim array.
        leverage = np.where(rescaled, 0, (coefficients**2).sum(axis=1))
        left = _distance(residuals) / np.sqrt(1 + leverage)
        unexplained = np.fmin(distance[rows], left * self.limits[0] / self.limits[3])
        failed = rescaled & (distance[rows] > self.limits[2])
        distance[rows] = np.where(failed, distance[rows], unexplained)
        return distance


@dataclass(frozen=True)
class OutlierRules:
    """Each view's outlier thresholds, which are learned in the fit and reused by `apply`."""

    rules: dict[str, _Rule]

    @classmethod
    def learn(cls, cohort: Cohort, batch: pd.Series | None = None) -> Self:
        """Learn each view's centres, robust scales, factors and thresholds.

        `batch` holds each sample's batch, by id, with NaN where it is unknown.
        """
        codes = _batch_codes(batch, cohort)
        rules = {name: _learn(view, codes) for name, view in cohort.views.items()}
        return cls({name: rule for name, rule in rules.items() if rule})

    def set_aside(
        self, cohort: Cohort, ledger: Ledger, batch: pd.Series | None = None
    ) -> tuple[Cohort, pd.DataFrame]:
        """The cohort without the outlying rows, and a table of them. Other views of theirs stay.

        Batches and subgroups need not be the fit's: they are judged from the people here.
        """
        row = "sample" if cohort.timeline else "person"
        views, rows, codes = dict(cohort.views), [], _batch_codes(batch, cohort)
        for name in (name for name in views if name in self.rules):
            ledger.step("outliers", name)
            view, rule = views[name], self.rules[name]
            (scores, tied_share), limit = rule.scores(view), rule.limits[0]
            flat = tied_share > rule.limits[1]
            rule = rule.with_subgroups(scores)
            distance = rule.distances(scores, np.where(flat, -1, codes))
            if (distance > limit).sum() > max(5, np.isfinite(distance).sum() / 2):
                distance = np.fmin(distance, rule.distances(scores, np.where(flat, -1, 0)))
                limit = max(limit, _limit(distance))
                ledger.note(
                    f"As a whole, '{name}' differs from the fitted cohort, so outlying people "
                    "were judged against the others in this file."
                )
            if (outlying := flat | (distance > limit)).any():
                for reason, some in (FLAT, flat), (FAR, outlying & ~flat):
                    ledger.drop("person", name, cohort.people[some], f"outlying: {reason}")
                    distances = zip(cohort.people[some], distance[some], strict=True)
                    rows += [(person, name, reason, far, limit) for person, far in distances]
                ledger.note(
                    f"'{name}' was excluded for {count_text(outlying.sum(), f'outlying {row}')}."
                )
                values = view.values.copy()
                values.loc[outlying] = np.nan
                views[name] = View(values, view.features, view.kind)
        table = OUTLIERS.from_rows(rows)
        return Cohort(views, cohort.samples).of_measured() if rows else cohort, table

    def save_in(self, result: ResultData) -> None:
        """Store the rules in a result's model and arrays."""
        result.model["outlier_rules"] = list(self.rules)
        for index, rule in enumerate(self.rules.values()):
            result.arrays |= {f"outliers_{index}.{k}": part for k, part in rule._asdict().items()}

    @classmethod
    def saved_in(cls, result: ResultData) -> Self:
        """Restore the rules that a result holds."""
        rules = {}
        for index, name in enumerate(result.model.get("outlier_rules", ())):
            parts = [result.arrays.get(f"outliers_{index}.{k}") for k in _Rule._fields]
            features, centre, scale, limits, factors = cast(list[np.ndarray], parts)
            if parts[-1] is None:  # formats 1 and 2 had no factors
                limits, factors = np.r_[limits, np.inf, limits[0]], np.empty((0, len(features)))
            rules[name] = _Rule(features, centre, scale, limits, factors)
        return cls(rules)


def _batch_codes(batch: pd.Series | None, cohort: Cohort) -> np.ndarray:
    """A number for each person's batch, or -1."""
    if batch is None:
        return np.full(len(cohort.people), -1)
    return pd.factorize(batch.reindex(cohort.people))[0]


def _learn(view: View, batch: np.ndarray) -> _Rule | None:
    sampled = view.values.iloc[:, :: 1 + view.values.shape[1] // _SAMPLED_FEATURES]
    ordinary = ordinary_people(sampled.to_numpy())
    if ordinary.sum() < _MIN_REFERENCE_PEOPLE:
        return None
    values = sampled.to_numpy()[ordinary]
    median, scale = robust_scale(values)
    discrete = view.kind in DISCRETE
    scale = np.where(discrete, np.float32(1), scale)
    # The median is somebody's value, so the centre is the mean of the values cut near it.
    centre = column_means(np.clip(values, median - scale, median + scale))
    if not (varies := (scale > 0) & ~np.isnan(centre)).any():
        return None
    features, no_factors = sampled.columns[varies].to_numpy(str), np.empty((0, varies.sum()))
    limits = np.array([_GROSS_DISTANCE, 1, np.inf, _GROSS_DISTANCE])
    rule = _Rule(features, centre[varies], scale[varies], limits, no_factors)
    scores, tied_share = rule.scores(view)
    max_outliers = max(_MAX_OUTLIERS, _MAX_OUTLIER_SHARE * ordinary.sum())
    if not discrete:
        rule = _with_limits(rule, scores[ordinary], batch[ordinary], view.kind, max_outliers)
    max_tied_share = max(0.9, (1 + np.median(tied_share[ordinary])) / 2)
    many_tied = (tied_share > max_tied_share).sum() > max_outliers
    rule.limits[1] = 1 if view.kind == ViewKind.BINARY or many_tied else max_tied_share
    return rule


def _with_limits(
    rule: _Rule, scores: np.ndarray, batch: np.ndarray, kind: ViewKind, max_outliers: float
) -> _Rule:
    """The rule with the cohort's factors and subgroups, and the limits of what they leave."""
    distance = _distance(scores)
    limit = _limit(distance)
    usual = scores[distance <= limit]
    usual = usual[:: 1 + len(usual) // _SAMPLED_PEOPLE]
    factors = _strong_factors(usual)
    left_limit = min(_limit(_distance(_regress(usual, factors)[0])), limit)
    # A shift of a whole profile of logs is its brightness. In other views it may be the disease.
    far_shift = max(limit, _LIMIT_SD)
    shift_limit = limit if kind == ViewKind.LOG else far_shift
    rule = rule._replace(limits=np.array([limit, 1, shift_limit, left_limit]), factors=factors)
    rule = rule.with_subgroups(scores)
    distance = rule.distances(scores, batch)
    if ((distance > limit) & (_distance(scores) < far_shift)).sum() > max_outliers:
        rule.limits[[0, 2, 3]] = far_shift
    return rule


def _strong_factors(scores: np.ndarray) -> np.ndarray:
    """The principal components above the Marchenko-Pastur edge, times their singular values.

    No row is let be longer than the median one, so nobody makes a factor alone.
    """
    cut = 4 * _NORMAL_DISTANCE
    scores = np.nan_to_num(scores).clip(-cut, cut).astype(float)
    lengths = np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12
    scores *= np.minimum(np.median(lengths) / lengths, 1)
    people, features = scores.shape
    eigenvalues, vectors = np.linalg.eigh(scores @ scores.T)
    noise = np.mean(scores**2)
    strong = np.flatnonzero(eigenvalues > noise * (people**0.5 + features**0.5) ** 2)[::-1]
    strong = strong[: min(_MAX_FACTORS, features // _FEATURES_PER_FACTOR)]
    signal_share = 1 - people * noise / eigenvalues[strong]
    return ((vectors[:, strong] * np.sqrt(signal_share)).T @ scores).astype(np.float32)


def _regress(scores: np.ndarray, patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's residuals and coefficients on the patterns, over the features that it has."""
    coefficients = np.zeros((len(scores), len(patterns)))
    cuts = 4 * np.nan_to_num(_distance(scores))  # so that a few wild cells do not lead the fit
    for row, cut, fitted in zip(scores, cuts, coefficients, strict=True):
        known = ~np.isnan(row)
        fitted[:] = np.linalg.lstsq(patterns.T[known], row[known].clip(-cut, cut), rcond=1e-6)[0]
    return scores - coefficients @ patterns, coefficients


def _distance(scores: np.ndarray) -> np.ndarray:
    """The upper quartile of each person's absolute z-scores, or NaN if they have too few."""
    counts = (~np.isnan(scores)).sum(axis=1)
    enough = counts >= min(3, scores.shape[1])
    return np.where(enough, _quantile(np.abs(scores), counts, 0.75), np.nan)


def _limit(distance: np.ndarray) -> float:
    """The median distance plus `_LIMIT_SD` robust SDs, and at least 2 and twice the median."""
    median = np.nanmedian(distance)
    mad = np.nanmedian(np.abs(distance - median))
    return float(max(2 * median, median + _LIMIT_SD * _MAD_TO_SD * mad, _MIN_LIMIT))


def _quantile(values: np.ndarray, counts: np.ndarray, share: float) -> np.ndarray:
    places = np.round(share * (counts - 1).clip(0)).astype(int)
    return np.take_along_axis(np.sort(values, axis=1), places[:, None], axis=1)[:, 0]
