"""How the cost of `modules` grows with the views and with the covariates."""

from functools import partial

import numpy as np
import pandas as pd

import alois
from alois.analyses.modules.simulation import Planting
from benchmarks.measure import Figure, timed

PEOPLE, FEATURES = 200, 100


def figures():
    alois.modules(_planted(2).views)  # loads the kernels
    yield from _growth("views", {n: partial(alois.modules, _planted(n).views) for n in (4, 20, 40)})
    planted = _planted(4)
    runs = {
        count: partial(alois.modules, planted.views, samples=_covariates(planted, count))
        for count in (10, 100, 400)
    }
    yield from _growth("covariates", runs)


def _growth(things, runs):
    (fewest, base), *others = ((count, timed(run)[1]) for count, run in runs.items())
    for count, wall in others:
        name = f"{count} {things} against {fewest}: time ratio"
        yield Figure(name, wall / base, detail=f"{wall:.1f} s against {base:.1f} s")


def _planted(views):
    sizes = {f"view{number}": FEATURES for number in range(views)}
    return Planting(PEOPLE, sizes, modules=6, member_share=0.1, signal=0.6, private_factors=0).draw(
        7
    )


def _covariates(planted, count):
    """Every third follows a module. Half are numbers, and half are groups."""
    rng, columns, activity = np.random.default_rng(7), {}, planted.activity.to_numpy()
    for number in range(count):
        values = rng.standard_normal(PEOPLE) + (number % 3 == 0) * activity[:, rng.integers(6)]
        groups = np.where(values > 0, "yes", "no")
        columns[f"c{number}"] = groups if number % 2 else values
    return pd.DataFrame(columns, planted.activity.index)
