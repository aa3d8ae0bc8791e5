"""Replication within one cohort: find the modules again without some people, and test on those."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import AnalysisPlan
from alois.genetics.schema import is_from_scan
from alois.interpret.inference.models import fit_model, model_specs
from alois.interpret.inference.replication import (
    MAX_MEMBERS,
    MIN_REPLICATION_PEOPLE,
    ReplicationSample,
    Verdict,
    replication_table,
    strongest_links,
    tied_views,
)
from alois.interpret.schema import MEMBERS, MODULES, SCORES
from alois.sparse_fa.module_model import SAME_MODULE
from alois.stats.correlation import match_components
from alois.stats.significance import ALPHA, benjamini_hochberg

FOLDS, REPEATS = 3, 2  # two thirds can find most modules, and one third can test them
_STREAM = 21  # of the run's seed


class Refit(NamedTuple):
    """A fit to the people in `rows` alone. `loadings` has a row for each view and feature."""

    rows: np.ndarray
    scores: np.ndarray  # factors by those people
    loadings: pd.DataFrame


def training_sets(people: int, clusters: np.ndarray | None, seed: int) -> list[np.ndarray]:
    """The rows of each training set in repeated threefold splits, or none if there are too few.

    The rows of one person or family stay together.
    """
    units = np.arange(people) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    if units.max() + 1 < FOLDS * MIN_REPLICATION_PEOPLE:
        return []
    rng = np.random.default_rng((seed, _STREAM))
    folds = [rng.permutation(units.max() + 1)[units] % FOLDS for _ in range(REPEATS)]
    return [np.flatnonzero(fold != held_out) for fold in folds for held_out in range(FOLDS)]


def held_out_table(
    result: ResultData,
    views: Mapping[str, pd.DataFrame],
    design: AnalysisPlan,
    refits: Sequence[Refit],
    seed: int,
    runner: Runner,
) -> pd.DataFrame:
    """The table `replication`, from each module's match in each refit and the people left out.

    Statistics are medians over the splits that have a match. A p-value is twice the median over all
    the splits, with 1 for those that have none, which is valid however the splits depend on each
    other.
    """
    scores, members = result[SCORES].set_index("sample"), result[MEMBERS]
    tied = tied_views(result[MODULES], members)
    work = partial(_test_split, scores, members, tied, views, design, seed)
    splits = runner.map("Testing on held-out people", work, enumerate(refits), local=True)
    pooled = pd.concat(structures for structures, _ in splits)
    by_module = pooled[pooled["p"].notna()].groupby("module")
    structures = by_module.median().reindex(scores.columns).rename_axis("module")
    structures["p"] = by_module["p"].agg(lambda p: _twice_median(p, len(refits)))
    structures = structures.fillna({"members_tested": 0, "people": 0})
    match = structures.pop("match").fillna(pooled.groupby("module")["match"].median())

    everyone, rng = np.ones(len(scores), bool), np.random.default_rng((seed, _STREAM))
    whole = ReplicationSample(views, members, scores.columns, design, everyone, rng)
    # Where the members were chosen, a weak tie between views would look far stronger than it is.
    tie = structures["any_views_r"].fillna(0)
    fitted = pd.DataFrame({"fitted_coherence": whole.structures()["excess"], "fitted_views_r": tie})
    links = _pooled_links([links for _, links in splits])
    factors = int(np.median([len(refit.scores) for refit in refits]))
    table = replication_table(structures, fitted, links, factors)
    table.insert(5, "match", match.to_numpy())
    # A module that most refits lack may only need more people. The scan is not made again at all.
    found = by_module.size().reindex(scores.columns, fill_value=0).to_numpy()
    is_faint = (2 * found < len(refits)) & ~is_from_scan(result[MODULES]).to_numpy()
    is_faint &= (result[MODULES]["members"] > 1).to_numpy()
    return table.assign(verdict=table["verdict"].mask(is_faint, Verdict.INCONCLUSIVE.value))


def _test_split(
    scores: pd.DataFrame,
    members: pd.DataFrame,
    tied: Mapping[str, Sequence[str]],
    views: Mapping[str, pd.DataFrame],
    design: AnalysisPlan,
    seed: int,
    split: tuple[int, Refit],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One split's statistics and links. The held-out people choose no member, direction or link."""
    index, (rows, refitted, loadings) = split
    fitted = scores.to_numpy()[rows].T
    partners, r = match_components(fitted, refitted if len(refitted) else np.zeros_like(fitted))
    matched = np.abs(r) >= SAME_MODULE
    names, partners, signs = scores.columns[matched], partners[matched], np.sign(r[matched])
    chosen = _leading_features((loadings[partners] * signs).set_axis(names, axis=1), members)
    held_out = ~np.isin(np.arange(len(scores)), rows)
    rng = np.random.default_rng((seed, _STREAM, index))
    sample = ReplicationSample(views, chosen, scores.columns, design, held_out, rng)
    training = pd.DataFrame(refitted[partners].T * signs, scores.index[rows], names)
    composites = pd.DataFrame(sample.composites(), scores.index[held_out], scores.columns)
    structures = sample.structures(tied, tests_ties=False)
    return structures.assign(match=np.abs(r)), _links(training, composites, design.given_time())


def _leading_features(loadings: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """In each view, as many of the new fit's leading features as the module has members there."""
    views, values = loadings.index.get_level_values("view").to_numpy(), loadings.to_numpy()
    sizes = members.groupby(["view", "module"]).size().clip(upper=MAX_MEMBERS)
    chosen = np.zeros(values.shape, bool)
    for view in sizes.index.unique("view"):
        ranks = np.argsort(
            np.argsort(-np.abs(values[views == view]), axis=0, kind="stable"), axis=0
        )
        chosen[views == view] = (
            ranks < sizes[view].reindex(loadings.columns, fill_value=0).to_numpy()
        )
    rows, columns = np.nonzero(chosen & (values != 0))
    features = loadings.index[rows].to_frame(index=False)
    return features.assign(module=loadings.columns[columns], loading=values[rows, columns])


def _links(training: pd.DataFrame, held_out: pd.DataFrame, design: AnalysisPlan) -> pd.DataFrame:
    """Each module's strongest link in the training people, with its estimate in the others."""
    specs, people = list(model_specs(design, design.leading)), design.samples.index
    if not (specs and training.size):
        return strongest_links(pd.DataFrame(), pd.DataFrame())

    def models(scores: pd.DataFrame) -> pd.DataFrame:
        scores = scores.reindex(people)
        return pd.concat(fit_model(scores, design, design.covariates, spec) for spec in specs)

    discovered = models(training)
    discovered = discovered[benjamini_hochberg(discovered["p"]) < ALPHA]
    linked = held_out[discovered["module"].unique()]
    return strongest_links(discovered, models(linked) if linked.size else pd.DataFrame())


def _pooled_links(splits: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """For each module with a link in half of the splits, the split with the median p-value."""
    links = pd.concat([links for links in splits if len(links)] or splits)
    links = links.sort_values("link_p", kind="stable")
    median = links[links.groupby("module").cumcount() == (len(splits) - 1) // 2]
    return median.assign(link_p=np.minimum(2 * median["link_p"].astype(float), 1))


def _twice_median(p: pd.Series, splits: int) -> float:
    return float(min(2 * np.sort(np.append(p, np.ones(splits)))[(splits - 1) // 2], 1))
