"""Simulated views of one cohort with planted modules, and the recovery of those."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special
from scipy.optimize import linear_sum_assignment

NOISE_LEVELS = (0.5, 1.0, 1.5, 2.0, 2.5, 3.0)  # of the paper's simulation


@dataclass(frozen=True)
class PlantedViews:
    """Simulated views, with the true activities and loadings of their modules."""

    views: dict[str, pd.DataFrame]
    activity: pd.DataFrame  # people by modules
    loadings: pd.DataFrame  # modules by (view, feature); zero for a non-member
    noise: float

    def overlaps(self, estimated: np.ndarray) -> np.ndarray:
        """Planted by estimated modules: the share of n true members among the n top loadings.

        `estimated` is modules by features, in the order of `loadings`. Views count equally.
        """
        shares = []
        for view in self.views:
            columns = self.loadings.columns.get_level_values(0) == view
            ranking = np.argsort(-np.abs(estimated[:, columns]), axis=1, kind="stable")
            truth = self.loadings.to_numpy()[:, columns] != 0
            shares.append([row[ranking[:, : row.sum()]].mean(axis=1) for row in truth])
        return np.mean(shares, axis=0)

    def recovery(self, estimated: np.ndarray) -> float:
        """The mean overlap of the planted modules with their one-to-one partners."""
        overlaps = self.overlaps(estimated)
        return float(overlaps[linear_sum_assignment(-overlaps)].sum() / len(overlaps))


@dataclass(frozen=True)
class Planting:
    """The design of a simulation. A view named `snp...` holds allele counts in linkage."""

    people: int = 273
    sizes: Mapping[str, int] = field(
        default_factory=lambda: {"mri": 140, "snp": 2956, "expr": 4026}
    )
    modules: int = 8
    signal: float = 0.4  # a typical member's slope on its module's standardised activity
    noise: float = 1.0
    member_share: float = 0.05
    down_share: float = 0.4
    private_factors: int = 2  # in each view that is not genotypes
    skewed: bool = True  # else activities are normal
    correlation: float = 0.0  # between the activities of any two modules
    overlap: float = 0.0  # the share of each module's members that it takes from the one before
    tail_degrees_of_freedom: float | None = None  # Student's t noise, in place of normal
    missing: float = 0.0  # share of cells
    absent: float = 0.0  # share of people who lack each view but the last
    unrelated: bool = False  # each view gets activities of its own

    def draw(self, seed: int) -> PlantedViews:
        """Simulate one cohort."""
        rng = np.random.default_rng(seed)
        people = pd.Index([f"P{number:05d}" for number in range(self.people)], name="sample")
        activity = self._activity(rng)
        views, truth = {}, {}
        for name, size in self.sizes.items():
            features = [f"{name}_{number:05d}" for number in range(size)]
            loadings = self._loadings(size, rng)
            effect = (self._activity(rng) if self.unrelated else activity) @ loadings
            values = (self._genotypes if name.startswith("snp") else self._measurements)(
                effect, rng
            )
            values[rng.random(values.shape) < self.missing] = np.nan
            if name != list(self.sizes)[-1]:
                values[rng.random(self.people) < self.absent] = np.nan
            views[name] = pd.DataFrame(values, people, features)
            truth[name] = pd.DataFrame(loadings, columns=features)
        return PlantedViews(
            views, pd.DataFrame(activity, people), pd.concat(truth, axis=1), self.noise
        )

    def _activity(self, rng: np.random.Generator) -> np.ndarray:
        specific, common = (
            rng.standard_normal((self.people, self.modules)),
            rng.standard_normal((self.people, 1)),
        )
        activity = np.sqrt(1 - self.correlation) * specific + np.sqrt(self.correlation) * common
        if self.skewed:
            activity = np.exp(0.5 * activity)
        return (activity - activity.mean(axis=0)) / activity.std(axis=0)

    def _loadings(self, size: int, rng: np.random.Generator) -> np.ndarray:
        count = min(size, max(5, round(self.member_share * size)))
        loadings, members = np.zeros((self.modules, size)), np.zeros(0, int)
        for row in loadings:
            kept = rng.permutation(members)[: round(self.overlap * count)]
            members = np.append(
                kept, rng.permutation(np.setdiff1d(np.arange(size), kept))[: count - len(kept)]
            )
            signs = np.where(rng.random(count) < self.down_share, -1, 1)
            row[members] = self.signal * signs * rng.lognormal(0, 0.3, count)
        return loadings

    def _measurements(self, effect: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        size = effect.shape[1]
        degrees_of_freedom = self.tail_degrees_of_freedom
        noise = (
            rng.standard_t(degrees_of_freedom, effect.shape) * np.sqrt(1 - 2 / degrees_of_freedom)
            if degrees_of_freedom
            else rng.standard_normal(effect.shape)
        )
        private = rng.standard_normal((self.people, self.private_factors)) @ rng.laplace(
            0, 0.15, (self.private_factors, size)
        )
        return (effect + private + self.noise * noise) * rng.lognormal(
            -0.5, 0.4, size
        ) + rng.normal(9, 1, size)

    def _genotypes(self, effect: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Two chromosomes, each carrying the allele where its liability passes a threshold."""
        size = effect.shape[1]
        liability = rng.standard_normal((size, 2, self.people))
        for snp in np.flatnonzero(rng.random(size) < 0.85):
            liability[snp] = 0.8 * liability[snp - 1] + 0.6 * liability[snp]
        liability = self.noise * liability + effect.T[:, None] / np.sqrt(2)
        threshold = special.ndtri(1 - rng.uniform(0.1, 0.5, size)) * liability.std(axis=(1, 2))
        return (liability > threshold[:, None, None]).sum(axis=1).T.astype(float)


def paper_simulation(seed: int) -> list[PlantedViews]:
    """The paper's sizes and its six levels of noise, with members that only rise."""
    sizes = {"one": 650, "two": 350, "three": 600}
    plans = [
        Planting(100, sizes, 10, 1.0, noise, down_share=0, private_factors=0)
        for noise in NOISE_LEVELS
    ]
    return [plan.draw(seed) for plan in plans]
