"""Limits of detection, compositions, failed samples, and what a saved preparation holds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from alois.core.data.views import Cohort, View
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.prepare.cohort import CohortPreparation
from alois.prepare.outliers import OutlierRules
from tests.prepare.drawn import frame

CASES = np.arange(160) < 80
GAPS = {"blank": np.nan, "zero": 0, "half the limit": 2**17}


def cohort_of(values):
    table = frame(values)
    return Cohort({"v": View.of(table)}, pd.DataFrame(index=table.index))


def prepared(values, rank_normal=()):
    cohort = cohort_of(values)
    learned = CohortPreparation.learn(cohort, rank_normal, Ledger())
    return learned, learned.apply(cohort, Ledger()).views["v"].values


def half_loaded(rng):
    """Log abundances of which five are truly higher in cases, who were loaded at half."""
    logs = rng.normal(20, 2, 400) + rng.normal(0, 0.5, (160, 400))
    logs[:, :5] = rng.normal(17, 0.5, (160, 5)) + 3 * CASES[:, None]
    return logs + (rng.normal(0, 0.3, 160) - CASES)[:, None]


def outliers(values, batch=None, new=None):
    rules = OutlierRules.learn(cohort_of(values), batch)
    cohort = cohort_of(values if new is None else new)
    return sorted(int(name[1:]) for name in rules.set_aside(cohort, Ledger(), batch)[1]["sample"])


@pytest.mark.parametrize("gap", GAPS.values(), ids=GAPS)
def test_loading_under_a_limit_makes_no_difference_and_hides_none(gap):
    logs = half_loaded(np.random.default_rng(0))
    values = np.where(logs < 18, gap, 2**logs)
    learned, table = prepared(values)
    noisy = table + np.random.default_rng(0).normal(0, 1e-3, table.shape)  # some are constant
    found = (
        stats.false_discovery_control(stats.ttest_ind(noisy[CASES], noisy[~CASES]).pvalue) < 0.05
    )
    assert found[:5].all()
    assert found[5:].sum() <= 2
    alone = learned.views["v"].apply(values[3:4].astype("float32"))
    np.testing.assert_allclose(alone, table[3:4], atol=1e-4)


def test_gaps_at_random_stay_missing():
    rng = np.random.default_rng(1)
    hidden = rng.random((160, 400)) < 0.2
    table = prepared(np.where(hidden, np.nan, 2 ** half_loaded(rng)))[1]
    np.testing.assert_array_equal(table.isna(), hidden)


def test_a_censored_cell_is_imputed_under_the_limit():
    logs = half_loaded(np.random.default_rng(2))
    values = np.where(logs < 18, np.nan, 2**logs)
    learned, table = prepared(values)
    imputed = learned.invert("v", table * 0 + table.mean(), cohort_of(values).views["v"])
    assert (imputed.to_numpy()[logs < 18] <= 2**18).mean() > 0.99


def test_imputed_values_stay_within_the_scale_of_an_absent_view():
    learned, table = prepared(np.random.default_rng(3).normal(27, 3, (100, 6)).round().clip(0, 30))
    assert (learned.invert("v", table + 50) == 30).all(axis=None)


@pytest.mark.parametrize("total", [1, 100, 1e6])
def test_one_part_that_rises_lowers_no_other(total):
    amounts = np.random.default_rng(4).lognormal(np.log([40, 25, 15, 12, 8]), 0.2, (160, 5))
    amounts[CASES, 0] *= 2
    learned, table = prepared((amounts / amounts.sum(axis=1, keepdims=True)).round(3) * total)
    assert learned.views["v"].kind == "proportions"
    differences = (table[CASES].mean() - table[~CASES].mean()).to_numpy()
    assert differences[0] == pytest.approx(1, abs=0.15)
    assert abs(differences[1:].mean()) < 0.05  # centred log ratios give -0.2


def test_methylation_is_no_composition():
    betas = np.random.default_rng(5).beta(20, 20, (80, 200))
    assert cohort_of(betas).views["v"].kind == "continuous"


@pytest.mark.parametrize("people", [9, 120])
@pytest.mark.parametrize("rank_normal", [(), ("all",)])
@pytest.mark.parametrize("scale", [np.positive, np.exp2])
def test_no_measured_value_is_saved(people, rank_normal, scale):
    values = scale(np.random.default_rng(6).normal(0, 2, (people, 12))).astype("float32")
    result = ResultData("modules")
    prepared(values, rank_normal)[0].save_in(result)
    OutlierRules.learn(cohort_of(values)).save_in(result)
    saved = np.concatenate([a.ravel() for a in result.arrays.values() if a.dtype.kind == "f"])
    assert not np.isin(values, saved.astype("float32")).any()


@pytest.mark.parametrize("count", [1, 2, 10])
def test_severe_cases_stay_and_failed_samples_go(count):
    rng = np.random.default_rng(7)
    pattern = rng.choice([-1, 1], 40) * (np.arange(40) < 16)
    severity = 0.7 * (np.arange(300) < 100) + 3 * (np.arange(300) < count)
    means = rng.uniform(10, 30, 40)
    values = means + rng.normal(size=(300, 40)) + np.outer(severity, pattern)
    values[290], values[291] = rng.permutation(values[290]), values[291] - 4
    values[292:295], values[295:298] = 1000 * values[292:295], -999
    values[298] += rng.normal(0, 4, 40)
    assert outliers(values) == list(range(290, 299))
    assert not outliers(values[10:290], new=values[:1])


def test_a_rare_subgroup_stays_and_so_does_a_new_member():
    rng = np.random.default_rng(8)
    values = rng.normal(size=(201, 60)) + 6 * np.outer(np.arange(201) < 9, np.arange(60) < 20)
    assert not outliers(values[1:])
    assert not outliers(values[1:], new=values[:1])


def test_a_small_site_stays_once_it_is_named():
    values = np.random.default_rng(9).normal(size=(200, 50)) + 4 * (np.arange(200) < 5)[:, None]
    site = pd.Series(np.where(np.arange(200) < 5, "small", "large"), frame(values).index)
    assert outliers(values) == list(range(5))
    assert not outliers(values, site)
