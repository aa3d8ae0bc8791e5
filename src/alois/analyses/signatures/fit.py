"""From an expression table to the result of `alois signatures`."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.signatures.comparison import compare
from alois.analyses.signatures.factorisations import Factorisation, run_ica, run_nsnmf
from alois.analyses.signatures.gene_lists import list_genes
from alois.analyses.signatures.groups import Groups, as_outcome, choose_groups
from alois.analyses.signatures.ica.estimator import MIN_COMPONENT_STABILITY
from alois.analyses.signatures.model import Signatures
from alois.analyses.signatures.options import SignaturesOptions
from alois.analyses.signatures.preparation import VIEW, Prepared, prepare
from alois.analyses.signatures.settings import PAPER_FEATURES, FitSettings
from alois.analyses.signatures.tables import add_scores, fixed_columns_first, sorted_data
from alois.core.data.columns import types_of
from alois.core.data.views import Cohort, View
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.cohort_table import add_cohort_tables
from alois.design.study_design import Design, make_design
from alois.design.subjects import find_clusters
from alois.interpret.inference.held_out import Refit
from alois.interpret.interpreter import Interpreter
from alois.stats.correlation import unit_columns

_METHODS = {"ica": run_ica, "nsnmf": run_nsnmf}
_ONE_SAMPLE = 0.7  # the share of a score's variance from which it describes a single sample
_QUICK_RUNS = 3


def find_signatures(
    cohort: Cohort,
    interpreter: Interpreter,
    options: SignaturesOptions,
    ledger: Ledger,
    runner: Runner,
) -> ResultData:
    with runner.step("Preparing the expression"):
        prepared, groups = _prepare(cohort, options, ledger)
    logs, genes = prepared.logs, interpreter.genes(VIEW)
    settings = FitSettings.of(options, logs.shape, ledger)
    samples, asked, lead = as_outcome(groups, cohort.samples.loc[logs.index], options)
    clusters = find_clusters(samples, options.subject, ledger)
    design = make_design(samples, asked, ledger, clusters=clusters, lead=lead)
    fits = {method: _METHODS[method](prepared, settings, runner) for method in settings.methods}
    for method in fits:
        ledger.step(method)
    if "ica" in fits and groups and groups.case:
        fits["ica"] = _higher_in_cases(fits["ica"], logs.index, groups)
    model, scores = _as_model(fits, prepared, genes, settings)

    result = ResultData("signatures")
    add_scores(result, scores, model)
    loadings = model.all_loadings().rename_axis("feature").reset_index()
    loadings.insert(0, "view", VIEW)
    rounds, seed = options.permutations, options.seed
    tested = compare(result, scores, groups, design, ledger, runner, rounds=rounds, seed=seed)
    modules = _modules(tested, fits, scores)
    members = _members(fits, model, logs, groups)
    variance = modules[["module"]].assign(view=VIEW, explained=modules["explained"])
    result.tables |= {"loadings": loadings, "modules": modules, "members": members}
    result.tables["variance"] = variance
    for method, fit in fits.items():
        result.tables |= fit.tables
        result.summary[method] = fit.summary
    if "nsnmf" in fits:
        result.tables["sorted_data"] = sorted_data(logs.to_numpy(), scores, model)
    if groups:
        list_genes(result, logs, genes, groups)
        ledger.step("gene_lists")
    _record(result, model, prepared, options)
    result.model["types"] = types_of(cohort.samples)
    refit = partial(_fit_some, prepared, settings, fits, runner)
    _interpret(result, cohort, interpreter, logs, groups, design, refit, runner, seed)
    return result


def _fit_some(
    prepared: Prepared,
    settings: FitSettings,
    fits: dict[str, Factorisation],
    runner: Runner,
    rows: np.ndarray,
) -> tuple[np.ndarray, pd.DataFrame]:
    """A quick fit of each method, at the rank that it chose, without the other people."""
    some, found = prepared._replace(logs=prepared.logs.iloc[rows]), []
    for method, fit in fits.items():
        rank = min(len(fit.loadings), len(rows) - 2)
        quick = replace(settings, ica_rank=rank, nmf_rank=rank, ica_runs=_QUICK_RUNS, nmf_runs=2)
        found.append(_METHODS[method](some, quick, runner))
    weights = [np.sign(fit.loadings) * fit.strength * fit.member for fit in found]
    features = pd.MultiIndex.from_product([[VIEW], some.logs.columns], names=["view", "feature"])
    return np.hstack([fit.scores for fit in found]).T, pd.DataFrame(np.vstack(weights).T, features)


def _prepare(
    cohort: Cohort, options: SignaturesOptions, ledger: Ledger
) -> tuple[Prepared, Groups | None]:
    values = cohort.views[VIEW].values
    if not set(options.rank_normal) <= {"all", VIEW}:
        raise InputError(f"For signatures, --rank-normal takes all or {VIEW}.")
    contrast = None if options.contrast is None else str(options.contrast)
    groups = choose_groups(
        cohort.samples, options.group, contrast, ledger, options.reference_of(options.group)
    )
    if groups and contrast:
        outside = values.index.difference(groups.labels.index)
        ledger.drop("person", VIEW, outside, "in neither group of --contrast")
        values = values.loc[groups.labels.index]
    features = options.features or (PAPER_FEATURES if options.preset == "paper" else None)
    prepared = prepare(values, cohort.views[VIEW].kind, features, ledger, bool(options.rank_normal))
    return prepared, groups.among(prepared.logs.index) if groups else None


def _higher_in_cases(ica: Factorisation, people: pd.Index, groups: Groups) -> Factorisation:
    """ICA leaves signs open. With this choice, the cases score higher."""
    ranks = pd.DataFrame(ica.scores, people).loc[groups.labels.index].rank()
    higher = ranks[groups.labels == groups.case].mean() >= ranks.mean()
    signs = np.where(higher, 1, -1)
    return replace(ica, scores=ica.scores * signs, loadings=ica.loadings * signs[:, None])


def _as_model(
    fits: dict[str, Factorisation], prepared: Prepared, genes: pd.Series, settings: FitSettings
) -> tuple[Signatures, pd.DataFrame]:
    people, features = prepared.logs.axes
    unit = float(fits["nsnmf"].scores.sum(axis=1).mean()) if "nsnmf" in fits else 1.0
    loadings = {method: fit.loadings for method, fit in fits.items()}
    named = genes.reindex(features).fillna("").to_numpy(str)
    model = Signatures(
        features, named, prepared.normaliser, loadings, settings.paper, settings.theta, unit
    )
    columns = [fit.scores / (unit if method == "nsnmf" else 1) for method, fit in fits.items()]
    return model, pd.DataFrame(np.hstack(columns), people, model.modules)


def _modules(
    tested: pd.DataFrame, fits: dict[str, Factorisation], scores: pd.DataFrame
) -> pd.DataFrame:
    described = pd.concat(
        pd.DataFrame(
            {
                "stability": fit.stability,
                "method": method,
                "explained": fit.explained,
                "members": fit.member.sum(axis=1),
                "members_by_chance": fit.by_chance,
            }
        )
        for method, fit in fits.items()
    ).reset_index(drop=True)
    # Among very few samples, one of them often holds most of a score's variance.
    shares = np.square(unit_columns(scores.to_numpy(), keep_precision=True))
    one_sample = (shares.max(axis=0) > _ONE_SAMPLE) & (len(scores) >= 8)
    flags = np.select(
        [one_sample, described["stability"] < MIN_COMPONENT_STABILITY],
        ["one sample", "unstable"],
        "",
    )
    table = pd.concat([tested, described], axis=1).assign(flag=flags)
    return fixed_columns_first(table)


def _members(
    fits: dict[str, Factorisation], model: Signatures, logs: pd.DataFrame, groups: Groups | None
) -> pd.DataFrame:
    """`direction` is the measured one in the cases, if any, and else that with the score."""
    loadings, strength, member = (
        np.concatenate([getattr(fit, name) for fit in fits.values()])
        for name in ("loadings", "strength", "member")
    )
    module, feature = np.nonzero(member)
    order = np.lexsort((-np.abs(loadings[member]), -strength[member], module))
    module, feature = module[order], feature[order]
    rises, measured = loadings[module, feature] > 0, {}
    if groups and groups.case:
        means = logs.groupby(groups.labels).mean()
        change = (means.loc[groups.case] - means.loc[groups.levels[0]]).to_numpy()[feature]
        rises, measured = change > 0, {"log2_change": change}
    return pd.DataFrame(
        {
            "module": np.array(model.modules, object)[module],
            "view": VIEW,
            "feature": model.features[feature],
            "direction": np.where(rises, "up", "down"),
            "loading": loadings[module, feature],
            "gene": model.genes[feature],
            "strength": strength[module, feature],
            **measured,
        }
    )


def _record(
    result: ResultData, model: Signatures, prepared: Prepared, options: SignaturesOptions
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
    design: Design,
    refit: Refit,
    runner: Runner,
    seed: int,
) -> None:
    samples, view = design.samples, cohort.views[VIEW]
    if groups:
        add_cohort_tables(result, samples, groups.column)
    kept = View(view.values.loc[logs.index, logs.columns], view.features.loc[logs.columns])
    # The group has had its test. A second one among the covariates would give it a second p-value.
    skip = [groups.column] if groups else []
    fitted = Cohort({VIEW: kept}, samples)
    measured = {VIEW: replace(kept, values=logs.mask(kept.values.isna()))}
    interpreter.interpret(
        result,
        design,
        runner,
        seed=seed,
        refit=refit,
        measured=measured,
        skip_covariates=skip,
        cohort=fitted,
    )
