"""Tests of modules in people who had no part in finding them: the table `replication`."""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum

import numpy as np
import pandas as pd
from scipy import special

from alois.core.data.views import view_slices
from alois.design.analysis_plan import AnalysisPlan
from alois.stats.blocks import column_blocks
from alois.stats.clusters import cluster_codes, cluster_means
from alois.stats.correlation import normal_scores, positive_correlation_p, unit_columns, unit_length
from alois.stats.permutations import split_rounds
from alois.stats.regression.estimates import covariate_basis, residuals
from alois.stats.repeated_measures import with_changes
from alois.stats.significance import ALPHA, benjamini_hochberg

MAX_STRUCTURE_Q = 0.01  # at 0.05, one cohort of noise in twenty would confirm a small module
MIN_AGREEING_SHARE = 0.8  # of the members' squared loadings, which must keep their directions
MIN_PRESERVATION = 0.5  # a module has failed if the new people rule out even so much of it
MIN_REPLICATION_PEOPLE = 8  # beyond the covariates; with fewer, a test has hardly any power
MAX_MEMBERS = 200  # of one view, by the size of their loadings
RANDOM_SETS = 50  # for the mean and standard deviation of their coherence
_SETS_AT_ONCE = 10  # one wide product is much faster than a narrow one for each set
_OTHER_FEATURES = 1000  # of each view, to draw the random sets from
_Z = 1.645  # one-sided 95%
# What a typical module has where it was found, for a saved result that did not record it.
_USUAL_STRENGTH = {"fitted_coherence": 0.2, "fitted_views_r": 0.5}
_LINK_COLUMNS = "outcome", "contrast", "measure", "fitted_effect", "effect", "low", "high", "link_p"


class Verdict(StrEnum):
    """A module's overall result. Each value is its words in the column `verdict`."""

    REPLICATED = "replicated"
    STRUCTURE_ONLY = "structure only"
    WEAKER = "weaker"
    INCONCLUSIVE = "inconclusive"
    FAILED = "not replicated"
    NOT_FOUND = "not found again"  # only in results of format 2
    UNTESTED = "not tested"


class Preservation(StrEnum):
    """Whether the members are still correlated: the column `structure`."""

    PRESERVED = "preserved"
    UNCLEAR = "unclear"
    LOST = "not preserved"


class Directions(StrEnum):
    """Whether the members kept their signs: the column `directions`."""

    KEPT = "kept"
    UNCLEAR = "unclear"
    LOST = "not kept"


class Link(StrEnum):
    """What became of the association with the outcome: the column `link`."""

    HOLDS = "holds"
    UNCONFIRMED = "not confirmed"
    REVERSED = "reversed"


