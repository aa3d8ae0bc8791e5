import pytest

import alois
from alois.simulate.spectra import simulate_spectra

QUICK = {"repeats": 1, "folds": 3, "trees": 30, "permutations": 99, "jobs": 1}
STAGES = ["control", "MCI", "AD"]


def stage(table, samples, **options):
    options = QUICK | {"label": "stage", "subject": "patient"} | options
    return alois.staging(table, samples=samples, **options)


def metric(result, name, model="default"):
    return result.metrics.set_index(["model", "metric"])["value"][model, name]


@pytest.fixture(scope="session")
def cohort():
    return simulate_spectra({"control": 36, "MCI": 28, "AD": 24}, effect=2.0, seed=3)


@pytest.fixture(scope="session")
def known(cohort):
    """The sample table of the people whom `fitted` saw. The others are new to it."""
    return cohort.samples.iloc[:120]


@pytest.fixture(scope="session")
def fitted(cohort, known):
    return stage(cohort.long_table(), known, stages=STAGES, batch="chip", repeats=2)
