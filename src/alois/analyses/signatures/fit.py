"""From an expression table to the result of `alois signatures`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from alois.analyses.signatures.factorisations import (
    PAPER_FEATURES,
    Factorisation,
    FitSettings,
    run_ica,
    run_nsnmf,
)
from alois.analyses.signatures.groups import (
    Groups,
    as_outcome,
    choose_groups,
    compare_components,
    with_groups_protected,
)
from alois.analyses.signatures.ica.estimator import MIN_COMPONENT_STABILITY, signal_rank
from alois.analyses.signatures.model import Signatures
from alois.analyses.signatures.options import SignaturesOptions
from alois.analyses.signatures.preparation import VIEW, PreparedExpression, prepare
from alois.analyses.signatures.schema import SORTED_DATA
from alois.analyses.signatures.tables import (
    add_scores,
    list_genes,
    order_module_columns,
    sorted_data,
)
from alois.core.data.columns import types_of
from alois.core.data.kinds import ViewKind
from alois.core.data.views import Cohort, View
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import AnalysisPlan, make_plan
from alois.design.cohort_table import add_cohort_tables
from alois.design.covariate_design import record_adjustment
from alois.design.study_design import find_design
from alois.design.subjects import subjects_of
from alois.interpret.flags import Flag
from alois.interpret.inference.held_out import Refit, training_sets
from alois.interpret.interpreter import Interpreter
from alois.interpret.schema import LOADINGS, MEMBERS, MODULES, VARIANCE
from alois.prepare.adjustment import Adjustment
from alois.prepare.duplicates import with_duplicates
from alois.prepare.fitted_people import FittedPeople
from alois.stats.clusters import cluster_means
from alois.stats.correlation import unit_columns
from alois.stats.repeated_measures import MIN_REPEATED_UNITS, helmert_contrasts

_METHODS = {"ica": run_ica, "nsnmf": run_nsnmf}
_ONE_SAMPLE_SHARE = 0.7  # the share of a score's variance from which it describes a single sample
_ONE_SAMPLE_MIN_PEOPLE = 8  # among fewer, one sample often holds that share by chance
_REFIT_RUNS: dict[str, Any] = {"ica_runs": 3, "nmf_runs": 2}  # few, since every fold refits


def find_signatures(
    cohort: Cohort,
    interpreter: Interpreter,
    options: SignaturesOptions,
    ledger: Ledger,
    runner: Runner,
) -> ResultData:
    """Factorise the expression without the groups, then test and interpret the components."""
    with runner.step("Preparing the expression"):
        prepared, groups = _prepare_with_groups(cohort, options, ledger)
        unadjusted, genes = prepared.logs, interpreter.genes(VIEW)
        measured = unadjusted.mask(prepared.missing)
        plan, duplicates = _plan(cohort, measured, groups, options, ledger)
        adjustment = Adjustment.learn(VIEW, measured.to_numpy(), plan, ledger)
        if adjustment.covariates:
            record_adjustment(VIEW, adjustment.covariates, plan.samples, ledger)
            adjusted = adjustment.apply(measured.to_numpy(), plan.samples)
            logs = pd.DataFrame(prepared.normaliser.filled(adjusted), *unadjusted.axes)
            prepared = prepared._replace(logs=logs)
    logs, settings = prepared.logs, FitSettings.of(options, prepared.logs.shape, ledger)
    compared = with_groups_protected(unadjusted, groups, plan) if groups else logs
    runner.begin_fit()
    if visits := plan.repeated_visits():
        # Each person's own noise would pass for a component of their several samples.
        changes = helmert_contrasts(logs.to_numpy(), *visits)
        parts = cluster_means(logs.to_numpy(), visits[0]), changes[~np.isnan(changes[:, 0])]
        limit = sum(signal_rank(part) for part in parts if len(part) >= MIN_REPEATED_UNITS)
        settings = replace(settings, max_ica_rank=limit)
    fits = {method: _METHODS[method](prepared, settings, runner) for method in settings.methods}
    for method in fits:
        ledger.step(method)
    if "ica" in fits and groups and groups.case:
        fits["ica"] = _orient_to_cases(fits["ica"], logs.index, groups)
    model, scores = _model_and_scores(fits, prepared, genes, settings)

    result = ResultData("signatures")
    add_scores(result, scores, model)
    loadings = model.all_loadings().rename_axis("feature").reset_index()
    loadings.insert(0, "view", VIEW)
    rounds, seed = options.permutations, options.seed
    tested = compare_components(
        result, scores, groups, plan, ledger, runner, rounds=rounds, seed=seed
    )
    result[LOADINGS] = loadings
    result[MODULES] = modules = _modules_table(tested, fits, scores)
    result[MEMBERS] = _members_table(fits, model, compared, groups)
    result[VARIANCE] = modules[["module"]].assign(view=VIEW, explained=modules["explained"])
    for method, fit in fits.items():
        result.tables |= fit.tables
        result.summary[method] = fit.summary
    if "nsnmf" in fits:
        result[SORTED_DATA] = sorted_data(logs.to_numpy(), scores, model)
    if groups:
        list_genes(result, compared, genes, groups)
        ledger.step("gene_lists")
    _save_model(result, model, prepared, options)
    adjustment.save_in(result)
    subjects = subjects_of(plan.samples, options.subject)
    FittedPeople.learn({VIEW: measured}, subjects, plan.clusters).save_in(result)
    result.tables |= duplicates
    result.model["types"] = types_of(cohort.samples)
    refit = partial(_refit_subset, prepared, settings, fits)
    refits = runner.map(
        "Fitting without some people", refit, training_sets(len(logs), plan.clusters, seed)
    )
    _interpret(result, cohort, interpreter, measured, groups, plan, refits, runner, seed)
    return result


def _plan(
    cohort: Cohort,
    logs: pd.DataFrame,
    groups: Groups | None,
    options: SignaturesOptions,
    ledger: Ledger,
) -> tuple[AnalysisPlan, dict[str, pd.DataFrame]]:
    """The plan, and the table of any duplicates."""
    samples, inference, leading = as_outcome(groups, cohort.samples.loc[logs.index], options)
    if options.group in options.adjust:
        raise InputError(f"'{options.group}' is the group, so it cannot be in --adjust too.")
    design = find_design(
        samples,
        ledger,
        subject=options.subject,
        batch=options.batch,
        adjust=options.adjust,
        views=[VIEW],
        others=[*leading, *options.named_outcomes],
        timeline=cohort.timeline,
    )
    design, duplicates = with_duplicates(design, {VIEW: logs}, ledger)
    return make_plan(design, inference, ledger, lead=leading, views=[logs]), duplicates


def _refit_subset(
    prepared: PreparedExpression,
    settings: FitSettings,
    fits: dict[str, Factorisation],
    rows: np.ndarray,
) -> Refit:
    """Scores and member weights of a quick refit to these people, at each method's fitted rank."""
    subset, refits = prepared._replace(logs=prepared.logs.iloc[rows]), []
    for method, fit in fits.items():
        rank = min(len(fit.loadings), len(rows) - 2)
        quick = replace(settings, ica_rank=rank, nmf_rank=rank, **_REFIT_RUNS)
        refits.append(_METHODS[method](subset, quick, Runner()))
    weights = [np.sign(fit.loadings) * fit.strength * fit.is_member for fit in refits]
    features = pd.MultiIndex.from_product([[VIEW], subset.logs.columns], names=["view", "feature"])
    scores = np.hstack([fit.scores for fit in refits]).T
    return Refit(rows, scores, pd.DataFrame(np.vstack(weights).T, features))


