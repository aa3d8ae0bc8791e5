from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import alois
from alois.analyses.staging.shuffles import ShuffleTest
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import Hyperparameters, predict_fold
from alois.core.data.spectra import Peaks
from alois.core.parallel.runner import Runner
from alois.simulate.spectra import simulate_spectra
from alois.stats.significance import permutation_p
from alois.stats.validation.resampling import person_folds
from alois.supervised.shuffles import permuted_labels
from tests.analyses.staging.conftest import STAGES, metric, stage

PLAN = Hyperparameters(tolerance=0.002, neighbours=5, trees=30, seed=0)
MODELS = [
    "default",
    "logistic",
    "sparse_logistic",
    "sparse_bayes",
    "discriminant",
    "forest",
    "ee_knn",
    "manhattan",
    "eigenmatrix",
]
SMALL = {"a": 8, "b": 8}


def study_of(cohort):
    peaks = [Peaks(np.log(points[:, 0]), points[:, 1]) for points in cohort.spectra.values()]
    table = cohort.samples.rename(columns={"patient": "subject"}).assign(batch="")
    return LabelledSpectra.of(peaks, table, tuple(sorted(set(table["stage"]))))


def test_planted_stages_and_markers_are_found(fitted, cohort):
    assert metric(fitted, "auc") > 0.95
    assert metric(fitted, "auc", "coin") < 0.65
    assert fitted.shuffle_test["p"].tolist() == [0.01, 0.01]
    assert np.sort(fitted.peaks["mz"][:6]) == pytest.approx(cohort.markers, rel=5e-4)
    assert (fitted.peaks["q"] <= 0.05).sum() <= 8
    lean = fitted.lean.query("model == 'default'")["median_lean"].tolist()
    assert lean[0] < -0.5 < lean[1] < 0.5 < lean[2]


def test_predictions_have_one_row_a_person_and_model(fitted, known):
    assert list(fitted.predictions.columns[:2]) == ["subject", "model"]
    assert set(fitted.predictions["model"]) == {*MODELS, "batch_only", "coin"}
    for _, rows in fitted.predictions.groupby("model"):
        assert rows["subject"].tolist() == sorted(set(known["patient"]))
        assert rows.filter(like="p_").sum(axis=1).to_numpy() == pytest.approx(1)


def test_metrics_can_be_worked_out_from_the_predictions(fitted):
    worked = []
    for _, rows in fitted.repeat_predictions.query("model == 'ee_knn'").groupby("repeat"):
        truth, called = (rows[c].map(STAGES.index).to_numpy() for c in ("stage", "predicted"))
        weight = {"sample_weight": rows["weight"]}
        table = metrics.confusion_matrix(truth, called, **weight)
        worked.append(
            {
                "accuracy": metrics.accuracy_score(truth, called, **weight),
                "balanced_accuracy": metrics.balanced_accuracy_score(truth, called, **weight),
                "auc": metrics.roc_auc_score(
                    truth, rows.filter(like="p_"), multi_class="ovr", **weight
                ),
                "two_class_type_1_error": table[0, 1:].sum() / table[0].sum(),
                "two_class_type_2_error": table[1:, 0].sum() / table[1:].sum(),
                "two_class_power": table[1:, 1:].sum() / table[1:].sum(),
                "ordered_type_1_error": np.triu(table, 1).sum() / table[:2].sum(),
                "ordered_type_2_error": np.tril(table, -1).sum() / table[1:].sum(),
                "table": metrics.confusion_matrix(truth, called),
            }
        )
    for name in worked[0].keys() - {"table"}:
        assert metric(fitted, name, "ee_knn") == pytest.approx(np.mean([w[name] for w in worked]))
    people = fitted.confusion.query("model == 'ee_knn'")["people"].to_numpy()
    assert people == pytest.approx(np.mean([w["table"] for w in worked], axis=0).ravel())