class ReplicationSample:
    """Some people's features as normal scores, residualised on what the fit adjusted for.

    `members` has the columns module, view, feature and loading. Each member is weighted by its
    loading, and missing values are set to zero, which is the mean.
    """

    def __init__(
        self,
        views: Mapping[str, pd.DataFrame],
        members: pd.DataFrame,
        modules: Sequence[str],
        design: AnalysisPlan,
        rows: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._rng, self._clusters, self._modules = rng, design.clusters_of(rows), list(modules)
        self._adjusted, people = design.adjustment()[rows], design.samples.index[rows]
        members = members.iloc[np.argsort(-members["loading"].abs().to_numpy(), kind="stable")]
        parts, weights = [], []
        for name, view in views.items():
            listed = members[members["view"] == name]
            columns = view.columns.get_indexer(listed["feature"])
            wanted = np.union1d(
                columns[columns >= 0], rng.permutation(view.shape[1])[:_OTHER_FEATURES]
            )
            values = view.to_numpy()[np.ix_(view.index.get_indexer(people), wanted)]
            varies = np.fmax.reduce(values) > np.fmin.reduce(values)
            usable = varies & (np.isfinite(values).sum(axis=0) >= MIN_REPLICATION_PEOPLE)
            listed = listed.assign(column=pd.Index(wanted[usable]).get_indexer(columns))
            listed = listed[listed["column"] >= 0].groupby("module").head(MAX_MEMBERS)
            weight = np.zeros((usable.sum(), len(modules)), np.float32)
            weight[listed["column"], pd.Index(modules).get_indexer(listed["module"])] = listed[
                "loading"
            ]
            parts.append(values[:, usable])
            weights.append(weight)
        values, self._weights = np.hstack(parts), np.vstack(weights)
        self._views = list(views)
        self._slices, self._observed = view_slices(list(map(len, weights))), np.isfinite(values)
        del parts
        self._unit, basis = np.zeros(values.shape, np.float32), covariate_basis(self._adjusted)
        for block in (np.s_[:, columns] for columns in column_blocks(values.shape[1])):
            normal = np.nan_to_num(normal_scores(values[block].astype(float)))
            adjusted = residuals(normal, basis) * self._observed[block]
            self._unit[block] = unit_columns(adjusted) * self._observed[block]
        has_gaps = not self._observed.all()
        self._overlap = unit_length(self._observed.astype(np.float32)) if has_gaps else None
        self._squares = np.vecdot(self._unit.T, self._unit.T)

    def composites(self) -> np.ndarray:
        """People by modules: the weighted sum of each module's members."""
        return np.nan_to_num(self._sums(self._weights))

    def structures(
        self, tied: Mapping[str, Collection[str]] | None = None, *, tests_ties: bool = True
    ) -> pd.DataFrame:
        """One row of statistics for each module. `tied` has the views that some of them tie.

        Each of those views is set against the others, and the weakest tie counts.
        `schema.REPLICATION` defines the columns. The rest serve `replication_table`.
        """
        weights, is_member = self._weights, self._weights != 0
        # Members are dealt in turn by their size, and views by their number of members.
        in_first = np.argsort(np.argsort(-np.abs(weights), axis=0, kind="stable"), axis=0) % 2 == 0
        split_r, p, people = self._correlations(in_first)
        counts = np.array([is_member[columns].sum(axis=0) for columns in self._slices])
        widths = np.array([columns.stop - columns.start for columns in self._slices])
        views_r, views_p = np.full((2, len(self._modules)), np.nan)
        for number, name in enumerate(self._views):
            ties = np.array(
                [name in (tied or {}).get(module, ()) for module in self._modules], bool
            )
            if ties.any():
                in_view = (np.arange(len(widths)) == number).repeat(widths)
                tie_r, tie_p, _ = self._correlations(in_view[:, None] & ties)
                views_r, views_p = np.fmin(views_r, tie_r), np.fmax(views_p, tie_p)
        is_tied = np.isfinite(views_r) & tests_ties
        # Each member is left out of the sum that it is held against, or it would confirm itself.
        total = self._unit @ weights
        with_rest = np.sign(weights) * (self._unit.T @ total - self._squares[:, None] * weights)
        z = with_rest / np.linalg.norm(total, axis=0).clip(1e-20) * np.sqrt(people)
        shares = unit_length(weights) ** 2
        pairs = counts.sum(axis=0) * (counts.sum(axis=0) - 1) / 2
        has_others = (3 * counts <= widths[:, None]).all(axis=0)
        batches = split_rounds(RANDOM_SETS, _SETS_AT_ONCE)
        sets = (np.hstack([self._shuffled() for _ in batch]) for batch in batches)
        null = np.hstack([*map(self._coherence, sets)]).reshape(RANDOM_SETS, len(self._modules))
        null_sd = np.where(has_others, null.std(axis=0), (pairs * people).clip(1) ** -0.5)
        coherence, baseline = self._coherence(weights), null.mean(axis=0) * has_others
        columns = {
            "members_tested": counts.sum(axis=0),
            "people": people,
            "split_r": split_r,
            "views_r": np.where(is_tied, views_r, np.nan),
            "p": np.where(is_tied, np.maximum(p, views_p), p),
            "coherence": coherence,
            "random_coherence": np.where(has_others, baseline + _Z * null_sd, np.nan),
            "directions_kept": shares.sum(axis=0, where=z > 0),
            "directions_reversed": shares.sum(axis=0, where=z < -_Z),
            "any_views_r": views_r,
            "excess": coherence - baseline,
            "null_sd": null_sd,
        }
        table = pd.DataFrame(columns, pd.Index(self._modules, name="module"))
        table.loc[np.isnan(p), "split_r":] = np.nan
        return table

    def z_summary(self) -> pd.Series:
        """The mean of two Z statistics against random features, after Langfelder et al. (2011).

        Density is the members' coherence. Connectivity is the correlation between their fitted
        loadings and their correlations with the rest of the module here.
        """
        draws = [self._weights, *(self._shuffled() for _ in range(RANDOM_SETS))]
        observed, *null = np.array(
            [[self._coherence(one), self._connectivity(one)] for one in draws]
        )
        z = (observed - np.mean(null, axis=0)) / np.std(null, axis=0).clip(1e-9)
        counts = (self._weights != 0).sum(axis=0)
        # Random sets must be able to differ from the module.
        is_testable = (counts >= 4) & (counts <= 0.75 * len(self._weights))
        return pd.Series(np.where(is_testable, z.mean(axis=0), np.nan), self._modules)

    def _connectivity(self, weights: np.ndarray) -> np.ndarray:
        with_rest = self._unit.T @ (self._unit @ weights) - self._squares[:, None] * weights
        is_member = weights != 0
        count = is_member.sum(axis=0).clip(1)
        a, b = (
            unit_length((x - (x * is_member).sum(axis=0) / count) * is_member)
            for x in (weights, with_rest)
        )
        return np.asarray((a * b).sum(axis=0))

    def _sums(self, weights: np.ndarray) -> np.ndarray:
        """NaN for someone who has none of the members."""
        squares = self._observed @ weights**2
        return np.asarray(self._unit @ weights / np.sqrt(np.where(squares, squares, np.nan)))

    def _correlations(self, in_first: np.ndarray) -> np.ndarray:
        """Each module's correlation between two parts, its one-sided p-value, and its people."""
        by_sample = [self._sums(self._weights * part) for part in (in_first, ~in_first)]
        sums = [cluster_means(part, self._clusters) for part in by_sample]
        covariates = cluster_means(self._adjusted, self._clusters)
        tests = np.full((3, len(self._modules)), np.nan)
        patterns, pattern_of = np.unique(
            np.isfinite(by_sample).all(axis=0).T, axis=0, return_inverse=True
        )
        for pattern, samples in enumerate(patterns):
            rows = np.isfinite(sums)[:, :, pattern_of == pattern].all(axis=(0, 2))
            modules, degrees_of_freedom = pattern_of == pattern, rows.sum() - 2
            tests[2, modules] = rows.sum()
            basis = covariate_basis(covariates[rows]) if rows.any() else covariates
            if rows.sum() >= MIN_REPLICATION_PEOPLE + basis.shape[1]:
                a, b = (
                    unit_length(residuals(normal_scores(part[rows][:, modules]), basis))
                    for part in sums
                )
                r = np.vecdot(a.T, b.T)
                p = positive_correlation_p(r, degrees_of_freedom - basis.shape[1])
                first, second = (part[samples][:, modules] for part in by_sample)
                clusters = (
                    None if self._clusters is None else cluster_codes(self._clusters[samples])
                )
                tests[:2, modules] = with_changes(
                    r, p, (first, second), self._adjusted[samples], clusters
                )
        return tests

    def _coherence(self, weights: np.ndarray) -> np.ndarray:
        """The mean correlation of two members, each pair signed and weighted by its loadings."""
        products = np.square(self._unit @ weights).sum(axis=0) - self._squares @ weights**2
        sizes = np.abs(weights)
        # A pair's product counts only the people who have both, and so must its weight.
        shared = (
            sizes.sum(axis=0, keepdims=True) if self._overlap is None else self._overlap @ sizes
        )
        return products / (np.square(shared).sum(axis=0) - np.square(sizes).sum(axis=0)).clip(1e-20)

    def _shuffled(self) -> np.ndarray:
        """The same weights, on random features of the same views."""
        return np.vstack([self._rng.permutation(self._weights[view]) for view in self._slices])


def tied_views(modules: pd.DataFrame, members: pd.DataFrame) -> dict[str, list[str]]:
    """The views of each significant module. Format 1 named none, so its members' views serve."""
    names = members.groupby("module")["view"].agg(lambda views: list(views.unique()))
    if "views" in modules:
        names = modules.set_index("module")["views"].str.split(", ")
    return {module: names.get(module, []) for module in modules["module"][modules["q"] < ALPHA]}


def replication_table(
    structures: pd.DataFrame, fitted: pd.DataFrame, links: pd.DataFrame, tests: int = 0
) -> pd.DataFrame:
    """Give each module its verdict, correcting for at least this many `tests`.

    `fitted` gives the modules' `fitted_coherence` and `fitted_views_r`, by name, as far as they are
    known. `links` are from `strongest_links`.
    """
    table = structures.drop(columns="any_views_r").astype({"members_tested": int, "people": int})
    padded = np.pad(
        table["p"].to_numpy(float), (0, max(tests - table["p"].count(), 0)), constant_values=1
    )
    table.insert(table.columns.get_loc("p") + 1, "q", benjamini_hochberg(padded)[: len(table)])
    excess, null_sd, reversed_share = map(table.pop, ("excess", "null_sd", "directions_reversed"))
    table = table.join(links.set_index("module")[[*_LINK_COLUMNS, "agrees"]])
    table["link_q"] = benjamini_hochberg(table["link_p"])
    link = np.select(
        [table["link_p"].isna(), ~(table["link_q"] < ALPHA), table.pop("agrees").eq(True)],
        ["", Link.UNCONFIRMED, Link.HOLDS],
        Link.REVERSED,
    )

    fitted = fitted.reindex(table.index, columns=list(_USUAL_STRENGTH)).astype(float)
    expected, people = fitted.fillna(_USUAL_STRENGTH).clip(0.01), table["people"].clip(4)
    # Coherence is proportional to the variance of the score among these people.
    upper = excess.clip(0) * people / special.chdtri(people, 1 - ALPHA) + _Z * null_sd
    table["preservation"] = excess / expected["fitted_coherence"]
    table["preservation_high"] = upper / expected["fitted_coherence"]
    views_high = np.tanh(np.arctanh(table["views_r"].clip(-0.99, 0.99)) + _Z / np.sqrt(people - 3))
    is_lost = (table["preservation_high"] < MIN_PRESERVATION) | (
        views_high < MIN_PRESERVATION * expected["fitted_views_r"]
    )

    untested = table["p"].isna()
    preserved = (table["q"] < MAX_STRUCTURE_Q) & ~(table["coherence"] <= table["random_coherence"])
    kept, turned = (
        table["directions_kept"] >= MIN_AGREEING_SHARE,
        reversed_share > 1 - MIN_AGREEING_SHARE,
    )
    words = {
        "verdict": np.select(
            [
                untested,
                turned | (is_lost & ~preserved),
                is_lost,
                ~(preserved & kept),
                np.isin(link, ["", Link.HOLDS]),
            ],
            [
                Verdict.UNTESTED,
                Verdict.FAILED,
                Verdict.WEAKER,
                Verdict.INCONCLUSIVE,
                Verdict.REPLICATED,
            ],
            Verdict.STRUCTURE_ONLY,
        ),
        "structure": np.select(
            [untested, preserved, is_lost],
            ["", Preservation.PRESERVED, Preservation.LOST],
            Preservation.UNCLEAR,
        ),
        "directions": np.select(
            [untested, kept, turned], ["", Directions.KEPT, Directions.LOST], Directions.UNCLEAR
        ),
        "link": link,
    }
    return pd.DataFrame(words, table.index).join([table, fitted]).reset_index()


def strongest_links(fitted: pd.DataFrame, refitted: pd.DataFrame) -> pd.DataFrame:
    """Each module's most significant row of `fitted` that was `refitted`, with both estimates.

    Both tables have the columns of `models`.
    """
    if fitted.empty or refitted.empty:
        return pd.DataFrame(columns=["module", *_LINK_COLUMNS, "agrees"])
    keys: Sequence[str] = ["module", "outcome", "contrast", "model"]
    earlier = fitted.sort_values("p", kind="stable")
    # Results of format 2 have no statistic.
    earlier = earlier[[*keys, "effect"]].assign(
        sign=earlier.get("statistic", earlier["coefficient"])
    )
    both = earlier.add_prefix("fitted_").merge(
        refitted.dropna(subset="p"), left_on=[f"fitted_{key}" for key in keys], right_on=keys
    )
    both = both.drop_duplicates("module")
    return both.assign(link_p=both["p"], agrees=both["statistic"] * both["fitted_sign"] > 0)
