import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alois import InputError
from alois.core.data.kinds import infer_kind
from tests.io.cohorts import read
from tests.prepare.drawn import frame, of_each_kind


@settings(max_examples=8)
@given(seed=st.integers(0, 999), odd=st.sampled_from([None, 0, -999]))
def test_each_kind_is_known_from_its_values_whatever_one_person_holds(seed, odd):
    for name, (kind, values) in of_each_kind(seed).items():
        values = values.astype("float32")
        if odd is not None:
            values[3, 1:] = odd
        assert infer_kind(values) == kind, name


def test_a_few_snps_are_known_by_their_names():
    values = np.random.default_rng(0).binomial(2, 0.3, (60, 8)).astype(float)
    assert infer_kind(values, [f"rs{n}" for n in range(8)]) == "genotype"
    assert infer_kind(values, [f"item{n}" for n in range(8)]) == "continuous"


def test_an_option_overrules_the_kind_unless_the_values_forbid_it():
    views = {name: frame(of_each_kind(0)[name][1]) for name in ("counts", "z-scores")}
    assert read(views, view_kind="counts=continuous")[0].views["counts"].kind == "continuous"
    with pytest.raises(InputError, match=r"'z-scores' cannot be of the kind 'counts'.*negative"):
        read(views, view_kind="counts")
    with pytest.raises(InputError, match="--view-kind names 'rna'"):
        read(views, view_kind="rna=counts")
