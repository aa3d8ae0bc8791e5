import pytest

import alois
from alois.analyses.progression.options import ProgressionOptions
from alois.analyses.progression.reading import read_visits
from alois.core.ledger import Ledger
from alois.simulate.visits import simulate_adni, simulate_trajectories
from benchmarks.progression_cohorts import EXACT, MORTAL, SIMULATED, mortal

LAYOUT = SIMULATED | {"horizons": [1, 3], "no_ablations": False}
QUICK = LAYOUT | {"folds": 3, "repeats": 1, "jobs": 1}


def read(table, **options):
    """The study and the ledger, without fitting."""
    if "modalities" in options:
        options["modality"] = options.pop("modalities")
    ledger = Ledger()
    return read_visits(ProgressionOptions(table, **options), ledger), ledger


def auc_of(result, model, table="metrics"):
    """The row of the longest horizon."""
    rows = result[table].query("model == @model and metric == 'auc'")
    return (rows.query("reference == 'last_visit'") if "reference" in rows else rows).iloc[-1]


@pytest.fixture(scope="session")
def trajectories():
    return simulate_trajectories(450)


@pytest.fixture(scope="session")
def fitted(trajectories):
    return alois.progression(trajectories, **QUICK)


@pytest.fixture(scope="session")
def old_people():
    return mortal().query("years < end")


@pytest.fixture(scope="session")
def competing(old_people):
    """Two landmarks, with death as the competing event."""
    options = MORTAL | EXACT | {"landmark": [2, 4], "no_ablations": False}
    return alois.progression(old_people, **options, folds=3, repeats=1)


@pytest.fixture(scope="session")
def adni():
    return simulate_adni(300, shares=(0.15, 0.7, 0.15))


@pytest.fixture(scope="session")
def small_visits(trajectories):
    return read(trajectories.head(120), **LAYOUT)[0].follow_up.visits
