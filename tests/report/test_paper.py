"""Figures for a journal, and covariates on request."""

import io
import re
from pathlib import Path

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from PIL import Image

import alois
from alois.interpret.report.covariate_plots import covariate_plots_of
from alois.io.results.folder import hash_folder
from alois.report import render
from alois.report.drawing.axes import Axis
from alois.report.drawing.charts import chart
from alois.report.drawing.colors import Colors
from alois.report.drawing.layout import PRINT_SCALE, Layout
from alois.report.drawing.marks import Text
from alois.report.drawing.paper import as_figure
from tests.drawing import WIDTHS, faults_of, texts_of
from tests.reports import outline_of, public, shared_outline

FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")


@pytest.fixture
def folder(fitted, tmp_path):
    return fitted.save(tmp_path / "out", report=False)


def test_files_have_the_columns_width_and_real_fonts(folder, command):
    line = ("report", folder, "--width", "single,double,120", "--figure", "evidence")
    assert command(*line)[0] == 0
    for width in 89, 183, 120:
        pdf = (folder / f"figures/evidence_{width}mm.pdf").read_bytes()
        points = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1])
        assert points / 72 * 25.4 == pytest.approx(width)
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf
        png = Image.open(folder / f"figures/evidence_{width}mm.png")
        assert png.info["dpi"][0] == pytest.approx(300, abs=0.01)
        assert png.width == pytest.approx(300 * width / 25.4, abs=1)
    assert len(list(folder.glob("figures/*mm.*"))) == 6
    before = hash_folder(folder)
    assert command(*line)[0] == 0
    assert hash_folder(folder) == before


def test_text_in_print_is_from_five_to_seven_points(planted):
    layout = render.layout_for(shared_outline(planted), 89)
    sheets = [plot.draw(layout) for plot in render.plots(shared_outline(planted)).values()]
    sizes = {PRINT_SCALE * m.size for sheet in sheets for m in sheet.marks if isinstance(m, Text)}
    assert 5 <= min(sizes) < max(sizes) < 7.3


def test_python_gives_real_fonts_whatever_the_users_settings(fitted, tmp_path):
    with matplotlib.rc_context({"pdf.fonttype": 3, "savefig.bbox": "tight", "text.usetex": True}):
        figure = fitted.figure("variance", width="single")
        figure.savefig(tmp_path / "a.pdf")
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()
    assert figure.get_figwidth() == pytest.approx(89 / 25.4)
    with pytest.raises(alois.InputError, match="single, double, or millimetres"):
        fitted.figure("variance", width=3.5)


def test_figures_for_a_paper_are_part_of_the_result_until_they_are_edited(fitted, folder, command):
    line = ("report", folder, "--format", "pdf", "--figure", "rank")
    pdf = folder / "figures/rank_183mm.pdf"
    assert command(*line)[0] == command("report", folder)[0] == 0
    written = pdf.read_bytes()
    pdf.write_text("mine")
    status, printed = command(*line)
    assert (status, pdf.read_text()) == (2, "mine") and pdf.name in printed
    with pytest.raises(alois.InputError, match=pdf.name):
        fitted.save(folder, overwrite=True, report=False)
    pdf.write_bytes(written)
    fitted.save(folder, overwrite=True, report=False)
    assert not pdf.exists()


def test_a_letter_that_the_font_lacks_is_seen_and_named(fitted, folder, command):
    with pytest.warns(UserWarning, match="'知', '認'"):
        figure = fitted.figure("M1", covariate="diagnosis")
    assert "\ufffd\ufffd (n = 20)" in [text.get_text() for text in figure.axes[-1].texts]
    line = ("--covariate", "diagnosis", "--figure", "M1_by_diagnosis", "--format", "pdf")
    status, printed = command("report", folder, *line)
    assert status == 0 and "Note: The font lacks '知', '認'" in printed
    assert "認知" in (folder / "figures/M1_by_diagnosis.svg").read_text("utf-8")


