import io
import json
import runpy
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import colormaps
from matplotlib.cbook import boxplot_stats
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from PIL import Image, ImageFilter

from alois.interpret.report import covariate_plots
from alois.interpret.report.covariate_plots import covariate_plots_of
from alois.interpret.report.inference.plots import forest
from alois.io.results.folder import read_manifest
from alois.report import render, style
from alois.report.drawing.axes import Axis
from alois.report.drawing.labels import FONT, fit, text_width, wrap
from alois.report.drawing.marks import Box, as_png
from alois.report.drawing.paper import as_figure
from alois.report.drawing.sheet import Sheet
from alois.report.drawing.svg import as_svg
from tests.drawing import WIDTHS, color_beside, faults_of, sheet_of, texts_of
from tests.report.test_browser import chromium
from tests.reports import shared_outline

ROOT = Path(__file__).parents[2]


def every_mark():
    sheet = Sheet(4, 3)
    sheet.boxes([0.1, 0.3], [0.1, 0.2], [0.6, 0.9], [0.5, 0.7], ["#0072B2", "#D55E00"], alpha=0.5)
    sheet.lines(1.1, 0.2, 2.5, 0.6, "#000000", 3, dashed=True)
    sheet.curve([2.6, 3.3, 3.9], [0.1, 1.2, 0.1], "#009E73", 5, clip=Box(2.7, 3.7, 0.2, 0.8))
    sheet.dots([0.3, 0.8], [1.1, 1.2], "#332288", 14)
    sheet.circles(1.5, 1.1, "#882255", 25, 3, inside="#E69F00")
    sheet.cells(Box(0.2, 1.4, 1.6, 2.8), style.signed_shades([[-1, 0.5], [np.nan, 1], [0, 0.2]]))
    sheet.text(3, 1.3, "Ends", size=20, align="right", bold=True, color="#D55E00")
    sheet.text(2, 2.2, "Turned", size=20, align="center", turn=90)
    sheet.text(2.6, 2.7, "Slanted", size=20, turn=30)
    return sheet


def test_a_browser_and_matplotlib_draw_the_same_picture(planted, tmp_path):
    with chromium(tmp_path) as browser:
        browser.set_window_size(1000, 900)
        for sheet in every_mark(), sheet_of(planted, shared_outline(planted), "M1_brain"):
            (path := tmp_path / f"{sheet.width}.svg").write_text(as_svg(sheet), "utf-8")
            browser.get(path.as_uri())
            as_figure(sheet, sheet.width).savefig(drawn := io.BytesIO(), dpi=96)
            ours = Image.open(drawn).convert("RGB")
            theirs = Image.open(io.BytesIO(browser.get_screenshot_as_png())).crop(
                (0, 0, *ours.size)
            )
            a, b = (
                np.asarray(picture.convert("RGB").filter(ImageFilter.GaussianBlur(3)), float)
                for picture in (ours, theirs)
            )
            assert a.std() > 20
            assert np.abs(a - b).max() < 50


def test_both_outputs_hold_the_same_text_in_the_same_places(planted):
    sheet = sheet_of(planted, shared_outline(planted), "forest")
    found = ElementTree.fromstring(as_svg(sheet)).findall("{*}text")
    drawn = as_figure(sheet, sheet.width).axes[-1].texts
    assert [one.text for one in found] == [one.get_text() for one in drawn] == texts_of(sheet)
    places = [(float(one.get("x")) / 72, float(one.get("y")) / 72) for one in found]
    np.testing.assert_allclose(places, [one.get_position() for one in drawn], atol=1e-3)


def test_a_panels_axes_take_its_own_units(fitted):
    figure, table = fitted.figure("convergence", width="single"), fitted["convergence"]
    line = next(p for p in figure.axes[-1].patches if len(p.get_path()) == len(table))
    np.testing.assert_allclose(
        figure.axes[0].transData.transform(table[["sweep", "objective"]]),
        line.get_transform().transform(line.get_path().vertices),
    )


