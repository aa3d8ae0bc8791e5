import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import alois
from alois import InputError
from alois.analyses.signatures.demo import simulate_expression
from benchmarks.accuracy_signatures import recovery


@pytest.fixture(scope="module")
def second():
    return simulate_expression(20, 600, 3, members=40, effect=3, platform="B", seed=1)


def assert_same_scores(applied, fit):
    both = applied.scores.set_index("sample")
    np.testing.assert_allclose(both, fit.scores.set_index("sample").loc[both.index], atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"preset": "paper", "features": 300}])
@pytest.mark.parametrize("form", ["linear", "log", "counts", "gaps"])
def test_the_fits_own_data_get_their_scores_back(run, study, tmp_path, form, settings):
    values = {
        "linear": study.values,
        "log": np.log2(study.values),
        "counts": (study.values - 40).clip(0).round(),
        "gaps": study.values.mask(np.random.default_rng(0).random(study.values.shape) < 0.1),
    }[form]
    fit = run(data=values, restarts=2, nmf_rank=2, **settings)
    applied = alois.apply(fit.save(tmp_path / "fit", report=False), values)
    assert_same_scores(applied, fit)
    assert list(applied.clusters["cluster"]) == list(fit.clusters["cluster"])


def test_one_sample_gets_the_score_that_it_had_among_all(fit, study):
    assert_same_scores(alois.apply(fit, study.values.iloc[[5], ::-1]), fit)


def test_absent_features_are_reported_and_survived(fit, study):
    applied = alois.apply(fit, study.values.iloc[:, ::2])
    assert applied.summary["transfer"]["coverage"] == 0.5
    assert applied.modules["coverage"].between(0.3, 0.7).all()
    assert applied.scores.iloc[:, 1:].corrwith(fit.scores.iloc[:, 1:]).min() > 0.8


def test_logs_of_linear_data_are_noticed(fit, study):
    applied = alois.apply(fit, np.log2(study.values))
    assert applied.summary["transfer"]["scale"] == "log"
    assert_same_scores(applied, fit)


@pytest.mark.parametrize("naming", ["probes", "symbols"])
def test_another_platform_is_scored_through_its_genes(fit, second, naming):
    values, given = np.log2(second.values), {"samples": second.samples.reset_index()}
    if naming == "symbols":
        values = values.rename(columns=second.gene_map.str.title())
    else:
        given["gene_map"] = second.gene_map.reset_index()
    applied = alois.apply(fit, values.T, **given)
    assert applied.summary["transfer"]["by"] == "gene"
    assert recovery(second.scores, applied.scores.filter(like="IC")) > 0.95
    top = applied.modules.query("method == 'ica'").sort_values("fitted_p").iloc[0]
    true_auc = roc_auc_score(second.samples["group"] == "AD", second.scores["signature1"])
    assert top["auc"] == pytest.approx(true_auc, abs=0.04)
    assert top["p"] < 0.05


def test_platforms_that_both_number_their_probes_are_not_confused(run, study, second):
    def numbered(one):
        ids = {probe: str(i) for i, probe in enumerate(sorted(one.values), 1000)}
        return {
            "data": one.values.rename(columns=ids),
            "gene_map": one.gene_map.rename(ids).reset_index(),
        }

    applied = alois.apply(run(**numbered(study), method="ica"), **numbered(second))
    assert applied.summary["transfer"]["by"] == "gene"
    assert recovery(second.scores, applied.scores.iloc[:, 1:]) > 0.95


def test_the_new_study_may_name_its_groups_differently(run, second):
    fit = run(contrast="AD:Control", method="ica")
    samples = second.samples.replace({"AD": "dementia"}).reset_index()
    given = {"samples": samples, "gene_map": second.gene_map.reset_index()}
    untested = alois.apply(fit, second.values, **given)
    assert untested.modules["p"].isna().all()
    assert any("--contrast" in note for note in untested.notes)
    tested = alois.apply(fit, second.values, contrast="dementia:Control", **given)
    assert tested.modules["p"].min() < 0.05


def test_what_cannot_be_scored_is_refused(fit, second):
    samples, gene_map = second.samples.reset_index(), second.gene_map.reset_index()
    with pytest.raises(InputError, match="--gene-map"):
        alois.apply(fit, second.values, samples=samples)
    with pytest.raises(InputError, match="at least 4 samples"):
        alois.apply(fit, second.values.iloc[:2], samples=samples, gene_map=gene_map)
    with pytest.raises(InputError, match="expression"):
        alois.apply(fit)


def test_the_same_arrays_in_another_preprocessing_rank_alike(data):
    folder = data / "gse1297"
    given = {"group": "group", "contrast": "Severe:Control", "method": "ica", "restarts": 10}
    fit = alois.signatures(
        folder / "expression_mas5.csv.gz", samples=folder / "samples.csv", **given
    )
    applied = alois.apply(fit, folder / "bioc16_expression.csv.gz")
    assert applied.summary["transfer"]["recentred"]
    ours, theirs = (result.scores.set_index("sample") for result in (fit, applied))
    assert ours.corrwith(theirs).median() > 0.7