@pytest.mark.parametrize("font", ["dejavu serif", str(FONTS / "DejaVuSerif.ttf")])
def test_another_font_is_embedded(fitted, tmp_path, font):
    fitted.figure("rank", font=font).savefig(tmp_path / "a.pdf")
    assert b"DejaVuSerif" in (tmp_path / "a.pdf").read_bytes()


def test_a_font_that_cannot_be_embedded_as_truetype_is_refused(fitted, tmp_path):
    font = FontBuilder(1000, isTTF=False)
    font.setupGlyphOrder([".notdef"])
    font.setupCharacterMap({})
    font.setupCFF("Outline", {}, {".notdef": T2CharStringPen(500, None).getCharString()}, {})
    font.setupHorizontalMetrics({".notdef": (500, 0)})
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Outline", "styleName": "Regular"})
    font.setupOS2()
    font.save(tmp_path / "outline.otf")
    with pytest.raises(alois.InputError, match="no TrueType outlines"):
        fitted.figure("rank", font=str(tmp_path / "outline.otf"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--figure nothing", "There is no figure 'nothing'"),
        ("--format tiff", "one of pdf, png, svg"),
        ("--width 5", "millimetres from 80 to 300"),
        ("--font Nonesuch", "'Nonesuch' is not installed"),
        (f"--font {__file__}", "not a font's file"),
        ("--module M1", "goes with --covariate"),
        ("--covariate site --module M99", "There is no module 'M99'"),
        ("--covariate height", "It has 'diagnosis'"),
        ("--covariate born", "is a date"),
    ],
)
def test_a_bad_request_gets_its_cause_and_changes_nothing(folder, command, options, message):
    before = hash_folder(folder)
    status, printed = command("report", folder, *options.split(maxsplit=3))
    assert status == 2 and message in printed
    assert hash_folder(folder) == before


def test_any_covariate_joins_the_page(folder, command):
    asked = ("--covariate", "weight, kg", "--covariate", "site", "--module", "M2")
    assert command("report", folder, *asked)[0] == 0
    names = {path.name for path in folder.glob("figures/*_by_*")}
    assert names == {"M2_by_weight_kg.svg", "M2_by_site.svg"}
    page = (folder / "report.html").read_text("utf-8")
    assert "The score of M2 by site. It was adjusted for" in page


def test_no_covariate_on_request_singles_out_a_person(fitted):
    texts = []
    for name in "diagnosis", "site", "weight, kg", "survival (years, died)", "proband":
        try:
            (plot,) = covariate_plots_of(public(fitted), name, ["M1"])
        except alois.InputError:
            assert name == "proband"
            continue
        for layout in (render.layout_for(outline_of(fitted), width) for width in WIDTHS):
            sheet = plot.draw(layout)
            assert faults_of(sheet, layout) == []
            texts += texts_of(sheet)
    assert {"north (n = 30)", "south (n = 29)", "Share without the event"} <= set(texts)
    people = "|".join(map(re.escape, fitted.scores["sample"]))
    assert not re.search(f"Lone|FAM|{people}", " ".join(texts))


@pytest.mark.parametrize("log", [False, True])
def test_a_panel_obeys_new_labels_and_limits(log):
    panel = chart(Layout(Colors()), 4, 3, Axis((1, 100), "Old", log=log), Axis((0, 1), "Share"))
    panel.line([10, 20], [0.2, 0.8], "#123456")
    figure = as_figure(panel.sheet, panel.sheet.width)
    axes, whole = figure.axes
    axes.set_xlabel("New")
    axes.set_xlim(10, 20)
    figure.savefig(io.BytesIO(), dpi=72)
    shown = [text.get_text() for text in whole.texts if text.get_visible()]
    assert {"New", "Share"} <= set(shown) and not {"Old", "100"} & set(shown)
    line = whole.patches[-1]
    ends = line.get_transform().transform(line.get_path().vertices)[:, 0]
    assert ends == pytest.approx(axes.bbox.intervalx)
