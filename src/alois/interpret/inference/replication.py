"""Tests of modules in people who had no part in finding them: the table `replication`."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.design.study_design import Design
from alois.stats.clusters import cluster_means
from alois.stats.correlation import normal_scores, unit_columns
from alois.stats.rank_tests import rank_test
from alois.stats.ranks import mid_ranks
from alois.stats.regression.estimates import covariate_basis, residuals
from alois.stats.significance import ALPHA, benjamini_hochberg

MAX_STRUCTURE_Q = 0.01  # at 0.05, one cohort of noise in twenty would confirm a small module
MIN_AGREEING_SHARE = 0.8  # of the members, which must keep their directions
MIN_REPLICATION_PEOPLE = 8  # beyond the covariates; with fewer, a rank test has hardly any power
MAX_MEMBERS = 200  # of one view, by the size of their loadings
RANDOM_SETS = 200  # ten of them lie beyond the 95th percentile
_PERMUTATIONS = 2000  # resolves a p-value well below MAX_STRUCTURE_Q
_MIN_INCONCLUSIVE_R = 0.4  # a split-half correlation that only too few people leave in doubt
_OTHER_FEATURES = 1000  # of each view, to draw the random sets from
_LINK_COLUMNS = "outcome", "contrast", "measure", "fitted_effect", "effect", "low", "high", "link_p"


class Verdict(StrEnum):
    """A module's overall result. Each value is its words in the column `verdict`."""

    REPLICATED = "replicated"
    STRUCTURE_ONLY = "structure only"
    INCONCLUSIVE = "inconclusive"
    FAILED = "not replicated"
    NOT_FOUND = "not found again"
    UNTESTED = "not tested"


class Preservation(StrEnum):
    """Whether the members are still correlated: the column `structure`."""

    PRESERVED = "preserved"
    UNCLEAR = "unclear"
    LOST = "not preserved"


class Directions(StrEnum):
    """Whether the members kept their signs: the column `directions`."""

    KEPT = "kept"
    LOST = "not kept"


class Link(StrEnum):
    """What became of the association with the outcome: the column `link`."""

    HOLDS = "holds"
    UNCONFIRMED = "not confirmed"
    REVERSED = "reversed"


class Structure(NamedTuple):
    """The statistics of one module's members. `schema.REPLICATION` defines each of them."""

    members_tested: int = 0
    people: int = 0
    split_r: float = np.nan
    views_r: float = np.nan
    p: float = np.nan
    coherence: float = np.nan
    random_coherence: float = np.nan
    directions_kept: float = np.nan


