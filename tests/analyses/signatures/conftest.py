import pytest

import alois
from alois.analyses.signatures.demo import simulate_expression


@pytest.fixture(scope="session")
def study():
    return simulate_expression(24, 600, 3, members=40, effect=3, seed=1)


@pytest.fixture(scope="session")
def run(study):
    """A quick analysis of the study. Keywords replace any part of it."""
    usual = {
        "data": study.values,
        "samples": study.samples.reset_index(),
        "group": "group",
        "gene_map": study.gene_map.reset_index(),
        "rank": 3,
        "restarts": 4,
        "permutations": 999,
        "jobs": 1,
    }
    return lambda **changes: alois.signatures(**usual | changes)


@pytest.fixture(scope="session")
def fit(run):
    return run()
