"""Replication within one cohort: find the modules again without some people, and test on those."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from alois.core.result import ResultData
from alois.design.study_design import Design
from alois.genetics.schema import is_from_scan
from alois.interpret.inference.models import fit_model, model_specs
from alois.interpret.inference.replication import (
    MAX_MEMBERS,
    MIN_REPLICATION_PEOPLE,
    ReplicationSample,
    Structure,
    Verdict,
    replication_table,
    strongest_links,
)
from alois.interpret.schema import MEMBERS, MODULES, SCORES
from alois.sparse_fa.module_model import SAME_MODULE
from alois.stats.clusters import draw_rows
from alois.stats.correlation import match_components
from alois.stats.significance import ALPHA, benjamini_hochberg

# From some people's positions to their fit: scores by them, and loadings by view and feature.
Refit = Callable[[np.ndarray], tuple[np.ndarray, pd.DataFrame]]


def held_out_table(
    result: ResultData,
    views: Mapping[str, pd.DataFrame],
    design: Design,
    refit: Refit,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Refit on two thirds of the people, and test each module's match on the other third.

    The held-out people choose no member, direction or link.
    """
    scores, members = result[SCORES].set_index("sample"), result[MEMBERS]
    people = len(scores)
    units = people if design.clusters is None else len(np.unique(design.clusters))
    if units < 3 * MIN_REPLICATION_PEOPLE or members.empty:
        return pd.DataFrame()
    held = np.zeros(people, bool)
    held[draw_rows(people, design.clusters, people // 3, rng)] = True
    refit_scores, weights = refit(np.flatnonzero(~held))
    fitted_scores = scores[~held].to_numpy().T
    partners, r = match_components(
        fitted_scores, refit_scores if len(refit_scores) else np.zeros_like(fitted_scores)
    )
    matched = np.abs(r) >= SAME_MODULE
    matched_scores = pd.DataFrame(
        refit_scores[partners[matched]].T * np.sign(r[matched]),
        scores.index[~held],
        scores.columns[matched],
    )
    loadings = (weights[partners[matched]] * np.sign(r[matched])).set_axis(
        matched_scores.columns, axis=1
    )
    chosen = _members(loadings, members)
    sample = ReplicationSample(views, chosen, design, held, rng)
    lists = {module: chosen[chosen["module"] == module] for module in matched_scores}
    structures = {m: sample.structure(lists[m]) if m in lists else Structure() for m in scores}
    composites = pd.DataFrame(
        {m: sample.composite(rows) for m, rows in lists.items()}, scores.index[held]
    )
    table = replication_table(
        structures, _links(matched_scores, composites, design), len(refit_scores)
    )
    table.insert(5, "match", np.abs(r))
    # The scan of the genotypes is not made again, so its modules cannot be found again.
    sought = ~is_from_scan(result[MODULES]).to_numpy()
    return table.assign(verdict=table["verdict"].mask(sought & ~matched, Verdict.NOT_FOUND.value))


def _members(loadings: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """In each view, as many of the new fit's leading features as the module has members there."""
    parts, views = [], loadings.index.get_level_values("view").to_numpy()
    for (module, view), size in members.groupby(["module", "view"]).size().items():
        if module in loadings:
            loading = loadings[module].to_numpy()
            rows = np.flatnonzero((views == view) & (loading != 0))
            top = rows[np.argsort(-np.abs(loading[rows]), kind="stable")[: min(size, MAX_MEMBERS)]]
            parts += [(*loadings.index[row], loading[row], module) for row in top]
    return pd.DataFrame(parts, columns=["view", "feature", "loading", "module"])


def _links(
    training_scores: pd.DataFrame, held_scores: pd.DataFrame, design: Design
) -> pd.DataFrame:
    specs, people = list(model_specs(design, design.leading)), design.samples.index
    if not (specs and training_scores.size):
        return strongest_links(pd.DataFrame(), pd.DataFrame())
    discovered = pd.concat(
        fit_model(training_scores.reindex(people), design, design.covariates, spec)
        for spec in specs
    )
    discovered = discovered[benjamini_hochberg(discovered["p"]) < ALPHA]
    by_name = {(spec.outcome, spec.contrast): spec for spec in specs}
    retested = [
        fit_model(
            held_scores[[module]].reindex(people),
            design,
            design.covariates,
            by_name[outcome, contrast],
        )
        for module, outcome, contrast in discovered[["module", "outcome", "contrast"]].to_numpy()
    ]
    return strongest_links(discovered, pd.concat(retested) if retested else pd.DataFrame())
