import base64
import re
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest

from alois.core.errors import InputError
from alois.core.plurals import count_text
from alois.core.result import ResultData
from alois.report import render
from alois.report.provenance import settings_section
from alois.report.wording import list_text, number_text, p_text
from tests.drawing import layout_faults, sheet_of, texts_of
from tests.interpret.planted import plant
from tests.reports import public, shared_outline, write_shared_report

AWKWARD = {
    "expr": "../x",
    "diagnosis": "<script>alert(1)</script>",
    "dementia": "$x$",
    "process 1": "=1+1",
    "marker 1": "$\\notacommand$ 認知\x07",
}


@pytest.fixture(scope="module")
def awkward():
    def rename(name):
        return AWKWARD.get(name, name.replace("GENE", "SEPT"))

    return plant(2, rename=rename).interpreted()


@pytest.fixture(scope="module")
def folder(awkward, tmp_path_factory):
    path = tmp_path_factory.mktemp("result")
    write_shared_report(awkward, path)
    return path


def texts_in(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_findings_tell_what_was_planted(result):
    findings = " ".join(shared_outline(result).findings)
    assert "M1 is linked to marker 1: its score rises with it" in findings
    for module in "123":
        assert re.search(f"M{module} (is linked )?to marker {module}", findings)
        assert f"M{module} for Process {module}" in findings
    assert "in 3 of 3 modules" in findings
    assert "to sex" not in findings


def test_methods_follow_the_settings(study):
    methods = " ".join(shared_outline(study.interpreted(min_set_size=12, network=None)).methods)
    assert "Sets with 12 to 500 of those genes" in methods
    assert "Desikan" in methods
    assert "Louvain" not in methods


def test_every_kind_of_figure_is_written(folder):
    kinds = ("members", "brain", "covariates", "enrichment", "network_x", "pairs", "hubs")
    expected = {"variance", "loadings", "overlap", "associations", "enrichment"}
    expected |= {"forest", "score_pairs", "summary", "leading"}
    expected |= {f"{module}_{kind}" for module in ("M1", "M2") for kind in kinds}
    assert {re.sub("_+", "_", path.stem) for path in folder.rglob("*.svg")} == expected
    assert {path.name for path in folder.iterdir()} == {"figures", "report.html", "tables.xlsx"}


def test_names_stay_text_and_ids_stay_out(folder):
    page = (folder / "report.html").read_text("utf-8")
    figures = [base64.b64decode(code) for code in re.findall('base64,([^"]+)', page)]
    drawn = {text for figure in figures for text in texts_in(figure)}
    assert {"../x", "<script>alert(1)</script>", "$x$ (n = 40)"} <= drawn
    assert drawn & {"=1+1 up", "=1+1 down"}
    assert page.count("<script") == 1
    assert not re.search(r"PERSON\d|HOSP\d", page + " ".join(drawn))


def test_settings_that_may_name_a_person_stay_off_the_page():
    settings = {"data": "P017.mzML", "view": {"mri": "P017.csv"}, "ignore_columns": ["P018"]}
    applied = ResultData("staging", applied=True, settings=settings | {"result": "fit"})
    shown = settings_section(public(applied)).blocks[0].rows.set_index("option")["value"]
    assert not shown.str.contains("P01").any()
    assert (list(shown.index), shown["result"]) == ([*settings, "result"], "fit")


def test_the_workbook_holds_every_table_with_text_as_text(awkward, folder):
    book = openpyxl.load_workbook(folder / "tables.xlsx")
    assert book.sheetnames[2:] == list(awkward.tables)
    cells = {cell.value: cell.data_type for row in book["enrichment"] for cell in row}
    assert cells["=1+1"] == "s"
    members = pd.read_excel(folder / "tables.xlsx", "members", engine="openpyxl")
    pd.testing.assert_frame_equal(members, awkward.tables["members"], check_dtype=False)
    assert "SEPT2" in [cell.value for cell in book["loadings"]["B"]]


@pytest.mark.parametrize("modules", [2, 40])
def test_no_label_is_clipped_or_covers_another(modules):
    def lengthen(name):
        return name + " with a name that runs on and on" * (name[-1] in "13rs")

    result = plant(modules, rename=lengthen).interpreted()
    content = shared_outline(result)
    names = [name for name in render.plots(content) if not re.match(r"M(?![12]_)", name)]
    assert layout_faults(result, content, names) == {}


@pytest.mark.parametrize("kept", [[], ["M1"]])
def test_no_modules_or_one_without_members_still_make_a_report(study, tmp_path, kept):
    tables = study.result.tables
    empty = study.with_tables(
        scores=tables["scores"][["sample", *kept]],
        loadings=tables["loadings"][["view", "feature", *kept]],
        modules=tables["modules"].head(len(kept)),
        members=tables["members"].head(0),
        variance=tables["variance"].query("module in @kept"),
    ).interpreted()
    write_shared_report(empty, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("listed as a member of M1" in page) == bool(kept)
    assert "The cohort." in page
    assert list(empty.tables["enrichment"].columns[:3]) == ["module", "view", "gene_set"]


def test_annotations_that_say_nothing_of_the_members_are_reported_as_such(study):
    members = set(study.result.tables["members"]["feature"])
    others = [gene for gene in study.cohort.views["expr"].values if gene not in members]
    result = study.interpreted(
        gene_sets={"far": others[:40], "near": [min(members), *others[40:60]]},
        network=pd.DataFrame({"gene_a": others[:-1], "gene_b": others[1:]}),
    )
    findings = " ".join(shared_outline(result).findings)
    assert "No module's genes are enriched" in findings
    assert "No module's proteins interact more" in findings
    assert "not significant" in texts_of(sheet_of(result, shared_outline(result), "enrichment"))


def test_figures_are_drawn_from_python_and_in_a_notebook(result, tmp_path):
    plot = render.find_plot(shared_outline(result), "M1_covariates")
    figure = render.draw(plot, render.layout_for(shared_outline(result)))
    figure.savefig(tmp_path / "figure.pdf")
    assert "marker 1" in texts_in(figure._repr_svg_())
    assert "M1_covariates" in render.notebook_html(result, public(result), shared_outline(result))
    with pytest.raises(InputError, match="'variance', 'loadings'"):
        render.find_plot(shared_outline(result), "nothing")


def test_wording():
    p_values = [0.4, 0.0498, 0.0021, 3.24e-8, 0, None]
    assert list(map(p_text, p_values)) == ["0.40", "0.0498", "0.0021", "3.2e-8", "<1e-300", "n/a"]
    assert list(map(number_text, [0.8734, 999.7, -0.0, 2e-7])) == ["0.873", "1,000", "0", "2.00e-7"]
    assert [count_text(1, "module"), count_text(2500, "new person")] == [
        "1 module",
        "2,500 new people",
    ]
    assert [list_text("a"), list_text("abc"), list_text("abcde", 2)] == [
        "a",
        "a, b and c",
        "a, b and 3 more",
    ]
