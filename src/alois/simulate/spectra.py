"""Time-of-flight spectra of people at several stages, with planted marker peaks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

_MIN_MZ, _MAX_MZ = 2000.0, 14000.0  # small proteins, above the matrix region
_PEAK_WIDTH = 0.0012  # standard deviation, as a share of the mass
_NOISE_SD = 0.25  # about a tenth of the median peak's height
_BETWEEN_PEOPLE, _BETWEEN_REPLICATES = 0.35, 0.15  # standard deviations of log height


@dataclass(frozen=True)
class SimulatedSpectra:
    """Simulated spectra, each with rows of (m/z, intensity), and their truth.

    `samples` has the columns sample, patient, stage and chip.
    """

    samples: pd.DataFrame
    spectra: dict[str, np.ndarray]
    masses: np.ndarray
    markers: np.ndarray  # the masses whose height changes with stage

    def long_table(self) -> pd.DataFrame:
        """All spectra in one table, with the columns sample, mz and intensity."""
        table = pd.DataFrame(np.vstack(list(self.spectra.values())), columns=["mz", "intensity"])
        table.insert(0, "sample", np.repeat(list(self.spectra), [*map(len, self.spectra.values())]))
        return table

    def write_folder(self, folder: Path) -> None:
        """Write one CSV file for each spectrum."""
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
    rng = np.random.default_rng(seed)
    slots = np.geomspace(_MIN_MZ, _MAX_MZ, 3 * peaks)
    masses = np.sort(rng.choice(slots, peaks, replace=False))
    mean_log_heights = rng.normal(0.9, 0.9, peaks)
    chosen = rng.choice(
        np.argsort(-mean_log_heights)[: max(markers, peaks * 2 // 3)], markers, replace=False
    )
    slope = np.zeros(peaks)
    slope[chosen] = effect * _BETWEEN_PEOPLE * (-1.0) ** np.arange(markers)
    stage = rng.permutation(np.repeat(np.arange(len(people)), list(people.values())))
    rows, spectra = [], {}
    for person, step in enumerate(stage - (len(people) - 1) / 2):
        log_heights = mean_log_heights + slope * step + rng.normal(0, _BETWEEN_PEOPLE, peaks)
        for replicate in range(replicates):
            name = f"P{person + 1:04}_{replicate + 1}"
            heights = np.exp(log_heights + rng.normal(0, _BETWEEN_REPLICATES, peaks))
            observed_masses = masses * (1 + rng.normal(0, drift))
            spectra[name] = (
                _profile(observed_masses, heights, points, rng)
                if profiles
                else _peak_list(observed_masses, heights, rng)
            )
            spectra[name][:, 1] *= rng.lognormal(0, 0.3)
            rows.append((name, name[:5], list(people)[stage[person]], "AB"[person % 2]))
    samples = pd.DataFrame(rows, columns=["sample", "patient", "stage", "chip"])
    return SimulatedSpectra(samples, spectra, masses, np.sort(masses[chosen]))


def _peak_list(masses: np.ndarray, heights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What a vendor's peak picker reports: weak peaks are missed, and a few are spurious."""
    detected = heights > rng.lognormal(0, 0.3, len(heights))
    spurious = rng.uniform(_MIN_MZ, _MAX_MZ, rng.poisson(3))
    mz = np.append(masses[detected] * rng.normal(1, 0.0002, detected.sum()), spurious)
    points = np.column_stack([mz, np.append(heights[detected], rng.uniform(1, 1.5, len(spurious)))])
    return points[np.argsort(mz)]


def _profile(
    masses: np.ndarray, heights: np.ndarray, points: int, rng: np.random.Generator
) -> np.ndarray:
    mz = np.linspace(np.sqrt(500), np.sqrt(1.1 * _MAX_MZ), points) ** 2  # even in flight time
    baseline = rng.uniform(5, 15) * np.exp(-mz / 4000) + 3
    matrix = rng.uniform(20, 100) * np.exp(-(((mz - 600) / 60) ** 2))
    signal = np.exp(-0.5 * ((mz[:, None] / masses - 1) / _PEAK_WIDTH).clip(-9, 9) ** 2) @ heights
    return np.column_stack([mz, baseline + matrix + signal + rng.normal(0, _NOISE_SD, points)])
