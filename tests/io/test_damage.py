"""A cut-off or garbled file is refused, or what is read of it is right."""

import gzip
import tempfile
from functools import cache
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alois
from alois.core.errors import InputError
from tests.io import cohorts
from tests.io.cohorts import allele_counts, matrix, read
from tests.io.saving import save

TABLE = matrix([f"S{n}" for n in range(5)], ["a", "b", "c"]).reset_index()
COUNTS = allele_counts(9, 6).fillna(1)
TEXTS = {
    "series.txt": cohorts.SERIES_MATRIX,
    "data.soft": cohorts.SOFT,
    "data.gct": cohorts.GCT,
    "labels.cls": cohorts.CLS,
    "adni.csv": cohorts.ADNI_EXPRESSION,
    "aseg.stats": cohorts.aseg_stats("bert", 4000.5),
    "g.raw": cohorts.raw_text(COUNTS),
    "g.vcf": cohorts.vcf_text(COUNTS),
    "plain.csv": TABLE.to_csv(index=False),
    "samples.csv": "id,group,age\nGSM1,AD,81.5\nGSM2,CN,70\nGSM3,AD,90-94\n",
    "german.csv": "Title\n\n" + TABLE.to_csv(index=False, sep=";", decimal=",", quoting=2),
    "spaces.txt": TABLE.to_csv(index=False, sep=" "),
}
CHECKSUMMED = ["table.xlsx", "table.zip", "plain.csv.gz", "g.vcf.gz"]
NAMES = [*TEXTS, *CHECKSUMMED, "g.bed", "g.bim", "g.fam"]
GARBAGE = st.one_of(
    st.binary(max_size=3),
    st.sampled_from([b"\n", b"\r", b'"', b",", b"\t", b" ", b";", b"#", b"NA", b"9" * 30, b"-"]),
)


@cache
def whole_files():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save(TABLE, folder, "xlsx"), save(TABLE, folder, "zip")
        cohorts.write_bed(folder / "g.bed", COUNTS)
        anndata.AnnData(TABLE.set_index("id")).write_h5ad(folder / "table.h5ad")
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
    files |= {name: text.encode() for name, text in TEXTS.items()}
    return files | {f"{n}.gz": gzip.compress(files[n], mtime=0) for n in ("plain.csv", "g.vcf")}


def outcome(name, content):
    """The values and the notes, or None for a refusal. Any other error fails the test."""
    with tempfile.TemporaryDirectory() as scratch:
        for other in ("g.bed", "g.bim", "g.fam", "data.gct"):
            Path(scratch, other).write_bytes(whole_files()[other])
        (path := Path(scratch, name)).write_bytes(content)
        try:
            if name in ("labels.cls", "samples.csv"):
                cohort, ledger = read(Path(scratch, "data.gct"), path)
                return cohort.samples, ledger.notes
            known = {} if name == "aseg.stats" else None  # it holds one person
            cohort, ledger = read(path, known=known, min_maf=0, ld_r2=1)
        except InputError:
            return None
    values = cohort.views["v"].values
    if "counted_allele" in (features := cohort.views["v"].features):
        values = (values - 2 * (features["counted_allele"] != "A")).abs()
    return values, ledger.notes


@cache
def truth(name):
    return outcome(name, whole_files()[name])[0]


@pytest.mark.parametrize("name", [*NAMES, "table.h5ad"])
@given(st.data())
def test_a_cut_off_file(name, data):
    whole = whole_files()[name]
    found = outcome(name, whole[: data.draw(st.integers(0, len(whole) - 1))])
    if found is not None and not any("cut off" in note for note in found[1]):
        # Only a cut between two lines can pass unnoticed, and then the rest is right.
        part = found[0].dropna(how="all")
        if name == "adni.csv" and not part.columns.isin(truth(name).columns).any():
            return  # cut above its header, the description of the samples is itself a table
        expected = truth(name).loc[part.index, part.columns]
        np.testing.assert_array_equal(*(t.map(_plain).to_numpy() for t in (part, expected)))


def _plain(cell):
    return str(cell).removesuffix(".0")


@pytest.mark.parametrize("name", NAMES)
@given(st.data(), st.integers(0, 4), GARBAGE)
def test_a_garbled_file(name, data, lost, garbage):
    whole = whole_files()[name]
    place = data.draw(st.integers(0, len(whole) - 1))
    found = outcome(name, whole[:place] + garbage + whole[place + lost :])
    if found is not None and name in CHECKSUMMED:
        pd.testing.assert_frame_equal(found[0], truth(name))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    tables = {"scores": TABLE.rename(columns={"id": "sample"})}
    result = alois.Result("modules", tables, {"rank": 3}, {"views": ["v"]}, {"w": np.eye(3)})
    return result.save(tmp_path_factory.mktemp("saved") / "result", report=False)


@given(st.data(), st.booleans(), GARBAGE)
def test_a_damaged_result_folder(saved, data, cut, garbage):
    expected = alois.load(saved)
    path = data.draw(st.sampled_from(sorted(p for p in saved.rglob("*") if p.is_file())))
    whole = path.read_bytes()
    place = data.draw(st.integers(0, len(whole) - 1))
    path.write_bytes(whole[:place] + (b"" if cut else garbage + whole[place + 1 :]))
    try:
        found = alois.load(saved)
    except InputError as refusal:
        assert str(saved) in str(refusal)
    else:
        pd.testing.assert_frame_equal(found.scores, expected.scores)
        assert (found.summary, found.model) == (expected.summary, expected.model)
        np.testing.assert_array_equal(found.arrays["w"], np.eye(3))
    finally:
        path.write_bytes(whole)
