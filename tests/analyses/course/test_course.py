"""`alois course` from tables to a report, on cohorts whose course is known."""

import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.modules.demo import write_cortex_demo
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.results.at_landmark import at_landmark
from alois.simulate.course import simulate_course
from tests.analyses.course.small import CN, cross_section, sequence
from tests.drawing import areas_in, sheet_of
from tests.reports import outline_of

COHORT = simulate_course(400, 2, seed=11)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    alois.course(**COHORT.inputs, **CN, output=(path := tmp_path_factory.mktemp("c") / "fit"))
    return path


@pytest.fixture(scope="module")
def fit(folder):
    return alois.load(folder)


def with_truth(result, table="stages"):
    truth = COHORT.truth.rename(columns={"subtype": "truth"})
    return result[table].merge(result.visits).merge(truth)


def test_two_subtypes_and_their_stages_are_found(fit):
    ill, alone = (with_truth(fit, t).query("truth > 0") for t in ("stages", "single_visit_stages"))
    joined, single = (one["stage"].corr(one["disease_time"], "spearman") for one in (ill, alone))
    assert joined > single > 0.93
    late = ill.query("disease_time > 8")
    assert pd.crosstab(late["subtype"], late["truth"]).max(axis=1).sum() > 0.9 * len(late)
    assert set(fit.sequences.query("position == 1")["feature"]) <= {"abeta42", "ptau181"}
    assert "A stage takes 0." in " ".join(fit.findings)


def test_a_person_keeps_a_subtype_and_stage_0_has_none(fit):
    table = with_truth(fit).sort_values("years")
    assert ((table["stage"] == 0) == (table["subtype"] == "")).all()
    assert table.query("stage > 0").groupby("subject")["subtype"].nunique().max() == 1
    assert table.groupby("subject")["stage"].diff().min() >= 0


def test_z_scores_are_standard_in_each_scanners_controls_and_high_in_disease(fit):
    table = fit.z_scores.merge(fit.visits).merge(COHORT.samples)
    by_scanner = table.query("diagnosis == 'CN'").groupby("scanner")["lh_precuneus_thickness"]
    assert by_scanner.mean().abs().max() < 0.2 and (by_scanner.std() - 1).abs().max() < 0.2
    assert table.query("diagnosis == 'Dementia'")[list(fit.markers["feature"])].mean().min() > 1


def test_apply_repeats_the_fit_for_one_person_and_refuses_other_units(fit, folder):
    person = with_truth(fit).query("10 < stage < 25 and years > 2")["subject"].iloc[0]
    mri, fluid, samples, _ = (table[table["subject"] == person] for table in COHORT)
    applied = alois.apply(folder, views={"mri": mri, "fluid": fluid}, samples=samples)
    assert list(applied.stages["stage"]) == list(
        fit.stages.merge(applied.stages["sample"])["stage"]
    )
    with pytest.raises(InputError, match="other units"):
        wrong = COHORT.fluid.assign(nfl=1000 * COHORT.fluid["nfl"])
        alois.apply(
            folder, views={"fluid": wrong}, samples=COHORT.samples.drop(columns="diagnosis")
        )


def test_a_forecast_gets_the_stage_of_a_single_early_visit(fit, folder):
    early = at_landmark(folder / "tables/stages.tsv", lambda rows: rows["time"] < 0.5, Ledger())
    first = with_truth(fit, "single_visit_stages").query("years == 0").set_index("subject")
    assert (early["stage"] == first["stage"][early.index]).all()


def test_the_figure_of_stages_counts_each_person_once(fit):
    sheet = sheet_of(fit, outline_of(fit), "stages")
    heights = [sum(np.ptp(bar.points[:, 1]) for bar in areas_in(sheet, n)) for n in range(3)]
    sizes = fit.group_stages["level"].value_counts()
    assert heights == pytest.approx(list(sizes[["CN", "MCI", "Dementia"]])) and sizes.sum() == 400


