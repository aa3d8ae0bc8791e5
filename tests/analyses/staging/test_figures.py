"""Figures of people, drawn from the masked result and held against the unmasked tables."""

from dataclasses import replace

import numpy as np
import pytest

import alois
from alois.analyses.staging import schema
from alois.analyses.staging.report.outline import outline
from alois.api.result import public_result
from alois.core.schema import Role
from alois.report.style import MUTED
from alois.simulate.spectra import simulate_spectra
from tests.analyses.staging.conftest import STAGES, stage
from tests.drawing import areas_in, assert_same_points, color_beside, dots_in, lines_in, sheet_of
from tests.reports import outline_of


@pytest.fixture(scope="module")
def inputs():
    """Stages of unequal size, and ids that sort neither by row nor by stage."""
    cohort = simulate_spectra({"control": 15, "MCI": 12, "AD": 9}, peaks=20, effect=2.0)
    numbers = np.random.default_rng(0).permutation(36).repeat(2)
    return cohort.long_table(), cohort.samples.assign(patient=[f"donor{n}" for n in numbers])


@pytest.fixture(scope="module")
def result(inputs):
    return stage(*inputs, stages=STAGES)


@pytest.fixture(scope="module")
def stage_of(inputs):
    return inputs[1].groupby("patient")["stage"].first()


@pytest.fixture(scope="module")
def colors(result):
    legend = drawn(result, "dendrogram")
    colors = {name: color_beside(legend, name) for name in STAGES}
    assert len(set(colors.values())) == len(STAGES)
    return colors


def drawn(result, name):
    return sheet_of(result, outline_of(result), name)


def check_distances(result, stage_of, colors):
    table, masked = result.distances, public_result(result)["distances"]
    ids, aliases = (t[["subject", "training_subject"]].to_numpy().ravel() for t in (table, masked))
    assert not set(ids) & set(aliases)
    assert len(set(zip(ids, aliases, strict=True))) == len(set(ids)) == len(set(aliases)) == 36
    check_curves(drawn(result, "distances"), table, stage_of, colors)


def check_curves(sheet, table, stage_of, colors):
    matrix = table.pivot(index="subject", columns="training_subject", values="distance")
    matrix = matrix[sorted(matrix.columns, key=lambda name: (STAGES.index(stage_of[name]), name))]
    assert matrix.shape == (12, 24)
    for panel, name in enumerate(STAGES):
        curves = np.array([p.points for p in lines_in(sheet, panel) if p.color == colors[name]])
        expected = matrix[stage_of[matrix.index] == name]
        assert curves.shape == (len(expected), 24, 2)
        assert np.allclose(curves[..., 0], np.arange(24) + 0.5)
        assert_same_points(curves[..., 1], expected)
        upright = [p.points[0, 0] for p in lines_in(sheet, panel) if np.ptp(p.points[:, 0]) == 0]
        assert sorted(upright) == pytest.approx([0, 10, 18])  # the axis, and the stages' borders


def test_each_held_out_person_is_one_curve_over_all_training_people(result, stage_of, colors):
    check_distances(result, stage_of, colors)


def give_the_training_people(role, monkeypatch):
    [column] = [c for c in schema.DISTANCES.columns if c.name == "training_subject"]
    wrong = schema.DISTANCES.with_columns(column._replace(role=role))
    tables = tuple(wrong if t == schema.DISTANCES else t for t in schema.SCHEMA.tables)
    monkeypatch.setattr(schema, "SCHEMA", replace(schema.SCHEMA, tables=tables))


def test_people_who_are_declared_as_levels_are_numbered_all_the_same(result, monkeypatch):
    give_the_training_people(Role.LEVEL, monkeypatch)
    shown = public_result(result)["distances"]["training_subject"]
    assert shown.str.fullmatch(r"group \d+").all() and shown.nunique() == 24


@pytest.mark.parametrize("role", [Role.NAME, Role.PRIVATE])
def test_a_wrong_role_for_the_training_people_is_caught(
    result, stage_of, colors, role, monkeypatch
):
    give_the_training_people(role, monkeypatch)
    with pytest.raises((AssertionError, KeyError)) as failure:
        check_distances(result, stage_of, colors)
    assert failure.match("training_subject" if role == Role.PRIVATE else "donor")


