import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from statsmodels.regression.mixed_linear_model import MixedLMParams

from alois.stats.mixed import fit_mixed, person_slopes


def cohort(seed, people=40):
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), random.integers(1, 6, people))
    time = pd.Series(person).groupby(person).cumcount().to_numpy() + random.random(len(person))
    group = (person % 2).astype(float)
    effects = random.normal(0, [1, 0.5], (people, 2))[person]
    y = 100 + effects[:, 0] + (effects[:, 1] - group) * time + random.normal(0, 0.4, len(person))
    return y, np.c_[np.ones(len(y)), time, group, group * time], person, time


def literal(y, x, person, time):
    """REML on the whole covariance matrix, and Satterthwaite's formula by numerical derivatives."""
    z, same = np.c_[np.ones(len(y)), time], person[:, None] == person

    def parts(v):
        factor = np.array([[v[0], 0], [v[1], v[2]]])
        inverse = np.linalg.inv(same * (z @ factor @ factor.T @ z.T) + v[3] ** 2 * np.eye(len(y)))
        covariance = np.linalg.inv(x.T @ inverse @ x)
        beta = covariance @ x.T @ inverse @ y
        left = y - x @ beta
        value = (
            left @ inverse @ left - np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(covariance)[1]
        )
        return value, beta, np.diag(covariance), factor @ factor.T @ z.T, inverse @ left

    best = minimize(lambda v: parts(v)[0], [1, 0, 0.5, 0.4], method="Nelder-Mead", tol=1e-7).x
    steps = 1e-3 * np.eye(4)
    hessian = [
        [
            sum(s * t * parts(best + s * a + t * b)[0] for s in (1, -1) for t in (1, -1)) / 4e-6
            for a in steps
        ]
        for b in steps
    ]
    slopes = np.array([(parts(best + a)[2] - parts(best - a)[2]) / 2e-3 for a in steps])
    _, beta, variance, loading, weighted = parts(best)
    degrees = variance**2 / np.einsum("ik,ij,jk->k", slopes, np.linalg.inv(hessian), slopes)
    return beta, np.sqrt(variance), degrees, beta[1] + np.bincount(person, loading[1] * weighted)


@pytest.mark.parametrize("seed", range(2))
def test_estimates_errors_and_degrees_of_freedom_are_the_literal_ones(seed):
    y, x, person, time = cohort(seed)
    fit = fit_mixed(y[:, None], x, person, time)
    np.testing.assert_allclose(np.vstack(fit[:3]), literal(y, x, person, time)[:3], rtol=2e-3)
    plain = fit_mixed(y[:, None], x[:, :2], person, time)
    slopes = person_slopes(y, person, time, plain.coefficients[0], plain.relative_covariance[0])
    np.testing.assert_allclose(slopes, literal(y, x[:, :2], person, time)[3], atol=1e-3)


def test_one_row_a_person_is_least_squares():
    y, x, _, _ = cohort(0)
    fit, peer = fit_mixed(y[:, None], x, np.arange(len(y)), None), sm.OLS(y, x).fit()
    np.testing.assert_allclose(
        [fit.coefficients[0], fit.errors[0], fit.p[0]],
        [peer.params, peer.bse, peer.pvalues],
        rtol=1e-6,
    )


def test_no_slope_is_compared_with_a_reference_that_was_seen_once():
    random, (person, time) = np.random.default_rng(0), np.divmod(np.arange(180), 3)
    level = np.c_[np.ones(180), person % 3 == 1, person % 3 == 2]
    y = np.where((person % 3 == 0) & (time > 0), np.nan, random.standard_normal(180))
    fit = fit_mixed(y[:, None], np.c_[level, level * time[:, None]], person, time)
    assert np.isfinite(fit.p[0, :3]).all() and np.isnan(fit.p[0, 3:]).all()


def test_fits_converge_over_a_wide_range_of_variances():
    random, (person, visit) = np.random.default_rng(0), np.divmod(np.arange(600), 4)
    time = visit + (visit > 0) * random.normal(0, 0.08, 600)
    level, slope = random.standard_normal((2, 150, 3000)) * np.exp(
        random.uniform(-1, 2, (2, 1, 3000))
    )
    y = (
        level[person]
        + slope[person] * time[:, None] / 4
        + 0.3 * random.standard_normal((600, 3000))
    )
    assert np.isfinite(fit_mixed(y, np.c_[np.ones(600), time], person, time).p).all()


def test_gaps_aliased_columns_and_predictors():
    y, x, person, time = cohort(1)
    known = np.arange(len(y)) % 7 > 0
    both = fit_mixed(
        np.c_[np.where(known, y, np.nan), y * np.nan], np.c_[x, 2 * x[:, 2]], person, time
    )
    alone = fit_mixed(y[known, None], x[known], person[known], time[known])
    np.testing.assert_allclose(both.errors[0, [0, 1, 3]], alone.errors[0, [0, 1, 3]], rtol=1e-4)
    assert np.isnan(both.p[0, [2, 4]]).all() and np.isnan(both.p[1]).all()
    as_predictor = fit_mixed(x[:, 2:3], x[:, :2], person, time, response=y, multiplied=x[:, :2])
    np.testing.assert_allclose(as_predictor.p, fit_mixed(y[:, None], x, person, time).p, rtol=1e-4)


@pytest.mark.parametrize(
    ("study", "view", "clock"),
    [
        ("ms_dti", "callosum", "day"),
        ("infant_gut", "metabolites", "month"),
        ("labour", "proteins", "days_to_labour"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_real_cohorts_agree_with_statsmodels(data, study, view, clock):
    samples = pd.read_csv(data / study / "samples.csv", index_col=0)
    values = pd.read_csv(data / study / f"{view}.csv.gz", index_col=0).reindex(samples.index)
    y = (
        values.loc[:, values.notna().mean() > 0.9]
        .iloc[:, :8]
        .rank(pct=True)
        .mean(axis=1)
        .to_numpy()
    )
    time = (samples[clock] / samples[clock].std()).to_numpy()
    x, person = np.c_[np.ones(len(y)), time], pd.factorize(samples["subject"])[0]
    fit = fit_mixed(y[:, None], x, person, time)
    model = sm.MixedLM(y, x, person, x)
    peer = model.fit(method="powell")
    # Its optimiser may stop short, so ours must be as likely and satisfy its equations.
    ours = MixedLMParams.from_components(
        fit.coefficients[0], fit.relative_covariance[0] + 1e-7 * np.eye(2)
    )
    assert model.loglike(ours) > peer.llf - 1e-3
    np.testing.assert_allclose(
        model.get_fe_params(ours.cov_re, ours.vcomp)[0], ours.fe_params, atol=1e-4
    )
    np.testing.assert_allclose(fit.errors[0], peer.bse_fe, rtol=0.1)
