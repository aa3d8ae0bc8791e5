"""Replication within one cohort: find the modules again without some people, and test on those."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from alois.design.study_design import Design
from alois.genetics.schema import is_from_scan
from alois.interpret.inference.models import answer, questions
from alois.interpret.inference.replication import (
    MIN_REPLICATION_PEOPLE,
    MOST_MEMBERS,
    NewPeople,
    Structure,
    strongest_links,
    verdicts,
)
from alois.sparse_fa.module_model import SAME_MODULE
from alois.stats.clusters import draw_rows
from alois.stats.matching import match_components
from alois.stats.significance import ALPHA, benjamini_hochberg

NOT_FOUND = "not found again"
# From some people's positions to their fit: scores by them, and loadings by view and feature.
Refit = Callable[[np.ndarray], tuple[np.ndarray, pd.DataFrame]]


def held_out_table(
    tables: Mapping[str, pd.DataFrame],
    views: Mapping[str, pd.DataFrame],
    design: Design,
    refit: Refit,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """A third of the people are held out. They choose no member, direction or link."""
    scores, members = tables["scores"].set_index("sample"), tables["members"]
    people = len(scores)
    units = people if design.clusters is None else len(np.unique(design.clusters))
    if units < 3 * MIN_REPLICATION_PEOPLE or members.empty:
        return pd.DataFrame()
    held = np.zeros(people, bool)
    held[draw_rows(people, design.clusters, people // 3, rng)] = True
    again, weights = refit(np.flatnonzero(~held))
    own = scores[~held].to_numpy().T
    partners, r = match_components(own, again if len(again) else np.zeros_like(own))
    found = np.abs(r) >= SAME_MODULE
    refound = pd.DataFrame(
        again[partners[found]].T * np.sign(r[found]), scores.index[~held], scores.columns[found]
    )
    loadings = (weights[partners[found]] * np.sign(r[found])).set_axis(refound.columns, axis=1)
    chosen = _members(loadings, members)
    new = NewPeople(views, chosen, design, held, rng)
    lists = {module: chosen[chosen["module"] == module] for module in refound}
    structures = {m: new.structure(lists[m]) if m in lists else Structure() for m in scores}
    sums = pd.DataFrame({m: new.composite(rows) for m, rows in lists.items()}, scores.index[held])
    table = verdicts(structures, _links(refound, sums, design), len(again))
    table.insert(5, "match", np.abs(r))
    # The scan of the genotypes is not made again, so its modules cannot be found again.
    sought = ~is_from_scan(tables["modules"]).to_numpy()
    return table.assign(verdict=table["verdict"].mask(sought & ~found, NOT_FOUND))


def _members(loadings: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """In each view, as many of the new fit's leading features as the module has members there."""
    parts, views = [], loadings.index.get_level_values("view").to_numpy()
    for (module, view), size in members.groupby(["module", "view"]).size().items():
        if module in loadings:
            own = loadings[module].to_numpy()
            places = np.flatnonzero((views == view) & (own != 0))
            top = places[np.argsort(-np.abs(own[places]), kind="stable")[: min(size, MOST_MEMBERS)]]
            parts += [(*loadings.index[place], own[place], module) for place in top]
    return pd.DataFrame(parts, columns=["view", "feature", "loading", "module"])


def _links(found: pd.DataFrame, held: pd.DataFrame, design: Design) -> pd.DataFrame:
    asked, people = list(questions(design, design.leading)), design.samples.index
    if not (asked and found.size):
        return strongest_links(pd.DataFrame(), pd.DataFrame())
    first = pd.concat(answer(found.reindex(people), design, design.covariates, q) for q in asked)
    first = first[benjamini_hochberg(first["p"]) < ALPHA]
    by_name = {(question.outcome, question.contrast): question for question in asked}
    second = [
        answer(
            held[[module]].reindex(people), design, design.covariates, by_name[outcome, contrast]
        )
        for module, outcome, contrast in first[["module", "outcome", "contrast"]].to_numpy()
    ]
    return strongest_links(first, pd.concat(second) if second else pd.DataFrame())
