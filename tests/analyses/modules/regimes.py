"""Cohorts from 20 people to thousands, 3 features to thousands, and faint signal to no noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment


@dataclass(frozen=True)
class Regime:
    people: int
    widths: tuple[int, ...]
    modules: int
    members: int  # of each module, in each view
    signal: float  # a member's slope, in units of its noise
    missing: float

    @classmethod
    def random(cls, rng, most_cells, clear=False):
        """With `clear`, the signal is strong enough for any sound method."""

        def spread(low, high):
            return float(np.exp(rng.uniform(np.log(low), np.log(high))))

        while True:
            people = round(spread(20, 50_000))
            widths = tuple(round(spread(3, 25_000)) for _ in range(rng.integers(1, 4)))
            if people * sum(widths) <= most_cells:
                break
        modules = int(rng.integers(1, min(6, min(widths) // 3, people // 10) + 1))
        members = round(spread(3, max(3, min(100, min(widths) // modules))))
        # The faintest signal is that at which a module just shows in the spectrum.
        faintest = ((sum(widths) / people) ** 0.5 / (members * len(widths) - 1)) ** 0.5
        faintest = max(2 * faintest, 8 / people**0.5) if clear else faintest
        signal = spread(min(faintest, 5), 20)
        return cls(people, widths, modules, members, signal, rng.choice([0, 0, 0.05, 0.2]))

    def draw(self, rng):
        """The views, and which features (of all views in turn) each module holds."""
        scores, views, truth = rng.standard_normal((self.people, self.modules)), {}, []
        people = [f"P{number:05d}" for number in range(self.people)]
        for name, width in zip("abc", self.widths, strict=False):
            loadings, chosen = np.zeros((self.modules, width)), rng.permutation(width)
            for row, own in zip(loadings, np.array_split(chosen, self.modules), strict=True):
                signs = rng.choice([1, 1, -1], self.members)
                row[own[: self.members]] = self.signal * signs * rng.uniform(0.7, 1.3, self.members)
            values = scores @ loadings + rng.standard_normal((self.people, width))
            values[rng.random(values.shape) < self.missing] = np.nan
            views[name] = pd.DataFrame(values, people, [f"{name}{j:05d}" for j in range(width)])
            truth.append(loadings != 0)
        return views, np.hstack(truth)


def listed_members(result, views):
    features = pd.Index(np.concatenate([view.columns for view in views.values()]))
    groups = result.members.groupby("module")["feature"]
    return np.array([features.isin(names) for _, names in groups]).reshape(-1, len(features))


def f1(truth, found):
    """Over all members, with modules matched one to one. A spare module's members count against."""
    return 2 * _matched(truth, found) / (truth.sum() + found.sum())


def precision(truth, found):
    return _matched(truth, found) / max(found.sum(), 1)


def correlated_modules(rng, members=100):
    """Six weak modules whose scores correlate at 0.5, in 220 people and 3,000 features."""
    scores = (rng.standard_normal((220, 6)) + rng.standard_normal((220, 1))) / 2**0.5
    loadings = np.zeros((6, 3000))
    for row, own in zip(loadings, rng.permutation(3000).reshape(6, -1)[:, :members], strict=True):
        row[own] = rng.uniform(0.2, 0.4, members) * rng.choice([-1, 1], members)
    values = pd.DataFrame(scores @ loadings + rng.standard_normal((220, 3000)))
    values = values.add_prefix("P", axis=0).add_prefix("f")
    return {"a": values.iloc[:, :1500], "b": values.iloc[:, 1500:]}, loadings != 0


def _matched(truth, found):
    shared = truth.astype(int) @ found.T.astype(int)
    return shared[linear_sum_assignment(-shared)].sum()
