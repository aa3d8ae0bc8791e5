from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import alois
from alois.simulate.spectra import simulate_spectra
from tests.analyses.staging.conftest import metric, stage


def table_of(cohort, spectra):
    return replace(cohort, spectra=spectra).long_table()


@pytest.fixture(scope="module")
def applied(fitted, cohort):
    return alois.apply(fitted, cohort.long_table(), samples=cohort.samples.iloc[120:])


def test_ordinary_new_people_are_accepted_and_staged(applied):
    assert len(applied.predictions) == 28
    assert not applied.predictions["declined"].any()
    assert metric(applied, "auc") > 0.9
    assert applied.figures == ["probabilities", "likeness", "confusion", "roc"]


def test_training_people_are_staged_but_not_scored(fitted, applied, cohort):
    everyone = alois.apply(fitted, cohort.long_table()[::-1], samples=cohort.samples)
    assert (everyone.predictions["predicted"] != "").sum() == 88
    assert metric(everyone, "auc") == pytest.approx(metric(applied, "auc"))
    assert "trained on: 120" in " ".join(everyone.notes)


def test_a_saved_model_is_plain_arrays_and_gives_the_same(fitted, applied, cohort, tmp_path):
    folder = fitted.save(tmp_path / "fit", report=False)
    assert {path.name for path in (folder / "model").iterdir()} == {"arrays.npz", "model.json"}
    assert {array.dtype.kind for array in fitted.arrays.values()} <= {"b", "f", "i", "u"}
    again = alois.apply(folder, cohort.long_table(), samples=cohort.samples.iloc[120:])
    pd.testing.assert_frame_equal(again.predictions, applied.predictions)


def test_units_and_a_shift_of_mass_change_nothing(fitted, cohort):
    one = cohort.spectra["P0080_1"]
    found = alois.apply(fitted, table_of(cohort, {"as is": one, "moved": one * [1.001, 500]}))
    as_is, moved = found.predictions.filter(like="p_").to_numpy()
    assert moved == pytest.approx(as_is, abs=1e-4)


def test_unlike_spectra_are_declined(fitted, cohort, tmp_path):
    one, random = cohort.spectra["P0080_1"], np.random.default_rng(0)
    unlike = {
        "another fluid": simulate_spectra(seed=99).spectra["P0001_1"],
        "heights shuffled": np.column_stack([one[:, 0], random.permutation(one[:, 1])]),
        "other masses": one * [0.1, 1],
        "three peaks": one[:3],
        "flat": one * [1, 0] + [0, 1],
    }
    found = alois.apply(fitted, table_of(cohort, unlike | {"ordinary": one}))
    rows = found.predictions.set_index("subject")
    assert set(rows.index[rows["declined"]]) == set(unlike)
    assert rows.loc[list(unlike)].filter(like="p_").isna().all(axis=None)
    assert rows["reason"]["other masses"] == "unlike the training spectra"
    nobody = alois.apply(fitted, table_of(cohort, {"flat": unlike["flat"]}), output=tmp_path / "o")
    assert nobody.predictions["reason"].tolist() == ["flat"]


def test_a_model_of_profiles_declines_noise_short_ranges_and_lists():
    cohort = simulate_spectra({"a": 11, "b": 11}, replicates=1, profiles=True)
    fitted = stage(cohort.long_table(), cohort.samples[:20])
    one, noise = cohort.spectra["P0022_1"], np.random.default_rng(0).normal(9, 1, 4000)
    new = {
        "another fluid": simulate_spectra({"a": 1}, profiles=True, seed=9).spectra["P0001_1"],
        "list": one[np.sort(np.argsort(noise)[:50])],
        "noise": np.column_stack([one[:, 0], noise]),
        "ordinary": one,
        "short": one[one[:, 0] < 6000],
    }
    assert alois.apply(fitted, table_of(cohort, new)).predictions["reason"].tolist() == [
        "unlike the training spectra",
        "a peak list, not a raw profile",
        "no peak stands out",
        "",
        "does not span the masses that the model uses",
    ]


def test_apply_asks_for_the_spectra(fitted):
    with pytest.raises(alois.InputError, match="Give the new spectra"):
        alois.apply(fitted)
