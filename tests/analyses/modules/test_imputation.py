import numpy as np
import pandas as pd
import pytest

import alois
from tests.analyses.modules.regimes import Regime

QUICK = {"restarts": 2, "permutations": 499, "orientation": "people-in-rows"}


@pytest.fixture(scope="module")
def whole():
    """Volumes that depend on age, and intensities on a linear scale."""
    rng = np.random.default_rng(0)
    views, _ = Regime(160, (12, 21), 3, 4, 3.0, 0).draw(rng)
    samples = pd.DataFrame({"age": rng.normal(70, 8, 160)}, views["a"].index)
    volumes = (4000 + 100 * views["a"]).sub(30 * (samples["age"] - 70), axis=0)
    return {"a": volumes, "b": 1000 * 2 ** (views["b"] / 2)}, samples


def explained(guess, truth, cells):
    error, spread = (np.nansum(t.where(cells) ** 2) for t in (truth - guess, truth - truth.mean()))
    return 1 - error / spread


def test_cells_and_whole_views_are_filled_in_their_own_units(whole):
    views, samples = whole
    hidden = np.random.default_rng(1).random(views["a"].shape) < 0.1
    hidden[:10] = True
    seen = views | {"a": views["a"].mask(hidden)[10:]}
    result = alois.modules(seen, samples=samples, adjust="age", impute=True, **QUICK)
    guess = result.imputed_a.set_index("sample")
    np.testing.assert_allclose(guess.mask(hidden), views["a"].mask(hidden), rtol=1e-6)
    assert explained(guess, views["a"], hidden) > 0.85
    np.testing.assert_allclose(result.imputed_b.set_index("sample"), views["b"], rtol=1e-6)


def test_censored_cells_are_filled_under_the_limit():
    rng = np.random.default_rng(2)
    logs = rng.normal(20, 2, 150) + rng.normal(0, 0.5, (60, 150)) + rng.normal(0, 0.5, (60, 1))
    table = pd.DataFrame(np.where(logs < 18, np.nan, 2**logs)).add_prefix("p").add_prefix("S", 0)
    guess = alois.modules({"v": table}, impute=True, **QUICK).imputed_v.set_index("sample")
    filled = guess.where(table.isna()).stack().dropna()
    assert (filled <= 2**18).mean() > 0.97


@pytest.mark.parametrize("in_the_fit", [True, False])
def test_apply_fills_a_view_that_the_new_cohort_lacks(whole, in_the_fit, tmp_path):
    views, _ = whole
    first = {name: view[:120] for name, view in views.items()}
    alois.modules(first, impute=in_the_fit, output=tmp_path / "fit", no_report=True, **QUICK)
    new = alois.apply(tmp_path / "fit", view={"a": views["a"][120:]}, impute=True)
    guess, truth = np.log2(new.imputed_b.set_index("sample")), np.log2(views["b"][120:])
    assert explained(guess, truth, truth.notna()) > 0.6
