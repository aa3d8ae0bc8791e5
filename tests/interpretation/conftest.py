import pytest

from alois.report import factors
from tests.interpretation.planted import plant


@pytest.fixture(scope="session")
def study():
    return plant()


@pytest.fixture(scope="session")
def result(study):
    return study.interpreted()


@pytest.fixture(scope="module", autouse=True)
def shared_outline_alone():
    """Planted results are of the analysis "factors", whose report is only the shared part."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(factors, "outline", factors.factor_outline, raising=False)
        yield
