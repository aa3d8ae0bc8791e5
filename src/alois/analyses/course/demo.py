"""The cohort of the demo: thickness and fluid markers at yearly visits, with two subtypes."""

from pathlib import Path
from typing import Any

from alois.simulate.course import simulate_course


def write_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write the demo's inputs. Files in `new` hold a second cohort, for `alois apply`."""
    first, second = simulate_course(360, seed=seed).split(300)
    (folder / "new").mkdir(exist_ok=True)
    second.write(folder / "new")
    return first.write(folder) | {"controls": "diagnosis=CN"}
