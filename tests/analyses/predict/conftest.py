import pytest

import alois
from alois.analyses.predict.demo import simulate_clinic

QUICK = {"repeats": 1, "folds": 3, "trees": 30, "permutations": 99, "jobs": 1}


def predict(views, samples, label="diagnosis", **options):
    return alois.predict(views, samples=samples, label=label, **QUICK | options)


def figure(result, model="default", metric="auc"):
    return result.metrics.set_index(["model", "metric"])["value"][model, metric]


@pytest.fixture(scope="session")
def clinic():
    return simulate_clinic(240, proteins=60, seed=1)


@pytest.fixture(scope="session")
def fitted(clinic):
    """On the first 160 people."""
    samples = clinic.samples[:160]
    views = {name: view[view.index.isin(samples.index)] for name, view in clinic.views.items()}
    return predict(views, samples, batch="site", yardstick="age,sex,APOE")
