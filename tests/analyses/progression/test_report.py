import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.progression.drivers import direction
from alois.supervised.report.blocks import interval_text
from benchmarks.progression_cohorts import mortal
from tests.analyses.progression.conftest import LAYOUT, QUICK, read
from tests.reports import methods_of as methods
from tests.reports import outline_of, public


def test_what_tripod_asks_for_is_there_with_units(competing):
    metrics = competing["metrics"].query("model == 'default'")
    wanted = {"calibration_slope", "calibration_intercept", "concordance", "ppv", "npv"}
    assert wanted <= set(metrics.dropna()["metric"])
    groups = competing["subgroups"].query("landmark == 2 and metric == 'auc'")
    sizes = groups.groupby("column")["people"].sum().to_dict()
    assert sizes == dict.fromkeys(
        ["sex", "age", "site"], (competing["people"]["landmark"] == 2).sum()
    )
    for name, table in competing.tables.items():
        assert not {"time", "horizon", "landmark"} & set(table) or set(table["unit"]) == {
            "years"
        }, name
    texts = [text.get_text() for text in competing.figure("survival").axes[-1].texts]
    assert "Years since the landmark" in texts
    first = competing["survival"].query("landmark == 2 and risk_group == 'high'")["at_risk"]
    assert texts[texts.index("high") + 1] == str(first.iloc[0])


def test_the_mean_over_landmarks_is_that_of_their_measures(competing):
    keys = ["model", "metric", "horizon"]
    expected = competing["metrics"].groupby(keys)["value"].agg(lambda v: v.mean(skipna=False))
    found = competing["mean_metrics"].set_index(keys)["value"]
    assert found.to_dict() == pytest.approx(expected.to_dict(), nan_ok=True)


def test_the_methods_name_only_steps_that_ran(trajectories, competing):
    plain = alois.progression(trajectories, **QUICK | {"no_ablations": True})
    for step in ("competing event", "Aalen", "added value", "every landmark", "two-step"):
        assert step in methods(competing) and step not in methods(plain)
    for step in ("pre-trained", "expectation-maximisation"):
        assert step not in methods(competing)
    latest = methods(
        alois.apply(plain, trajectories.head(300).drop(columns="fluency"), latest=True)
    )
    assert "fluency" in methods(plain) and "fluency" not in latest and "memory" in latest
    for step in ("bootstrap", "Graf", "cross-validation", "importance", "decision curves"):
        assert step in methods(plain) and step not in latest


def test_no_page_prints_an_id(trajectories, competing, tmp_path):
    proband = "P0000" + trajectories["subject"].str[-1]
    options = QUICK | {
        "no_ablations": True,
        "static": "age,proband",
        "subgroups": "proband,subject",
    }
    results = [
        alois.progression(trajectories.assign(proband=proband), **options),
        alois.apply(competing, mortal(60, seed=1), latest=True),
    ]
    for number, result in enumerate(results):
        folder = result.save(tmp_path / str(number))
        for path in [folder / "report.html", *(folder / "figures").iterdir()]:
            text = re.sub(r"base64,[^\"]*", "", path.read_text("utf-8"))
            assert not re.search(r"(?i)\bP0\d{4}\b", text), path


def test_each_verdict_goes_the_way_of_the_models_own_measures(fitted, competing):
    for result in fitted, competing:
        table = result.tables.get("mean_metrics", result.metrics).query("metric == 'auc'")
        table = table[table["horizon"] == result.summary["main_horizon"]]
        auc, text = table.set_index("model")["value"], " ".join(result.findings)
        verdicts = re.findall(
            r"The (GRU|default)[ \w]*? (beats|does not|is worse).*?AUC is (\S+)", text
        )
        assert len(verdicts) == 2
        for model, verb, gap in verdicts:
            own = auc[model.lower()] - auc["last_visit"]
            assert float(gap) == pytest.approx(own, abs=0.001)
            assert verb == "does not" or (verb == "beats") == (own > 0)
        assert outline_of(result).cards[0].name.startswith(f"AUC {auc['default']:.2f}")


