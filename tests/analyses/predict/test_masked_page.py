"""The page after masking: its figures still show the tables, and it names no small batch."""

import numpy as np
import pandas as pd
import pytest

import alois
from alois.api.result import public_result
from alois.report import render
from alois.supervised.schema import people_scored
from tests.analyses.predict.conftest import predict
from tests.drawing import areas_in, assert_same_points, dots_in, sheet_of, texts_of
from tests.reports import outline_of

FITTED = 90  # people; the others are new
SMALL_SITE, LARGE_SITES = "Quayside", ("Northgate", "Southbank")


@pytest.fixture(scope="module")
def cohort(clinic):
    """One view and its samples. The ids sort neither as the rows stand nor as their numbers do."""
    csf = clinic.views["csf"].iloc[:130, :12]
    ids = pd.Index([f"KQ{n}" for n in np.random.default_rng(0).permutation(130)], name="id")
    site = [SMALL_SITE] * 8 + list(LARGE_SITES) * 61
    return csf.set_axis(ids), clinic.samples[:130].set_axis(ids).assign(site=site)


@pytest.fixture(scope="module")
def number(cohort):
    csf, samples = cohort
    return predict({"csf": csf[:FITTED]}, samples, "MMSE", batch="site")


def applied(model, cohort):
    csf, samples = cohort
    return alois.apply(model, view={"csf": csf[FITTED:]}, samples=samples)


def figure_of(result, name):
    return sheet_of(result, outline_of(result), name)


@pytest.mark.parametrize("is_applied", [False, True])
def test_each_person_is_a_dot_at_their_label_and_prediction(number, cohort, is_applied):
    result = applied(number, cohort) if is_applied else number
    labels = cohort[1]["MMSE"][FITTED:] if is_applied else cohort[1]["MMSE"][:FITTED]
    assert not public_result(result)["predictions"]["subject"].isin(labels.index).any()
    sheet = figure_of(result, "predicted")
    assert len(sheet.frames) == 2
    for panel, model in enumerate(["default", "panel"]):
        predicted = result.predictions.set_index(["model", "subject"])["predicted"][model]
        expected = np.column_stack([labels, predicted[labels.index]])
        assert_same_points(dots_in(sheet, panel)[["x", "y"]], expected, atol=1e-5)


@pytest.mark.parametrize("column", ["predicted", "p_AD"])
def test_the_histogram_counts_each_new_person_once(number, cohort, column):
    csf, samples = cohort
    model = number if column == "predicted" else predict({"csf": csf[:FITTED]}, samples)
    result = applied(model, cohort)
    values = result.predictions.query("model == 'default'")[column].to_numpy(float)
    counts, edges = np.histogram(values, 20, (0, 1) if column == "p_AD" else None)
    assert counts.sum() == len(csf) - FITTED
    bars = [bar.points for bar in areas_in(figure_of(result, "predictions"))]
    drawn = [((bar[:, 0].min() + bar[:, 0].max()) / 2, bar[:, 1].max()) for bar in bars]
    expected = np.column_stack([(edges[:-1] + edges[1:]) / 2, counts])
    assert_same_points([bar for bar in drawn if bar[1] > 0.5], expected[counts > 0], atol=1e-5)


def test_many_visits_of_two_people_are_not_summarised(cohort):
    csf, samples = cohort
    people = [*samples.index[:FITTED], *["ZX1", "ZX2"] * 20]
    samples = samples.assign(patient=people)
    model = predict({"csf": csf[:FITTED]}, samples, "MMSE", subject="patient")
    result = applied(model, (csf, samples))
    assert result.summary["scored"] == 40 and people_scored(result) == 2
    outline = outline_of(result)
    assert not (outline.cards or outline.sections)
    assert people_scored(model) == FITTED


def test_a_small_batch_is_named_in_no_figure_sentence_setting_or_metric(number):
    assert SMALL_SITE in set(number.batch_metrics["batch"])
    outline, shown = outline_of(number), public_result(number)
    words = [*outline.findings, *outline.methods, *shown.notes, shown.settings, shown.summary]
    words += [texts_of(figure_of(number, name)) for name in render.plots(outline)]
    tables = [name for name in shown.tables if not name.startswith("cohort")]
    assert SMALL_SITE not in str([words, *(shown[name].to_csv() for name in tables)])
    assert set(shown["batch_metrics"]["batch"]) == {*LARGE_SITES, "small batch 1"}


def test_a_small_batch_is_named_nowhere_on_the_page(number, tmp_path):
    number.save(tmp_path / "result")
    page = (tmp_path / "result" / "report.html").read_text()
    assert all(site in page for site in LARGE_SITES)
    assert page.count(SMALL_SITE) == 0


def page_of(result, folder):
    result.save(folder)
    return (folder / "report.html").read_text()


def test_a_small_level_of_one_of_several_batch_columns_is_not_named(cohort, tmp_path):
    csf, samples = cohort
    result = predict({"csf": csf[:FITTED]}, samples, "MMSE", batch="site,sex")
    assert SMALL_SITE not in set(result.batch_metrics["batch"])
    page = page_of(result, tmp_path / "result")
    assert page.count(SMALL_SITE) == 0 and f"{LARGE_SITES[0]}, n " in page


def test_a_small_batch_that_cannot_be_held_out_is_not_named(cohort, tmp_path):
    csf, samples = cohort
    samples = samples.assign(diagnosis=["AD"] * 7 + ["control"] * 123)
    result = predict({"csf": csf[:FITTED]}, samples, batch="site")
    assert SMALL_SITE not in set(result.batch_metrics["batch"])
    assert page_of(result, tmp_path / "result").count(SMALL_SITE) == 0


@pytest.mark.parametrize(("complete", "is_shown"), [(4, False), (5, True)])
def test_the_panel_is_shown_only_if_it_scored_five_people(fitted, clinic, complete, is_shown):
    assert "csf" in set(fitted.panel["view"])
    mri = clinic.views["mri"][-40:]
    views = {"mri": mri, "csf": clinic.views["csf"].loc[mri.index[:complete]]}
    result = alois.apply(fitted, view=views, samples=clinic.samples)
    assert people_scored(result, "panel") == complete and "panel" in set(result.metrics["model"])
    table = outline_of(result).sections[-1].blocks[0]
    assert ("panel" in set(table.rows["model"])) == is_shown
    assert ("panel" in texts_of(figure_of(result, "confusion"))) == is_shown
