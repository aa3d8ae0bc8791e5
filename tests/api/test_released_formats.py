"""Result folders as a released version saved them, from simulated data. Never regenerate them."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import alois
from tests.reports import methods_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAVED = sorted(path.relative_to(FIXTURES).as_posix() for path in FIXTURES.glob("*/*/"))


def inputs_of_apply():
    """Each file in the working directory, as `apply` takes it."""
    if Path("new.csv").exists():
        return ["new.csv"]
    views = [path for path in sorted(Path().glob("*.csv")) if path.stem != "samples"]
    return [*(f"--view={path.stem}={path}" for path in views), "--samples=samples.csv"]


@pytest.mark.parametrize("name", SAVED)
def test_a_released_folder_opens_redraws_and_applies(name, command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / name, tmp_path / name))
    saved = alois.load("result")
    for path in Path("result/tables").iterdir():
        written = pd.read_csv(path, sep="\t", dtype=str)
        assert saved.tables[path.stem][written.columns].shape == written.shape

    assert command("report", "result")[0] == 0
    assert len(list(Path("result/figures").iterdir())) == len(saved.figures) > 0
    assert "Findings" in Path("result/report.html").read_text("utf-8")

    saved.save("resaved", report=False)
    table = "scores" if "scores" in saved.tables else "predictions"
    expected = pd.read_csv("applied.tsv", sep="\t")
    for folder in "result", "resaved":
        assert command("apply", folder, *inputs_of_apply(), "-o", f"from_{folder}")[0] == 0
        found = pd.read_csv(f"from_{folder}/tables/{table}.tsv", sep="\t")
        pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-4)


@pytest.mark.parametrize("name", SAVED)
def test_the_methods_say_so_if_the_steps_were_not_recorded(name):
    text = methods_of(alois.load(FIXTURES / name / "result"))
    assert ("did not record its steps" in text) == name.startswith("format_1")
