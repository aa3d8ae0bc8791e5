import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alois
from alois.io.results.folder import as_saved, hash_folder


def made(marker="first", **tables):
    tables = {"scores": pd.DataFrame({"sample": ["001", "NA"], "M1": [0.1, np.nan]}), **tables}
    result = alois.Result("modules", tables, {"marker": marker}, arrays={"a": np.arange(3)})
    return as_saved(result)


def save(result, folder, **options):
    return result.save(folder, report=False, **options)


@given(
    st.lists(
        st.tuples(
            st.text(st.characters(codec="utf-8", exclude_characters="\0"))
            | st.sampled_from(["NA", "1", "\r", '"']),
            st.floats(),
            st.floats(width=32),
            st.integers(-(2**62), 2**62),
            st.booleans(),
        ),
        max_size=6,
    )
)
def test_a_table_reads_back_exactly(tmp_path_factory, rows):
    kinds = {"text": object, "double": float, "single": "float32", "whole": int, "flag": bool}
    table = pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
    result = made(all=table, one=table[["text"]])
    loaded = alois.load(save(result, tmp_path_factory.mktemp("result")))
    for name in result.tables:
        pd.testing.assert_frame_equal(loaded[name], result[name], check_exact=True)


def test_overwrite_replaces_only_a_result(tmp_path):
    out = save(made(), tmp_path / "out")
    with pytest.raises(alois.InputError, match="--overwrite"):
        save(made("second"), out)
    (out / "tables" / "mine.txt").write_text("notes")
    with pytest.raises(alois.InputError, match=r"tables/mine\.txt"):
        save(made("second"), out, overwrite=True)
    (out / "tables" / "mine.txt").rename(tmp_path / "mine.txt")
    save(made("second"), out, overwrite=True)
    assert alois.load(out).summary["marker"] == "second"
    for folder in tmp_path, tmp_path / "mine.txt", tmp_path / "mine.txt" / "below":
        with pytest.raises(alois.InputError):
            save(made(), folder, overwrite=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.txt", "out"]


def test_the_current_folder_can_be_the_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(made(), ".")
    save(made("second"), ".", overwrite=True)
    assert sorted(os.listdir()) == ["model", "run.json", "tables"]
    assert alois.load(".").summary["marker"] == "second"


def test_a_full_disk_leaves_the_earlier_result_whole(tmp_path, monkeypatch):
    out = save(made(), tmp_path / "out")
    before = hash_folder(tmp_path)

    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", full)
    for folder in out, tmp_path / "new":
        with pytest.raises(alois.InputError, match="No space left"):
            save(made("second"), folder, overwrite=True)
    assert hash_folder(tmp_path) == before
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("fatal_rename", range(1, 7))
def test_a_kill_at_any_rename_leaves_one_whole_result(
    tmp_path, monkeypatch, in_place, fatal_rename
):
    out = save(made(), tmp_path / "live" / "out")
    monkeypatch.chdir(out if in_place else tmp_path)
    renames = []

    def watched(real):
        def rename(*arguments):
            renames.append(arguments)
            if len(renames) == fatal_rename:  # the disk as a kill would leave it now
                shutil.copytree(tmp_path / "live", tmp_path / "killed")
            return real(*arguments)

        return rename

    with monkeypatch.context() as patch:
        for name in "rename", "replace":
            patch.setattr(Path, name, watched(getattr(Path, name)))
        save(made("second"), out, overwrite=True)
    monkeypatch.chdir(tmp_path)
    killed = len(renames) >= fatal_rename
    found = alois.load(tmp_path / "killed" / "out" if killed else out)
    assert found.summary["marker"] == ("first" if killed else "second")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer alois"),
        ({"format": "other"}, "another program"),
        ({"notes": ["x"]}, "damaged"),
    ],
)
def test_a_newer_foreign_or_damaged_folder_has_its_own_message(tmp_path, command, change, message):
    manifest = save(made(), tmp_path / "out") / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    status, printed = command("report", tmp_path / "out")
    assert status == 2
    assert message in printed
