"""The inputs of the demo of `staging`."""

from pathlib import Path
from typing import Any

from alois.simulate.spectra import simulate_spectra


def write_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write simulated profiles and their sample table, and return the demo's options."""
    cohort = simulate_spectra({"control": 24, "MCI": 20, "AD": 16}, profiles=True, seed=seed)
    cohort.write_folder(folder / "spectra")
    cohort.samples.to_csv(folder / "samples.csv", index=False)
    return {
        "spectra": folder / "spectra",
        "samples": folder / "samples.csv",
        "label": "stage",
        "subject": "patient",
        "stages": "control,MCI,AD",
        "batch": "chip",
        "repeats": 1,
        "trees": 100,
    }
