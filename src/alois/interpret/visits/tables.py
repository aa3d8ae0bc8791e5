"""Add the tables of repeated visits and of `--model` to a result that has scores."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from alois.core.data.kinds import DISCRETE
from alois.core.data.views import View
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import AnalysisPlan
from alois.design.formula import SCORE
from alois.design.visit_table import add_visits
from alois.interpret.schema import MEMBERS, MODULES, SCORES
from alois.interpret.visits.changes import Growth
from alois.interpret.visits.schema import CHANGES, SCORES_OVER_TIME, SLOPES
from alois.interpret.visits.user_model import formula_rows
from alois.prepare.adjustment import Adjustment
from alois.stats.mixed import fit_mixed, person_slopes
from alois.stats.repeated_measures import MIN_REPEATED_UNITS, intraclass_correlation
from alois.stats.significance import benjamini_hochberg

_LINES, _COVARIANCES = "slopes.lines", "slopes.covariances"


def carry_scores_forward(
    result: ResultData,
    fitted: ResultData,
    views: Mapping[str, View],
    plan: AnalysisPlan,
    ledger: Ledger,
) -> None:
    """At a visit with no new value of any member, a module keeps the person's latest score.

    It would else fall to zero, or mirror the change of modules that share a view. A member that
    never changes in anyone, such as a SNP, is new only once.
    """
    if not (visits := plan.repeated_visits()):
        return
    order = np.lexsort(visits[::-1])
    samples, person, members = plan.samples.index[order], visits[0][order], fitted.get(MEMBERS)
    scores = result[SCORES].set_index("sample").loc[samples]
    is_new = pd.DataFrame(False, samples, scores.columns)
    for name, rows in members[members["view"].isin(views)].groupby("view"):
        values = views[name].values.reindex(samples, columns=rows["feature"].unique())
        by_person, known = values.groupby(person), values.notna()
        varies = (by_person.max() - by_person.min()).max() > 0
        new = known & ((known.groupby(person).cumsum() == 1) | varies)
        for module, features in rows.groupby("module")["feature"]:
            is_new[module] |= new[features].any(axis=1)
    is_new.loc[:, ~is_new.any()] = True  # without members here, nothing tells its visits apart
    if is_new.all(axis=None):
        return
    over_time = _scores_over_time(result)
    carried = scores.where(is_new).groupby(person).ffill().fillna(scores)
    result[SCORES_OVER_TIME] = over_time.where(is_new.loc[over_time.index]).reset_index()
    result[SCORES] = carried.loc[over_time.index].rename_axis("sample").reset_index()
    ledger.step("carried_scores")


def add_changes(
    result: ResultData,
    fitted: ResultData,
    scores: pd.DataFrame,
    views: Mapping[str, View],
    plan: AnalysisPlan,
    ledger: Ledger,
    runner: Runner,
) -> None:
    """Add `visits`, `slopes`, `changes` and their kin. `fitted` holds the model."""
    growth = plan.timeline and Growth(plan, plan.timeline, runner)
    if not (growth or plan.formula):
        return
    over_time = _scores_over_time(result).astype(float)
    features, parts = _features(views, plan), list[pd.DataFrame]()
    if growth:
        add_visits(result, plan, ledger)
        _add_slopes(result, fitted, over_time, growth, ledger)
        if MODULES in result and (repeated := plan.repeated_visits()):
            between = over_time.apply(_share_between, person=repeated[0])
            shares = result[MODULES]["module"].map(between)
            result[MODULES] = result[MODULES].assign(
                between_people=shares, within_people=1 - shares
            )
        if (changing := growth.repeats(over_time.to_numpy())).any():
            result.tables |= growth.lines(over_time.loc[:, changing])
        elif scores.size:
            ledger.note(
                f"No score changes in {MIN_REPEATED_UNITS} or more people, so none has a model of "
                "change."
            )
    if plan.formula:
        modelled = over_time if SCORE in plan.formula.response_names else scores
        parts += formula_rows(plan.formula, modelled, features, plan, runner)
    elif growth:
        for view, values in {"": scores, **features}.items():
            found = growth.rows_of(values, values if view else over_time, all_outcomes=not view)
            for rows in found if values.shape[1] else ():
                parts.append(
                    rows.assign(view=view, **{"feature" if view else "module": rows["variable"]})
                )
    if parts := [part for part in parts if len(part)]:
        table = pd.concat(parts, ignore_index=True).reindex(
            columns=[*CHANGES.column_names, "is_leading"]
        )
        names = ["module", "view", "feature", "covariate", "reference"]
        table[names] = table[names].astype(object).where(table[names].notna(), "")
        families = table.groupby(["is_leading", table["view"] != ""], sort=False)
        table["q"] = families["p"].transform(benjamini_hochberg)
        result[CHANGES] = table.assign(single=table["view"] != "").sort_values(
            ["single", "p"], kind="stable"
        )[CHANGES.column_names]
        if plan.formula:
            ledger.step(
                "formula",
                text=plan.formula.text,
                random=bool(growth) or plan.clusters is not None,
                is_categorical=bool(table["df"].isna().all()),
            )
        else:
            is_curved = bool(growth and growth.elapsed[growth.elapsed >= 0].nunique() > 2)
            ledger.step(
                "mixed_models", questions=sorted(set(table["question"])), is_curved=is_curved
            )


def _scores_over_time(result: ResultData) -> pd.DataFrame:
    """By sample. Where everything was measured at every visit, they are the usual scores."""
    return result.tables.get(SCORES_OVER_TIME.name, result[SCORES]).set_index("sample")


def _share_between(scores: pd.Series, person: np.ndarray) -> float:
    """A module that nobody has twice lies wholly between people."""
    known = scores.notna().to_numpy()
    codes, people = pd.factorize(person[known])
    if len(people) in (1, len(codes)):
        return 1.0
    return float(intraclass_correlation(scores.to_numpy()[known, None], codes)[0])


def _features(views: Mapping[str, View], plan: AnalysisPlan) -> dict[str, pd.DataFrame]:
    """The views, harmonised. A scanner's gain would else move groups of different levels apart."""
    samples, tables = plan.samples, {}
    person = np.arange(len(samples)) if plan.clusters is None else plan.clusters
    protected = [np.zeros((len(samples), 0))]
    protected += [
        pd.get_dummies(plan.columns[name], dtype=float).fillna(0) for name in plan.leading[:1]
    ]
    if plan.timeline:
        protected.append(plan.timeline.elapsed(samples.index)[samples.index].to_numpy()[:, None])
    for name, view in views.items():
        if view.kind not in DISCRETE:
            values = view.values.reindex(samples.index).to_numpy()
            adjustment = Adjustment.of_batches(
                values, samples[list(plan.batches)], person, np.hstack(protected)
            )
            tables[name] = pd.DataFrame(
                adjustment.apply(values, samples), samples.index, view.values.columns
            )
    return tables


