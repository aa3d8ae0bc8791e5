"""Figures of samples, drawn from the masked result and held against the unmasked tables."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import alois
from alois.analyses.signatures.groups import choose_groups
from alois.api.result import public_result
from alois.core.ledger import Ledger
from alois.prepare.fitted_people import FittedPeople
from alois.report.drawing.marks import Image, Shape
from alois.report.style import BLUES, WHITE, as_rgb, shades, signed_shades
from tests.drawing import areas_in, color_beside, sheet_of, texts_of
from tests.reports import outline_of

NAMED = ["Control"] * 10 + ["AD"] * 12 + [None] * 2
DONORS = [f"B10{n}" for n in range(41, 47) for _ in range(4)]


@pytest.fixture(scope="module", params=[NAMED, DONORS], ids=["named groups", "donors"])
def group_of(request):
    """Ids that sort neither by row nor by group."""
    random = np.random.default_rng(0)
    ids = pd.Index([f"brain{n}" for n in random.permutation(24)], name="sample")
    return pd.Series(request.param, ids, name="group").iloc[random.permutation(24)]


@pytest.fixture(scope="module")
def result(run, study, group_of):
    """The table `groups` is reversed, so that only its ids can join it to the others."""
    result = run(data=study.values.set_axis(group_of.index), samples=group_of.reset_index())
    return replace(result, tables=result.tables | {"groups": result["groups"].iloc[::-1]})


def drawn(result, name):
    return sheet_of(result, outline_of(result), name)


def legend_of(sheet, result):
    """The colour that the legend gives each true level, in its order. None is "no group"."""
    true, shown = (r.summary["groups"]["sizes"] for r in (result, public_result(result)))
    labels = {level: label for (level, _), (label, _) in zip(true, shown, strict=True)}
    if "no group" in texts_of(sheet):
        labels[None] = "no group"
    colors = {level: color_beside(sheet, label) for level, label in labels.items()}
    assert len(set(colors.values())) == len(colors)
    assert not set(DONORS) & set(texts_of(sheet))
    return colors


def levels_of(group_of, samples):
    return [None if pd.isna(level) else level for level in group_of[samples]]


def assert_cells(sheet, number, expected):
    """The image of this number has these RGB bytes, each enlarged to a whole number of pixels."""
    image = [mark for mark in sheet.marks if isinstance(mark, Image)][number]
    pixels = (255 * imread(BytesIO(image.png))).round()
    down, across = np.floor_divide(pixels.shape, expected.shape)[:2]
    np.testing.assert_array_equal(pixels, expected.repeat(down, axis=0).repeat(across, axis=1))


def assert_strip(sheet, number, result, levels):
    colors = legend_of(sheet, result)
    assert_cells(sheet, number, as_rgb([colors[level] for level in levels])[None])


def test_each_sample_is_a_bar_of_its_score_in_its_groups_colour(
    monkeypatch, result, study, group_of
):
    data = study.values.set_axis(group_of.index)
    monkeypatch.setattr(
        FittedPeople, "recognise", lambda self, views, ids: np.zeros(len(ids), bool)
    )
    applied = alois.apply(result, data, samples=group_of.reset_index())
    for one in (result, applied):
        scores = one.scores.set_index("sample")
        featured = [module for module in scores if f"{module}_profile" in one.figures]
        assert len(featured) >= 2
        for module in featured:
            sheet = drawn(one, f"{module}_profile")
            colors = legend_of(sheet, one)
            places = map(list(colors).index, levels_of(group_of, scores.index))
            places, heights = zip(*sorted(zip(places, scores[module], strict=True)), strict=True)
            bars = sorted(areas_in(sheet), key=lambda bar: bar.points[0, 0])
            assert [bar.color for bar in bars] == [list(colors.values())[n] for n in places]
            assert [bar.points[2, 1] for bar in bars] == pytest.approx(heights, abs=1e-6)


def test_the_hinton_diagram_has_a_square_for_each_score(result, group_of):
    sheet, scores = drawn(result, "hinton"), result.scores.set_index("sample")
    places = [*map(list(legend_of(sheet, result)).index, levels_of(group_of, scores.index))]
    scores = scores.iloc[np.argsort(places, kind="stable")]
    assert_strip(sheet, 0, result, levels_of(group_of, scores.index))

    scores = scores - scores.mean() * scores.columns.str.startswith("NMF")
    signs = {WHITE: 1, "#000000": -1}
    squares = sorted(
        (*box.mean(axis=0)[::-1].round(6), signs[mark.color] * np.ptp(box[:, 0]) ** 2)
        for mark in sheet.marks
        if isinstance(mark, Shape) and mark.color in signs
        for box in mark.parts
    )
    areas = np.array(squares)[:, 2].reshape(6, 24).T
    np.testing.assert_allclose(areas / np.abs(areas).max(), scores / scores.abs().max(), atol=1e-6)


def test_the_consensus_map_is_its_table_under_the_groups_of_its_rows(result, group_of):
    sheet, table = drawn(result, "consensus"), result["consensus"].set_index("sample")
    assert table.shape == (24, 24)
    assert not table.index.is_monotonic_increasing
    assert_strip(sheet, 0, result, levels_of(group_of, table.index))
    assert_cells(sheet, 1, shades(BLUES, table))


def test_each_sorted_map_is_its_table_under_the_groups_by_falling_score(result, group_of):
    sheet, scores = drawn(result, "sorted_data"), result.scores.set_index("sample")
    table = result["sorted_data"].set_index(["module", "gene_bin"])
    limit = np.quantile(table.abs(), 0.99)
    for number, module in enumerate(["NMF1", "NMF2", "NMF3"]):
        samples = scores[module].sort_values(ascending=False, kind="stable").index
        assert_strip(sheet, 2 * number, result, levels_of(group_of, samples))
        assert_cells(sheet, 2 * number + 1, signed_shades(table.loc[module] / limit))


@pytest.mark.parametrize("reference", [None, "B1041"])
def test_the_note_on_the_groups_names_them_unless_they_may_be_donors(reference):
    def notes(levels, reference):
        ledger = Ledger()
        choose_groups(pd.DataFrame({"source": levels}), "source", None, ledger, reference)
        return " ".join(ledger.notes), " ".join(ledger.public_notes)

    private, shown = notes(DONORS[:9] + DONORS[-1:], reference)
    assert "B1042" in private
    assert "B104" not in shown
    private, shown = notes(NAMED, reference and "Control")
    assert "'AD' were taken as the cases" in private
    assert shown == private
