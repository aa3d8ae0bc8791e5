"""The inputs of the demo of `progression`."""

from pathlib import Path
from typing import Any

import pandas as pd

from alois.simulate.visits import simulate_adni


def write_demo(folder: Path, seed: int, activity: pd.Series | None = None) -> dict[str, Any]:
    """Write ADNIMERGE.csv, UWNPSYCHSUM.csv and, for `apply`, the first year of other people."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = simulate_adni(300, seed, activity, shares=(0.08, 0.84, 0.08))
    tables.adnimerge.to_csv(folder / "ADNIMERGE.csv", index=False)
    tables.uwnpsychsum.to_csv(folder / "UWNPSYCHSUM.csv", index=False)
    newcomers = pd.Series(0.0, [f"941_S_{rid}" for rid in range(20001, 20041)])
    new = simulate_adni(seed=seed + 1, activity=newcomers, shares=(0, 1, 0))
    early = new.adnimerge.join(new.uwnpsychsum[["ADNI_MEM", "ADNI_EF"]]).query("Years_bl <= 1")
    early.drop(columns=["DX", "DX_bl"]).to_csv(folder / "new_visits.csv", index=False)
    inputs = {"visits": folder / "ADNIMERGE.csv", "join": [folder / "UWNPSYCHSUM.csv"]}
    return inputs | {"repeats": 1, "folds": 3}
