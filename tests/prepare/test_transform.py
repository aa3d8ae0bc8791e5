import numpy as np
import pytest
from scipy import stats

import alois
from alois.core.data.kinds import ViewKind
from alois.prepare.transform import Preparation
from tests.prepare.drawn import frame, of_each_kind, reads

KINDS = {name: (ViewKind(k), v.astype("float32")) for name, (k, v) in of_each_kind(1).items()}
QUICK = {"restarts": 2, "permutations": 999, "jobs": 1}


@pytest.mark.parametrize("rank_normal", [False, True])
@pytest.mark.parametrize("name", ["z-scores", "intensities", "a skewed panel", "counts"])
def test_it_treats_each_person_alone_and_can_be_undone(name, rank_normal):
    kind, values = KINDS[name]
    learned = Preparation.learn(values, kind, rank_normal=rank_normal)
    prepared = learned.apply(values)
    np.testing.assert_allclose(learned.apply(values[5:6]), prepared[5:6], atol=1e-4)
    back = learned.invert(prepared, learned.levels(values))
    # Ranks end at the mean of the most extreme few.
    ends = np.quantile(prepared, [0.03, 0.97], axis=0) if rank_normal else (-np.inf, np.inf)
    inner = (prepared > ends[0]) & (prepared < ends[1])
    np.testing.assert_allclose(back[inner], values[inner], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("odd", [0, -999])
@pytest.mark.parametrize("name", ["intensities", "a skewed panel", "counts"])
def test_a_failed_row_becomes_missing_and_changes_no_one_else(name, odd):
    kind, values = KINDS[name]
    failed = np.vstack([values, np.full_like(values[:1], odd)])
    found = Preparation.learn(failed, kind).apply(failed)
    np.testing.assert_array_equal(found[:-1], Preparation.learn(values, kind).apply(values))
    assert np.isnan(found[-1]).all()


def test_rank_normal_scores_are_close_to_scipys():
    values = np.random.default_rng(0).exponential(size=(50, 4)).round(1).astype("float32")
    found = Preparation.learn(values, ViewKind.CONTINUOUS, rank_normal=True).apply(values)
    expected = stats.norm.ppf((stats.rankdata(values, axis=0) - 0.5) / 50)
    assert np.abs(found - expected).mean() < 0.06
    assert stats.pearsonr(found, expected).statistic.min() > 0.99


@pytest.mark.parametrize("typical", [1, 5, 200])
def test_depth_is_found_and_leaves_no_trace_even_in_low_counts(typical):
    rng = np.random.default_rng(typical)
    depths = rng.lognormal(0, 0.7, 300)
    values = reads(rng, depths, 600, typical).astype("float32")
    learned = Preparation.learn(values, ViewKind.COUNTS)
    assert np.corrcoef(learned.levels(values), np.log(depths))[0, 1] > 0.99
    assert learned.offset[0] == pytest.approx(1 / (4 * 0.1), rel=0.3)
    r = stats.pearsonr(learned.apply(values), np.log(depths)[:, None]).statistic
    assert np.sqrt(np.mean(r**2) * 300) < 1.25  # chance gives 1


def test_shared_depth_is_no_module_and_a_true_one_keeps_its_members(tmp_path):
    rng = np.random.default_rng(2)
    depths, activity = rng.lognormal(0, 0.6, 70), rng.normal(size=(70, 1))
    one, two = frame(reads(rng, depths), "a"), frame(reads(rng, depths, typical=5), "b")
    assert not (alois.modules({"a": one, "b": two}, **QUICK).modules["q"] < 0.05).any()

    rna = frame(reads(rng, depths, effect=0.5 * activity * (np.arange(200) < 20)), "g")
    mri = frame(rng.normal(size=(70, 20)) + activity * (np.arange(20) < 8), "roi")
    fit = alois.modules({"rna": rna, "mri": mri}, **QUICK)
    assert fit.model["kinds"] == {"mri": "continuous", "rna": "counts"}
    genes = set(fit.members.query("module == 'M1' and view == 'rna'")["feature"])
    assert len(genes ^ set(rna.columns[:20])) <= 3

    saved = fit.save(tmp_path / "fit", report=False)
    alone = alois.apply(saved, view={"rna": rna[:1], "mri": mri[:1]})
    assert alone.scores["M1"][0] == pytest.approx(fit.scores["M1"][0], abs=1e-3)
    with pytest.raises(alois.InputError, match="look like logs"):
        alois.apply(saved, view={"rna": np.log2(rna[:8] + 1)})
    logged = alois.apply(saved, view={"rna": np.log2(rna + 1), "mri": mri})
    assert logged.scores["M1"].corr(fit.scores["M1"]) > 0.95


def test_a_feature_in_two_views_ties_nothing_under_any_name_or_unit():
    rng = np.random.default_rng(3)
    one, two = frame(rng.normal(size=(60, 12)), "a"), frame(rng.normal(size=(60, 14)), "b")
    two = two.assign(a0=one["a0"].mask(one["a5"] > 1), grams=1000 * one["a1"] + 5)
    result = alois.modules({"one": one, "two": two}, **QUICK)
    assert set(result.dropped.query("reason.str.startswith('also in')")["name"]) == {"a0", "grams"}
    assert not (result.modules["q"] < 0.05).any()
