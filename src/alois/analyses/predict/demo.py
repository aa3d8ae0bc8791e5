"""A memory clinic's cohort, whose diagnosis shows in a few proteins, brain regions and APOE."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MARKERS = ("protein_001", "protein_002", "protein_003", "protein_004")


class Clinic(NamedTuple):
    """A simulated cohort's views and sample table."""

    views: dict[str, pd.DataFrame]
    samples: pd.DataFrame


def simulate_clinic(
    people: int = 160, *, proteins: int = 120, effect: float = 1.0, seed: int = 0
) -> Clinic:
    """Simulate a cohort in which a latent burden of disease drives the labels and markers.

    `csf` holds intensities with gaps; `mri` holds thicknesses, and lacks a tenth of the people.
    With no `effect`, the views say nothing of the diagnosis or the MMSE.
    """
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"P{number:04}" for number in range(1, people + 1)], name="id")
    age, e4 = rng.normal(73, 7, people), rng.binomial(2, 0.25, people)
    burden = 0.04 * (age - 73) + 0.6 * (e4 - 0.5) + 0.85 * rng.standard_normal(people)
    samples = {
        "diagnosis": np.where(burden > 0.3, "AD", "control"),
        "MMSE": (25 - 2.5 * burden + rng.standard_normal(people)).clip(0, 30).round(),
        "age": age.round(1),
        "sex": rng.choice(["F", "M"], people),
        "APOE": np.array(["E3/E3", "E3/E4", "E4/E4"])[e4],
        "site": rng.choice(["north", "south", "west"], people),
    }
    logs = rng.standard_normal((people, proteins)) + 0.4 * rng.standard_normal((people, 1))
    logs[:, : len(MARKERS)] += effect * np.outer(burden, [1.1, 0.9, -0.9, 0.7])
    csf = np.exp2(logs + rng.normal(16, 2, proteins)).round(1)
    csf[rng.random(csf.shape) < 0.03] = np.nan
    mri = rng.standard_normal((people, 20))
    mri[:, :2] -= 0.7 * effect * burden[:, None]
    views = {
        "csf": pd.DataFrame(csf, ids, [f"protein_{n:03}" for n in range(1, proteins + 1)]),
        "mri": pd.DataFrame((2.5 + 0.2 * mri).round(3), ids, [f"region_{n}" for n in range(1, 21)]),
    }
    views["mri"] = views["mri"][rng.random(people) > 0.1]
    return Clinic(views, pd.DataFrame(samples, ids))


def write_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write the demo's inputs, and return the options that analyse them.

    `new_csf.csv` and `new_samples.csv` are a second cohort, which has no MRI.
    """
    views, samples = simulate_clinic(200, seed=seed)
    new = samples.index[160:]
    for name, table in (views | {"samples": samples}).items():
        table.drop(index=new, errors="ignore").to_csv(folder / f"{name}.csv")
        if name != "mri":
            table.loc[new].to_csv(folder / f"new_{name}.csv")
    return {
        "view": {name: folder / f"{name}.csv" for name in views},
        "samples": folder / "samples.csv",
        "label": "diagnosis",
        "batch": "site",
        "yardstick": "age,sex,APOE",
        "repeats": 1,
        "trees": 100,
    }
