import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from alois import InputError
from alois.core.data.levels import stage_order
from alois.core.ledger import Ledger
from alois.design.analysis_plan import make_plan
from alois.design.confounders import Confounders
from alois.design.missing_covariates import estimate_missing
from alois.design.options import InferenceOptions
from alois.design.study_design import find_design
from alois.stats.splines import choose_knots, natural_spline


def batches(columns, **options):
    samples = pd.DataFrame({name: np.resize(cells, 60) for name, cells in columns.items()})
    return list(find_design(samples, Ledger(), **options).batches)


@pytest.mark.parametrize(
    "heading",
    ["SITE", "site_id", "Scanner", "scanner_model", "Affy Plate", "batch_rna", "cohort", "study"],
)
def test_a_batch_is_found_by_its_heading(heading):
    assert batches({heading: ["x", "y"]}) == [heading]
    assert batches({heading: ["x", "y"]}, batch=["none"]) == []


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("site_of_onset", ["x", "y"]),
        ("plate_position", ["x", "y"]),
        ("composite", ["x", "y"]),
        ("study_group", ["x", "y"]),
        ("cohort", ["AD", "Control"]),
        ("cohort", ["CN", "MCI", "AD"]),
        ("study_id", [f"S{n:03}" for n in range(15)]),
        ("site", ["x"]),
    ],
)
def test_other_columns_are_no_batches(heading, cells):
    assert batches({heading: cells}) == []


def test_named_batches_join_those_that_are_found_and_an_outcome_is_none():
    columns = {"site": ["x", "y"], "day": ["a", "b", "c"]}
    assert batches(columns, batch=["day"]) == ["day", "site"]
    assert batches(columns, batch=["none", "day"]) == ["day"]
    assert batches(columns, others=["site"]) == []
    with pytest.raises(InputError, match="cannot be in --batch"):
        batches(columns, batch=["site"], others=["site"])


def test_batches_and_visits_are_no_outcomes_and_stages_are_ordered():
    rng = np.random.default_rng(0)
    samples = pd.DataFrame(
        {
            "dx": pd.Categorical(np.resize(["Dementia", "CN", "MCI"], 90)),
            "site": pd.Categorical(np.resize(["x", "y"], 90)),
            "month": rng.choice([0.0, 6, 12, 24], 90),
            "memory": rng.normal(size=90),
        }
    )
    plan = make_plan(find_design(samples, Ledger()), InferenceOptions(), Ledger())
    assert plan.outcomes == ["dx", "memory"] and plan.covariates == ["site"]
    assert list(plan.columns["dx"].cat.categories) == ["CN", "MCI", "Dementia"]
    assert plan.ordered == {"dx"}
    assert stage_order(["AD", "LMCI", "SMC", "CN", "EMCI"]) == ["CN", "SMC", "EMCI", "LMCI", "AD"]
    assert stage_order(["CN", "AD", "FTD"]) is None


@given(st.integers(0, 99), st.integers(64, 900))
def test_the_basis_spans_the_natural_cubic_splines(seed, count):
    rng = np.random.default_rng(seed)
    knots = choose_knots(rng.normal(size=count))
    at = np.linspace(knots[0], knots[-1], 50)
    curve = CubicSpline(knots, rng.normal(size=len(knots)), bc_type="natural")(at)
    basis = np.c_[np.ones(50), natural_spline(at, knots)]
    np.testing.assert_allclose(basis @ np.linalg.lstsq(basis, curve)[0], curve, atol=1e-7)
    beyond = natural_spline(knots[-1] + np.arange(3.0), knots)
    np.testing.assert_allclose(np.diff(beyond, 2, axis=0), 0, atol=1e-9)


def test_a_missing_covariate_is_estimated_only_as_far_as_the_data_tell():
    rng = np.random.default_rng(0)
    age, noise = rng.normal(size=200), rng.normal(size=(200, 50))
    design = np.c_[np.ones(200), np.where(np.arange(200) < 40, np.nan, age)]
    estimates = estimate_missing(design, [noise + np.outer(age, rng.normal(size=50))])[:40, 1]
    assert np.std(estimates - age[:40]) < 0.25
    assert np.abs(estimate_missing(design, [noise])[:40, 1]).mean() < 0.25


@pytest.mark.parametrize("seed", range(3))
def test_under_overlap_weights_a_confounder_predicts_nothing(seed):
    rng = np.random.default_rng(seed)
    age, site = rng.normal(size=600), rng.integers(6, size=600)
    risk = 1.5 * age + np.linspace(-2, 2, 6)[site]
    ill = rng.random(600) < expit(risk)
    confounders = Confounders({"age": age[:, None], "site": np.eye(6)[site]})
    weights = confounders.overlap_weights(ill, np.ones(600))
    assert roc_auc_score(ill, risk) > 0.8
    assert roc_auc_score(ill, risk, sample_weight=weights) == pytest.approx(0.5, abs=0.04)
    assert weights[ill].mean() == pytest.approx(1, abs=0.01)


def test_many_small_sites_that_do_not_differ_cost_little_precision():
    rng = np.random.default_rng(0)
    ill, sites = rng.random(180) < 0.5, np.eye(60)[np.arange(180) % 60]
    weights = Confounders({"site": sites}).overlap_weights(ill, np.ones(180))
    assert weights.sum() ** 2 / (weights @ weights) > 170
