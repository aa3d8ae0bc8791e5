import numpy as np
import pandas as pd
import pytest

from alois.core.ledger import Ledger
from alois.prepare.cohort import CohortPreparation
from tests.io.cohorts import read

SHAPE = (60, 120)
VIEWS = {
    "continuous": lambda random: random.normal(size=SHAPE),
    "log": lambda random: random.normal(np.linspace(4, 12, 120), 1, SHAPE),
    "intensity": lambda random: random.lognormal(np.linspace(2, 9, 120), 0.5, SHAPE),
    "counts": lambda random: random.negative_binomial(5, np.geomspace(0.005, 0.7, 120), SHAPE),
    "binary": lambda random: random.random(SHAPE) < np.linspace(0, 0.3, 120),
    "binary, rare": lambda random: (random.random(SHAPE) < 0.15) & (np.arange(60) < 20)[:, None],
    "genotype": lambda random: random.binomial(2, np.linspace(0.1, 0.5, 120), SHAPE),
}


def prepared(values):
    cohort, _ = read(values, max_features=110)
    learned = CohortPreparation.learn(cohort, (), Ledger())
    return cohort.views["v"].kind, learned, learned.apply(cohort, Ledger()).views["v"].values


@pytest.mark.parametrize("name", VIEWS)
@pytest.mark.parametrize("code", [-999, 9999])
def test_a_row_of_codes_changes_neither_kind_nor_preparation(name, code):
    values = pd.DataFrame(VIEWS[name](np.random.default_rng(0)), dtype=float)
    values = values.add_prefix("S", axis=0).add_prefix("f")
    kind, learned, expected = prepared(values)
    values.loc["odd"] = code
    found_kind, found_learned, found = prepared(values)
    assert found_kind == kind == name.partition(",")[0]
    np.testing.assert_equal(vars(found_learned.views["v"]), vars(learned.views["v"]))
    pd.testing.assert_frame_equal(found.drop(index="odd", errors="ignore"), expected)