def test_one_alias_for_all_training_people_is_caught(result, stage_of, colors):
    masked = public_result(result)
    masked["distances"] = masked["distances"].assign(training_subject="a person")
    sheet = sheet_of(result, outline(masked), "distances")
    with pytest.raises(AssertionError, match=r"\(40, 3, 2\)"):
        check_curves(sheet, result.distances, stage_of, colors)


def test_the_dendrogram_joins_each_merge_at_its_distance(result, stage_of, colors):
    sheet, leaves = drawn(result, "dendrogram"), result.dendrogram_leaves
    tops = {leaf: (place + 0.5, 0) for place, leaf in enumerate(leaves["leaf"])}
    links = []
    for number, merge in enumerate(result.dendrogram.itertuples(), len(leaves)):
        (x0, y0), (x1, y1), height = tops[merge.left], tops[merge.right], merge.distance
        links.append([x0, y0, x0, height, x1, height, x1, y1])
        tops[number] = (x0 + x1) / 2, height
    lines = [p.points.ravel() for p in lines_in(sheet) if len(p.points) == 4 and p.color == MUTED]
    assert len(lines) == 35
    assert_same_points(lines, links)

    filled = [mark for mark in sheet.marks if getattr(mark, "width", None) == 0]
    strip = sorted((box[0, 0], mark.color) for mark in filled for box in mark.parts)
    assert [color for _, color in strip] == [colors[stage_of[name]] for name in leaves["subject"]]


def test_each_person_is_a_dot_or_a_ring_on_every_eigenmatrix(result, stage_of, colors):
    sheet, table = drawn(result, "projections"), result.projections
    for panel, (plane, name) in enumerate((a, b) for a in STAGES for b in STAGES):
        rows = table[(table["eigenmatrix"] == plane) & (table["subject"].map(stage_of) == name)]
        assert len(rows) == (stage_of == name).sum()
        points, dots = rows[["first", "second"]], dots_in(sheet, panel)
        assert_same_points(dots[["x", "y"]], points[rows["held_out"]])
        assert set(dots["color"]) == {colors[name]}
        rings = [p.points[:-1] for p in lines_in(sheet, panel) if p.color == colors[name]]
        assert_same_points(np.mean(rings, axis=1), points[~rows["held_out"]])


def check_stacked_bars(sheet, panel, rows, stage_of, colors):
    people = sorted(
        rows.to_dict("records"),
        key=lambda row: (STAGES.index(stage_of[row["subject"]]), -row[f"p_{row['stage']}"]),
    )
    tops = np.cumsum([[row[f"p_{name}"] for name in STAGES] for row in people], axis=1)
    areas = {part.color: part.points for part in areas_in(sheet, panel)}
    for name, expected in zip(STAGES, tops.T, strict=True):
        corners = areas[colors[name]][1:-1:2]
        np.testing.assert_allclose(corners, np.column_stack([range(36), expected]), atol=1e-6)


def test_each_person_is_one_bar_of_votes(result, stage_of, colors):
    sheet = drawn(result, "votes")
    for panel, model in enumerate(["ee_knn", "manhattan", "default"]):
        rows = result.predictions[result.predictions["model"] == model]
        check_stacked_bars(sheet, panel, rows, stage_of, colors)


def test_apply_draws_each_person_and_counts_each_spectrum(result, inputs, stage_of, colors):
    spectra, samples = inputs
    noise = np.random.default_rng(1).lognormal(0, 0.05, len(spectra))
    remeasured = spectra.assign(intensity=spectra["intensity"] * noise)
    applied = alois.apply(result, remeasured, samples=samples)
    check_stacked_bars(drawn(applied, "probabilities"), 0, applied.predictions, stage_of, colors)

    similarity = applied.quality["likeness"]
    bars = [part.points for part in areas_in(drawn(applied, "likeness"))]
    nearest = np.abs(np.subtract.outer([*similarity], np.mean(bars, axis=1)[:, 0])).argmin(axis=1)
    assert len(nearest) == 72
    heights = np.max(bars, axis=1)[:, 1]
    assert heights == pytest.approx(np.bincount(nearest, minlength=len(bars)), abs=1e-6)
