"""The factor model and the scan's modules stay apart, and are joined only in the tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.modules.saved_model import SavedModel, joint_equations
from alois.genetics.scan_modules import ScanModel
from alois.prepare.scaled_view import ScaledView
from alois.sparse_fa.projection import Projection

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="module")
def views():
    """One factor spans `expr` and `mri`. Each view of SNPs has one that acts on two genes."""
    rng = np.random.default_rng(0)
    factor, expr, mri = (rng.standard_normal((200, width)) for width in (1, 24, 16))
    snps = rng.binomial(2, 0.4, (2, 200, 25))
    expr[:, :6] += factor
    mri[:, :6] += factor
    expr[:, 20:] += 1.5 * snps[:, :, 3].T.repeat(2, axis=1)
    values = {"first": snps[0], "expr": expr, "second": snps[1], "mri": mri}
    prefixes = {"first": "rs1", "second": "rs2"}
    people = [f"P{number}" for number in range(200)]
    return {n: pd.DataFrame(x, people).add_prefix(prefixes.get(n, n)) for n, x in values.items()}


@pytest.fixture(scope="module")
def result(views):
    return alois.modules(views, rank=1, restarts=2, permutations=199)


def assert_parts(result, origins):
    saved = SavedModel.saved_in(result)
    assert list(result.modules["origin"]) == origins
    assert [view.name for view in saved.views if view.is_fitted] == ["expr", "mri"]
    assert saved.factors.loadings.shape == (origins.count("factor"), 40)
    assert saved.scan.weights.shape == (origins.count("scan"), 40)
    prior = saved.factors.projection.prior
    np.testing.assert_allclose(prior, prior.T, atol=1e-6)
    assert saved.factors.projection.loadings.any(axis=1).all()


def test_the_factor_model_holds_neither_loci_nor_scanned_views(result):
    assert_parts(result, ["factor", "scan", "scan"])
    assert list(result.modules["views"]) == ["expr, mri", "expr, first", "expr, second"]


def test_a_model_of_format_2_is_split_in_the_same_way():
    saved = alois.load(FIXTURES / "format_2" / "modules_scan" / "result")
    assert_parts(saved, ["factor", "factor", "scan"])


def test_apply_scores_both_kinds_without_genotypes_and_says_which_is_which(result, views):
    applied = alois.apply(result, view={name: views[name] for name in ("expr", "mri")})
    assert list(applied.fitted_modules["origin"]) == ["factor", "scan", "scan"]
    pd.testing.assert_frame_equal(applied.scores, result.scores, atol=1e-4)


def test_a_view_that_was_only_scanned_says_nothing_of_any_score(result, views):
    applied = alois.apply(result, view={"first": views["first"]})
    assert not applied.scores.iloc[:, 1:].to_numpy().any()


def test_every_module_of_format_1_is_a_factor():
    modules = alois.load(FIXTURES / "format_1" / "modules" / "result").modules
    assert list(modules["origin"]) == ["factor", "factor"]


def test_the_joint_equations_give_each_models_own_scores_in_any_order():
    rng = np.random.default_rng(0)

    def draw(*shape):
        return rng.standard_normal(shape, np.float32)

    missing, loadings = rng.random((30, 12)) < 0.2, draw(3, 12)
    panel = ScaledView(draw(30, 12) * ~missing, missing, np.zeros(12))
    factors = Projection(loadings, loadings / 2, np.ones((3, 1)), np.eye(3), draw(12))
    scan = ScanModel(draw(2, 12), draw(2, 3), draw(2, 12))

    z = factors.scores({0: panel}, [12])
    residuals = (panel.values - factors.intercept - z.T @ loadings) * ~missing
    s = scan.weights @ residuals.T + scan.factor_weights @ z
    found = joint_equations(factors, scan, np.array([1, 3, 2, 0])).scores({0: panel}, [12])
    np.testing.assert_allclose(found, [z[1], s[1], s[0], z[0], z[2]], atol=1e-4)
