"""Cohorts of different people who are alike in the ways that real people are."""

from collections.abc import Callable

import numpy as np
import pandas as pd

Draw = Callable[[np.random.Generator, int], np.ndarray]


def table(values: np.ndarray, prefix: str = "P") -> pd.DataFrame:
    rows = [f"{prefix}{row}" for row in range(len(values))]
    return pd.DataFrame(np.asarray(values, float), rows).add_prefix("f")


def factors(rng, count, features=200, rank=3, size=2.0):
    loadings = size * np.random.default_rng(999).normal(size=(rank, features))
    return rng.normal(size=(count, features)) + rng.normal(size=(count, rank)) @ loadings


def groups(rng, count, shares, size=3.0, spread=1.0):
    group = rng.choice(len(shares), count, p=shares)
    centres = size * np.random.default_rng(999).normal(size=(len(shares), 200))
    return centres[group] + rng.normal(size=(count, 200)) * np.where(group, 1, spread)[:, None]


def with_gaps(rng, values, share):
    return np.where(rng.random(values.shape) < share, np.nan, values)


def haplotypes(rng, count):
    pool = np.random.default_rng(999).binomial(1, 0.4, (12, 40))
    return pool[rng.choice(12, (count, 2), p=np.arange(1, 13) / 78)].sum(axis=1)


ALIKE: dict[str, Draw] = {
    "noise": lambda rng, n: rng.normal(size=(n, 100)),
    "three measures": lambda rng, n: rng.normal(size=(n, 3)),
    "five scores": lambda rng, n: (25 + factors(rng, n, 5, 1, 3)).round().clip(0, 30),
    "ceilings": lambda rng, n: factors(rng, n, 12, 1).clip(None, 0),
    "ten SNPs": lambda rng, n: rng.binomial(2, 0.3, (n, 10)),
    "one block of linkage": haplotypes,
    "mutations": lambda rng, n: rng.random((n, 300)) < np.geomspace(0.2, 0.002, 300) / 3,
    "skewed": lambda rng, n: np.exp(factors(rng, n, 60, 2, 0.7)),
    "strong factors": lambda rng, n: factors(rng, n, size=10),
    "sites": lambda rng, n: groups(rng, n, [0.02, 0.03, 0.35, 0.6]),
    "tight subgroup": lambda rng, n: groups(rng, n, [0.15, 0.85], spread=0.2),
    "small batches": lambda rng, n: groups(rng, n, [0.05] * 20, size=1),
    "gaps": lambda rng, n: with_gaps(rng, factors(rng, n, 40), rng.uniform(0, 0.9, (n, 1))),
}
