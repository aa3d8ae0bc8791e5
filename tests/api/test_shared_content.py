"""Neither a model that is passed on nor the page holds anyone's value or rare level."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.predict.predictor import Predictor
from alois.design.covariates import holds_donors

DONOR = np.arange(12).repeat(4)
IDS = pd.Index([f"s{n}" for n in range(len(DONOR))], name="sample")
CODES = [f"zq{700 + n}" for n in DONOR]
DX = np.where(DONOR % 2, "AD", "control")
FEW = {"restarts": 2, "permutations": 99, "jobs": 1}
QUICK = {"repeats": 1, "folds": 2, "trees": 20, "permutations": 99, "jobs": 1}


def measurements(people=48, width=12, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(people, 1)) * (np.arange(width) < width // 2)
    values = 900 + 100 * (rng.normal(size=(people, width)) + 2 * signal)
    return pd.DataFrame(values.astype("float32"), IDS[:people]).add_prefix("f")


def passed_on(whole):
    shared = whole.with_name(f"{whole.name} shared")
    shutil.copytree(whole / "model", shared / "model")
    shutil.copy(whole / "run.json", shared)
    return shared


def names_in(whole):
    """Each planted name in the page, the figures, `run.json` or the model, with its context."""
    files = [*whole.glob("model/*.*s*"), *whole.glob("figures/*"), *whole.glob("r*.*")]
    texts = [re.sub(r'(base64,|sha256-)[^"]*', "", path.read_text("utf-8")) for path in files]
    arrays = np.load(whole / "model/arrays.npz").values()
    texts += [str(array.tolist()) for array in arrays if array.dtype.kind == "U"]
    found = (hit for text in texts for hit in re.finditer("(?i)zq", text))
    return [hit.string[max(hit.start() - 60, 0) : hit.end() + 20] for hit in found]


def holding(whole, values):
    """The arrays and files of the model that hold any of these values, to single precision."""
    stored = {n: a for n, a in np.load(whole / "model/arrays.npz").items() if a.dtype.kind == "f"}
    for path in whole / "run.json", *whole.glob("model/*.*s*"):
        stored[path.name] = np.array(re.findall(r"\d+\.\d+", path.read_text("utf-8")), float)
    values = np.ravel(values)
    return [
        name
        for name, array in stored.items()
        if np.isclose(array.reshape(-1, 1), values, rtol=1e-7, atol=0).any()
    ]


def assert_restored(result, whole):
    loaded = alois.load(whole)
    for record in "settings", "summary", "model", "notes", "steps":
        assert getattr(loaded, record) == getattr(result, record)
    assert list(loaded.tables) == list(result.tables)


def test_a_views_donors_stay_in_one_fold_and_no_rare_level_is_named(tmp_path):
    apoe = np.where(DX == "AD", "e3/e4", "e3/e3").astype(object)
    apoe[DONOR == 2] = "e3/e4"
    apoe[DONOR == 1] = "e3/e3"
    apoe[DONOR == 0] = "zq allele"  # four samples, but one person
    view = measurements().assign(brain=CODES, APOE=apoe, kin=["none"] * 46 + ["zq A", "zq B"])
    view.to_csv(tmp_path / "zq family.csv")
    town = ["zq town"] * 8 + ["Leeds"] * 20 + ["York"] * 20
    samples = pd.DataFrame({"dx": DX, "town": town}, IDS)
    inputs = {"view": {"a": tmp_path / "zq family.csv"}, "samples": samples}
    result = alois.predict(**inputs, label="dx", predictors="town", **QUICK)
    whole = result.save(tmp_path / "out")
    assert not names_in(whole)
    assert sorted(result["folds"]["subject"]) == sorted(set(CODES))
    assert result["panel"]["feature"][0].startswith("APOE=e3/e")
    assert_restored(result, whole)
    new = measurements()[:1].iloc[[0, 0, 0, 0]].set_axis(IDS[:4]) + 1
    new = new.assign(APOE=["e3/e4", "e3/e3", "zq allele", "never seen"], kin="none")
    applied = alois.apply(passed_on(whole), view={"a": new}, samples=samples)
    risk = applied["predictions"].query("model == 'default'")["p_AD"].to_numpy()
    assert risk[0] > risk[1] and risk[2] == pytest.approx(risk[3])


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("brain", CODES, True),
        ("origin", [f"Name {'abcdefghijkl'[n]}" for n in DONOR], True),
        ("tube", [f"K{100 + n}" for n in (*range(44), 0, 1, 2, 3)], True),
        ("patient", DONOR // 4, True),
        ("plate", CODES, False),
        ("seen", [f"2011-03-{10 + n}" for n in DONOR], False),
        ("APOE", ["e3/e3"] * 30 + ["e3/e4"] * 10 + ["e4/e4", "e2/e3"] * 3 + ["e2/e2"] * 2, False),
        ("remark", [f"fell {n} times" for n in (*range(46), 0, 1)], False),
    ],
)
def test_donors_are_told_from_other_text(heading, cells, expected):
    assert holds_donors(pd.Series(cells, IDS, name=heading)) == expected


def test_settings_name_common_levels_and_no_donor(tmp_path):
    samples = pd.DataFrame({"dx": DX, "origin": CODES, "sex": ["F"] * 40 + ["M"] * 8}, IDS)
    subset = {"origin": CODES[:40:4], "sex": ["F"]}
    screen = {"screen": {"dx": ["control"]}, "screen_p": 0.99}
    result = alois.modules(
        {"a": measurements()}, samples=samples, subset=subset, rank=1, **screen, **FEW
    )
    whole = result.save(tmp_path / "out")
    assert not names_in(whole)
    settings = json.loads((whole / "run.json").read_text())["settings"]
    assert settings["subset"]["sex"] == ["F"] and settings["screen"] == screen["screen"]
    assert_restored(result, whole)


@pytest.mark.parametrize("contrast", [None, "zq701:zq700", "zq701, zq702:zq700"])
def test_groups_that_are_donors_are_numbered_also_after_apply(tmp_path, contrast):
    samples = pd.DataFrame({"origin": [f"zq{700 + n // 3}" for n in DONOR]}, IDS)
    data = measurements(width=60) / 100
    options = {"group": "origin", "contrast": contrast, "rank": 2, "method": "ica"}
    result = alois.signatures(data, samples=samples, **options, **FEW)
    whole = result.save(tmp_path / "out")
    assert not names_in(whole)
    assert_restored(result, whole)
    new = measurements(width=60, seed=1) / 100
    applied = alois.apply(whole, data=new, samples=samples)
    assert applied["groups"].equals(result["groups"])
    assert not names_in(applied.save(tmp_path / "applied"))
    assert alois.apply(passed_on(whole), data=new)["scores"].equals(applied["scores"])


def test_classes_that_are_donors_are_numbered_also_after_apply(tmp_path):
    samples = pd.DataFrame({"origin": [f"zq{700 + n // 3}" for n in DONOR]}, IDS)
    inputs = {"view": {"a": measurements()}, "samples": samples}
    result = alois.predict(**inputs, label="origin", stages="ZQ700,zq701,zq702,zq703", **QUICK)
    whole = result.save(tmp_path / "out")
    assert not names_in(whole)
    assert_restored(result, whole)
    named, numbered = (alois.apply(folder, **inputs) for folder in (whole, passed_on(whole)))
    assert named["predictions"]["p_zq701"].equals(numbered["predictions"]["p_group 2"])
    assert not names_in(named.save(tmp_path / "applied"))


@pytest.mark.parametrize("people", [13, 47])  # odd, so that a median is someone's value
@pytest.mark.parametrize("analysis", ["modules", "signatures", "dx", "score"])
def test_a_model_holds_no_measured_value(tmp_path, analysis, people):
    values = measurements(people, 30)
    score, age = np.random.default_rng(1).uniform([[11], [50]], [[29], [90]], (2, people))
    samples = pd.DataFrame({"dx": DX[:people], "score": score, "age": age}, values.index)
    if analysis == "modules":
        result = alois.modules({"a": values}, samples=samples, adjust="age", rank=1, **FEW)
    elif analysis == "signatures":
        result = alois.signatures(values, samples=samples, group="dx", rank=2, **FEW)
    else:
        result = alois.predict({"a": values}, samples=samples, label=analysis, **QUICK)
    whole = result.save(tmp_path / "out", report=False)
    assert not holding(whole, np.c_[values, score, age])
    if analysis == "score":
        predictor = Predictor.saved_in(result)
        leaves = predictor.models["a",].default.forest.shares
        labels = predictor.scale.mean + predictor.scale.spread * leaves
        assert not np.isclose(labels, score, rtol=1e-6).any()
        assert predictor.scale.limits[0] < score.min() < score.max() < predictor.scale.limits[1]