def _prepare_with_groups(
    cohort: Cohort, options: SignaturesOptions, ledger: Ledger
) -> tuple[PreparedExpression, Groups | None]:
    values = cohort.views[VIEW].values
    if not set(options.rank_normal) <= {"all", VIEW}:
        raise InputError(f"For signatures, --rank-normal takes all or {VIEW}.")
    contrast = None if options.contrast is None else str(options.contrast)
    groups = choose_groups(
        cohort.samples, options.group, contrast, ledger, options.reference_of(options.group)
    )
    if groups and contrast:
        outside = values.index.difference(groups.labels.index)
        ledger.drop("person", VIEW, outside, "in neither of the compared groups")
        values = values.loc[groups.labels.index]
    features = options.features or (PAPER_FEATURES if options.preset == "paper" else None)
    prepared = prepare(values, cohort.views[VIEW].kind, features, ledger, bool(options.rank_normal))
    return prepared, groups.among(prepared.logs.index) if groups else None


def _orient_to_cases(ica: Factorisation, people: pd.Index, groups: Groups) -> Factorisation:
    """The fit with each component's arbitrary sign chosen so that the cases score higher."""
    ranks = pd.DataFrame(ica.scores, people).loc[groups.labels.index].rank()
    higher = ranks[groups.labels == groups.case].mean() >= ranks.mean()
    signs = np.where(higher, 1, -1)
    return replace(ica, scores=ica.scores * signs, loadings=ica.loadings * signs[:, None])


