"""Does a module hold in people who had no part in finding it? The table `replication`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.design.study_design import Design
from alois.stats.clusters import cluster_means
from alois.stats.correlation import unit_columns
from alois.stats.correlation_tails import normal_scores
from alois.stats.rank_tests import rank_test
from alois.stats.ranks import mid_ranks
from alois.stats.regression.estimates import covariate_basis, residuals
from alois.stats.significance import ALPHA, benjamini_hochberg

REPLICATED, STRUCTURE_ONLY = "replicated", "structure only"
FAILED, INCONCLUSIVE, UNTESTED = "not replicated", "inconclusive", "not tested"
HOLDS, UNCONFIRMED, REVERSED = "holds", "not confirmed", "reversed"
CLEAR = 0.01  # q; at 0.05, one cohort of noise in twenty would confirm a small module
PROMISING = 0.4  # a correlation between halves that only too few people leave in doubt
KEPT = 0.8  # the share of members that must keep their directions
MIN_REPLICATION_PEOPLE = 8  # beyond the covariates; with fewer, a rank test has hardly any power
MOST_MEMBERS = 200  # of one view, by the size of their loadings
ROUNDS, RANDOM_SETS = 2000, 200
_OTHER_FEATURES = 1000  # of each view, to draw the random sets from
LINK_COLUMNS = [
    "outcome",
    "contrast",
    "measure",
    "fitted_effect",
    "effect",
    "low",
    "high",
    "link_p",
]


class Structure(NamedTuple):
    members_tested: int = 0
    people: int = 0
    split_r: float = np.nan
    views_r: float = np.nan
    p: float = np.nan
    coherence: float = np.nan
    random_coherence: float = np.nan
    directions_kept: float = np.nan


class NewPeople:
    """Their values as normal scores, less what the fit adjusted for. A gap stands at zero."""

    def __init__(
        self,
        views: Mapping[str, pd.DataFrame],
        members: pd.DataFrame,
        design: Design,
        rows: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._rng, self._clusters = rng, design.clusters_of(rows)
        self._adjusted, parts = design.adjustment()[rows], {}
        for name, view in views.items():
            wanted = view.columns.isin(members["feature"][members["view"] == name])
            wanted[rng.permutation(len(wanted))[:_OTHER_FEATURES]] = True
            part = view.loc[design.samples.index[rows], wanted]
            parts[name] = part.loc[
                :, (part.max() > part.min()) & (part.count() >= MIN_REPLICATION_PEOPLE)
            ]
        table = pd.concat(parts, axis=1)
        self._features, self._known = table.columns, table.notna().to_numpy()
        self._views = self._features.get_level_values(0).to_numpy()
        normal = (
            np.nan_to_num(normal_scores(table.to_numpy(float))) if table.size else table.to_numpy()
        )
        left = residuals(normal, covariate_basis(self._adjusted)) * self._known
        self._unit = unit_columns(left, keep_precision=True) * self._known
        self._squares = np.vecdot(self._unit.T, self._unit.T)

    def composite(self, members: pd.DataFrame) -> np.ndarray:
        """The sum of the members, each in its direction."""
        return self._sum(*self._places(members))

    def structure(self, members: pd.DataFrame, across_views: bool = False) -> Structure:
        """`members` are one module's. If it was tied `across_views`, that must hold too."""
        places, signs = self._places(members)
        if len(places) < 2:
            return Structure(len(places))
        split_r, p, people = self._agreement(places, signs, np.arange(len(places)) % 2 == 0)
        views, views_r = pd.Series(self._views[places]), np.nan
        if across_views and views.nunique() > 1:
            order = views.value_counts().index
            views_r, second, _ = self._agreement(places, signs, views.isin(order[::2]).to_numpy())
            p = p if np.isnan(second) else max(p, second)
        turned = self._unit[:, places] * signs
        # Each member is left out of the sum that it is held against, or it would confirm itself.
        with_rest = turned.T @ turned.sum(axis=1) - np.square(turned).sum(axis=0)
        coherence = with_rest.mean() / (len(places) - 1)
        chance = self._random_coherence(places, signs)
        kept = float((with_rest > 0).mean())
        return Structure(len(places), people, split_r, views_r, p, coherence, chance, kept)

    def _places(self, members: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        places = self._features.get_indexer(pd.MultiIndex.from_frame(members[["view", "feature"]]))
        found = members.assign(place=places, size=-members["loading"].abs())[places >= 0]
        found = found.sort_values(["view", "size"]).groupby("view").head(MOST_MEMBERS)
        return found["place"].to_numpy(), np.sign(found["loading"].to_numpy(float))

    def _sum(self, places: np.ndarray, signs: np.ndarray) -> np.ndarray:
        counts = self._known[:, places].sum(axis=1)
        return np.asarray(self._unit[:, places] @ signs / np.sqrt(np.where(counts, counts, np.nan)))

    def _agreement(
        self, places: np.ndarray, signs: np.ndarray, first: np.ndarray
    ) -> tuple[float, float, int]:
        """The rank correlation of two parts of a module, its one-sided p, and its people."""
        sums = [self._sum(places[part], signs[part]) for part in (first, ~first)]
        table = cluster_means(np.column_stack([*sums, self._adjusted]), self._clusters)
        table = table[~np.isnan(table).any(axis=1)]
        basis = covariate_basis(table[:, 2:]) if len(table) else table
        if len(table) < MIN_REPLICATION_PEOPLE + basis.shape[1]:
            return np.nan, np.nan, len(table)
        a, b = unit_columns(residuals(mid_ranks(table[:, :2]), basis), keep_precision=True).T
        p = rank_test(table[:, :1], b[:, None], basis, ROUNDS, self._rng).p[0]
        return float(a @ b), float(p / 2 if a @ b > 0 else 1 - p / 2), len(table)

    def _random_coherence(self, places: np.ndarray, signs: np.ndarray) -> float:
        """What one in twenty sets of other features reaches, as through a factor common to all."""
        weights = np.zeros((len(self._views), RANDOM_SETS))
        for view in np.unique(self._views[places]):
            others = np.setdiff1d(np.flatnonzero(self._views == view), places)
            own = signs[self._views[places] == view]
            if len(others) < 2 * len(own):
                return np.nan
            drawn = self._rng.permuted(np.tile(others[:, None], RANDOM_SETS), axis=0)[: len(own)]
            np.put_along_axis(weights, drawn, own[:, None], axis=0)
        pairs = np.square(self._unit @ weights).sum(axis=0) - self._squares @ weights**2
        return float(np.quantile(pairs, 1 - ALPHA) / len(places) / (len(places) - 1))


def verdicts(
    structures: Mapping[str, Structure], links: pd.DataFrame, tests: int = 0
) -> pd.DataFrame:
    """`links` are from `strongest_links`. The correction is over at least this many `tests`."""
    table = pd.DataFrame(structures.values(), pd.Index(list(structures), name="module"))
    padded = np.pad(
        table["p"].to_numpy(float), (0, max(tests - table["p"].count(), 0)), constant_values=1
    )
    table.insert(table.columns.get_loc("p") + 1, "q", benjamini_hochberg(padded)[: len(table)])
    table = table.join(links.set_index("module")[[*LINK_COLUMNS, "agrees"]])
    table["link_q"] = benjamini_hochberg(table["link_p"])
    clear, agrees = table["link_q"] < ALPHA, table.pop("agrees").eq(True)
    link = np.select([table["link_p"].isna(), ~clear, agrees], ["", UNCONFIRMED, HOLDS], REVERSED)
    preserved = (table["q"] < CLEAR) & ~(table["coherence"] <= table["random_coherence"])
    kept = table["directions_kept"] >= KEPT
    unsure = (table["q"] >= CLEAR) & (table[["split_r", "views_r"]].min(axis=1) >= PROMISING)
    verdict = np.select(
        [table["p"].isna(), unsure & kept, ~(preserved & kept), np.isin(link, ["", HOLDS])],
        [UNTESTED, INCONCLUSIVE, FAILED, REPLICATED],
        STRUCTURE_ONLY,
    )
    words = {
        "verdict": verdict,
        "structure": np.select(
            [table["p"].isna(), preserved, unsure], ["", "preserved", "unclear"], "not preserved"
        ),
        "directions": np.select([table["p"].isna(), kept], ["", "kept"], "not kept"),
        "link": link,
    }
    return pd.DataFrame(words, table.index).join(table).reset_index()


def strongest_links(fitted: pd.DataFrame, again: pd.DataFrame) -> pd.DataFrame:
    """Each module's strongest row of `fitted` that was modelled `again`. Both are like `models`."""
    if fitted.empty or again.empty:
        return pd.DataFrame(columns=["module", *LINK_COLUMNS, "agrees"])
    keys: Sequence[str] = ["module", "outcome", "contrast", "model"]
    earlier = fitted.sort_values("p", kind="stable")[[*keys, "effect", "coefficient"]]
    both = earlier.add_prefix("fitted_").merge(
        again.dropna(subset="p"), left_on=[f"fitted_{key}" for key in keys], right_on=keys
    )
    both = both.drop_duplicates("module")
    return both.assign(
        link_p=both["p"], agrees=both["coefficient"] * both["fitted_coefficient"] > 0
    )