class ReplicationSample:
    """The new people's features as normal scores, residualised on what the fit adjusted for.

    Missing values are set to zero, which is the mean.
    """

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
        self._features, self._observed = table.columns, table.notna().to_numpy()
        self._views = self._features.get_level_values(0).to_numpy()
        normal = (
            np.nan_to_num(normal_scores(table.to_numpy(float))) if table.size else table.to_numpy()
        )
        adjusted = residuals(normal, covariate_basis(self._adjusted)) * self._observed
        self._unit = unit_columns(adjusted, keep_precision=True) * self._observed
        self._squares = np.vecdot(self._unit.T, self._unit.T)

    def composite(self, members: pd.DataFrame) -> np.ndarray:
        """The sum of the members, each in its direction."""
        return self._sum(*self._columns_and_signs(members))

    def structure(self, members: pd.DataFrame, across_views: bool = False) -> Structure:
        """Test one module's members. If it was significant `across_views`, test that too."""
        columns, signs = self._columns_and_signs(members)
        if len(columns) < 2:
            return Structure(len(columns))
        split_r, p, people = self._split_correlation(
            columns, signs, np.arange(len(columns)) % 2 == 0
        )
        views, views_r = pd.Series(self._views[columns]), np.nan
        if across_views and views.nunique() > 1:
            order = views.value_counts().index
            views_r, second, _ = self._split_correlation(
                columns, signs, views.isin(order[::2]).to_numpy()
            )
            p = p if np.isnan(second) else max(p, second)
        oriented = self._unit[:, columns] * signs
        # Each member is left out of the sum that it is held against, or it would confirm itself.
        with_rest = oriented.T @ oriented.sum(axis=1) - np.square(oriented).sum(axis=0)
        coherence = with_rest.mean() / (len(columns) - 1)
        null_coherence = self._random_coherence(columns, signs)
        kept = float((with_rest > 0).mean())
        return Structure(len(columns), people, split_r, views_r, p, coherence, null_coherence, kept)

    def _columns_and_signs(self, members: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        columns = self._features.get_indexer(pd.MultiIndex.from_frame(members[["view", "feature"]]))
        measured = members.assign(column=columns, size=-members["loading"].abs())[columns >= 0]
        measured = measured.sort_values(["view", "size"]).groupby("view").head(MAX_MEMBERS)
        return measured["column"].to_numpy(), np.sign(measured["loading"].to_numpy(float))

    def _sum(self, columns: np.ndarray, signs: np.ndarray) -> np.ndarray:
        counts = self._observed[:, columns].sum(axis=1)
        return np.asarray(
            self._unit[:, columns] @ signs / np.sqrt(np.where(counts, counts, np.nan))
        )

    def _split_correlation(
        self, columns: np.ndarray, signs: np.ndarray, first: np.ndarray
    ) -> tuple[float, float, int]:
        """The rank correlation of two parts of a module, its one-sided p, and its people."""
        sums = [self._sum(columns[part], signs[part]) for part in (first, ~first)]
        table = cluster_means(np.column_stack([*sums, self._adjusted]), self._clusters)
        table = table[~np.isnan(table).any(axis=1)]
        basis = covariate_basis(table[:, 2:]) if len(table) else table
        if len(table) < MIN_REPLICATION_PEOPLE + basis.shape[1]:
            return np.nan, np.nan, len(table)
        a, b = unit_columns(residuals(mid_ranks(table[:, :2]), basis), keep_precision=True).T
        p = rank_test(table[:, :1], b[:, None], basis, _PERMUTATIONS, self._rng).p[0]
        return float(a @ b), float(p / 2 if a @ b > 0 else 1 - p / 2), len(table)

    def _random_coherence(self, columns: np.ndarray, signs: np.ndarray) -> float:
        """The 95th percentile of the coherence of random sets, which a global factor raises."""
        weights = np.zeros((len(self._views), RANDOM_SETS))
        for view in np.unique(self._views[columns]):
            others = np.setdiff1d(np.flatnonzero(self._views == view), columns)
            view_signs = signs[self._views[columns] == view]
            if len(others) < 2 * len(view_signs):
                return np.nan
            drawn = self._rng.permuted(np.tile(others[:, None], RANDOM_SETS), axis=0)[
                : len(view_signs)
            ]
            np.put_along_axis(weights, drawn, view_signs[:, None], axis=0)
        pairs = np.square(self._unit @ weights).sum(axis=0) - self._squares @ weights**2
        return float(np.quantile(pairs, 1 - ALPHA) / len(columns) / (len(columns) - 1))


def replication_table(
    structures: Mapping[str, Structure], links: pd.DataFrame, tests: int = 0
) -> pd.DataFrame:
    """Give each module its verdict, correcting for at least this many `tests`.

    `links` are from `strongest_links`.
    """
    table = pd.DataFrame(structures.values(), pd.Index(list(structures), name="module"))
    padded = np.pad(
        table["p"].to_numpy(float), (0, max(tests - table["p"].count(), 0)), constant_values=1
    )
    table.insert(table.columns.get_loc("p") + 1, "q", benjamini_hochberg(padded)[: len(table)])
    table = table.join(links.set_index("module")[[*_LINK_COLUMNS, "agrees"]])
    table["link_q"] = benjamini_hochberg(table["link_p"])
    untested, significant = table["p"].isna(), table["link_q"] < ALPHA
    link = np.select(
        [table["link_p"].isna(), ~significant, table.pop("agrees").eq(True)],
        ["", Link.UNCONFIRMED, Link.HOLDS],
        Link.REVERSED,
    )
    preserved = (table["q"] < MAX_STRUCTURE_Q) & ~(table["coherence"] <= table["random_coherence"])
    kept = table["directions_kept"] >= MIN_AGREEING_SHARE
    smaller_r = table[["split_r", "views_r"]].min(axis=1)
    unclear = (table["q"] >= MAX_STRUCTURE_Q) & (smaller_r >= _MIN_INCONCLUSIVE_R)
    words = {
        "verdict": np.select(
            [untested, unclear & kept, ~(preserved & kept), np.isin(link, ["", Link.HOLDS])],
            [Verdict.UNTESTED, Verdict.INCONCLUSIVE, Verdict.FAILED, Verdict.REPLICATED],
            Verdict.STRUCTURE_ONLY,
        ),
        "structure": np.select(
            [untested, preserved, unclear],
            ["", Preservation.PRESERVED, Preservation.UNCLEAR],
            Preservation.LOST,
        ),
        "directions": np.select([untested, kept], ["", Directions.KEPT], Directions.LOST),
        "link": link,
    }
    return pd.DataFrame(words, table.index).join(table).reset_index()


def strongest_links(fitted: pd.DataFrame, refitted: pd.DataFrame) -> pd.DataFrame:
    """Each module's most significant row of `fitted` that was `refitted`, with both estimates.

    Both tables have the columns of `models`.
    """
    if fitted.empty or refitted.empty:
        return pd.DataFrame(columns=["module", *_LINK_COLUMNS, "agrees"])
    keys: Sequence[str] = ["module", "outcome", "contrast", "model"]
    earlier = fitted.sort_values("p", kind="stable")[[*keys, "effect", "coefficient"]]
    both = earlier.add_prefix("fitted_").merge(
        refitted.dropna(subset="p"), left_on=[f"fitted_{key}" for key in keys], right_on=keys
    )
    both = both.drop_duplicates("module")
    return both.assign(
        link_p=both["p"], agrees=both["coefficient"] * both["fitted_coefficient"] > 0
    )
