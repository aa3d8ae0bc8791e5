"""The likelihood, the moves and the model of visits, against literal versions."""

from itertools import pairwise, permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal, nbinom

from alois.analyses.course.model import (
    Model,
    Samples,
    Study,
    log_likelihoods,
    posterior,
    with_shrunk_correlations,
)
from alois.analyses.course.moves import Moves, walk
from alois.analyses.course.visits import Pace, joined_visits

seeds = st.integers(0, 10**6)


def drawn(seed, people=12, marker=(0, 0, 0, 1, 2, 2), gaps=0.2):
    rng, marker = np.random.default_rng(seed), np.array(marker)
    threshold = 1.0 + np.arange(len(marker)) - np.searchsorted(marker, marker)
    orders = [np.argsort(np.argsort(rng.permutation(marker), kind="stable")) for _ in range(2)]
    size, stages = marker.max() + 1, len(marker) + 1
    root = rng.standard_normal((size, size))
    model = Model.published(marker, threshold, rng.uniform(3, 5, size), np.array(orders))._replace(
        shares=np.array([0.7, 0.3]),
        stage_shares=rng.dirichlet(np.full(stages, 5), 3),
        covariance=root @ root.T / 3 + np.eye(size) / 2,
        spread=np.linspace(1, 2, stages),
        floor=-rng.random(size),
        power=rng.choice([1, 2, 4], 1),
    )
    z = rng.normal(1, 1.5, (people, size))
    z[:, 1:][rng.random((people, size - 1)) < gaps] = np.nan
    return model, Study(z, rng.random(people) < 0.4)


def literal_mean(model, order, stage):
    at, means = stage + 0.5, []
    for b, (floor, top) in enumerate(zip(model.floor, model.top, strict=True)):
        own = [(p + 1, model.threshold[e]) for p, e in enumerate(order) if model.marker[e] == b]
        places, values = zip(*own, (len(order) + 1, top), strict=True)
        early = floor + (values[0] - floor) * (at / places[0]) ** model.power[0]
        means.append(early if at < places[0] else np.interp(at, places, values))
    return np.array(means)


def literal_likelihood(model, z, is_control):
    known, total = ~np.isnan(z), 0
    for c, k in product(range(len(model.orders)), range(len(model.spread))):
        mean, noise = literal_mean(model, model.orders[c], k), model.spread[k] * model.covariance
        density = multivariate_normal(mean[known], noise[np.ix_(known, known)]).pdf(z[known])
        total += model.shares[c] * model.stage_shares[int(is_control), k] * density
    return np.log(total)


@settings(max_examples=10)
@given(seeds, st.booleans())
def test_the_likelihood_equals_a_literal_one(seed, is_published):
    model, study = drawn(seed)
    model = Model.published(*model[:4]) if is_published else model
    expected = [literal_likelihood(model, *one) for one in zip(*study[:2], strict=True)]
    np.testing.assert_allclose(log_likelihoods(model, study), expected, 1e-9)


def with_order(model, order):
    return model._replace(orders=np.array([order, model.orders[1]]))


@given(seeds)
def test_greedy_moves_keep_an_order_valid_and_never_lower_the_likelihood(seed):
    model, study = drawn(seed, 40)
    trail = walk(model, study, 0, Moves.greedy(6, np.random.default_rng(seed), every=True))
    likelihoods = [log_likelihoods(with_order(model, order), study).sum() for order in trail]
    assert np.diff(likelihoods).min() > -1e-3
    assert list(trail[-1][np.argsort(model.marker[trail[-1]], kind="stable")]) == list(range(6))


def test_the_chain_samples_the_exact_posterior():
    model, study = drawn(3, 15, (0, 0, 1, 2))
    orders = [order for order in permutations(range(4)) if order.index(0) < order.index(1)]
    exact = np.exp([log_likelihoods(with_order(model, o), study).sum() for o in orders])
    trail = walk(model, study, 0, Moves.metropolis(4, 200_000, np.random.default_rng(0)))
    sampled = [(trail == order).all(axis=1).mean() for order in orders]
    np.testing.assert_allclose(sampled, exact / exact.sum(), atol=0.02)


def test_joined_visits_equal_a_sum_over_every_path():
    model, study = drawn(1, 3, (0, 0, 1), gaps=0)
    z, time, r, advance = study.z, np.array([0, 1, 2.0]), 0.6, nbinom(2, 2 / (2 + 0.8))
    expected = np.zeros((3, 2, 4))
    for c, *path in product(range(2), *[range(4)] * 3):
        noise = (z - model.means[c, path]) / np.sqrt(model.spread[path])[:, None]
        chance = model.shares[c] * model.stage_shares[2, path[0]] / model.spread[path].prod()
        chance *= multivariate_normal(cov=model.covariance).pdf(noise[0])
        later = multivariate_normal(cov=(1 - r**2) * model.covariance)
        chance *= later.pdf(noise[1:] - r * noise[:-1]).prod()
        for a, b in pairwise(path):
            step = advance.sf(b - a - 1) if b == 3 else advance.pmf(b - a)
            chance *= 0.1 * step + 0.9 * (b == 0) if a == 0 else step
        expected[[0, 1, 2], c, path] += chance
    alone = posterior(model, Samples(z, model.covariance))[0]
    joined = joined_visits(model, z, alone, np.zeros(3, int), time, Pace(0.8, 0, 0, r, 0))
    assert joined == pytest.approx(expected / expected[0].sum())


@given(seeds, st.sampled_from([0, 0.6]))
def test_shrinkage_keeps_variances_and_real_correlations_and_removes_chance_ones(seed, r):
    truth = r + (1 - r) * np.eye(12)
    sample = np.cov(np.random.default_rng(seed).multivariate_normal(np.zeros(12), truth, 300).T)
    shrunk = with_shrunk_correlations(sample, np.full((12, 12), 300))
    kept = np.abs(np.triu(shrunk, 1)).sum() / np.abs(np.triu(sample, 1)).sum()
    assert np.diag(shrunk) == pytest.approx(np.diag(sample))
    assert kept > 0.98 if r else kept < 0.5
