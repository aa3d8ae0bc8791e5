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
_FEATURES_SEEN = 2000
_MIN_REFERENCE_PEOPLE = 8  # fewer give no usable median and MAD to judge a distance by
_FEWEST_FLAT_FEATURES = 10
_MADS, _GROSS = 8, 20.0
_FEW, _FEW_SHARE = 3, 0.05  # more people than this are a subgroup, which the modules should see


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
        alike = (values == _quantile(values, counts, 0.5)[:, None]).sum(axis=1) / counts.clip(1)
        enough = counts >= min(3, len(self.features))
        return np.where(enough, distance, np.nan), alike * (counts >= _FEWEST_FLAT_FEATURES)


@dataclass(frozen=True)
class OutlierRules:
    """By view. They are learned in the fit, and serve a second cohort too."""

    rules: dict[str, _Rule]

    @classmethod
    def learn(cls, cohort: Cohort) -> Self:
        rules = {name: _learn(view) for name, view in cohort.views.items()}
        return cls({name: rule for name, rule in rules.items() if rule})

    def set_aside(self, cohort: Cohort, ledger: Ledger) -> tuple[Cohort, pd.DataFrame]:
        """The cohort without the outlying rows, and a table of them. Other views of theirs stay."""
        views, rows = dict(cohort.views), []
        for name in (name for name in views if name in self.rules):
            ledger.step("outliers", name)
            view, rule = views[name], self.rules[name]
            (distance, alike), limit = rule.distances(view), rule.limits[0]
            if (distance > limit).sum() > max(5, np.isfinite(distance).sum() / 2):
                limit = _limit(distance)
                ledger.note(
                    f"As a whole, '{name}' differs from the fitted cohort, so outlying people "
                    "were judged against the others in this file."
                )
            flat = alike > rule.limits[1]
            if (outlying := flat | (distance > limit)).any():
                for reason, some in (FLAT, flat), (FAR, outlying & ~flat):
                    ledger.drop("person", name, cohort.people[some], f"outlying: {reason}")
                    found = zip(cohort.people[some], distance[some], strict=True)
                    rows += [(person, name, reason, far, limit) for person, far in found]
                ledger.note(
                    f"'{name}' was set aside for {count_text(outlying.sum(), 'outlying person')}."
                )
                values = view.values.copy()
                values.loc[outlying] = np.nan
                views[name] = View(values, view.features, view.kind)
        table = OUTLIERS.from_rows(rows)
        return Cohort(views, cohort.samples).of_measured() if rows else cohort, table

    def save_in(self, result: ResultData) -> None:
        result.model["outlier_rules"] = list(self.rules)
        for index, rule in enumerate(self.rules.values()):
            result.arrays |= {f"outliers_{index}.{k}": part for k, part in rule._asdict().items()}

    @classmethod
    def saved_in(cls, result: ResultData) -> Self:
        return cls(
            {
                name: _Rule(*(result.arrays[f"outliers_{index}.{k}"] for k in _Rule._fields))
                for index, name in enumerate(result.model.get("outlier_rules", ()))
            }
        )


def _learn(view: View) -> _Rule | None:
    seen = view.values.iloc[:, :: 1 + view.values.shape[1] // _FEATURES_SEEN]
    ordinary = ordinary_people(seen.to_numpy())
    if ordinary.sum() < _MIN_REFERENCE_PEOPLE:
        return None
    values = seen.to_numpy()[ordinary]
    centre, scale = robust_scale(values)
    discrete = view.kind in (ViewKind.BINARY, ViewKind.GENOTYPE)
    scale = np.where(discrete, np.float32(1), scale)
    if not (varies := scale > 0).any():
        return None
    rule = _Rule(seen.columns[varies].to_numpy(str), centre[varies], scale[varies], np.ones(2))
    distance, alike = rule.distances(view)
    few = max(_FEW, _FEW_SHARE * ordinary.sum())
    limit = _GROSS if discrete else _limit(distance[ordinary])
    if (distance[ordinary] > limit).sum() > few:
        limit = max(limit, _GROSS)
    most_alike = max(0.9, (1 + np.median(alike[ordinary])) / 2)
    natural = view.kind == ViewKind.BINARY or (alike > most_alike).sum() > few
    return rule._replace(limits=np.array([limit, 1 if natural else most_alike]))


def _limit(distance: np.ndarray) -> float:
    """Far beyond the spread of the distances, and at least twice the usual one."""
    usual = np.nanmedian(distance)
    return float(max(2 * usual, usual + _MADS * 1.4826 * np.nanmedian(np.abs(distance - usual)), 2))


def _quantile(values: np.ndarray, counts: np.ndarray, share: float) -> np.ndarray:
    places = np.round(share * (counts - 1).clip(0)).astype(int)
    return np.take_along_axis(np.sort(values, axis=1), places[:, None], axis=1)[:, 0]
