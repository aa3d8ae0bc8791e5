import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from neuroCombat import neuroCombat

from alois.core.ledger import Ledger
from alois.design.covariate_design import Covariate, batches_in, design_matrix
from alois.prepare.scaling import ViewScaling
from alois.stats.shrinkage import adaptive_shrinkage

SIZES = {"a": 60, "b": 25, "c": 12}


def sites(seed, features=80):
    rng = np.random.default_rng(seed)
    site = np.repeat(range(3), list(SIZES.values()))
    age = rng.normal(70 + 3 * site, 6)
    values = rng.normal(size=(len(site), features)) * rng.uniform(0.6, 1.7, (3, features))[site]
    values += rng.normal(size=(3, features))[site] + np.outer(age, rng.normal(0, 0.1, features))
    return values, pd.DataFrame({"site": np.array(list(SIZES))[site], "age": age})


def learn(values, samples, label=None):
    covariates = [Covariate.of_batches(samples[["site"]], "site")]
    if "age" in samples:
        covariates.append(Covariate.learn(samples["age"], Ledger(), curved=False))
    design = design_matrix(covariates, samples, Ledger())
    scaling = ViewScaling.learn(values, design, False, batches_in(covariates, samples), label)
    return scaling, design, covariates


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 99))
def test_it_agrees_with_neurocombat(seed):
    values, samples = sites(seed)
    peer = neuroCombat(values.T, samples, "site", continuous_cols=["age"])["data"].T
    scaling, design, _ = learn(values, samples)
    ours = scaling.residuals(values, design) + np.outer(design[:, -1], scaling.effects[-1])
    difference = (ours - ours.mean(axis=0) - peer + peer.mean(axis=0)) / scaling.scale
    assert np.median(np.abs(difference)) < 1e-3 and difference.std() < 0.01


def test_a_batch_that_shifts_a_few_features_of_thousands_is_removed_too():
    rng, second = np.random.default_rng(0), np.arange(120) >= 60
    values = rng.normal(size=(120, 5000))
    values[second, :10] += 2
    scaling, design, _ = learn(values, pd.DataFrame({"site": np.where(second, "b", "a")}))
    left = scaling.residuals(values, design)[:, :10]
    assert left[second].mean() - left[~second].mean() < 0.6


def test_values_return_from_their_scale():
    values, samples = sites(0)
    scaling, design, _ = learn(values, samples)
    scaled = scaling.residuals(values, design) / scaling.scale
    np.testing.assert_allclose(scaling.invert(scaled, design), values, atol=1e-4)


@pytest.mark.parametrize(("shift", "share"), [(0, 0.95), (1, 0.5), (1, 0.9)])
def test_a_new_batch_loses_its_shift_and_keeps_its_cases(shift, share):
    rng, effect = np.random.default_rng(1), np.repeat([1.5, 0], [40, 160])

    def draw(count, share):
        ill = rng.random(count) < share
        return ill, rng.normal(size=(count, 200)) + np.outer(ill, effect)

    ill, values = draw(200, 0.5)
    samples = pd.DataFrame({"site": np.resize(["a", "b"], 200)})
    scaling, _, covariates = learn(values, samples, ill[:, None] * 1.0)
    ill, values = draw(80, share)
    values, samples = values + shift * rng.normal(size=200), pd.DataFrame({"site": ["new"] * 80})
    design = design_matrix(covariates, samples, Ledger())
    scaling, design = scaling.with_new_batches(values, design, batches_in(covariates, samples))
    left = scaling.residuals(values, design)
    assert np.abs(left[:, 40:].mean(axis=0)).mean() < 0.1
    assert left[ill, :40].mean() == pytest.approx(0.75, abs=0.3)


def test_shrinkage_keeps_strong_effects_and_removes_noise():
    rng, truth = np.random.default_rng(0), np.repeat([8.0, 0], [5, 2000])
    shrunk = adaptive_shrinkage(truth + rng.normal(size=len(truth)))
    assert shrunk[:5].min() > 5 and np.abs(shrunk[5:]).mean() < 0.05
    weak = rng.normal(size=3000)
    z = weak + rng.normal(size=3000)
    assert np.polyfit(z, adaptive_shrinkage(z), 1)[0] == pytest.approx(0.5, abs=0.06)
