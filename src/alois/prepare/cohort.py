"""The preparation of every view of a cohort, and its place in a saved model."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from alois.core.data.kinds import DISCRETE, ViewKind, ordinary_people, possible_people
from alois.core.data.views import Cohort, View
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.prepare.transform import Preparation

_MIN_CARRIERS = 3  # a rarer binary feature would dominate once standardised
_MIN_PREVALENCE = 0.1  # the share of people who must have any read of a feature
_LARGEST_LOG = 35  # no log2 of a count or intensity is larger


@dataclass(frozen=True)
class CohortPreparation:
    """Each view's preparation, and the features that it was learned on."""

    views: dict[str, Preparation]
    features: dict[str, pd.Index]

    @classmethod
    def learn(cls, cohort: Cohort, rank_normal: Collection[str], ledger: Ledger) -> Self:
        """Learn each view's preparation. In `rank_normal`, `all` spares discrete views."""
        if unknown := sorted(set(rank_normal) - {*cohort.views, "all"}):
            raise InputError(
                f"--rank-normal names {a_few(unknown)}, but the views are {a_few(cohort.views)}."
            )
        views, features = {}, {}
        for name, view in cohort.views.items():
            view = _informative(name, view, ledger)
            discrete = view.kind in DISCRETE
            ranked = name in rank_normal or ("all" in rank_normal and not discrete)
            views[name] = Preparation.learn(view.values.to_numpy(), view.kind, rank_normal=ranked)
            features[name] = view.values.columns
            if steps := describe(views[name]):
                ledger.note(f"View '{name}' ({view.kind}) was {steps}.")
        return cls(views, features)

    def apply(self, cohort: Cohort, ledger: Ledger) -> Cohort:
        """The cohort on the scale of the analysis, without those who then have no value."""
        views = {name: self._prepared(name, view, ledger) for name, view in cohort.views.items()}
        prepared = replace(cohort, views=views).of_measured()
        if prepared.people.empty:
            raise InputError(f"Nobody has a value above zero in {a_few(views)}.")
        return prepared

    def invert(self, name: str, prepared: pd.DataFrame, read: View | None = None) -> pd.DataFrame:
        """A table of people by any of a view's features, back in the view's own units.

        Those who have values in the view as it was `read` get their own depth or brightness. No
        value lies beyond those of the fit and of `read`, but that of a censored cell, which lies
        under its limit.
        """
        if name not in self.views:
            return prepared
        whole, features = self.views[name], self.features[name]
        columns = features.get_indexer(prepared.columns)
        part, levels, ceilings = whole.of_features(columns), None, np.full(1, np.inf, np.float32)
        low, high = np.full((2, len(columns)), np.nan) if part.bounds is None else part.bounds
        if read is not None:
            values = read.values.reindex(index=prepared.index, columns=features)
            values = values.to_numpy(np.float32, copy=True)
            values[whole.unmeasured(values)] = np.nan
            levels, assayed = whole.levels(values), features.isin(read.values.columns)
            ceilings = np.where(assayed, whole.ceilings(values), np.inf)[:, columns]
            low = np.fmin(low, np.fmin.reduce(values, axis=0)[columns])
            high = np.fmax(high, np.fmax.reduce(values, axis=0)[columns])
        within = np.fmin(np.fmax(part.invert(prepared.to_numpy(), levels), low), high)
        return pd.DataFrame(np.minimum(within, ceilings), *prepared.axes)

    def save_in(self, result: ResultData) -> None:
        """Store the preparations in a result's model and arrays."""
        result.model["kinds"] = {name: str(one.kind) for name, one in self.views.items()}
        for index, (name, one) in enumerate(self.views.items()):
            result.arrays[f"preparation_{index}.features"] = self.features[name].to_numpy(str)
            one.save_in(result, f"preparation_{index}.")

    @classmethod
    def saved_in(cls, result: ResultData) -> Self:
        """Restore the preparations. A model that names no kinds took its views as they came."""
        views, features = {}, {}
        for index, (name, kind) in enumerate(result.model.get("kinds", {}).items()):
            views[name] = Preparation.saved_in(result, f"preparation_{index}.", kind)
            names = result.arrays[f"preparation_{index}.features"].tolist()
            features[name] = pd.Index(names, object)
        return cls(views, features)

    def _prepared(self, name: str, view: View, ledger: Ledger) -> View:
        if name not in self.views:
            return view
        preparation, features = self.views[name], self.features[name]
        known = view.values.columns.isin(features)
        if not known.any():
            raise InputError(
                f"'{name}' has none of the model's features. The model has "
                f"{a_few(features, 4)}; the file has {a_few(view.values.columns, 4)}."
            )
        if not known.all():
            unlisted = view.values.columns[~known].difference(ledger.listed("feature", name))
            ledger.drop("feature", name, unlisted, "not in the model")
            view = view.of_features(known)
        ledger.step("preparation", name, kind=str(preparation.kind), how=describe(preparation))
        if preparation.censoring is not None:
            ledger.step("censoring", name)
        if not preparation.changes_values:
            return view
        values = view.values.reindex(columns=features).to_numpy(np.float32)
        _refuse_logs(name, values, preparation)
        failed = view.values.index[preparation.unmeasured(values)]
        ledger.drop("person", name, failed, "nothing measured: all zeros, or a code for missing")
        values = preparation.apply(values, features.isin(view.values.columns))
        prepared = pd.DataFrame(values, view.values.index, features, copy=False)
        return View(prepared.reindex(columns=view.values.columns), view.features, preparation.kind)