def test_nothing_is_learned_from_test_people():
    study = study_of(simulate_spectra(seed=1))
    fold = person_folds(study.stage, folds=3, repeats=1, seed=0)[0]
    others = np.isin(study.person, fold.test[1:])
    strangers = study_of(simulate_spectra(seed=2)).peaks
    changed = replace(
        study,
        peaks=[b if swap else a for a, b, swap in zip(study.peaks, strangers, others, strict=True)],
        stage=np.where(np.isin(np.arange(60), fold.test), (study.stage + 1) % 3, study.stage),
    )
    before, after = predict_fold(study, PLAN, fold)[0], predict_fold(changed, PLAN, fold)[0]
    for model in MODELS:
        assert after[model][:2] == pytest.approx(before[model][:2], abs=1e-6)
        assert after[model][2:] != pytest.approx(before[model][2:], abs=1e-6)


def test_noise_with_replicates_and_unequal_classes_scores_at_chance():
    noise = simulate_spectra({"a": 120, "b": 50, "c": 30}, replicates=3, peaks=30, effect=0)
    result = stage(noise.long_table(), noise.samples)
    for model in [*MODELS, "coin"]:
        assert metric(result, "auc", model) == pytest.approx(0.5, abs=0.09), model
        assert metric(result, "balanced_accuracy", model) == pytest.approx(1 / 3, abs=0.1), model
    assert result.shuffle_test["p"][0] > 0.05
    assert result.peaks["q"].min() > 0.05
    assert "no evidence" in result.findings[0]


def test_the_shuffle_test_holds_its_level():
    study, p = study_of(simulate_spectra({"a": 20, "b": 8}, replicates=3, peaks=15, effect=0)), []
    for seed in range(60):
        study = replace(study, stage=np.random.default_rng(seed).permutation(study.stage))
        folds = person_folds(study.stage, folds=2, repeats=1, seed=seed)
        test = ShuffleTest(study, np.zeros(28, int), replace(PLAN, seed=seed), "linear")
        aucs = test.run(folds, 39, Runner(), "")
        p.append(permutation_p(aucs[0], aucs[1:]))
    assert np.mean(np.less_equal(p, 0.1)) <= 0.2
    assert 0.4 < np.mean(p) < 0.65


def test_shuffles_stay_inside_their_blocks():
    stages, blocks = np.arange(12) % 3, np.arange(12) % 2 * 7
    shuffled = permuted_labels(stages, blocks, range(50), seed=0)
    assert np.array_equal(shuffled[0], stages)
    assert len(np.unique(shuffled, axis=0)) > 45
    assert (np.sort(shuffled[:, blocks == 0]) == np.sort(stages[blocks == 0])).all()


def test_the_default_model_itself_can_be_shuffled():
    cohort = simulate_spectra(SMALL, effect=5, peaks=20)
    options = {"shuffle_test": "default", "permutations": 19, "folds": 2, "trees": 20}
    test = stage(cohort.long_table(), cohort.samples, **options).shuffle_test.iloc[0]
    assert (test["auc"], test["p"]) == (1, 0.05)


def test_a_batch_that_stands_in_for_stage_is_exposed():
    cohort = simulate_spectra({"day 1": 30, "day 2": 30}, effect=3, replicates=1)
    samples = cohort.samples.rename(columns={"stage": "day"})
    agrees = np.arange(60) % 6 > 0
    samples["stage"] = np.where((samples["day"] == "day 1") == agrees, "control", "AD")
    result = stage(cohort.long_table(), samples, batch="day")
    assert result.shuffle_test["p"].iloc[-1] > 0.05
    assert metric(result, "auc") < 0.7
    assert result.summary["batch_p"] < 0.01
    assert metric(result, "accuracy", "batch_only") == pytest.approx(5 / 6)
    assert result.peaks["q"].min() > 0.05
    assert "Batch alone predicts stage" in result.findings[-1]
    assert "no evidence" in result.findings[0]


def test_each_chip_and_energy_gets_results_of_its_own():
    sharp = simulate_spectra(SMALL, effect=5, replicates=1, peaks=20)
    blind = simulate_spectra(SMALL, effect=0, replicates=1, peaks=20, seed=1)
    table = pd.concat([sharp.long_table(), blind.long_table().replace("_1", "_2", regex=True)])
    low = sharp.samples.replace("_1", "_2", regex=True).assign(energy="low")
    samples = pd.concat([sharp.samples.assign(energy="high"), low]).assign(chip="Q10")
    result = stage(table, samples, batch="chip,energy")
    auc = result.batch_metrics.query("model == 'default' and metric == 'auc'")
    auc = auc.set_index(["batch", "trained_on"])["value"]
    assert auc["Q10 / high", "batch"] > 0.95 > 0.8 > auc["Q10 / low", "batch"]
    assert (len(auc), result.summary["batch_p"]) == (4, 1)


