"""The sampler against the model's joint distribution, and its parts against their definitions."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.chain import Chain, standardised
from alois.sparse_fa.gibbs import ScoreState, ViewState, sweep
from alois.sparse_fa.spike_slab import SlabPrior, draw_loadings, log_bayes_factors

PEOPLE, RANK, WISHART_DF, NOISE_SHAPE, NOISE_SCALE = 4, 2, 12.0, 6.0, 8.0
SLAB = SlabPrior(2.0, 1.0, 0.5, 0.16, 0.3, 6.0, 1.0)
# One view has two gaps, and the other lacks a person.
MISSING = [np.eye(PEOPLE, 3, -2, dtype=bool), np.repeat(np.arange(PEOPLE)[:, None] == 0, 2, axis=1)]


def from_the_model(rng, count):
    """Independent draws of everything, written from the model's definition alone."""
    precision = stats.wishart(WISHART_DF, np.eye(RANK) / WISHART_DF).rvs(count, rng)
    root = np.linalg.cholesky(np.linalg.inv(precision))
    scores, views = root @ rng.standard_normal((count, RANK, PEOPLE)), []
    for missing in MISSING:
        shape, sd = (count, RANK), SLAB.variance**0.5
        shares = rng.dirichlet([SLAB.included, SLAB.included, SLAB.excluded], shape)
        mean = stats.truncnorm((SLAB.least_mean - SLAB.mean) / sd, np.inf, SLAB.mean, sd)
        mean, variance = mean.rvs(shape, rng), SLAB.scale / rng.standard_gamma(SLAB.shape, shape)
        uniform = rng.random((*shape, missing.shape[1]))
        sign = np.select([uniform < shares[..., :1], uniform < 1 - shares[..., 2:]], [1, -1], 0)
        deviation = np.sqrt(variance)[..., None] * rng.standard_normal(uniform.shape)
        view = {
            "slab": np.stack([shares[..., 0], shares[..., 1], mean, variance], axis=1),
            "loadings": (sign * mean[..., None] + deviation) * (sign != 0),
            "noise": NOISE_SCALE / rng.standard_gamma(NOISE_SHAPE, (count, missing.shape[1])),
            "intercept": rng.standard_normal((count, missing.shape[1])),
        }
        views.append(view | {"values": data(view, scores, rng)[:, ~missing.all(axis=1)]})
    return precision, scores, views


def data(view, scores, rng):
    mean = scores.mT @ view["loadings"] + view["intercept"][..., None, :]
    return mean + np.sqrt(view["noise"])[..., None, :] * rng.standard_normal(mean.shape)


def from_the_sampler(rng, count, noise_shape=NOISE_SHAPE):
    """Geweke's (2004) successive-conditional simulator: a sweep, then new observed cells."""
    precision, scores, first = from_the_model(rng, 2)
    present = np.column_stack([~missing.all(axis=1) for missing in MISSING])
    state = ScoreState(
        np.float32(scores[0]),
        precision[0].copy(),
        WISHART_DF,
        present[:2].copy(),
        np.arange(PEOPLE),
        np.array([0, 1, PEOPLE]),
        np.zeros((2, RANK, PEOPLE), np.float32),
        np.zeros((RANK, RANK)),
    )
    views = [view_state(*pair, noise_shape) for pair in zip(first, MISSING, strict=True)]
    names, trace = list(first[0]), []
    for _ in range(count):
        for view, missing in zip(views, MISSING, strict=True):
            fresh, observed = data(view._asdict(), state.scores, rng), ~missing[view.rows]
            view.values[observed] = fresh[view.rows][observed]
            view.moments[:] = view.values.sum(axis=0), np.square(view.values).sum(axis=0)
        sweep(views, state, 1, rng)
        arrays = (getattr(view, name) for view in views for name in names)
        trace.append([array.copy() for array in (state.precision, state.scores, *arrays)])
    precision, scores, *rest = map(np.array, zip(*trace, strict=True))
    return precision, scores, [dict(zip(names, rest[start:], strict=False)) for start in (0, 5)]


def view_state(drawn, missing, noise_shape):
    features, rows = missing.shape[1], np.flatnonzero(~missing.all(axis=1))
    view = ScaledView(np.zeros(missing.shape, np.float32), missing, np.zeros(features))
    return ViewState(
        **{
            name: np.array(draws[0], float if name == "slab" else np.float32, order="C")
            for name, draws in drawn.items()
        },
        rows=rows,
        gap_rows=view.gaps[0],
        gap_columns=view.gaps[1],
        moments=np.zeros((2, features)),
        linkage=view.linkage,
        own_term=np.zeros((0, features), np.float32),
        slab_prior=SLAB,
        noise_shape=noise_shape + len(rows) / 2,
        noise_scale=np.full(features, NOISE_SCALE, np.float32),
        log_odds_offset=np.zeros((RANK, features), np.float32),
        totals=np.zeros((4, RANK, features), np.float32),
        feature_totals=np.zeros((2, features), np.float32),
    )


