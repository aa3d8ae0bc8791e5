"""People whose whole row of a view lies far from everyone's: a dim array, a failed scan, -999."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from alois.core.data.kinds import ViewKind, ordinary_people
from alois.core.data.views import Cohort, View
from alois.core.ledger import Ledger
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.prepare.scaling import robust_scale
from alois.prepare.schema import OUTLIERS

FAR, FLAT = "far from the others in most features", "one value in most features"
_SAMPLED_FEATURES = 2000  # enough for the quartile of a person's z-scores
_MAD_TO_SD = 1.4826  # 1 / the upper quartile of the standard normal
_MIN_REFERENCE_PEOPLE = 8  # fewer give no usable median and MAD to judge a distance by
_MIN_FLAT_FEATURES = 10  # among fewer, most values may be equal by chance
_LIMIT_SD = 8  # robust SDs above the median distance, so that only gross failures are excluded
_GROSS_DISTANCE = 20.0  # the limit for discrete views, and where a subgroup lies far out
# More people than this are a subgroup, which the modules should see.
_MAX_OUTLIERS, _MAX_OUTLIER_SHARE = 3, 0.05


class _Rule(NamedTuple):
    features: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    limits: np.ndarray  # of the distance; and of the share of one value, or 1 where that is normal

    def distances(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """The upper quartile of each person's robust z-scores, and the share of their median."""
        values = view.values.reindex(columns=self.features).to_numpy(np.float32)
        counts = (~np.isnan(values)).sum(axis=1)
        distance = _quantile(np.abs(values - self.centre) / self.scale, counts, 0.75)
        tied = (values == _quantile(values, counts, 0.5)[:, None]).sum(axis=1)
        tied_share = tied / counts.clip(1) / counts.clip(1)
        enough = counts >= min(3, len(self.features))
        return np.where(enough, distance, np.nan), tied_share * (counts >= _MIN_FLAT_FEATURES)


@dataclass(frozen=True)
class OutlierRules:
    """Each view's outlier thresholds, which are learned in the fit and reused by `apply`."""

    rules: dict[str, _Rule]

    @classmethod
    def learn(cls, cohort: Cohort) -> Self:
        """Learn each view's medians, robust scales and thresholds."""
        rules = {name: _learn(view) for name, view in cohort.views.items()}
        return cls({name: rule for name, rule in rules.items() if rule})

    def set_aside(self, cohort: Cohort, ledger: Ledger) -> tuple[Cohort, pd.DataFrame]:
        """The cohort without the outlying rows, and a table of them. Other views of theirs stay."""
        views, rows = dict(cohort.views), []
        for name in (name for name in views if name in self.rules):
            ledger.step("outliers", name)
            view, rule = views[name], self.rules[name]
            (distance, tied_share), limit = rule.distances(view), rule.limits[0]
            if (distance > limit).sum() > max(5, np.isfinite(distance).sum() / 2):
                limit = _limit(distance)
                ledger.note(
                    f"As a whole, '{name}' differs from the fitted cohort, so outlying people "
                    "were judged against the others in this file."
                )
            flat = tied_share > rule.limits[1]
            if (outlying := flat | (distance > limit)).any():
                for reason, some in (FLAT, flat), (FAR, outlying & ~flat):
                    ledger.drop("person", name, cohort.people[some], f"outlying: {reason}")
                    distances = zip(cohort.people[some], distance[some], strict=True)
                    rows += [(person, name, reason, far, limit) for person, far in distances]
                ledger.note(
                    f"'{name}' was set aside for {count_text(outlying.sum(), 'outlying person')}."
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
            rules[name] = _Rule(*(result.arrays[f"outliers_{index}.{k}"] for k in _Rule._fields))
        return cls(rules)


def _learn(view: View) -> _Rule | None:
    sampled = view.values.iloc[:, :: 1 + view.values.shape[1] // _SAMPLED_FEATURES]
    ordinary = ordinary_people(sampled.to_numpy())
    if ordinary.sum() < _MIN_REFERENCE_PEOPLE:
        return None
    values = sampled.to_numpy()[ordinary]
    centre, scale = robust_scale(values)
    discrete = view.kind in (ViewKind.BINARY, ViewKind.GENOTYPE)
    scale = np.where(discrete, np.float32(1), scale)
    if not (varies := scale > 0).any():
        return None
    rule = _Rule(sampled.columns[varies].to_numpy(str), centre[varies], scale[varies], np.ones(2))
    distance, tied_share = rule.distances(view)
    max_outliers = max(_MAX_OUTLIERS, _MAX_OUTLIER_SHARE * ordinary.sum())
    limit = _GROSS_DISTANCE if discrete else _limit(distance[ordinary])
    if (distance[ordinary] > limit).sum() > max_outliers:
        limit = max(limit, _GROSS_DISTANCE)
    max_tied_share = max(0.9, (1 + np.median(tied_share[ordinary])) / 2)
    many_tied = (tied_share > max_tied_share).sum() > max_outliers
    ties_expected = view.kind == ViewKind.BINARY or many_tied
    return rule._replace(limits=np.array([limit, 1 if ties_expected else max_tied_share]))


def _limit(distance: np.ndarray) -> float:
    """The median distance plus `_LIMIT_SD` robust SDs, and at least 2 and twice the median."""
    median = np.nanmedian(distance)
    mad = np.nanmedian(np.abs(distance - median))
    return float(max(2 * median, median + _LIMIT_SD * _MAD_TO_SD * mad, 2))


def _quantile(values: np.ndarray, counts: np.ndarray, share: float) -> np.ndarray:
    places = np.round(share * (counts - 1).clip(0)).astype(int)
    return np.take_along_axis(np.sort(values, axis=1), places[:, None], axis=1)[:, 0]
