"""Modules of change, the mixed models, formulas, and slopes in a forecast."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import alois
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.design.formula import Formula
from alois.io.results.at_landmark import at_landmark
from alois.simulate.course import simulate_course

QUICK = {"restarts": 2, "permutations": 999}
COHORT = simulate_course(240, seed=1)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits") / "result"
    return alois.modules(**COHORT.inputs, **QUICK, output=folder), folder


def test_the_ill_decline_faster_and_people_are_counted_once(study):
    result, _ = study
    found = result.changes.query("q < 0.05")
    assert {"diagnosis[MCI]:time"} <= set(found.query("module != ''")["term"])
    assert (found.query("response == 'lh_precuneus_thickness'")["effect"] < 0).sum() >= 1
    assert len(found.query("response == 'MMSE' and module != ''"))
    assert f"240 people ({len(COHORT.mri):,} samples)" in result.findings[0]
    assert result.cohort["all"][0] == "240" and set(result.kept["people"]) == {240}
    assert list(result.visits)[:3] == ["sample", "subject", "time"]
    assert list(result.slopes) == ["subject", *result.modules["module"]]
    assert {"trajectories", "changes"} <= set(result.figures)


def test_no_id_reaches_the_page_or_the_model(study):
    _, folder = study
    for path in [folder / "report.html", folder / "run.json", *(folder / "model").glob("*.json")]:
        assert "P1001" not in path.read_text()


def test_apply_takes_the_fits_clock_and_serves_one_person(study):
    result, folder = study
    person = result.slopes.dropna()["subject"].iloc[0]
    own = {name: getattr(COHORT, name).query(f"subject == '{person}'") for name in COHORT._fields}
    applied = alois.apply(
        folder, views={"mri": own["mri"], "fluid": own["fluid"]}, samples=own["samples"]
    )
    pd.testing.assert_frame_equal(
        applied.slopes, result.slopes.query("subject == @person").reset_index(drop=True), atol=0.02
    )


def planted(visits, change, seed=0, people=150):
    """Two views with a module of levels, and perhaps one of change. Noise is mostly personal."""
    random = np.random.default_rng(seed)
    who, time = np.divmod(np.arange(people * visits), visits)
    level, slope = random.standard_normal((2, people))[:, who]
    views = {}
    for name in "ab":
        values = random.standard_normal((people, 40))[who] + 0.3 * random.standard_normal(
            (len(who), 40)
        )
        values[:, :8] += 0.8 * level[:, None]
        values[:, 8:16] += change * (slope * (time - time.mean()))[:, None]
        views[name] = (
            pd.DataFrame(values).add_prefix(name).assign(id=[f"s{n}" for n in who], t=time)
        )
    return alois.modules(views, subject="id", time="t", **QUICK), slope[::visits]


def test_repeats_add_no_module_and_no_member():
    result, _ = planted(5, 0)
    assert len(result.modules) == 1 and result.modules["between_people"][0] > 0.9
    assert set(result.members["feature"]) == {f"{view}{n}" for view in "ab" for n in range(8)}


def test_a_module_that_shows_only_in_change_is_found():
    result, slope = planted(4, 0.15)
    (module,) = result.modules.query("found_in == 'changes' and q < 0.05")["module"]
    members = set(result.members.query("module == @module")["feature"])
    assert members == {f"{view}{n}" for view in "ab" for n in range(8, 16)}
    found = result.slopes.set_index("subject")[module][[f"s{n}" for n in range(150)]]
    assert abs(np.corrcoef(found, slope)[0, 1]) > 0.9


def test_a_baseline_view_predicts_later_decline():
    inputs = COHORT.inputs | {"view": {"mri": COHORT.mri.query("years == 0")}}
    rows = alois.modules(**inputs, **QUICK).changes.query("response == 'MMSE' and module != ''")
    assert rows["q"].min() < 1e-6 and rows["samples"].max() == len(COHORT.samples)


@pytest.mark.filterwarnings("ignore")
def test_a_formula_agrees_with_statsmodels():
    result = alois.modules(
        **COHORT.inputs, **QUICK, batch="none", model="MMSE ~ score * time + sex * age"
    )
    table = result.scores.merge(result.visits).merge(COHORT.samples).rename(columns={"M1": "score"})
    peer = smf.mixedlm(
        "MMSE ~ score * time + sex * age", table, groups="subject", re_formula="~time"
    ).fit(method="powell")
    ours = result.changes.query("module == 'M1'").set_index("term")
    for term in "score:time", "sex[T.M]:age":
        assert ours["effect"][term.replace("T.", "")] == pytest.approx(
            peer.params[term], abs=0.05 * peer.bse[term]
        )


def test_a_formula_serves_one_visit_and_a_response_of_groups():
    first = {
        name: getattr(COHORT, name).query("years == 0").drop(columns="years")
        for name in ("mri", "samples")
    }
    options = {
        "views": {"mri": first["mri"]},
        "samples": first["samples"],
        "batch": "none",
        **QUICK,
    }
    for model, fit in ("MMSE ~ score + bs(age, df=4)", smf.ols), ("sex ~ score * age", smf.logit):
        result = alois.modules(**options, model=model)
        table = result.scores.merge(first["samples"], left_on="sample", right_on="subject")
        peer = fit(model, table.assign(score=table["M1"], sex=(table["sex"] == "M") * 1)).fit(
            disp=0
        )
        ours = result.changes.query("module == 'M1' and term == 'score'")
        assert ours["effect"].item() == pytest.approx(peer.params["score"], rel=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        "y ~ __import__('os').getcwd()",
        "y ~ I(x.real)",
        "y ~ {x + 1}",
        "y ~ open(x)",
        "y ~ log(x, out=x)",
        "y ~ I(9**9**9)",
        "y ~ poly(x, 1000000)",
        "y ~ I([n for n in x])",
        "y ~ x + (1 | id)",
        "y ~ absent",
        "y x",
        "y ~ 0 + x",
    ],
)
def test_a_formula_runs_no_code(text):
    with pytest.raises(InputError, match="--model"):
        Formula.parse(text, ["x", "y", "id"])


def test_a_name_is_only_a_name():
    table = pd.DataFrame({"y": [1.0, 2, 4], "print('a') b": [1.0, 3, 2]})
    terms = Formula.parse("log(y) ~ I(`print('a') b` ** 2)", table.columns).terms(
        table, np.arange(3)
    )
    assert list(terms.design[:, 1]) == [1, 9, 4] and terms.names[1] == "I(print('a') b ** 2)"


def test_a_forecast_sees_no_slope_from_after_its_landmark(study, tmp_path):
    result, folder = study
    early = lambda visits: visits["time"] <= 1.5  # noqa: E731
    slopes = at_landmark(folder / "tables" / "slopes.tsv", early, Ledger())
    rows = result.scores_over_time.merge(result.visits).query("time <= 1.5")
    expected = rows.groupby("subject").apply(
        lambda one: one["M1"].diff().sum() / one["time"].max(), include_groups=False
    )
    pd.testing.assert_series_equal(
        slopes["M1"].dropna(),
        expected.dropna(),
        check_names=False,
        check_index_type=False,
        rtol=1e-4,
    )
    pd.testing.assert_frame_equal(
        at_landmark(result.slopes, early, Ledger()),
        slopes,
        rtol=1e-4,
        check_dtype=False,
        check_column_type=False,
        check_index_type=False,
    )
    line = {
        "subject": "subject",
        "time": "years",
        "diagnosis": "diagnosis",
        "landmark": 1.5,
        "horizons": 2,
        "target": "MCI",
        "at_risk": "CN",
    }
    dx = np.where((COHORT.samples["years"] > 1.5) & (COHORT.samples["sex"] == "F"), "MCI", "CN")
    for name in "slopes", "scores":
        notes = alois.check(
            COHORT.samples.assign(diagnosis=dx),
            **line,
            baseline={"m": folder / "tables" / f"{name}.tsv"},
            modality="c=MMSE",
        ).notes
        assert any(f"the {len(rows):,} up to the landmark" in note for note in notes)
    # Here, time starts two years before the first scan, so the scans' early visits are late ones.
    shifted = COHORT.samples.assign(diagnosis=dx, age=COHORT.samples["age"] - 2)
    with pytest.raises(InputError, match="starts later in a --baseline"):
        alois.check(shifted, **line, baseline={"m": result.slopes}, modality="c=MMSE")
    at_entry = COHORT.samples.groupby("subject")["age"].transform("first") // 1
    alike = COHORT.samples.assign(diagnosis=dx, age=at_entry).rename(columns={"age": "age_entry"})
    with pytest.raises(InputError, match="starts later in a --baseline"):
        earlier = alike.assign(age_entry=at_entry - 2)
        alois.check(earlier, **line, baseline={"m": result.slopes}, modality="c=MMSE")
    assert alois.check(alike, **line, baseline={"m": result.slopes}, modality="c=MMSE").notes
    result.slopes.to_csv(copy := tmp_path / "copy.csv", index=False)
    with pytest.raises(InputError, match="may rest on visits after the landmark"):
        alois.check(COHORT.samples, **line, baseline={"m": copy}, modality="c=MMSE")


def test_predict_and_signatures_take_visits():
    result = alois.predict(**COHORT.inputs, label="diagnosis", repeats=1, trees=20, permutations=19)
    assert (result.summary["people"], len(result.visits)) == (240, len(COHORT.mri))
    random = np.random.default_rng(0)
    keys = COHORT.samples[["subject", "years"]][:120]
    genes = random.normal(8, 1, (240, 300))[pd.factorize(keys["subject"])[0]] + random.normal(
        0, 0.3, (120, 300)
    )
    result = alois.signatures(
        keys.join(pd.DataFrame(genes).add_prefix("G")),
        subject="subject",
        time="years",
        method="ica",
        restarts=10,
    )
    assert len(result.modules) <= 2 and "slopes" in result


def followed(seed=0, people=200, change=lambda time, ill, random: 0 * time):
    """One view with a module, and a table in which every fifth person is ill."""
    random = np.random.default_rng(seed)
    who, time = np.divmod(np.arange(people * 5), 5)
    values = 0.6 * random.standard_normal((people, 12))[who] + random.normal(0, 0.4, (len(who), 12))
    values[:, :4] += random.standard_normal((people, 1))[who]
    values += change(time[:, None], who[:, None] % 5 == 0, random)
    keys = pd.DataFrame({"subject": [f"P{n}" for n in who], "years": time})
    view = keys.join(pd.DataFrame(values + 10).add_prefix("x"))
    return view, keys.assign(diagnosis=np.where(who % 5, "CN", "AD"))


def fit(view, samples, **views):
    options = {"subject": "subject", "time": "years", **QUICK}
    return alois.modules({"a": view, **views}, samples=samples, **options)


def test_a_shared_curve_with_unequal_follow_up_is_no_difference_in_level_or_slope():
    view, samples = followed(change=lambda time, ill, random: -0.1 * time**2)
    kept = (samples["diagnosis"] == "CN") | (samples["years"] < 3)
    result = fit(view[kept], samples[kept])
    for table in result.changes, result.models, result.differences, result.associations:
        assert not (table["q"] < 0.05).any()


@pytest.mark.parametrize("level", [0, 1.5])
def test_controls_who_are_seen_once_still_give_the_difference_at_baseline(level):
    view, samples = followed(change=lambda time, ill, random: 0.3 * time + 0 * ill)
    is_ill = samples["diagnosis"] == "AD"
    view.loc[is_ill, ["x0", "x1", "x2", "x3"]] += level
    kept = is_ill | (samples["years"] == 0)
    result = fit(view[kept], samples[kept])
    links = result.associations.query("covariate == 'diagnosis'")
    assert (links["q"] < 0.05).any() == bool(level)
    assert (result.replication["link"] != "").any() == bool(level)
    assert links["effect"].abs().max() == pytest.approx(0.45 * level, abs=0.22)


def test_a_small_group_whose_slopes_vary_more_is_not_said_to_differ():
    def change(time, ill, random):
        return np.where(ill, 0.4, 0.1) * random.standard_normal((200, 12)).repeat(5, 0) * time

    tables = (fit(*followed(seed, change=change)).changes for seed in range(6))
    assert (pd.concat(tables).query("feature != ''")["p"] < 0.05).mean() < 0.1


def with_fluid(level, slope):
    """A module that is clear in the fluid, and faint in the scans. It is higher in the ill."""
    random, (_, samples) = np.random.default_rng(2), followed()
    who, is_ill = samples.index // 5, samples["diagnosis"] == "AD"
    drift = slope * random.standard_normal(200)[who] * samples["years"]
    truth = (random.standard_normal(200)[who] + level * is_ill + drift).to_numpy()[:, None]
    noise = random.normal(0, 0.5, (2, 200, 12))[:, who] + random.normal(0, 0.4, (2, 1000, 12))
    loadings = np.array([[0.35], [1]]) * (np.arange(12) < np.array([[3], [6]]))
    scans, fluid = (
        samples.iloc[:, :2].join(pd.DataFrame(truth * row + part).add_prefix(name))
        for row, part, name in zip(loadings, noise, "xy", strict=True)
    )
    return scans, fluid, samples


def test_a_view_that_one_group_lacks_at_later_visits_makes_no_difference_in_slope():
    scans, fluid, samples = with_fluid(2.5, 0)
    result = fit(scans, samples, b=fluid[(samples["diagnosis"] == "CN") | (samples["years"] == 0)])
    assert len(result.modules) and not (result.changes["q"] < 0.05).any()


def test_a_fitted_line_ends_where_its_module_was_last_measured():
    scans, fluid, samples = with_fluid(0, 0.3)
    scans.iloc[:, 2:] = np.random.default_rng(4).standard_normal((1000, 12))
    assert fit(scans, samples, b=fluid[samples["years"] <= 2]).trajectories["time"].max() == 2


def test_a_module_that_was_not_measured_at_a_visit_keeps_its_score(tmp_path):
    scans, fluid, samples = with_fluid(0, 0)
    scans.iloc[:, 2:] = np.random.default_rng(4).standard_normal((1000, 12))
    fit(scans, samples, b=fluid[samples["years"] % 2 == 0]).save(tmp_path / "out")
    result = alois.load(tmp_path / "out")
    scores, modelled = (
        result[name].merge(result.visits).pivot(index="subject", columns="time", values="M1")
        for name in ("scores", "scores_over_time")
    )
    assert scores[1].equals(scores[0]) and scores[3].equals(scores[2])
    assert list(modelled.count()) == [200, 0, 200, 0, 200]
    assert result.modules["between_people"][0] > 0.9
    slopes = at_landmark(tmp_path / "out/tables/slopes.tsv", lambda v: v["time"] < 4, Ledger())
    np.testing.assert_allclose(slopes["M1"], (modelled[2] - modelled[0]) / 2, atol=1e-6)


def test_a_view_of_the_baseline_alone_makes_no_module_of_its_own():
    _, yearly, samples = with_fluid(0, 0.5)
    baseline = yearly[samples["years"] == 0].copy()
    baseline.iloc[:, 2:] = np.random.default_rng(3).normal(0, 0.5, (200, 12))
    baseline.iloc[:, 2:8] += (
        yearly.loc[baseline.index].iloc[:, 2:8].mean(axis=1).to_numpy()[:, None]
    )
    result = fit(yearly, samples, b=baseline)
    assert len(result.modules) == 1


def test_the_reference_is_named_where_the_controls_were_seen_once():
    view, samples = followed(change=lambda time, ill, random: -0.5 * time * ill)
    samples.loc[samples.index // 5 % 5 == 1, "diagnosis"] = "MCI"
    kept = (samples["diagnosis"] != "CN") | (samples["years"] == 0)
    result = fit(view[kept], samples[kept])
    assert "in diagnosis[AD] against MCI, -" in " ".join(result.findings)


def test_a_genome_counts_once():
    calls = np.random.default_rng(1).binomial(2, 0.3, (200, 30))
    snps = pd.DataFrame(calls, pd.Index([f"P{n}" for n in range(200)], name="subject"))
    result = fit(*followed(), snps=snps.add_prefix("rs"))
    assert result.variants["p"].min() > 1e-4 and not (result.modules["q"] < 0.05).any()


def test_a_group_that_appears_only_later_or_is_never_followed_has_no_line():
    view, samples = followed()
    samples.loc[(samples["years"] > 2) & (samples.index > 800), "diagnosis"] = "Dementia"
    samples.loc[samples.index < 100, "diagnosis"] = "MCI"
    kept = (samples["diagnosis"] != "MCI") | (samples["years"] == 0)
    assert set(fit(view[kept], samples[kept]).rates["group"]) == {"CN", "AD"}


def test_a_code_for_a_missing_time_is_refused_and_compact_dates_are_dates():
    view, samples = followed()
    with pytest.raises(InputError, match="row 8 is far from all others"):
        fit(view.assign(years=view["years"].mask(view.index == 7, -999)), samples)
    dated = [one.rename(columns={"years": "date"}) for one in (view, samples)]
    view, samples = (one.assign(date=20100315 + 10_000 * one["date"]) for one in dated)
    result = alois.modules({"a": view}, samples=samples, subject="subject", time="date", **QUICK)
    assert result.visits["time"].max() == pytest.approx(4, abs=0.01)