def test_one_persons_risk_is_not_printed(fitted, trajectories):
    first = trajectories.query("event == 0")["subject"].iloc[0]
    outline = outline_of(
        alois.apply(fitted, trajectories[trajectories["subject"] == first], latest=True)
    )
    shown = {section.title: section.blocks for section in outline.sections if section.blocks}
    assert list(shown) == ["Who was forecast", "Risks", "Risk over time"]
    assert shown["Risks"] == ["So few are not summarised here: see the table predictions."]


def test_a_rare_diagnosis_is_named_in_the_notes_but_not_on_the_page(trajectories):
    visits = trajectories.assign(dx=np.where(trajectories["years"] > 4, "dementia", "MCI"))
    visits.loc[1, "dx"] = "prion disease"
    options = {key: value for key, value in LAYOUT.items() if not key.startswith("event")}
    ledger = read(visits, diagnosis="dx", **options)[1]
    assert "prion" in str(ledger.notes)
    assert "prion" not in str(ledger.public_notes)


def test_a_static_column_that_changes_is_noted_without_its_levels(trajectories):
    doctor = np.where(trajectories["years"] > 1, "Smith", "Jones")
    ledger = read(trajectories.assign(doctor=doctor), **LAYOUT | {"static": "doctor"})[1]
    assert "The static column 'doctor' changes" in str(ledger.public_notes)
    assert "smith" not in str(ledger.public_notes).lower()


def test_subgroups_that_may_be_families_are_numbered_on_the_page(fitted):
    names = [f"fam{number}" for number in range(1000, 1012)]
    rows = fitted["subgroups"].head(12).assign(column="family", group=names, people=11)
    result = replace(fitted, tables=fitted.tables | {"subgroups": rows})
    assert public(result)["subgroups"]["group"].tolist() == [f"group {n}" for n in range(1, 13)]
    sites = [str(number) for number in range(10, 22)]
    result["subgroups"] = rows.assign(column="site", group=sites)
    assert public(result)["subgroups"]["group"].tolist() == sites


def test_a_u_shape_a_protective_level_and_noise_get_their_own_directions():
    rng = np.random.default_rng(0)
    x, levels = rng.standard_normal(400), pd.get_dummies(rng.choice(["a", "b", "c"], 400)) * 1.0
    number, typical = pd.DataFrame({"x": x}), np.zeros(400)
    assert direction(number, x**2 + 0.3 * x, typical, False) == "extreme"
    assert direction(number, rng.random(400), typical, False) == ""
    assert direction(levels, x - 2 * levels["a"].to_numpy(), typical, True) == "not a"
    assert direction(levels, x + 2 * levels["b"].to_numpy(), typical, True) == "b"


def test_each_driver_is_named_with_its_direction_and_the_methods_give_the_cohort(trajectories):
    last = trajectories.groupby("subject").transform("last")
    up, down = last["event"].to_numpy(float) + np.random.default_rng(0).normal(
        0, 1.5, (2, len(last))
    )
    options = QUICK | {"no_ablations": True, "modalities": {"m": ["up", "down"]}}
    result = alois.progression(trajectories.assign(up=up, down=-down), **options)
    sides = result.importance.query("metric == 'auc'").set_index("name")["riskier"]
    assert (sides["up"], sides["down"], sides["m"]) == ("higher", "lower", "")
    outline = outline_of(result)
    assert outline.cards[1].name.startswith("m as a whole")
    assert re.search(
        "higher risk goes with (higher up and lower down|lower down and higher up)",
        " ".join(outline.findings),
    )
    at_risk = len(result.people)
    assert f"{at_risk} of 450 participants were at risk" in methods(result)
    assert "at horizons of 1 year and 3 years" in methods(result)


def test_a_limit_that_rounds_to_zero_keeps_its_sign():
    row = pd.Series({"value": -0.004, "low": -0.009, "high": -0.0002})
    assert interval_text(row, signed=True, digits=3) == "-0.004 (-0.009 to -0.000)"
