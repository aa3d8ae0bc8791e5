"""What keeps many views, many covariates and many people affordable, and still right."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import alois
from alois.analyses.modules.significance import MAX_FOLDS, view_folds
from alois.genetics.quality import hardy_weinberg_p
from alois.io.genotypes.checks import checks_of_calls
from alois.io.options import ReadingOptions
from alois.stats.permutations import PermutationScheme
from alois.stats.rank_tests import FIRST_BATCH, rank_test
from alois.stats.ranks import mid_ranks
from alois.stats.regression.estimates import covariate_basis
from tests.io.test_genotypes import values_of, write_bed
from tests.reports import methods_of


@given(st.integers(2, 60), st.integers(0, 10**6))
def test_folds_are_few_and_part_the_two_views_of_a_module(views, seed):
    pairs = np.random.default_rng(seed).permutation(views)[: views // 4 * 2].reshape(-1, 2)
    weight = np.zeros((len(pairs) + 1, views))
    np.put_along_axis(weight[1:], pairs, 1, axis=1)
    folds = view_folds(weight)
    assert len(folds) <= MAX_FOLDS
    assert sorted(view for fold in folds for view in fold) == list(range(views))
    assert not any(set(pair) <= set(fold) for pair in pairs for fold in folds)


def test_among_many_views_each_module_of_two_views_is_a_finding():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((12, 150, 20))
    for views in [0, 5], [1, 2], [3], [4]:
        values[views, :, :8] += rng.standard_normal((150, 1))
    result = alois.modules({f"v{n}": pd.DataFrame(v).add_prefix("f") for n, v in enumerate(values)})
    one, other = sorted(result.modules.query("q < 0.05")["views"].str.split(", "))
    assert {"v0", "v5"} <= set(one) and {"v1", "v2"} <= set(other)
    assert "each of 5 folds of views" in methods_of(result)


def test_a_trace_of_a_score_in_another_view_is_significant_in_a_large_cohort_but_no_finding():
    rng = np.random.default_rng(0)
    score, noise = rng.standard_normal((20_000, 1)), rng.standard_normal((20_000, 12))
    values = pd.DataFrame(score * np.repeat([1, 0.03], 6) + noise).add_prefix("P", axis=0)
    views = {"a": values.iloc[:, :6].add_prefix("a"), "b": values.iloc[:, 6:].add_prefix("b")}
    (module,) = alois.modules(views, restarts=2, orientation="people-in-rows").modules.itertuples()
    assert (module.q < 0.001, module.flag) == (True, "one view: a")


def test_a_clear_link_of_untied_scores_needs_few_rounds(monkeypatch):
    rng, drawn, orders = np.random.default_rng(0), [], PermutationScheme.orders
    monkeypatch.setattr(
        PermutationScheme, "orders", lambda e, n, r: drawn.append(n) or orders(e, n, r)
    )
    x = rng.standard_normal((200, 1))
    scores, design = x + rng.standard_normal((200, 1)), covariate_basis(mid_ranks(x))
    p = rank_test(scores, design, design[:, :0], 50_000, rng).p[0]
    assert sum(drawn) == FIRST_BATCH
    assert stats.spearmanr(x, scores).pvalue <= p < 1e-15
    rank_test((scores > 0) * 1.0, design, design[:, :0], 20_000, rng)
    assert sum(drawn) == FIRST_BATCH + 20_000


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 2]))
def test_ranks_are_scipys(seed, axis):
    rng = np.random.default_rng(seed)
    values = rng.choice([-np.inf, 0, 1, 2.5, 7, np.inf, np.nan], (4, 5, 3))
    expected = stats.rankdata(values, axis=axis, nan_policy="omit")
    np.testing.assert_array_equal(mid_ranks(values, axis), expected)


@given(st.integers(3, 3000), st.sampled_from([1e-10, 1e-6, 1e-3, 0.05, 0.6]), st.integers(0, 99))
def test_sparing_most_snps_the_exact_test_changes_no_verdict(people, least, seed):
    rng = np.random.default_rng(seed)
    share, inbreeding = rng.uniform(0.01, 0.5, 40), rng.normal(0, 4 / people**0.5, 40)
    mixed = (2 * share * (1 - share) * (1 - inbreeding)).clip(0, 2 * share)
    chances = np.column_stack([1 - share - mixed / 2, mixed, share - mixed / 2])
    counts, options = rng.multinomial(people, chances), ReadingOptions(hwe_p=least)
    *_, balanced = checks_of_calls(counts, people, pd.DataFrame(index=range(40)), options).values()
    assert list(balanced) == list(hardy_weinberg_p(counts) >= least)


def test_a_map_of_the_genome_is_held_to_a_number_of_calls_unless_asked(tmp_path, monkeypatch):
    monkeypatch.setattr("alois.io.genotypes.checks.PANEL", 100)
    monkeypatch.setattr("alois.io.genotypes.checks.MAX_HELD_CALLS", 80 * 30)
    counts = pd.DataFrame(np.random.default_rng(0).binomial(2, 0.4, (80, 200))).add_prefix("rs")
    bed = write_bed(tmp_path / "g.bed", counts.rename(index="P{}".format))
    assert values_of(bed).shape == (80, 30)
    assert values_of(bed, max_features=150).shape == (80, 150)