def test_a_report_needs_no_matplotlib_and_has_the_same_bytes_in_any_process(fitted, tmp_path):
    fitted.save(tmp_path / "out", report=False)
    code = (
        "import alois, sys; alois.load('out').save('copy'); sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
    fitted.save(tmp_path / "again")
    first, second = (read_manifest(tmp_path / name)["files"] for name in ("copy", "again"))
    drawn = [name for name in first if name.endswith((".svg", ".html", ".xlsx"))]
    assert {name: first[name] for name in drawn}.items() <= second.items()


def test_widths_are_the_fonts():
    tool = runpy.run_path(str(ROOT / "tools" / "font_widths.py"))
    assert json.loads(tool["TABLE"].read_text()) == tool["widths"]()
    for weight in "normal", "bold":
        font = FontProperties(family=FONT, size=8, weight=weight)
        text = "|Aβ42 ≥ 1,700 in hippocampus…|"
        real = text_to_path.get_text_width_height_descent(text, font, False)[0] / 72
        assert text_width(text, 8, weight == "bold") == pytest.approx(real, rel=0.02)


@given(st.text(max_size=80), st.floats(0.3, 3))
def test_text_fits_its_room_and_stays_text(text, room):
    assert all(text_width(line) <= room for line in [fit(text, room), *wrap(text, room)])
    sheet = Sheet(1, 1)
    sheet.text(0, 0, text)
    found = ElementTree.fromstring(as_svg(sheet)).findall("{*}text")
    assert [one.text for one in found] == texts_of(sheet)


@given(st.floats(-1e7, 1e7), st.floats(1e-4, 1e7), st.floats(1, 8))
def test_ticks_are_distinct_and_say_where_they_stand(low, span, inches):
    axis = Axis((low, low + span))
    ticks = axis.marked(scale := axis.scale(0, inches), vertical=False)
    assert len(ticks) >= 2
    read = [float(text.replace(",", "")) for text in ticks.values()]
    np.testing.assert_allclose(scale(read), scale(list(ticks)), atol=1e-3)


@given(st.lists(st.floats(-99, 99).map(lambda x: round(x * 8) / 8), min_size=3, max_size=40))
def test_boxes_are_tukeys(values):
    box = boxplot_stats(np.array(values))[0]
    expected = [box[key] for key in ("whislo", "q1", "med", "q3", "whishi")]
    assert covariate_plots._five_numbers(np.sort(values)) == pytest.approx(expected)


def test_ramps_and_images_are_as_their_sources():
    values = np.linspace(0, 1, 256)
    for ramp, name in (style.DIVERGING, "RdBu_r"), (style.BLUES, "Blues"):
        colors = style.shades(ramp, values)
        assert np.abs(colors - 255 * colormaps[name](values)[:, :3]).max() < 1
    pixels = colors.reshape(8, 32, 3)
    assert (np.asarray(Image.open(io.BytesIO(as_png(pixels)))) == pixels).all()


def test_the_check_of_layouts_sees_faults(planted):
    sheet = Sheet(1, 1)
    for x, text in (0.1, "first"), (0.2, "second"), (0.9, "third"):
        sheet.text(x, 0.5, text)
    assert faults_of(sheet, render.layout_for(shared_outline(planted))) == [
        "outside: third",
        "first on second",
    ]


@pytest.mark.parametrize("width", WIDTHS)
def test_a_long_estimate_is_not_cut(planted, width):
    rows = planted.tables["models"].query("outcome == 'marker 1'")
    rows = rows.assign(effect=-1119586.0, low=-1135375.0, high=-1103798.0)
    layout = render.layout_for(shared_outline(planted), width)
    sheet = forest([("icv", rows)], {"M1": "M1 (a long name up)", "M2": "M2"}, layout)
    assert "-1,119,586 (-1,135,375 to -1,103,798)" in " ".join(texts_of(sheet))
    assert faults_of(sheet, layout) == []


def test_a_forest_of_large_odds_ratios_still_tells_them_apart(planted):
    rows = planted.tables["models"].query("measure == 'odds ratio'").head(2)
    rows = rows.assign(effect=[150.0, 600.0], low=[80.0, 300.0], high=[300.0, 1200.0], note="")
    layout = render.layout_for(shared_outline(planted))
    sheet = forest([("diagnosis", rows)], {"M1": "M1", "M2": "M2"}, layout)
    assert {"1,000", "1000"} & set(texts_of(sheet))


def test_a_group_and_a_view_have_one_color_in_every_figure(planted):
    content, layout = shared_outline(planted), render.layout_for(shared_outline(planted))
    pairs, found = sheet_of(planted, content, "score_pairs"), set()
    for level in "control", "MCI", "dementia":
        boxes = [plot.draw(layout) for plot in covariate_plots_of(planted, "diagnosis")]
        boxes.append(sheet_of(planted, content, "M1_covariates"))
        colors = {color_beside(sheet, f"{level} (n = 40)", 1) for sheet in boxes}
        assert colors == {color_beside(pairs, level, -1)}
        found |= colors
    assert len(found) == 3
    assert color_beside(pairs, "control", -1) == style.PALETTE[0]
    titled = [sheet_of(planted, content, name) for name in ("loadings", "M2_members", "M1_brain")]
    titles = [next(t for t in texts_of(sheet) if t.startswith("mri")) for sheet in titled]
    assert len({color_beside(s, title, -1) for s, title in zip(titled, titles, strict=True)}) == 1


@pytest.mark.parametrize("width", WIDTHS)
def test_the_heat_map_names_each_modules_leading_feature(planted, width):
    texts = texts_of(sheet_of(planted, shared_outline(planted), "loadings", width))
    sizes = planted.tables["loadings"].set_index("feature").query("view != 'mri'")
    leading = sizes[["M1", "M2"]].abs().groupby(sizes["view"]).idxmax()
    assert set(leading.to_numpy().ravel()) <= set(texts)
