import errno
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.modules.simulation import Planting
from alois.api.result import redraw
from alois.io.results.destination import Destination
from alois.report.options import ReportOptions

VIEWS = Planting(48, {"a": 8, "b": 8}, 1, 1.5).draw(0).views
QUICK = {"restarts": 1, "permutations": 19}
NO_CACHES = shutil.ignore_patterns("__pycache__")


@pytest.fixture(scope="module")
def result():
    return alois.modules(VIEWS, **QUICK)


def test_overwriting_spares_an_input_that_is_part_of_the_result(result, tmp_path):
    scores = result.save(tmp_path / "out", report=False) / "tables" / "scores.tsv"
    with pytest.raises(alois.InputError, match="would be lost"):
        alois.modules(VIEWS | {"c": scores}, output=tmp_path / "out", overwrite=True)
    assert alois.load(tmp_path / "out").scores.equals(result.scores)


@pytest.mark.parametrize("name", ["tables.xlsx", "figures/evidence.svg"])
def test_no_command_replaces_a_users_own_or_edited_file(result, tmp_path, name):
    path = result.save(tmp_path / "out", report=name != "tables.xlsx") / name
    path.write_text("mine")
    with pytest.raises(alois.InputError, match=name):
        redraw(ReportOptions(tmp_path / "out"))
    with pytest.raises(alois.InputError, match=name):
        result.save(tmp_path / "out", overwrite=True, report=False)
    assert path.read_text() == "mine"


def test_a_second_run_on_the_same_output_is_refused_at_the_start(tmp_path):
    with Destination(tmp_path / "out").reserved():
        for _ in range(2):
            with pytest.raises(alois.InputError, match="Another run"):
                alois.modules(VIEWS, output=tmp_path / "out")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_admits_one_run_at_a_time(code, result, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    destination = Destination(tmp_path / "out")
    with destination.reserved():
        for _ in range(2):
            with pytest.raises(alois.InputError, match=r"Another run.*delete '.*lock'"):
                alois.modules(VIEWS, output=tmp_path / "out")
    assert not any(tmp_path.iterdir())
    with destination.reserved():
        result.save(tmp_path / "out", report=False)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_loop_of_links_gets_a_plain_message(tmp_path):
    (tmp_path / "out").symlink_to(tmp_path / "out")
    with pytest.raises(alois.InputError, match="symbolic links"):
        alois.modules(VIEWS, output=tmp_path / "out")


@pytest.mark.parametrize("limit", [100, 20_000])  # met by a finished piece, or by the result
def test_a_full_disk_gets_a_plain_message_and_spares_the_earlier_result(result, tmp_path, limit):
    resource = pytest.importorskip("resource")
    result.save(tmp_path / "out", report=False)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
    try:
        with pytest.raises(alois.InputError, match="Cannot write to"):
            alois.modules(VIEWS, output=tmp_path / "out", overwrite=True, **QUICK)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert alois.load(tmp_path / "out").scores.equals(result.scores)


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # Nothing can be made under a file, even by root.
    package = shutil.copytree(Path(alois.__file__).parent, tmp_path / "alois", ignore=NO_CACHES)
    for folder in [path.parent for path in package.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    shutil.copytree(
        Path(find_spec("pybaselines").origin).parent, tmp_path / "pybaselines", ignore=NO_CACHES
    )
    (tmp_path / "pybaselines" / "__pycache__").touch()
    code = (
        "import alois.analyses.modules.run, alois.analyses.staging.run, "
        "alois.analyses.signatures.run, numpy, pybaselines;"
        "from alois.io.genotypes.checks import tally;"
        "print(alois.__file__, tally(numpy.int8([[0, 2, 2]])))"
    )
    environment = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed == f"{package / '__init__.py'} [[1 0 2]]\n"


def test_a_name_like_a_formula_stays_text_in_a_tsv_and_reads_back(tmp_path):
    risky = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "'=quoted"]
    names = [*risky, "-", "-1.5", "'tis"]
    views = VIEWS | {"a": VIEWS["a"].set_axis(names, axis=1)}
    views = {name: view.rename(index={"P00003": "=me"}) for name, view in views.items()}
    result = alois.modules(views, impute=True, output=tmp_path / "out", no_report=True, **QUICK)
    tables = tmp_path / "out" / "tables"
    cells = {cell for path in tables.iterdir() for cell in re.split("[\t\n]", path.read_text())}
    assert {f"'{name}" for name in (*risky, "=me")} | {"-", "-1.5", "'tis"} <= cells
    assert not {*risky, "=me"} & cells
    for name, table in alois.load(tmp_path / "out").tables.items():
        pd.testing.assert_frame_equal(table, result[name], check_column_type=False)
    again = alois.apply(result, views={"a": tables / "imputed_a.tsv"})
    assert "=me" in set(again.scores["sample"])
    assert again.coverage["found"][0] == len(names)


def test_drawing_from_threads_leaves_matplotlibs_settings_alone(result):
    before = matplotlib.rcParams["font.size"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(result.figure, ["evidence", "convergence", "rank"] * 2))
    assert matplotlib.rcParams["font.size"] == before


def test_no_column_puts_a_donor_on_the_page_whatever_its_name(tmp_path):
    people, donors = VIEWS["a"].index, np.arange(48) // 4
    columns = {
        "proband": people[4 * donors],
        "brain": [f"BB{n + 4100}" for n in donors],
        "who": np.array(list("ABCDEFGHIJKL"), object)[donors] + "_Smith",
        "centre": np.where(donors < 6, "Leiden", "Lund"),
    }
    alois.modules(VIEWS, samples=pd.DataFrame(columns, people), output=tmp_path / "out", **QUICK)
    files = [tmp_path / "out" / "report.html", *(tmp_path / "out" / "figures").iterdir()]
    text = "".join(path.read_text("utf-8") for path in files)
    assert "Leiden" in text
    assert not [name for name in ("P00004", "BB4101", "Smith") if name in text]
