"""Artefacts of a study's design must give no claim, and must not hide a true signal."""

import numpy as np
import pandas as pd
import pytest

import alois
from alois import InputError
from alois.simulate.visits import simulate_trajectories
from tests.analyses.progression.conftest import QUICK, auc_of

ONCE = QUICK | {"no_ablations": True}


def at_sites(sites, *, people=600, effect=0.0, rates=1.0, short=False, seed=0):
    """Half of the sites read higher, have more events by `rates`, and may be followed less long."""
    random = np.random.default_rng(seed)
    site, decline = random.integers(sites, size=people), random.normal(size=people)
    high = site % 2 * 2 - 1
    onset = 2 + random.exponential(6 * np.exp(-effect * decline - rates * high))
    lost = 2 + random.uniform(0, np.where(short & (high > 0), 3.5, 12))
    person, visit = np.indices((people, 3)).reshape(2, -1)
    columns = {
        name: (20 + 2 * high + random.normal(size=people))[person]
        + random.normal(0, 0.3, len(visit))
        for name in ("memory", "fluency", "volume")
    }
    columns["memory"] -= decline[person] * visit
    facts = {
        "subject": [f"P{number}" for number in range(people)],
        "SITE": 100 + site,
        "age": random.normal(72, 6, people),
        "sex": np.where(random.random(people) < 0.5 + 0.4 * high, "female", "male"),
        "event": (onset < lost) * 1,
        "end": np.minimum(onset, lost),
    }
    return pd.DataFrame(facts).iloc[person].assign(years=visit, **columns).reset_index(drop=True)


def value(result, name):
    return result["metrics"].query("model == 'default' and metric == @name")["value"].iloc[-1]


@pytest.mark.parametrize(("sites", "short"), [(2, False), (2, True), (60, False)])
def test_inputs_that_only_tell_the_site_score_at_chance(sites, short):
    result = alois.progression(at_sites(sites, short=short), **ONCE)
    assert auc_of(result, "default")["low"] < 0.5
    assert max(value(result, "auc"), value(result, "concordance")) < 0.57
    assert "allowing for SITE" in result.findings[1]
    assert value(result, "observed_to_expected") == pytest.approx(1, abs=0.15)
    # Nor did the learner gain from the site, though the sexes tell it and are not harmonised.
    # The true risks differ by 0.5. The offsets of small sites are shrunk, and leave some of that.
    risks = result["predictions"].query("model == 'default' and horizon == 3")
    high = at_sites(sites).groupby("subject")["SITE"].first()[risks["subject"]].to_numpy() % 2
    assert abs(risks["risk"].groupby(high).mean().diff().iloc[-1]) < (0.15 if sites == 2 else 0.3)


def test_batch_none_turns_the_design_off():
    result = alois.progression(at_sites(2), **ONCE, batch="none")
    assert result.summary["design"]["batches"] == []
    assert value(result, "auc") > 0.7


def test_a_true_signal_keeps_its_power_among_60_small_sites_and_at_new_ones(tmp_path):
    result = alois.progression(at_sites(60, effect=1.3, rates=0), **ONCE)
    assert value(result, "auc") > 0.8
    assert "SITE" in set(result["subgroups"]["column"])
    new = at_sites(2, effect=1.3, rates=0, seed=1).eval("SITE = SITE + 900")
    applied = alois.apply(result.save(tmp_path / "fit", report=False), new)
    assert applied.summary["fitted_samples"] == 0
    assert value(applied, "auc") > 0.8
    ratios = applied["subgroups"].query("column == 'SITE' and metric == 'observed_to_expected'")
    assert ratios["value"].to_numpy() == pytest.approx([1, 1], abs=0.2)


def test_a_site_of_converters_is_said_first_and_claims_nothing(tmp_path):
    table = at_sites(2, people=200, rates=8)
    result = alois.progression(table, **ONCE, output=tmp_path / "fit")
    assert "cannot be told apart from the batch (SITE)" in result.findings[0]
    assert value(result, "auc") == pytest.approx(0.5)
    applied = alois.apply(result, at_sites(2, people=200, rates=8, seed=1))
    assert "cannot be told apart" in applied.findings[0]
    assert "metrics" not in applied.tables


def test_copies_under_other_ids_share_a_fold():
    table = simulate_trajectories(200, effect=0)
    copies = table.round(1).assign(subject="Q" + table["subject"], years=table["years"])
    table = pd.concat([table, copies.assign(end=table["end"])], ignore_index=True)
    people = alois.progression(table, **ONCE)["people"]
    folds = people.groupby(people["subject"].str.removeprefix("Q"))["fold_1"]
    assert (folds.nunique() == 1).all()
    assert "P00000 = QP00000" in str(alois.check(table, **ONCE))


def test_apply_knows_its_people_with_later_visits_and_under_new_ids(trajectories):
    so_far = trajectories.query("years < 4")
    so_far = so_far.assign(
        event=so_far["event"] * (so_far["end"] < 4), end=so_far["end"].clip(upper=4)
    )
    result = alois.progression(so_far, **ONCE)
    rounded = trajectories.round({"memory": 1, "fluency": 1, "volume": 1})
    for table in trajectories, rounded.assign(subject="Q" + trajectories["subject"]):
        applied = alois.apply(result, table)
        assert "already seen" in applied.findings[0]
        assert "metrics" not in applied.tables
    strangers = alois.apply(result, simulate_trajectories(450, seed=1))  # with the same ids
    assert strangers.summary["fitted_samples"] == 0
    assert strangers["metrics"].query("metric == 'auc'")["value"].iloc[0] > 0.7


@pytest.mark.parametrize("change", ["volume = volume * 1000", "memory = memory / 100"])
def test_other_units_are_refused(fitted, change):
    with pytest.raises(InputError, match=r"other units|same units"):
        alois.apply(fitted, simulate_trajectories(100, seed=1).eval(change))


@pytest.mark.parametrize("lacking", ["event == 0", "event == 1", "event == 0 and years == 2"])
def test_an_input_that_only_some_outcomes_have_is_refused(lacking):
    table = at_sites(1, people=200)
    table.loc[table.eval(lacking) & (table.index >= 15), "volume"] = np.nan
    with pytest.raises(InputError, match=r"'volume' is missing gives away.*--known volume"):
        alois.progression(table, **ONCE)


def test_gaps_that_partly_follow_the_outcome_are_allowed_for():
    table = at_sites(1)
    random = np.random.default_rng(9).random(600).repeat(3)
    table["volume"] = table["volume"].where(random < np.where(table["event"], 0.7, 0.1))
    assert value(alois.progression(table, **ONCE), "auc") < 0.6
    assert value(alois.progression(table, **ONCE, known="volume"), "auc") > 0.65


def test_the_model_holds_no_measured_value_and_no_rare_level(tmp_path):
    table = at_sites(2, people=200, effect=1)
    table.loc[:2, ["sex", "memory"]] = ["Zebedee", 987.654]
    table.loc[3:14, "SITE"] = 31337
    result = alois.progression(table, **ONCE)
    folder = result.save(tmp_path / "fit", report=False)
    text = "".join((folder / name).read_text("utf-8") for name in ("run.json", "model/model.json"))
    assert "zebedee" not in text.lower()
    assert '"31337"' not in text
    numbers = np.concatenate([a.ravel() for a in result.arrays.values() if a.dtype.kind == "f"])
    assert not np.isin(numbers, table[["memory", "fluency", "volume", "age"]]).any()
    others = at_sites(2, people=60, seed=1)
    others.loc[:2, "sex"] = "Ermintrude"
    assert alois.apply(folder, others)["predictions"]["risk"].notna().all()