def _model_and_scores(
    fits: dict[str, Factorisation],
    prepared: PreparedExpression,
    genes: pd.Series,
    settings: FitSettings,
) -> tuple[Signatures, pd.DataFrame]:
    people, features = prepared.logs.axes
    unit = float(fits["nsnmf"].scores.sum(axis=1).mean()) if "nsnmf" in fits else 1.0
    loadings = {method: fit.loadings for method, fit in fits.items()}
    symbols = genes.reindex(features).fillna("").to_numpy(str)
    model = Signatures(
        features, symbols, prepared.normaliser, loadings, settings.paper, settings.theta, unit
    )
    columns = [fit.scores / (unit if method == "nsnmf" else 1) for method, fit in fits.items()]
    return model, pd.DataFrame(np.hstack(columns), people, model.modules)


def _modules_table(
    tested: pd.DataFrame, fits: dict[str, Factorisation], scores: pd.DataFrame
) -> pd.DataFrame:
    described = pd.concat(
        pd.DataFrame(
            {
                "stability": fit.stability,
                "method": method,
                "explained": fit.explained,
                "members": fit.is_member.sum(axis=1),
                "members_by_chance": fit.expected_null_members,
            }
        )
        for method, fit in fits.items()
    ).reset_index(drop=True)
    shares = np.square(unit_columns(scores.to_numpy(), keep_precision=True))
    one_sample = (shares.max(axis=0) > _ONE_SAMPLE_SHARE) & (len(scores) >= _ONE_SAMPLE_MIN_PEOPLE)
    flags = np.select(
        [one_sample, described["stability"] < MIN_COMPONENT_STABILITY],
        [Flag.ONE_SAMPLE.value, Flag.UNSTABLE.value],
        "",
    )
    table = pd.concat([tested, described], axis=1).assign(flag=flags)
    return order_module_columns(table)


def _members_table(
    fits: dict[str, Factorisation], model: Signatures, logs: pd.DataFrame, groups: Groups | None
) -> pd.DataFrame:
    """`direction` is that of the change in the cases if there are any, and else of the loading."""
    loadings = np.concatenate([fit.loadings for fit in fits.values()])
    strength = np.concatenate([fit.strength for fit in fits.values()])
    is_member = np.concatenate([fit.is_member for fit in fits.values()])
    module, feature = np.nonzero(is_member)
    order = np.lexsort((-np.abs(loadings[is_member]), -strength[is_member], module))
    module, feature = module[order], feature[order]
    is_up, measured = loadings[module, feature] > 0, {}
    if groups and groups.case:
        means = logs.groupby(groups.labels).mean()
        change = (means.loc[groups.case] - means.loc[groups.levels[0]]).to_numpy()[feature]
        is_up, measured = change > 0, {"log2_change": change}
    return pd.DataFrame(
        {
            "module": np.array(model.modules, object)[module],
            "view": VIEW,
            "feature": model.features[feature],
            "direction": np.where(is_up, "up", "down"),
            "loading": loadings[module, feature],
            "gene": model.genes[feature],
            "strength": strength[module, feature],
            **measured,
        }
    )


def _save_model(
    result: ResultData, model: Signatures, prepared: PreparedExpression, options: SignaturesOptions
) -> None:
    model.save_in(result)
    result.model |= {"group": options.group, "contrast": options.contrast}
    result.summary["preparation"] = {
        "scale": prepared.normaliser.scale,
        "offset": prepared.normaliser.offset,
        "stretch": prepared.normaliser.stretch,
        "people": len(prepared.logs),
        "features": prepared.logs.shape[1],
        "filled": prepared.filled,
    }


def _interpret(
    result: ResultData,
    cohort: Cohort,
    interpreter: Interpreter,
    logs: pd.DataFrame,
    groups: Groups | None,
    design: AnalysisPlan,
    refits: list[Refit],
    runner: Runner,
    seed: int,
) -> None:
    samples, view = design.samples, cohort.views[VIEW]
    if groups:
        add_cohort_tables(result, design.baseline, groups.column)
    kept = View(view.values.loc[logs.index, logs.columns], view.features.loc[logs.columns])
    # The group has had its test. A second one among the covariates would give it a second p-value.
    skip = [groups.column] if groups else []
    fitted = Cohort({VIEW: kept}, samples)
    measured = {VIEW: replace(kept, values=logs, kind=ViewKind.LOG)}
    interpreter.interpret(
        result,
        design,
        runner,
        seed=seed,
        refits=refits,
        measured=measured,
        skip_covariates=skip,
        cohort=fitted,
    )
