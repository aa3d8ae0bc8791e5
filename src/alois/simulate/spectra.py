"""Time-of-flight spectra of people at several stages, with planted marker peaks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

_LOWEST, _HIGHEST = 2000.0, 14000.0
_PEAK_WIDTH = 0.0012  # standard deviation, as a share of the mass
_NOISE = 0.25
_BETWEEN_PEOPLE, _BETWEEN_REPLICATES = 0.35, 0.15  # standard deviations of log height


@dataclass(frozen=True)
class SimulatedSpectra:
    """`samples` has sample, patient, stage and chip. A spectrum's rows are (m/z, intensity)."""

    samples: pd.DataFrame
    spectra: dict[str, np.ndarray]
    masses: np.ndarray
    markers: np.ndarray  # the masses whose height changes with stage

    def long_table(self) -> pd.DataFrame:
        table = pd.DataFrame(np.vstack(list(self.spectra.values())), columns=["mz", "intensity"])
        table.insert(0, "sample", np.repeat(list(self.spectra), [*map(len, self.spectra.values())]))
        return table

    def write_folder(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, points in self.spectra.items():
            lines = map("{:.2f},{:.3f}\n".format, *points.T.tolist())
            (folder / f"{name}.csv").write_text("M/Z,Intensity\n" + "".join(lines), "utf-8")


def simulate_spectra(
    people: Mapping[str, int] | None = None,
    *,
    replicates: int = 2,
    peaks: int = 60,
    markers: int = 6,
    effect: float = 1.0,
    profiles: bool = False,
    points: int = 4000,
    drift: float = 0.001,
    seed: int = 0,
) -> SimulatedSpectra:
    """Peak lists of unequal length, or raw profiles with a baseline, a matrix region and noise.

    From one stage to the next, each marker moves by `effect` standard deviations between people.
    `drift` is the standard deviation of each spectrum's relative error of mass. Replicates share
    their person's heights, so splitting them between training and test would leak.
    """
    people = people or {"control": 20, "MCI": 20, "AD": 20}
    random = np.random.default_rng(seed)
    slots = np.geomspace(_LOWEST, _HIGHEST, 3 * peaks)
    masses = np.sort(random.choice(slots, peaks, replace=False))
    level = random.normal(0.9, 0.9, peaks)
    chosen = random.choice(
        np.argsort(-level)[: max(markers, peaks * 2 // 3)], markers, replace=False
    )
    slope = np.zeros(peaks)
    slope[chosen] = effect * _BETWEEN_PEOPLE * (-1.0) ** np.arange(markers)
    stage = random.permutation(np.repeat(np.arange(len(people)), list(people.values())))
    rows, spectra = [], {}
    for person, step in enumerate(stage - (len(people) - 1) / 2):
        own = level + slope * step + random.normal(0, _BETWEEN_PEOPLE, peaks)
        for replicate in range(replicates):
            name = f"P{person + 1:04}_{replicate + 1}"
            heights = np.exp(own + random.normal(0, _BETWEEN_REPLICATES, peaks))
            seen = masses * (1 + random.normal(0, drift))
            spectra[name] = (
                _profile(seen, heights, points, random)
                if profiles
                else _listed(seen, heights, random)
            )
            spectra[name][:, 1] *= random.lognormal(0, 0.3)
            rows.append((name, name[:5], list(people)[stage[person]], "AB"[person % 2]))
    samples = pd.DataFrame(rows, columns=["sample", "patient", "stage", "chip"])
    return SimulatedSpectra(samples, spectra, masses, np.sort(masses[chosen]))


def _listed(masses: np.ndarray, heights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """What a vendor's peak picker reports: weak peaks are missed, and a few are spurious."""
    found = heights > random.lognormal(0, 0.3, len(heights))
    spurious = random.uniform(_LOWEST, _HIGHEST, random.poisson(3))
    mz = np.append(masses[found] * random.normal(1, 0.0002, found.sum()), spurious)
    points = np.column_stack([mz, np.append(heights[found], random.uniform(1, 1.5, len(spurious)))])
    return points[np.argsort(mz)]


def _profile(
    masses: np.ndarray, heights: np.ndarray, points: int, random: np.random.Generator
) -> np.ndarray:
    mz = np.linspace(np.sqrt(500), np.sqrt(1.1 * _HIGHEST), points) ** 2  # even in flight time
    baseline = random.uniform(5, 15) * np.exp(-mz / 4000) + 3
    matrix = random.uniform(20, 100) * np.exp(-(((mz - 600) / 60) ** 2))
    signal = np.exp(-0.5 * ((mz[:, None] / masses - 1) / _PEAK_WIDTH).clip(-9, 9) ** 2) @ heights
    return np.column_stack([mz, baseline + matrix + signal + random.normal(0, _NOISE, points)])
