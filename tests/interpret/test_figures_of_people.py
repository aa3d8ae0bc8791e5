"""Each figure that draws people, made after masking, against the unmasked scores and samples."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import CensoredData, ecdf

from alois.core.data.views import Cohort
from alois.interpret.report.covariate_plots import covariate_plots_of
from alois.report import render
from alois.report.style import GREY
from tests.drawing import (
    areas_in,
    assert_same_points,
    color_beside,
    dots_in,
    lines_in,
    sheet_of,
    texts_of,
)
from tests.interpret.planted import plant
from tests.reports import public, shared_outline

PEOPLE = 120
# Ids that are also a module, a number or a pseudonym, and that do not sort in row order.
IDS = ["M1", "1", "person 002", "M2", "10", "2", *(f"S{37 * n % 211}" for n in range(PEOPLE - 6))]


@pytest.fixture(scope="module", params=["carrier", "sample"])
def case(request):
    """A result, its people, and a covariate that may bear the usual heading of the ids."""
    study, ids = plant(2, PEOPLE, genes=120, snps=20), pd.Index(IDS, name="id")
    scores = study.result.tables["scores"].assign(sample=IDS)
    # Two distant clusters, so that there are subtypes to draw.
    scores[["M1", "M2"]] += 12.0 * (np.arange(PEOPLE)[:, None] % 3 == 0)
    views = {n: replace(v, values=v.values.set_axis(ids)) for n, v in study.cohort.views.items()}
    samples = study.cohort.samples.set_axis(ids).rename(columns={"carrier": request.param})
    samples.loc[["M2", "10"], ["diagnosis", "marker 1"]] = np.nan
    study = replace(study.with_tables(scores=scores), cohort=Cohort(views, samples))
    people = samples.join(scores.set_index("sample"))
    return study.interpreted(network=None, gene_sets=()), people, request.param


def requested(result, covariate):
    (plot,) = covariate_plots_of(public(result), covariate, ["M1"])
    return plot.draw(render.layout_for(shared_outline(result)))


def check_scatter(sheet, panel, people, covariate):
    assert_same_points(dots_in(sheet, panel)[["x", "y"]], people[[covariate, "M1"]].dropna())


def check_boxes(sheet, panel, people, covariate):
    dots, boxes = dots_in(sheet, panel), areas_in(sheet, panel)
    assert len(dots) == people[covariate].count()
    for level, scores in people.groupby(covariate)["M1"]:
        color = color_beside(sheet, f"{level} (n = {len(scores)})", 1)
        assert_same_points(dots.loc[dots["color"] == color, ["x"]], scores.to_frame())
        (box,) = (box.points[:, 0] for box in boxes if box.color == color)
        assert [box.min(), box.max()] == pytest.approx(list(scores.quantile([0.25, 0.75])))


def check_survival(sheet, panel, people, _):
    high = people["M1"] > people["M1"].median()
    for name, half in ("low", people[~high]), ("high", people[high]):
        color = color_beside(sheet, f"{name} score ({len(half)})")
        (curve,) = (line.points for line in lines_in(sheet, panel) if line.color == color)
        expected = ecdf(CensoredData.right_censored(half["years"], half["died"] == 0)).sf
        # Each corner lies at the top or the foot of a step.
        sides = [expected.evaluate(curve[:, 0] + shift) for shift in (-1e-9, 1e-9)]
        assert np.isclose(sides, curve[:, 1]).any(axis=0).all()
        assert curve[0] == pytest.approx([0, 1])
        assert curve[-1, 1] == pytest.approx(expected.probabilities[-1])
        assert len(curve) > half["died"].sum()


CHECKS = {"Spearman r": check_scatter, "hazard ratio": check_survival}


def test_scores_by_each_kind_of_covariate_on_request(case):
    result, people, two_groups = case
    (survival,) = set(result["associations"].query("measure == 'hazard ratio'")["covariate"])
    check_scatter(requested(result, "marker 1"), 0, people, "marker 1")
    check_survival(requested(result, survival), 0, people, survival)
    for covariate in "diagnosis", two_groups:
        check_boxes(requested(result, covariate), 0, people, covariate)


@pytest.mark.parametrize("measure", ["Spearman r", "eta", "rank-biserial r", "hazard ratio"])
def test_a_modules_own_figure_of_covariates(case, measure):
    result, people, _ = case
    tests = result["associations"].query("module == 'M1' and measure == @measure").head(1)
    result = replace(result, tables=result.tables | {"associations": tests.assign(q=0.001)})
    sheet = sheet_of(result, shared_outline(result), "M1_covariates")
    CHECKS.get(measure, check_boxes)(sheet, 0, people, tests["covariate"].item())


def test_one_module_against_another_by_subtype_and_by_group(case):
    result, people, _ = case
    people = people.join(result["subtypes"].set_index("sample"))
    sheet = sheet_of(result, shared_outline(result), "score_pairs")
    axes = [text[:2] for text in texts_of(sheet) if text.startswith(("M1 (", "M2 ("))][:2]
    assert sorted(axes) == ["M1", "M2"]
    for panel, column in enumerate(["subtype", "diagnosis"]):
        dots = dots_in(sheet, panel)
        assert len(dots) == PEOPLE
        assert people[column].nunique() > 1
        for level, group in people.groupby(column, dropna=False):
            color = GREY if pd.isna(level) else color_beside(sheet, level)
            assert_same_points(dots.loc[dots["color"] == color, ["x", "y"]], group[axes])


def test_the_public_tables_hold_no_id(case):
    shown = public(case[0])
    for name in "scores", "covariates", "subtypes":
        assert shown[name].iloc[:, 0].str.fullmatch(r"person \d{3}").all()
