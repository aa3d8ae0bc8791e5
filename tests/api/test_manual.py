"""The demo, and every example in the manual, in one folder."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import alois
from alois.analyses import ANALYSES
from tests.drawing import layout_faults
from tests.reports import outline_of

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# The demo has run each analysis in full. An example's own flags overrule these.
QUICKER = {
    "modules": "--restarts=1 --permutations=999",
    "signatures": "--restarts=5",
    "predict": "--repeats=1 --folds=2 --trees=20 --permutations=99",
    "staging": "--repeats=1 --folds=2 --trees=20 --permutations=99",
    "progression": "--repeats=1 --folds=2",
    "course": "--subtypes=2",
}


def examples(page):
    blocks = re.findall(r"^```(bash|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [(kind, code) for kind, code in blocks if kind == "python" or code.startswith("alois")]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "demo"
    return folder, alois.demo(output=folder)


def test_the_demo_finds_what_was_planted_and_feeds_the_forecast(demo):
    folder, results = demo
    assert all((folder / name / "report.html").stat().st_size > 10_000 for name in ANALYSES)
    assert (results["modules"].modules["q"] < 0.05).sum() == 4
    assert "baseline:modules" in results["progression"].inputs


def test_no_page_or_figure_of_the_demo_holds_a_participant_id(demo):
    folder, results = demo
    for name, result in results.items():
        table = next(result[t] for t in ("scores", "predictions", "stages") if t in result.tables)
        people = re.compile("|".join(rf"\b{re.escape(p)}\b" for p in table.iloc[:, 0].unique()))
        for path in folder / name / "report.html", *(folder / name / "figures").iterdir():
            text = re.sub(r"base64,[^\"']*", "", path.read_text("utf-8"))
            assert not people.search(text), path


@pytest.mark.parametrize("name", ANALYSES)
def test_no_figure_of_the_demo_is_clipped_or_crowded_at_any_width(demo, name):
    result = demo[1][name]
    assert layout_faults(result, outline_of(result)) == {}


def test_the_demo_overwrites_no_file_of_the_users(tmp_path, command):
    mine = tmp_path / "inputs" / "modules" / "mri.csv"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert command("demo", "modules", "-o", tmp_path, "--overwrite")[0] == 2
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_the_examples_run(page, demo, command, tmp_path, monkeypatch):
    shutil.copytree(demo[0], tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for kind, code in examples(page):
        if kind == "python":
            exec(code, namespace)
            continue
        for line in filter(None, code.replace("\\\n", " ").splitlines()):
            name, *words = shlex.split(line, comments=True)[1:]
            quicker = [x for x in QUICKER.get(name, "").split() if x.split("=")[0] not in words]
            status, printed = command(name, *quicker, *words)
            assert status == 0, printed


@pytest.mark.parametrize("name", ["reference.md", "tables.md"])
def test_the_reference_is_current(name):
    tool = runpy.run_path(str(ROOT / "tools" / "write_reference.py"))
    written = (ROOT / "docs" / name).read_text("utf-8")
    assert written == tool["PAGES"][name](), "run tools/write_reference.py"


def test_the_citation_gives_this_version():
    assert f"\nversion: {alois.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