@pytest.mark.parametrize("strain", [{"sigmoid": True}, {"shared_noise": 0.6}])
def test_one_sequence_is_not_split(strain):
    assert (
        alois.course(**simulate_course(400, 1, 12, **strain).inputs, **CN).summary["subtypes"] == 1
    )


def test_markers_that_do_not_differ_get_no_order():
    result = alois.course(**simulate_course(300, 0, 13).inputs, **CN, subtypes=2)
    assert result.sequences.empty and not result.stages["stage"].any()
    assert "none of the 14 markers differs" in result.findings[0]


def test_markers_that_change_together_get_stages_but_no_order():
    rng = np.random.default_rng(0)
    severity = np.r_[np.zeros(150), rng.uniform(0, 2, 150)]
    markers = np.outer(severity, np.linspace(1, 2, 8)) + rng.standard_normal((300, 8))
    result = alois.course(**cross_section(markers, severity > 0))
    stages = result.stages.set_index("sample")["stage"][[f"P{n}" for n in range(300)]]
    assert result.sequences.empty and np.corrcoef(stages, severity)[0, 1] > 0.85


@pytest.mark.parametrize(
    ("controls", "markers", "message"), [(12, 5, "12 controls"), (50, 70, "scores.tsv")]
)
def test_too_few_controls_or_too_many_markers_are_refused_by_check_too(controls, markers, message):
    values = np.random.default_rng(0).standard_normal((100, markers))
    for command in alois.course, alois.check:
        with pytest.raises(InputError, match=message):
            command(**cross_section(values, np.arange(100) >= controls))


def test_module_scores_of_a_study_with_visits_serve_as_markers(tmp_path):
    alois.modules(**COHORT.inputs, restarts=2, permutations=999, output=tmp_path / "modules")
    views = {"modules": tmp_path / "modules/tables/scores.tsv"}
    ill = with_truth(alois.course(**COHORT.inputs | {"view": views}, **CN)).query("truth > 0")
    assert ill["stage"].corr(ill["disease_time"], "spearman") > 0.85


def test_neither_a_flag_nor_wild_values_make_a_subtype():
    markers, time, rng = sequence(1)
    markers += (rng.random(markers.shape) < 0.02) * rng.choice([-10, 10], markers.shape)
    flag = rng.random(len(time)) < np.where(time > 4, 0.6, 0.05)
    result = alois.course(**cross_section(np.c_[markers, flag], time > 0))
    assert result.summary["subtypes"] == 1 and "x6" not in set(result.markers["feature"])


def test_the_controls_later_visits_move_no_early_stage():
    cohort = simulate_course(200, 1, 14)
    later = (cohort.samples["years"] > 1.5) & (cohort.samples["diagnosis"] == "CN")
    drifted = cohort.mri.copy()
    drifted.iloc[later.to_numpy(), 2:] -= 0.2
    options = {"samples": cohort.samples.drop(columns="scanner"), "subtypes": 1, **CN}
    one, other = (
        alois.course(**cohort.inputs | options | {"view": {"mri": mri}})
        for mri in (cohort.mri, drifted)
    )
    early = one.visits["time"] < 1.5
    assert one.single_visit_stages[early].equals(other.single_visit_stages[early])


@pytest.mark.parametrize("mean", [0, 3, 10])
def test_apply_takes_the_patients_of_the_fit(mean):
    markers, time, _ = sequence(2)
    inputs = cross_section(markers + mean, time > 0)
    fit, late = alois.course(**inputs, subtypes=1), inputs["view"]["m"][time > 10]
    stages = alois.apply(fit, views={"m": late}).stages
    assert list(stages["stage"]) == list(stages[["sample"]].merge(fit.stages)["stage"])


def at_sites(seed, sites, shift=0.0):
    markers, time, rng = sequence(seed, 200)
    site = sites(time, rng)
    inputs = cross_section(markers + rng.normal(0, shift, (site.max() + 1, 6))[site], time > 0)
    inputs["samples"]["site"] = [f"site {number}" for number in site]
    return inputs


