"""`run.json` and `model/` are enough for `apply`, and name nobody."""

import shutil

import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.signatures.demo import simulate_expression
from alois.simulate.spectra import simulate_spectra
from alois.simulate.visits import simulate_trajectories
from tests.analyses.progression.conftest import QUICK

STUDY = simulate_expression(36, 60, 2, members=12, effect=3)
PEOPLE = pd.Index([f"zq{number}" for number in range(36)], name="sample")
VALUES = STUDY.values.set_axis(PEOPLE)
SAMPLES = STUDY.samples.set_axis(PEOPLE).assign(brain=[f"zq_d{n % 9}" for n in range(36)])
VIEWS = {"a": VALUES.iloc[:, :30], "b": VALUES.iloc[:, 30:]}
FEW = {"restarts": 2, "permutations": 99}


def modules(folder):
    inputs = {"views": VIEWS, "samples": SAMPLES}
    return alois.modules(**inputs, adjust="brain", **FEW), inputs


def signatures(folder):
    VALUES.T.to_csv(folder / "values.csv")
    inputs = {"data": folder / "values.csv", "samples": SAMPLES}
    return alois.signatures(**inputs, group="group", rank=2, ignore_columns="zq3", **FEW), inputs


def predict(folder):
    inputs = {"views": VIEWS, "samples": SAMPLES}
    options = {"repeats": 1, "folds": 2, "trees": 20, "permutations": 99}
    return alois.predict(**inputs, label="group", adjust="brain", **options), inputs


def staging(folder):
    cohort = simulate_spectra({"control": 8, "AD": 8}, replicates=1, peaks=15, effect=2.0)
    table, key = cohort.long_table(), cohort.samples.columns[0]
    files = []
    for name, rows in table.groupby(table.columns[0]):
        files.append(folder / f"zq{name}.csv")
        rows.iloc[:, 1:].to_csv(files[-1], index=False)
    samples = cohort.samples.assign(**{key: "zq" + cohort.samples[key]})
    inputs = {"data": files, "samples": samples[[key, "stage"]]}
    return alois.staging(
        files, samples=inputs["samples"], label="stage", repeats=1, folds=2, trees=20
    ), inputs


def progression(folder):
    visits = simulate_trajectories(120)
    visits["subject"] = "zq" + visits["subject"].astype(str)
    return alois.progression(visits, **QUICK | {"folds": 2, "no_ablations": True}), {"data": visits}


@pytest.mark.parametrize("analysis", [modules, signatures, predict, staging, progression])
def test_a_shared_model_names_nobody_and_gives_the_same_answers(analysis, tmp_path):
    result, inputs = analysis(tmp_path)
    whole, shared = result.save(tmp_path / "whole", report=False), tmp_path / "shared"
    shutil.copytree(whole / "model", shared / "model")
    shutil.copy(whole / "run.json", shared)
    assert any("zq" in path.read_text() for path in (whole / "tables").iterdir())
    texts = [path.read_text() for path in shared.rglob("*.*") if path.suffix != ".npz"]
    texts += [str(array.tolist()) for array in np.load(shared / "model/arrays.npz").values()]
    assert not [text[text.index("zq") - 80 :][:160] for text in texts if "zq" in text]

    if "views" in inputs:
        table = "scores" if analysis is modules else "predictions"
        fresh = alois.apply(result, **inputs)
        assert alois.apply(whole, **inputs)[table].equals(fresh[table])
        assert not any("never saw" in note for note in fresh.notes)
        inputs["samples"] = SAMPLES.assign(brain="new " + SAMPLES["brain"])
    expected, found = (alois.apply(folder, **inputs) for folder in (whole, shared))
    assert list(found.tables) == list(expected.tables)
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(found[name], table)
