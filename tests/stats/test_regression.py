import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

from alois.stats.regression.estimates import covariate_basis
from alois.stats.regression.moderated import moderated_t_test
from alois.stats.regression.slopes import ProportionalHazards, ProportionalOdds, fit_glm, fit_ols


@pytest.fixture
def drawn():
    rng = np.random.default_rng(0)
    covariates = np.c_[rng.normal(75, 8, 150), rng.random(150) < 0.4]
    scores = rng.gamma(3, size=(150, 2)) + 0.05 * covariates[:, :1]
    return scores, covariates, 0.5 * scores[:, 0] + covariates[:, 1] + rng.logistic(size=150)


def test_linear_logistic_and_ordinal_slopes_are_statsmodels(drawn):
    scores, covariates, latent = drawn
    basis, stage = covariate_basis(covariates), pd.qcut(latent, 4).codes.astype(int)
    linear = fit_ols(scores, latent, basis)
    logistic = fit_glm(scores, ProportionalOdds(stage // 2), basis)
    ordinal = fit_glm(scores, ProportionalOdds(stage), basis)
    for k, score in enumerate(scores.T):
        design = np.c_[score, covariates, np.ones(150)]
        peer = sm.OLS(latent, design).fit()
        assert linear.value[k] == pytest.approx(peer.params[0], 1e-9)
        assert linear.error[k] == pytest.approx(max(peer.bse[0], peer.HC2_se[0]), 1e-6)
        peer = sm.Logit(stage // 2, design).fit(disp=0)
        assert logistic.value[k] == pytest.approx(peer.params[0], 1e-4)
        assert 1 - 1e-4 < logistic.error[k] / peer.bse[0] < 1.1
        centred = design[:, :-1] - design[:, :-1].mean(axis=0)
        peer = OrderedModel(stage, centred, distr="logit").fit(method="newton", disp=0)
        assert ordinal.value[k] == pytest.approx(peer.params[0], 1e-4)
        assert 1 - 1e-4 < ordinal.error[k] / peer.bse[0] < 1.1
        if k == 0:  # Wald's test of a strong effect is the weaker already, and is left as it is
            assert ordinal.p[k] == pytest.approx(peer.pvalues[0], 1e-3)


@pytest.mark.parametrize("tied", [True, False])
def test_cox_slopes_are_statsmodels(drawn, tied):
    scores, covariates, latent = drawn
    time, event = np.exp(5 - latent / 2), np.arange(150) % 4 > 0
    time = np.ceil(time / 10) if tied else time
    model = ProportionalHazards(time, event)
    found = fit_glm(scores, model, covariate_basis(covariates))
    for k, score in enumerate(scores.T):
        design = np.c_[score, covariates]
        peer = sm.PHReg(time, design, event, ties="efron").fit()
        assert found.value[k] == pytest.approx(peer.params[0], 1e-5)
        assert 1 - 1e-5 < found.error[k] / peer.bse[0] < 1.3
        at = model(design[None], peer.params[None])
        np.testing.assert_allclose(np.linalg.inv(at.information[0]), peer.cov_params(), 1e-6)
        if not tied:
            residuals = np.nan_to_num(peer.model.score_residuals(peer.params))
            np.testing.assert_allclose(at.gradients[0], residuals, atol=1e-8)


def test_copies_of_a_person_add_no_evidence(drawn):
    scores, covariates, latent = drawn
    rows, ill = np.arange(600) // 4, (latent > 4).astype(int)
    once = fit_glm(scores, ProportionalOdds(ill), covariate_basis(covariates))
    basis = covariate_basis(covariates[rows])
    copied = fit_glm(scores[rows], ProportionalOdds(ill[rows]), basis, rows)
    np.testing.assert_allclose(copied.value, once.value, 1e-5)
    np.testing.assert_allclose(copied.error, once.error, 0.2)


def test_a_score_that_parts_the_groups_has_no_estimate_and_a_rare_level_does_no_harm(drawn):
    scores, _, latent = drawn
    ill = (latent > 4).astype(int)
    rare = ill * (np.arange(150) < 8.0)
    both = np.c_[scores[:, 0], latent, np.ones(150)]
    found = fit_glm(both, ProportionalOdds(ill), covariate_basis(rare[:, None]))
    peer = sm.Logit(ill[rare == 0], sm.add_constant(scores[rare == 0, 0])).fit(disp=0)
    assert [found.value[0], found.error[0]] == pytest.approx([peer.params[1], peer.bse[1]], 1e-3)
    assert np.isnan(found.p[1:]).all()


@pytest.fixture
def arrays():
    rng = np.random.default_rng(1)
    design = np.c_[np.eye(3)[np.arange(18) % 3], rng.normal(size=18)]
    values = rng.normal(size=(18, 200)) / np.sqrt(rng.gamma(3, size=200)) + design[:, 1:2]
    values[:, 100:][rng.random((18, 100)) < 0.2] = np.nan
    return values, design, np.array([[-1.0, 1, 0, 0], [0, -1, 1, 0]]).T


def test_moderated_t_is_smyths_formula(arrays):
    values, design, contrasts = arrays
    fits = [sm.OLS(column, design, missing="drop").fit() for column in values.T]
    variance, freedom = np.array([(fit.scale, fit.df_resid) for fit in fits]).T
    logs = np.log(variance) - special.digamma(freedom / 2) + np.log(freedom / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, freedom / 2).mean()
    prior = optimize.bisect(lambda d: special.polygamma(1, d / 2) - excess, 0.1, 1000)
    centre = np.exp(logs.mean() + special.digamma(prior / 2) - np.log(prior / 2))
    t = np.array([fit.t_test(contrasts[:, 1]).tvalue.item() for fit in fits])
    t *= np.sqrt(variance * (prior + freedom) / (prior * centre + freedom * variance))
    found = moderated_t_test(values, design, contrasts, equal_variances=True)
    np.testing.assert_allclose(found.p[:, 1], 2 * stats.t.sf(np.abs(t), prior + freedom), 1e-6)


_LIMMA = """
library(limma)
values <- t(read.table("values")); design <- as.matrix(read.table("design"))
design[, 1] <- 1  # so that the second coefficient is the contrast, also where there are gaps
fit <- lmFit(values, design)
fit <- if ("legacy" %in% names(formals(eBayes))) eBayes(fit, legacy = TRUE) else eBayes(fit)
found <- topTable(fit, 2, Inf, sort.by = "none", confint = TRUE)
write.csv(found[c("logFC", "t", "P.Value", "CI.L", "CI.R")], "found", row.names = FALSE)
"""


def test_moderated_t_is_limmas(arrays, tmp_path):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(limma)"]).returncode
    ):
        pytest.skip("needs R with limma")
    values, design, contrasts = arrays
    np.savetxt(tmp_path / "values", values)
    np.savetxt(tmp_path / "design", design)
    (tmp_path / "fit.R").write_text(_LIMMA)
    subprocess.run(["Rscript", "fit.R"], cwd=tmp_path, check=True)
    found = moderated_t_test(values, design, contrasts, equal_variances=True)
    ours = np.array([found.value, found.value / found.error, found.p, *found.interval])[..., 0]
    np.testing.assert_allclose(ours.T, pd.read_csv(tmp_path / "found"), 1e-6)


def test_paired_samples_keep_their_power_and_repeats_gain_none():
    rng, person = np.random.default_rng(2), np.arange(60) // 2
    values = 3 * rng.normal(size=(30, 500))[person] + rng.normal(size=(60, 500))
    contrast = np.array([[0], [1.0]])
    later, ill = (np.c_[np.ones(60), group] for group in (np.arange(60) % 2, person % 2))
    paired = moderated_t_test(values + later[:, 1:], later, contrast, person)
    assert np.mean(paired.p < 0.05) > 0.9
    assert np.mean(moderated_t_test(values, ill, contrast).p < 0.05) > 0.12
    assert np.mean(moderated_t_test(values, ill, contrast, person).p < 0.05) < 0.07


@pytest.mark.parametrize("covariates", [0, 2])
def test_the_score_test_of_a_score_that_parts_the_groups_is_that_of_statsmodels(covariates):
    rng = np.random.default_rng(0)
    score, others = rng.normal(size=(60, 1)), rng.normal(size=(60, covariates))
    ill, basis = (score[:, 0] < 0).astype(int), covariate_basis(others)
    assert np.isnan(fit_glm(score, ProportionalOdds(ill), basis).value)
    found = fit_glm(score, ProportionalOdds(ill), basis, score_test=True)
    null = sm.GLM(ill, np.column_stack([np.ones(60), others]), sm.families.Binomial()).fit()
    statistic = null.score_test(exog_extra=score)[0]
    assert found.value / found.error == pytest.approx(-np.sqrt(statistic), rel=1e-4)
