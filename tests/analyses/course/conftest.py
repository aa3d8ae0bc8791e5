import pytest

import alois
from tests.analyses.course.small import cross_section, sequence


@pytest.fixture(scope="session")
def one_sequence():
    markers, time, _ = sequence(6)
    return alois.course(**cross_section(markers, time > 0), subtypes=1)
