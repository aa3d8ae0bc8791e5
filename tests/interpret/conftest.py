import pytest

from tests.interpret.planted import plant


@pytest.fixture(scope="session")
def study():
    return plant()


@pytest.fixture(scope="session")
def result(study):
    return study.interpreted()