def test_the_papers_split_holds_out_30_percent_even_of_tiny_batches():
    cohort = simulate_spectra(peaks=20)
    samples = cohort.samples.assign(chip=np.arange(120) // 8)
    result = stage(cohort.long_table(), samples, test_share=0.3, batch="chip")
    assert (
        result.predictions.query("model == 'default'")["stage"].value_counts().tolist() == [6] * 3
    )
    assert set(result.batch_metrics["trained_on"]) == {"all"}
    assert "have no models of their own" in " ".join(result.notes)


def test_order_and_jobs_change_nothing_and_no_order_is_assumed():
    cohort = simulate_spectra({"a": 6, "b": 5, "c": 4}, peaks=20)
    table = cohort.long_table()
    first = stage(table, cohort.samples, folds=5)
    second = stage(table.sample(frac=1, random_state=0), cohort.samples[::-1], folds=5, jobs=2)
    for name, expected in first.tables.items():
        pd.testing.assert_frame_equal(second.tables[name], expected)
    assert set(first.metrics["metric"]) == {"accuracy", "balanced_accuracy", "auc"}
    assert "lean" not in {*first.tables, *first.predictions}
    assert first.summary["folds"] == 4


def test_bad_designs_are_refused():
    cohort = simulate_spectra(SMALL, peaks=20)
    table, samples = cohort.long_table(), cohort.samples
    alone = samples.assign(stage=samples["stage"].mask(samples["patient"] == "P0001", "qc"))
    for arguments, options, message in [
        ((table, alone), {}, "'qc' of 'stage' has 1 person"),
        ((table, samples), {"stages": "a"}, "needs 2 to 50 stages"),
        ((table, samples), {"mass_range": "1,2"}, "nothing is left after trimming"),
        ((table, samples), {"mass_range": "9,2"}, "two rising masses"),
        ((table.assign(intensity=np.log(table["intensity"] / 3)), samples), {}, "logarithms"),
    ]:
        with pytest.raises(alois.InputError, match=message):
            stage(*arguments, **options)


def test_raw_files_become_a_report_without_ids(command, tmp_path):
    cohort = simulate_spectra({"<b>$x$": 6, "AD": 6}, effect=4, profiles=True, points=2500)
    cohort.spectra["P0003_1"][:, 1] = 7
    cohort.write_folder(tmp_path / "raw")
    cohort.samples.to_csv(tmp_path / "samples.csv", index=False)
    status, printed = command(
        *("staging", tmp_path / "raw", "--samples", tmp_path / "samples.csv", "--label", "stage"),
        *("--stages", "<b>$x$,AD", "--batch", "chip", "--repeats", 1, "--trees", 20, "--folds", 2),
        *("-o", tmp_path / "out"),
    )
    assert status == 0, printed
    result = alois.load(tmp_path / "out")
    assert metric(result, "auc") > 0.9
    assert result.dropped[["name", "reason"]].to_numpy().tolist() == [["P0003_1", "flat"]]
    wanted = {"mean_spectra", "projections", "votes", "confusion", "roc", "dendrogram", "distances"}
    assert wanted <= {path.stem for path in (tmp_path / "out" / "figures").iterdir()}
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert not any(patient in page for patient in cohort.samples["patient"])
    assert "<b>$x$" not in page


def test_prostate_peak_lists(data):
    folder = data / "spectra" / "prostate"
    result = stage(folder / "peaks_long.csv.gz", folder / "labels.csv", label="label", trees=60)
    assert metric(result, "accuracy") >= 0.97


def test_breast_raw_files(data):
    folder = data / "spectra" / "breast"
    options = {"label": "label", "stages": "control,her2", "folds": 5, "trees": 100}
    assert metric(stage(folder / "spectra", folder / "labels.csv", **options), "auc") >= 0.78
