"""Saved signatures on a second study, which may come from another platform."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.signatures.groups import Groups, as_outcome, choose_groups, compare_components
from alois.analyses.signatures.model import Signatures
from alois.analyses.signatures.options import SignaturesApplyOptions
from alois.analyses.signatures.preparation import (
    MIN_SD,
    MIN_STUDY_SAMPLES,
    VIEW,
    Normaliser,
    drop_unmeasured_people,
    is_control,
)
from alois.analyses.signatures.tables import add_scores, order_module_columns
from alois.core.data.annotations import fold
from alois.core.data.kinds import ViewKind
from alois.core.data.levels import find_level
from alois.core.data.views import Cohort, View
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import MIN_PEOPLE
from alois.design.covariate_design import record_adjustment
from alois.design.study_design import second_design
from alois.design.subjects import subjects_of
from alois.interpret.inference.outcome_tests import add_outcome_tests
from alois.interpret.inference.second_cohort import replicate, second_plan, without_fitted
from alois.interpret.schema import MODULES
from alois.prepare.adjustment import Adjustment
from alois.prepare.duplicates import with_duplicates
from alois.prepare.fitted_people import FittedPeople
from alois.prepare.units import other_transformation, refuse_other_covariates

_MIN_COVERAGE = 0.2  # of the fit's features; fewer no longer stand for its signatures
_ID_PREFERENCE = 0.75  # the very same probes are worth more than a somewhat wider match of genes
# Someone measured as the fit was lies a median of 0.67 SD from its means. Another platform or
# preprocessing moves each feature by several, and a second logarithm flattens them.
_SAME_SCALE_DEVIATION = 0.25, 1.25


class FeatureMatch(NamedTuple):
    """Positions of the same features in the fit and in the new study."""

    by: str  # "feature" or "gene"
    fitted: np.ndarray
    new: np.ndarray
    coverage: float


def apply_signatures(
    saved: ResultData,
    cohort: Cohort,
    genes: pd.Series,
    options: SignaturesApplyOptions,
    ledger: Ledger,
    runner: Runner,
) -> ResultData:
    """Match the new study's features to the fit's, score its people and compare its groups."""
    full_model, values = Signatures.saved_in(saved), cohort.views[VIEW].values
    values = values.loc[:, values.notna().any().to_numpy() & ~is_control(values.columns)]
    match = _match_features(full_model, values, genes)
    model = full_model.of_features(match.fitted)
    matched = drop_unmeasured_people(values.iloc[:, match.new], ledger)
    if matched.empty:
        raise InputError("No sample has values for half of the features that match the fit's.")
    samples, result = cohort.samples.loc[matched.index], ResultData("signatures")
    design = second_design(
        saved,
        samples,
        ledger,
        views=[VIEW],
        subject=options.subject,
        batch=options.batch,
        others=[*filter(None, [options.group]), *options.named_outcomes],
        timeline=cohort.timeline,
    )
    with runner.step("Scoring"):
        scale_given = options.scale != "auto" or bool(options.view_kind)
        kind = cohort.views[VIEW].kind
        logs, scale, gain = _on_fitted_scale(matched, model.normaliser, kind, scale_given)
        # The fit's effects hold on its own platform. On another, they are learned anew.
        adjustment = Adjustment.saved_in(saved).of_features(match.fitted)
        adjustment = adjustment if gain is None else Adjustment.learn(VIEW, logs, design, ledger)
        refuse_other_covariates(adjustment.covariates, samples)
        record_adjustment(VIEW, adjustment.covariates, samples, ledger)
        adjusted = adjustment.apply(logs, samples, np.arange(len(logs)))
        columns = [model.score(name, model.normaliser.filled(adjusted)) for name in model.loadings]
    # Differences are in the new study's own log2 units, and under its own names.
    new_logs = pd.DataFrame(logs / (gain or 1), *matched.axes)
    as_fitted = {VIEW: pd.DataFrame(logs, matched.index, model.features)}
    subjects = subjects_of(samples, options.subject or saved.settings.get("subject"))
    seen = FittedPeople.saved_in(saved).recognise(as_fitted, subjects)
    design, duplicates = with_duplicates(design, as_fitted, ledger)
    design, options = without_fitted(result, design, seen, options, ledger)
    has_new = (~seen).sum() >= MIN_PEOPLE or not seen.any()
    groups = _new_study_groups(saved, design.samples, options, ledger) if has_new else None
    samples, inference, leading = as_outcome(groups, design.samples, options)
    plan = second_plan(
        saved, replace(design, samples=samples), inference, ledger, as_fitted, leading
    )
    ledger.step("transfer", methods=list(model.loadings))
    recentred = gain is not None
    if recentred or match.by == "gene":
        how = "each feature was centred on" if recentred else "each gene's probe was chosen in"
        ledger.note(f"A person's scores depend on the others in this file: {how} the new study.")
    scores = pd.DataFrame(np.hstack(columns), matched.index, model.modules)

    add_scores(result, scores, model)
    result.tables |= duplicates
    rounds = saved.settings["permutations"]
    tested = compare_components(
        result, scores, groups, plan, ledger, runner, rounds=rounds, seed=options.seed
    )
    result[MODULES] = _modules_table(tested, saved[MODULES], full_model, model)
    result.summary["transfer"] = {
        "people": len(scores),
        "by": match.by,
        "matched": len(match.fitted),
        "coverage": match.coverage,
        "scale": scale,
        "recentred": recentred,
        "fitted_case": saved.summary.get("groups", {}).get("case"),
    }
    measured = {VIEW: View(new_logs, pd.DataFrame(index=new_logs.columns), ViewKind.LOG)}
    add_outcome_tests(
        result, saved, measured, plan, ledger, runner, seed=options.seed, skip=leading
    )
    replicate(result, saved, as_fitted, plan, ~seen, ledger, options.seed, options.pool)
    return result


def _match_features(model: Signatures, values: pd.DataFrame, genes: pd.Series) -> FeatureMatch:
    new = values.columns.get_indexer(model.features)
    fitted = np.flatnonzero(new >= 0)
    by_id = FeatureMatch("feature", fitted, new[fitted], len(fitted) / len(new))
    fitted_genes, new_genes = fold(model.genes), fold(genes.reindex(values.columns).fillna(""))
    if _ids_agree(by_id, model.features, fitted_genes, new_genes):
        if by_id.coverage == 1:
            return by_id
    else:
        by_id = by_id._replace(coverage=0.0)
    fitted_probes = _best_probes(fitted_genes, model.normaliser.means)
    new_probes = _best_probes(new_genes, values.mean().to_numpy())
    shared = fitted_probes.index.intersection(new_probes.index)
    coverage = len(shared) / max(len(fitted_probes), 1)
    by_gene = FeatureMatch(
        "gene", fitted_probes[shared].to_numpy(), new_probes[shared].to_numpy(), coverage
    )
    best = by_id if by_id.coverage >= _ID_PREFERENCE * by_gene.coverage else by_gene
    if best.coverage < _MIN_COVERAGE:
        raise InputError(
            f"Only {best.coverage:.0%} of the fit's features or genes are in the new study, and "
            f"{_MIN_COVERAGE:.0%} are needed. The fit has {a_few(fitted_probes.index, 4)}; the "
            f"new study has {a_few(new_probes.index, 4)}. Across platforms, give --gene-map both "
            "to the analysis and to apply, unless the features are gene symbols already."
        )
    return best


def _ids_agree(
    match: FeatureMatch, ids: pd.Index, fitted_genes: pd.Index, new_genes: pd.Index
) -> bool:
    """Whether equal ids name equal genes. Two platforms may both number their probes from 1."""
    names, fitted, new = fold(ids[match.fitted]), fitted_genes[match.fitted], new_genes[match.new]
    annotated = (fitted != "") & (new != "") & (fitted != names) & (new != names)
    return not annotated.any() or (fitted == new)[annotated].mean() >= 0.5


def _best_probes(genes: pd.Index, level: np.ndarray) -> pd.Series:
    """Each gene's most strongly expressed probe, as a position."""
    order = np.argsort(-level, kind="stable")
    probes = pd.Series(order, genes[order])
    return probes[~probes.index.duplicated() & (probes.index != "")].sort_index()