def functions_of(precision, scores, views):
    """The first two moments of everything, and products that tie the parts together."""
    parts = [precision, scores, precision[:, 0, 1] * (scores[:, 0] * scores[:, 1]).sum(axis=1)]
    for view, missing in zip(views, MISSING, strict=True):
        loadings, slab = view["loadings"], view["slab"]
        fitted = scores.mT[:, ~missing.all(axis=1)] @ loadings
        residuals = view["values"] - fitted - view["intercept"][:, None]
        parts += [*view.values(), loadings != 0, residuals / np.sqrt(view["noise"])[:, None]]
        parts += [fitted * view["values"], loadings * (slab[:, 0] - slab[:, 1])[..., None]]
        parts += [np.abs(loadings) * slab[:, 2, :, None], np.abs(loadings) * slab[:, 3, :, None]]
    values = np.hstack([part.reshape(len(scores), -1) for part in parts]).astype(float)
    return np.hstack([values, values**2])


def geweke_z(sweeps, **changes):
    rng = np.random.default_rng(0)
    exact = functions_of(*from_the_model(rng, 100_000))
    batches = functions_of(*from_the_sampler(rng, sweeps, **changes)).reshape(
        100, -1, exact.shape[1]
    )
    means = batches.mean(axis=1)
    error = np.sqrt(means.var(axis=0, ddof=1) / len(means) + exact.var(axis=0) / len(exact))
    return (means.mean(axis=0) - exact.mean(axis=0)) / error


def test_a_sweep_leaves_the_joint_distribution_as_it_is():
    z = geweke_z(30_000)
    assert np.abs(z).max() < 4.5
    assert z.std() < 1.3


def test_that_check_sees_half_a_degree_of_freedom_too_many():
    assert np.abs(geweke_z(5000, noise_shape=NOISE_SHAPE + 0.25)).max() > 4.5


draw = numba.njit(draw_loadings.py_func)


@given(st.floats(-0.6, 0.6), st.floats(0.3, 1.5))
def test_the_posterior_of_a_loading_agrees_with_numerical_integration(estimate, noise):
    (up, down, mean, variance), squares, count = (0.02, 0.05, 0.28, 0.01), 100.0, 4000
    slab = np.array([[up], [down], [mean], [variance]])
    ones, totals = np.ones((1, count), np.float32), np.zeros((4, 1, count), np.float32)
    drawn, change = 0 * ones, 0 * ones[0]
    products, gram = ones * np.float32(squares * estimate), np.float32([[squares]])
    rng, precision = np.random.default_rng(0), ones[0] / np.float32(noise)
    draw(products, gram, precision, slab, 0 * ones, drawn, change, totals, rng)

    grid, step = np.linspace(-2, 2, 8001, retstep=True)
    prior = up * stats.norm.pdf(grid, mean, 0.1) + down * stats.norm.pdf(grid, -mean, 0.1)
    likelihood = stats.norm(estimate, (noise / squares) ** 0.5).pdf
    marginal = prior @ likelihood(grid) * step + (1 - up - down) * likelihood(0)
    weights = prior * likelihood(grid) * step / marginal
    expected = [weights @ part for part in (grid, grid**2, grid > 0, grid < 0)]
    assert totals.mean(axis=(1, 2)) == pytest.approx(expected, abs=0.01)
    assert (drawn != 0).mean() == pytest.approx(weights.sum(), abs=0.03)
    np.testing.assert_allclose(change, squares * (drawn * (drawn - 2 * estimate))[0], atol=1e-3)
    log_factor = log_bayes_factors(
        slab[..., None], np.float32([[estimate]]), np.float32(noise / squares)
    )
    assert log_factor[0, 0] == pytest.approx(np.log(marginal / likelihood(0)), abs=0.01)


def test_evidence_is_near_the_likelihood_ratio_for_a_factor_and_negative_for_a_spare_one():
    rng = np.random.default_rng(0)
    score = rng.standard_normal(2000)
    values = standardised(np.outer(np.full(8, 0.7), score) + rng.standard_normal((8, 2000))).T
    view = ScaledView(values.copy(), np.isnan(values), np.zeros(8))
    chain = Chain([view], np.array([score, rng.standard_normal(2000)]), rng)
    for _ in range(2):
        chain.burn_in(30)
    ratio = -1000 * np.linalg.slogdet(np.corrcoef(values.T))[1]
    assert chain.evidence()[0] == pytest.approx(ratio, rel=0.1)
    assert chain.evidence()[1] < 0


def test_a_constant_row_is_standardised_to_zeros():
    assert not standardised(np.full((2, 86), [[-0.11], [-0.13]], np.float32)).any()
