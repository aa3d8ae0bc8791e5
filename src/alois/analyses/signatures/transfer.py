"""Saved signatures on a second study, which may come from another platform."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.signatures.comparison import compare
from alois.analyses.signatures.groups import Groups, as_outcome, choose_groups
from alois.analyses.signatures.model import Signatures
from alois.analyses.signatures.options import SignaturesApplyOptions
from alois.analyses.signatures.preparation import (
    MIN_STUDY_SAMPLES,
    VIEW,
    is_control,
    measured_people,
)
from alois.analyses.signatures.scales import Normaliser
from alois.analyses.signatures.tables import add_scores, fixed_columns_first
from alois.core.data.annotations import fold
from alois.core.data.kinds import ViewKind
from alois.core.data.levels import find_level
from alois.core.data.views import Cohort, View
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.interpret.inference.claims import add_claims
from alois.interpret.inference.second_cohort import replicate, second_design

LEAST_COVERAGE = 0.2
# Someone measured as the fit was lies a median of 0.67 SD from its means. Another platform or
# preprocessing moves each feature by several, and a second logarithm flattens them.
_SAME_SCALE = 0.25, 1.25


class Match(NamedTuple):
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
    whole, values = Signatures.saved_in(saved), cohort.views[VIEW].values
    values = values.loc[:, values.notna().any().to_numpy() & ~is_control(values.columns)]
    match = _match(whole, values, genes)
    model, matched = whole.cut_to(match.fitted), measured_people(values.iloc[:, match.new], ledger)
    if matched.empty:
        raise InputError("No sample has values for half of the features that match the fit's.")
    groups = _groups(saved, cohort.samples.loc[matched.index], options, ledger)
    samples, asked, lead = as_outcome(groups, cohort.samples.loc[matched.index], options)
    design = second_design(saved, samples, asked, ledger, lead=lead)
    with runner.step("Scoring"):
        named = options.scale != "auto" or bool(options.view_kind)
        logs, scale, gain = _on_fitted_scale(
            matched, model.normaliser, cohort.views[VIEW].kind, named
        )
        columns = [model.score(method, logs) for method in model.loadings]
    ledger.step("transfer", methods=list(model.loadings))
    recentred = gain is not None
    if recentred or match.by == "gene":
        how = "each feature was centred on" if recentred else "each gene's probe was chosen in"
        ledger.note(f"A person's scores depend on the others in this file: {how} the new study.")
    scores = pd.DataFrame(np.hstack(columns), matched.index, model.modules)

    result = ResultData("signatures")
    add_scores(result, scores, model)
    rounds = saved.settings["permutations"]
    tested = compare(
        result, scores, groups, design, ledger, runner, rounds=rounds, seed=options.seed
    )
    result.tables["modules"] = _modules(tested, saved.tables["modules"], whole, model)
    result.summary["transfer"] = {
        "people": len(scores),
        "by": match.by,
        "matched": len(match.fitted),
        "coverage": match.coverage,
        "scale": scale,
        "recentred": recentred,
        "fitted_case": saved.summary.get("groups", {}).get("case"),
    }
    # Differences are in the new study's own doublings, and under its own names.
    own = pd.DataFrame(logs / (gain or 1), *matched.axes).mask(matched.isna())
    measured = {VIEW: View(own, pd.DataFrame(index=own.columns), ViewKind.LOG)}
    add_claims(result, saved, measured, design, ledger, runner, seed=options.seed, skip=lead)
    renamed = {VIEW: own.set_axis(model.features, axis=1)}
    replicate(result, saved, renamed, design, ledger, options.seed)
    return result


def _match(model: Signatures, values: pd.DataFrame, genes: pd.Series) -> Match:
    new = values.columns.get_indexer(model.features)
    fitted = np.flatnonzero(new >= 0)
    by_id = Match("feature", fitted, new[fitted], len(fitted) / len(new))
    ours, theirs = fold(model.genes), fold(genes.reindex(values.columns).fillna(""))
    if _ids_mean_the_same(by_id, model.features, ours, theirs):
        if by_id.coverage == 1:
            return by_id
    else:
        by_id = by_id._replace(coverage=0.0)
    own = _best_probes(ours, model.normaliser.means)
    other = _best_probes(theirs, values.mean().to_numpy())
    shared = own.index.intersection(other.index)
    coverage = len(shared) / max(len(own), 1)
    by_gene = Match("gene", own[shared].to_numpy(), other[shared].to_numpy(), coverage)
    # The very same probes are worth more than a somewhat wider match of genes.
    best = by_id if by_id.coverage >= 0.75 * by_gene.coverage else by_gene
    if best.coverage < LEAST_COVERAGE:
        raise InputError(
            f"Only {best.coverage:.0%} of the fit's features or genes are in the new study, and "
            f"{LEAST_COVERAGE:.0%} are needed. The fit has {a_few(own.index, 4)}; the new study "
            f"has {a_few(other.index, 4)}. Across platforms, give --gene-map both to the analysis "
            "and to apply, unless the features are gene symbols already."
        )
    return best


def _ids_mean_the_same(match: Match, ids: pd.Index, ours: pd.Index, theirs: pd.Index) -> bool:
    """Two platforms may both number their probes from 1. Their genes then give it away."""
    names, ours, theirs = fold(ids[match.fitted]), ours[match.fitted], theirs[match.new]
    annotated = (ours != "") & (theirs != "") & (ours != names) & (theirs != names)
    return not annotated.any() or (ours == theirs)[annotated].mean() >= 0.5


def _best_probes(genes: pd.Index, level: np.ndarray) -> pd.Series:
    """Each gene's most strongly expressed probe, as a position."""
    order = np.argsort(-level, kind="stable")
    probes = pd.Series(order, genes[order])
    return probes[~probes.index.duplicated() & (probes.index != "")].sort_index()


def _on_fitted_scale(
    matched: pd.DataFrame, fitted: Normaliser, kind: ViewKind, named: bool
) -> tuple[np.ndarray, str, float | None]:
    """The logs, the scale that they were read on, and their gain if they were centred anew."""
    values = np.ascontiguousarray(matched.to_numpy())
    if not named or kind == fitted.preparation.kind:
        logs = fitted.logs(values)
        gaps = np.abs(logs - fitted.means) / np.maximum(fitted.spreads, 1e-6)
        if pd.Series(np.nanmedian(gaps, axis=1)).between(*_SAME_SCALE).any():
            return fitted.filled(logs), fitted.scale, None
    if len(values) < MIN_STUDY_SAMPLES:
        raise InputError(
            "These samples were not measured or preprocessed as the fit's were, so each gene must "
            f"be centred on the new study. That takes at least {MIN_STUDY_SAMPLES} samples, and "
            f"there are {len(values)}."
        )
    own = Normaliser.fit(values, kind, fitted.preparation.knots is not None)
    gain = np.mean(fitted.spreads) / max(np.nanmean(own.spreads), 1e-6)
    logs = fitted.means + gain * (own.logs(values) - own.means)
    return fitted.filled(logs), own.scale, float(gain)


def _groups(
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


def _modules(
    tested: pd.DataFrame, fitted: pd.DataFrame, whole: Signatures, model: Signatures
) -> pd.DataFrame:
    weight = model.all_loadings().abs().sum() / whole.all_loadings().abs().sum()
    earlier = fitted[["module", "stability", "method"]].assign(coverage=weight.to_numpy())
    if "auc" in fitted:
        earlier = earlier.assign(fitted_auc=fitted["auc"], fitted_p=fitted["p"])
    table = tested.merge(earlier, on="module")
    return fixed_columns_first(table)
