import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.modules.simulation import Planting
from tests.interpret.planted import plant


@pytest.fixture(scope="session")
def planted():
    return plant(2).interpreted()


@pytest.fixture(scope="session")
def fitted():
    """Its sample table has columns of every kind, personal ones among them."""
    views = Planting(60, {"a": 8, "b": 8}, 2, 1.5).draw(0).views
    people, rng = views["a"].index, np.random.default_rng(0)
    columns = {
        "diagnosis": np.resize(["control", "AD", "認知"], 60),
        "site": ["Lone Clinic", *np.resize(["north", "south"], 59)],
        "weight, kg": rng.normal(70, 9, 60),
        "proband": [f"FAM{7000 + i // 4}" for i in range(60)],
        "born": pd.date_range("1950-01-01", periods=60, freq="37D"),
        "years": rng.exponential(5, 60),
        "died": rng.integers(0, 2, 60),
    }
    samples = pd.DataFrame(columns, people)
    quick = {"restarts": 1, "permutations": 19, "survival": "years,died"}
    return alois.modules(views, samples=samples, adjust="site", **quick)