def describe(preparation: Preparation) -> str:
    """The steps in words, or nothing if there are none."""
    steps = []
    if preparation.kind == ViewKind.COUNTS and preparation.offset is not None:
        steps = [
            "normalised for sequencing depth",
            f"transformed to log2(count + {preparation.offset[0]:.2g})",
        ]
    elif preparation.kind == ViewKind.PROPORTIONS:
        steps = ["transformed to log2 ratios against the least variable parts"]
    elif preparation.kind == ViewKind.INTENSITY:
        normalised = preparation.reference is not None
        steps = ["normalised by sample"] * normalised + ["log2-transformed"]
    elif preparation.reference is not None:
        steps = ["centred by sample"]
    steps += ["censored at a common limit of detection"] * (preparation.censoring is not None)
    steps += ["transformed to normality by ranks"] * (preparation.knots is not None)
    return ", then ".join(steps)


def _informative(name: str, view: View, ledger: Ledger) -> View:
    """Once standardised, a feature that a handful of people have would outweigh all others."""
    values = view.values.to_numpy()
    if view.kind == ViewKind.BINARY:
        values = values[possible_people(values)]
        ends = (end.reduce(values, axis=0) for end in (np.fmin, np.fmax))
        kept = np.minimum(*((values == end).sum(axis=0) for end in ends)) >= _MIN_CARRIERS
        reason = f"fewer than {_MIN_CARRIERS} people have its rarer value"
    elif view.kind in (ViewKind.COUNTS, ViewKind.PROPORTIONS):
        values = values[ordinary_people(values)]
        kept = (values > 0).sum(axis=0) >= _MIN_PREVALENCE * (~np.isnan(values)).sum(axis=0)
        amount = "any read" if view.kind == ViewKind.COUNTS else "any of it"
        reason = f"under {_MIN_PREVALENCE:.0%} of people have {amount}"
    else:
        return view
    if kept.all() or not kept.any():
        return view
    ledger.drop("feature", name, view.values.columns[~kept], reason)
    ledger.step("rare_features", name, reason=reason)
    return view.of_features(kept)


def _refuse_logs(name: str, values: np.ndarray, preparation: Preparation) -> None:
    """Levelling would hide that logs were given where the fit had counts or intensities."""
    if preparation.reference is None or preparation.offset is None:
        return
    if preparation.kind == ViewKind.PROPORTIONS:  # their ratios are the same in any unit
        return
    high = preparation.reference > np.log2(10 * _LARGEST_LOG)
    observed = values[:, high][~np.isnan(values[:, high])]
    if observed.size >= 10 and observed.max() < _LARGEST_LOG and (observed % 1).any():
        raise InputError(
            f"The values of '{name}' look like logs, but the model was fitted on the kind "
            f"'{preparation.kind}'. Give them in the same units and transformation."
        )
