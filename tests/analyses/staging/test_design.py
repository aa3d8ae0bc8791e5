"""Artefacts of a study's design must give no claim, and must not hide a true marker."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import alois
from alois.simulate.spectra import simulate_spectra
from tests.analyses.staging.conftest import STAGES, metric, stage


def at_sites(sites, people, *, effect=0.0, skew=0.8, seed=0):
    """Each site scales the peaks in its own way. Half of the sites have a share `skew` of cases."""
    sizes = {"control": people // 2, "AD": people // 2}
    cohort = simulate_spectra(sizes, replicates=1, peaks=40, effect=effect, seed=seed)
    random, is_case = np.random.default_rng(seed), (cohort.samples["stage"] == "AD").to_numpy()
    site = 2 * random.integers(sites // 2, size=people) + (
        is_case == (random.random(people) < skew)
    )
    shifts = random.normal(0, 0.2, (sites, 40)) + np.outer(
        np.arange(sites) % 2, random.normal(0, 0.4, 40)
    )
    for number, points in zip(site, cohort.spectra.values(), strict=True):
        points[:, 1] *= np.exp(shifts[number, np.abs(points[:, :1] - cohort.masses).argmin(1)])
    samples = cohort.samples.drop(columns="chip").assign(site=[f"place {n}" for n in site])
    return replace(cohort, samples=samples)


def remeasured(cohort, noise, prefix="Q"):
    """The same samples under new ids."""
    random, spectra = np.random.default_rng(1), {}
    for name, points in cohort.spectra.items():
        heights = points[:, 1] * random.lognormal(0, noise, len(points))
        spectra[prefix + name] = np.c_[points[:, 0], heights].round(2)
    ids = {name: prefix + cohort.samples[name] for name in ("sample", "patient")}
    return replace(cohort, samples=cohort.samples.assign(**ids), spectra=spectra)


def test_peaks_that_only_tell_the_site_score_at_chance():
    cohort = at_sites(2, 200)
    result = stage(cohort.long_table(), cohort.samples)
    assert result.summary["design"]["batches"] == ["site"]
    for model in ("default", "ee_knn", "eigenmatrix"):
        assert metric(result, "auc", model) < 0.6
    assert metric(result, "auc", "batch_only") > 0.65
    assert result.peaks["q"].min() > 0.05
    assert result.peaks["explained"].max() < 0.1
    assert "no evidence" in result.findings[0]
    assert metric(stage(cohort.long_table(), cohort.samples, batch="none"), "auc") > 0.7


def test_so_do_peaks_that_tell_60_small_sites():
    cohort = at_sites(60, 240)
    result = stage(cohort.long_table(), cohort.samples)
    assert metric(result, "auc") < 0.6
    assert "no evidence" in result.findings[0]


def test_true_markers_keep_their_power_among_60_small_sites():
    cohort = at_sites(60, 240, effect=1.5, skew=0.5)
    result = stage(cohort.long_table(), cohort.samples)
    assert metric(result, "auc") > 0.9
    assert result.findings[0].startswith("The spectra tell the stages apart")
    found = result.peaks.query("q <= 0.05")["mz"].to_numpy()
    assert (np.abs(found[:, None] / cohort.markers - 1) < 0.002).any(axis=0).sum() >= 4


def test_apply_harmonises_a_known_site_and_a_new_one(tmp_path):
    cohort = at_sites(4, 320, effect=1.5, skew=0.5)
    samples, table = cohort.samples, cohort.long_table()
    is_new = (samples["site"] == "place 3") | (samples.index % 4 == 0)
    folder = stage(table, samples[~is_new]).save(tmp_path / "fit", report=False)
    for chosen in samples["site"] == "place 3", is_new & (samples["site"] == "place 1"):
        applied = alois.apply(folder, table, samples=samples[chosen])
        assert metric(applied, "balanced_accuracy") > 0.8
        plain = alois.apply(folder, table, samples=samples[chosen], batch="none")
        assert not applied.predictions["p_AD"].equals(plain.predictions["p_AD"])


def test_a_site_for_each_stage_is_said_first_and_claims_nothing(fitted, cohort):
    sites = at_sites(2, 60, skew=1)
    result = stage(sites.long_table(), sites.samples)
    assert "cannot be told apart from the batch (site)" in result.findings[0]
    assert metric(result, "auc") == 0.5
    assert result.peaks["q"].min() > 0.05
    new = cohort.samples[120:].assign(site=lambda rows: rows["stage"].map(STAGES.index))
    applied = alois.apply(fitted, cohort.long_table(), samples=new)
    assert "cannot be told apart" in applied.findings[0]
    assert "metrics" not in applied.tables


@pytest.mark.parametrize("noise", [0, 0.08])
def test_one_person_under_two_ids_is_one_person(noise):
    cohort = simulate_spectra({"a": 30, "b": 30}, replicates=1, effect=0)
    again = remeasured(cohort, noise)
    table = pd.concat([cohort.long_table(), again.long_table()])
    samples = pd.concat([cohort.samples, again.samples])
    result = stage(table, samples)
    assert result.summary["people"] == len(result.duplicates) == 60
    assert metric(result, "auc") < 0.68
    assert "P0001 = QP0001" in str(alois.check(table, samples=samples, label="stage"))


@pytest.mark.parametrize("replicates", [2, 3])
def test_noisy_replicates_without_a_subject_do_not_leak(replicates):
    cohort = simulate_spectra({"a": 50, "b": 50}, replicates=replicates, peaks=30, effect=0)
    result = stage(cohort.long_table(), cohort.samples.drop(columns="patient"), subject=None)
    assert metric(result, "auc") < 0.65
    assert "may be replicates" in " ".join(result.notes)


def test_a_copy_that_is_filed_under_another_stage_is_set_aside():
    cohort = simulate_spectra({"a": 8, "b": 8}, replicates=1, peaks=20)
    first, other = cohort.samples.drop_duplicates("stage")["sample"]
    cohort.spectra[other] = cohort.spectra[first]
    result = stage(cohort.long_table(), cohort.samples)
    assert result.summary["people"] == 15
    assert result.dropped["name"].tolist() == [other]


def test_apply_knows_its_people_under_new_ids_and_strangers_under_theirs(fitted, cohort):
    again = remeasured(cohort, 0.02)
    applied = alois.apply(fitted, again.long_table(), samples=again.samples[:120])
    assert "metrics" not in applied.tables
    assert "already seen" in applied.findings[0]
    strangers = cohort.samples[120:].assign(patient=cohort.samples["patient"][:56].to_numpy())
    applied = alois.apply(fitted, cohort.long_table(), samples=strangers)
    assert sum(applied.summary["stage_sizes"]) == 28


@pytest.mark.parametrize("transform", [np.sqrt, lambda heights: np.log2(1000 * heights)])
def test_transformed_intensities_are_refused(fitted, cohort, transform):
    table = cohort.long_table().assign(intensity=lambda rows: transform(rows["intensity"]))
    with pytest.raises(alois.InputError, match="logarithms or square roots"):
        alois.apply(fitted, table, samples=cohort.samples[120:])


def test_a_range_of_masses_that_gives_the_stage_away_is_refused():
    cohort = simulate_spectra({"a": 20, "b": 20}, replicates=1, effect=0)
    table, samples = cohort.long_table(), cohort.samples
    table = table[
        (table["mz"] < 8000) | table["sample"].isin(samples.query("stage == 'a'")["sample"])
    ]
    with pytest.raises(alois.InputError, match=r"lack the high masses.*--mass-range"):
        stage(table, samples)
    assert metric(stage(table, samples, mass_range="1000,7900"), "auc") < 0.7


def test_the_model_holds_no_lone_peak_and_names_no_small_site():
    cohort = at_sites(2, 60, effect=1)
    cohort.spectra["P0001_1"] = np.vstack([cohort.spectra["P0001_1"], [17_777, 5]])
    cohort.samples.loc[:3, "site"] = "Hamlet"
    result = stage(cohort.long_table(), cohort.samples)
    assert (
        "hamlet"
        not in json.dumps([result.model, result.summary, result.notes], default=str).lower()
    )
    assert np.exp(result.arrays["featuriser.grid.landmark_position"]).max() < 15_000
    assert len(result.arrays["typical"]) == 2 + 2


def test_stages_named_like_diagnoses_are_ordered():
    cohort = simulate_spectra({"MCI": 6, "dementia": 6, "CN": 6}, peaks=20)
    result = stage(cohort.long_table(), cohort.samples)
    assert list(result.model["stages"]) == ["CN", "MCI", "dementia"]
    assert "lean" in result.tables
