import numpy as np
import pandas as pd
import pytest

import alois
from alois.core.data.columns import types_of
from alois.core.ledger import Ledger
from alois.io.column_types import type_columns
from tests.prepare.drawn import frame

RNG = np.random.default_rng(0)
SITES = RNG.choice([2, 11, 23, 27, 41, 57, 72, 94, 116, 128, 137, 141], 240)
PEOPLE = [f"{site:03d}_S_{4000 + 7 * n}" for n, site in enumerate(SITES)]


def test_each_column_gets_its_type():
    small = RNG.integers(1, 6, 240)
    columns = {
        "id": {"RID": 4000 + 7 * np.arange(240), "proband": np.repeat(PEOPLE[::10], 10)},
        "category": {
            **dict.fromkeys(["SITE", "SITEID", "where"], SITES),
            **dict.fromkeys(["Affy Plate", "scanner_id", "seqBatch", "DIAGNOSIS"], small),
            "band": RNG.choice(["<65", "65-74", "75+"], 240),
        },
        "number": {
            **dict.fromkeys(["braak", "composite", "years since diagnosis"], small),
            "age": [f"{age} years" for age in RNG.integers(60, 90, 240)],
            "ABETA": [">1700", *RNG.integers(200, 1700, 239).astype(str)],
        },
        "date": {"EXAMDATE": pd.date_range("2011-03-01", periods=240).strftime("%m/%d/%Y")},
    }
    table = pd.DataFrame({k: v for part in columns.values() for k, v in part.items()}, PEOPLE)
    typed = type_columns(table, Ledger())
    assert types_of(typed) == {name: kind for kind, part in columns.items() for name in part}
    assert typed["ABETA"].iloc[0] == 1700
    assert typed["EXAMDATE"].iloc[1] == pd.Timestamp("2011-03-02")


def test_site_is_adjusted_for_as_a_category_in_the_fit_and_in_apply():
    codes = pd.factorize(SITES)[0]
    views = {
        name: frame(RNG.normal(size=(240, 20)) + RNG.normal(size=(12, 20))[codes], name)
        for name in ("mri", "pet")
    }
    views = {name: view.set_axis(PEOPLE) for name, view in views.items()}
    samples = pd.DataFrame({"PTID": PEOPLE, "SITE": SITES})
    fit = alois.modules(views, samples=samples, adjust="SITE", rank=2, restarts=1, jobs=1)
    assert fit.model["types"] == {"SITE": "category"}
    assert not (fit.modules["q"] < 0.05).any()


def test_numbers_that_may_be_codes_are_refused_only_where_it_matters():
    table = pd.DataFrame({"unit": SITES.astype(float)}, [f"P{n}x" for n in "abcd" * 60])
    assert types_of(type_columns(table, Ledger())) == {"unit": "number"}
    with pytest.raises(alois.InputError, match="--column-type unit=category"):
        type_columns(table, Ledger(), used=["unit"])
    chosen = type_columns(table, Ledger(), used=["unit"], declared={"unit": "category"})
    assert list(chosen["unit"].cat.categories[:3]) == ["2", "11", "23"]