def test_many_small_sites_with_few_controls_all_shape_the_model():
    result = alois.course(**at_sites(3, lambda time, rng: rng.integers(57, size=len(time)), 0.3))
    first = list(result.sequences.query("threshold == 1")["feature"])
    assert result.summary["fitted"] == 200 and result.summary["subtypes"] == 1
    assert first[:5] == [f"x{number}" for number in range(5)]


def test_a_large_clinic_without_controls_makes_no_subtype_and_is_not_counted_as_fitted():
    inputs = at_sites(4, lambda time, rng: (time > 0) * rng.integers(2, size=len(time)), 2)
    result, fitted = alois.course(**inputs), (inputs["samples"]["site"] == "site 0").sum()
    assert result.summary["subtypes"] <= 1 and f"{fitted} of 200 people" in result.findings[0]


def test_the_shifts_of_small_clinics_without_controls_are_no_difference():
    rng, site = np.random.default_rng(5), np.r_[np.zeros(100, int), np.arange(36) // 9 + 1]
    shifts = np.r_[np.zeros((1, 40)), rng.standard_normal((4, 40))]
    inputs = cross_section(rng.standard_normal((136, 40)) + shifts[site], site > 0)
    inputs["samples"]["site"] = [f"site {number}" for number in site]
    assert (alois.course(**inputs, subtypes=1).markers["p"] < 0.05).mean() < 0.15


def test_another_assay_is_harmonised_on_the_new_controls_and_the_same_one_is_not(one_sequence):
    markers, time, _ = sequence(7)
    same, other = (
        alois.apply(one_sequence, **cross_section(values, time > 0))
        for values in (markers, markers * [1, 0.5, 1000, 1, 1, 1] + [3, -2, 0, 0, 0, 0])
    )
    assert (same.stages["stage"] - other.stages["stage"]).abs().mean() < 0.3
    assert ["controls here differ" in " ".join(one.notes) for one in (same, other)] == [False, True]


def test_apply_names_the_markers_that_nobody_has(one_sequence):
    markers, time, _ = sequence(7)
    table = cross_section(markers, time > 0)["view"]["m"].rename(columns={"x0": "other"})
    assert "has 1 of them (x0)" in alois.apply(one_sequence, views={"m": table}).findings[0]


def test_genotypes_serve_for_a_polygenic_score_alone(tmp_path):
    files = write_cortex_demo(tmp_path, 1)
    samples = pd.read_csv(files["samples"], index_col=0)[["diagnosis"]]
    noise = np.random.default_rng(0).standard_normal((len(samples), 3))
    markers = pd.DataFrame(noise + 2 * (samples == "AD").to_numpy(), samples.index).add_prefix("x")
    inputs = {"view": {"m": markers, "snps": files["view"]["snps"]}, "samples": samples}
    inputs["polygenic_score"] = files["polygenic_score"]
    fit = alois.course(**inputs, controls="diagnosis=control")
    assert len(fit.markers) == 3 and "PRS" in set(fit.associations["covariate"])
    assert alois.apply(fit, **inputs).polygenic_scores.equals(fit.polygenic_scores)


def test_a_card_orders_only_the_markers_whose_intervals_are_apart():
    markers, time, _ = sequence(0, onsets=(0, 9, 9, 9, 9, 9))
    (card,) = outline_of(alois.course(**cross_section(markers, time > 0), subtypes=1)).cards
    (_, early), (_, late), _ = card.facts
    assert early == "x0 up." and late.count(" up") == 5


def test_a_marker_that_is_left_out_is_told_from_its_namesake():
    markers, time, rng = sequence(0)
    inputs = cross_section(markers, time > 0)
    inputs["view"]["other"] = inputs["view"]["m"][["x0"]].assign(x0=rng.standard_normal(300))
    assert alois.course(**inputs, max_subtypes=1).findings[-1].endswith("controls: x0 in other.")


def test_threads_change_nothing():
    markers, time, _ = sequence(3, 120, onsets=(0, 4, 8))
    one, two = (alois.course(**cross_section(markers, time > 0), jobs=jobs) for jobs in (1, 2))
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(two[name], table, check_exact=True)