def _on_fitted_scale(
    matched: pd.DataFrame, fitted: Normaliser, kind: ViewKind, scale_given: bool
) -> tuple[np.ndarray, str, float | None]:
    """The logs, the scale that they were read on, and their gain if they were centred anew."""
    values = np.ascontiguousarray(matched.to_numpy())
    # Levelling would hide logarithms to another base, and leave every difference too small.
    takes_logs = fitted.preparation.offset is None and fitted.preparation.knots is None
    is_other_base = takes_logs and other_transformation(values, fitted.means, fitted.spreads)
    if not is_other_base and (not scale_given or kind == fitted.preparation.kind):
        logs = fitted.logs(values)
        deviations = np.abs(logs - fitted.means) / np.maximum(fitted.spreads, MIN_SD)
        if pd.Series(np.nanmedian(deviations, axis=1)).between(*_SAME_SCALE_DEVIATION).any():
            return logs, fitted.scale, None
    if len(values) < MIN_STUDY_SAMPLES:
        raise InputError(
            "These samples were not measured or preprocessed as the fit's were, so each gene must "
            f"be centred on the new study. That takes at least {MIN_STUDY_SAMPLES} samples, and "
            f"there are {len(values)}."
        )
    refitted = Normaliser.fit(values, kind, fitted.preparation.knots is not None)
    gain = np.mean(fitted.spreads) / max(np.nanmean(refitted.spreads), MIN_SD)
    logs = fitted.means + gain * (refitted.logs(values) - refitted.means)
    return logs, refitted.scale, float(gain)


def _new_study_groups(
    saved: ResultData, samples: pd.DataFrame, options: SignaturesApplyOptions, ledger: Ledger
) -> Groups | None:
    """The groups that were asked for, or else the fit's if the new study has them too."""
    column = saved.model["group"] if saved.model["group"] in samples else None
    reference = options.reference_of(options.group or column)
    if options.group or options.contrast or reference:
        contrast = None if options.contrast is None else str(options.contrast)
        return choose_groups(samples, options.group or column, contrast, ledger, reference)
    fitted = saved.summary.get("design", {})
    if column in fitted.get("controlled", ()) and (name := fitted["references"][column]):
        reference = find_level(name, samples[column].dropna().astype(str).tolist())
    try:
        return choose_groups(samples, column, column and saved.model["contrast"], ledger, reference)
    except InputError:
        ledger.note(
            f"Column '{column}' does not hold the fit's groups, or too few of them, so they were "
            "not compared. --group and --contrast name the new study's groups."
        )
        return None


def _modules_table(
    tested: pd.DataFrame, fitted: pd.DataFrame, full_model: Signatures, model: Signatures
) -> pd.DataFrame:
    weight = model.all_loadings().abs().sum() / full_model.all_loadings().abs().sum()
    earlier = fitted[["module", "stability", "method"]].assign(coverage=weight.to_numpy())
    if "auc" in fitted:
        earlier = earlier.assign(fitted_auc=fitted["auc"], fitted_p=fitted["p"])
    return order_module_columns(tested.merge(earlier, on="module"))
