"""Small views of each kind."""

import numpy as np
import pandas as pd


def frame(values, prefix="f"):
    people = pd.Index([f"S{n:03d}" for n in range(len(values))], name="sample")
    return pd.DataFrame(values, people).add_prefix(prefix)


def reads(rng, depths, width=200, typical=60, effect=0):
    """Negative binomial counts with a dispersion of 0.1."""
    means = rng.lognormal(np.log(typical), 1.3, width) * depths[:, None] * np.exp(effect)
    return rng.poisson(means * rng.gamma(10, 0.1, means.shape)).astype(float)


def of_each_kind(seed, people=80):
    rng = np.random.default_rng(seed)
    normal, depths = rng.normal(size=(people, 200)), rng.lognormal(0, 0.5, people)
    size = rng.normal(1, 0.1, (people, 1))
    intensities = rng.lognormal(10, 2, 200) * np.exp(0.4 * normal)
    severity = rng.normal(size=(people, 1))
    return {
        "z-scores": ("continuous", normal),
        "volumes": ("continuous", (rng.lognormal(8, 1, 200) * size * (1 + 0.1 * normal)).round()),
        "ratings": ("continuous", rng.integers(0, 5, (people, 200))),
        "answers": ("continuous", np.digitize(normal + severity, [0, 1])),
        "answers at random": ("continuous", rng.integers(0, 3, (people, 200))),
        "logs": ("log", np.log2(intensities)),
        "intensities": ("intensity", intensities),
        "whole intensities": ("intensity", (1000 * intensities).round()),
        "a skewed panel": ("intensity", rng.lognormal(0, 3, 8) * np.exp(normal[:, :8])),
        "counts": ("counts", reads(rng, depths)),
        "few counts": ("counts", reads(rng, depths, 30, 300)),
        "mutations": ("binary", (normal > 1) * rng.uniform(0.1, 0.3, 200)),
        "allele counts": ("genotype", rng.binomial(2, rng.uniform(0.1, 0.5, 200), (people, 200))),
    }