def _add_slopes(
    result: ResultData, fitted: ResultData, scores: pd.DataFrame, growth: Growth, ledger: Ledger
) -> None:
    """The fit learns the mean line and the spread about it, so `apply` can serve one person."""
    rows, person = np.unique(growth.first, return_inverse=True)
    values, time = scores.to_numpy(), growth.time
    if result is fitted and growth.repeats(values).any():
        fit = fit_mixed(values, np.c_[np.ones(len(time)), time], person, time)
        known = ~np.isnan(fit.coefficients).any(axis=1)
        result.arrays[_LINES] = np.where(known[:, None], fit.coefficients, 0)
        result.arrays[_COVARIANCES] = np.where(
            known[:, None, None], fit.relative_covariance, 1e6 * np.eye(2)
        )
        result.model["time_unit"] = growth.timeline.unit
    units = fitted.model.get("time_unit"), growth.timeline.unit
    if all(units) and len(set(units)) > 1:
        raise InputError("The model was fitted on times in {}, but these are in {}.".format(*units))
    if _LINES not in fitted.arrays or len(rows) == len(time):
        return
    models = zip(values.T, fitted.arrays[_LINES], fitted.arrays[_COVARIANCES], strict=True)
    slopes = np.array([person_slopes(one, person, time, *model) for one, *model in models]).T
    slopes[scores.groupby(person).count().to_numpy() < 2] = np.nan
    subjects = pd.Index(growth.timeline.subjects[scores.index[rows]], name="subject")
    result[SLOPES] = pd.DataFrame(slopes, subjects, scores.columns).reset_index()
    ledger.step("slopes")
