import base64
import gzip
import socket
import zlib

import numpy as np
import pandas as pd
import pytest

from alois import InputError
from alois.analyses.staging.preprocessing.cleaning import are_profiles
from alois.core.ledger import Ledger
from alois.io.spectra.reading import Roles, read_spectra
from alois.io.spectra.xml import read_xml_spectra

NAMES = ["001", "01", "1"]
MZ = [2000.5, 3000.25, 4500.75, 8000.0]
HEIGHTS = pd.DataFrame([[1.5, 2, 3, 4], [5, 6.5, 7, 8], [9, 10, 11.5, 12]], NAMES, MZ)
SAMPLES = pd.DataFrame({"sample": NAMES, "stage": ["a", "b", "b"], "who": ["x", "y", "y"]})
LONG = HEIGHTS.stack().rename_axis(["sample", "mz"]).reset_index(name="intensity")


def read(source, samples=SAMPLES, ledger=None, **roles):
    return read_spectra(source, samples, Roles("stage", **roles), ledger or Ledger())


def points(name):
    return pd.DataFrame({"M/Z": MZ, "Intensity": HEIGHTS.loc[name].to_numpy()})


def assert_complete(found, names=NAMES):
    assert found.table["sample"].tolist() == names
    assert [one.mz.tolist() for one in found.spectra] == [MZ] * 3
    assert [one.intensity.tolist() for one in found.spectra] == HEIGHTS.to_numpy().tolist()


def write_folder(folder):
    for name in NAMES:
        points(name).to_csv(folder / f"{name}.csv", index=False)
    return folder


def mzml(scans, compression="MS:1000574", level=1):
    def array(values, role):
        packed = base64.b64encode(zlib.compress(np.array(values, "<f8").tobytes())).decode()
        return (
            f'<binaryDataArray><referenceableParamGroupRef ref="g"/><cvParam accession="{role}"/>'
            f"<binary>{packed}</binary></binaryDataArray>"
        )

    spectra = "".join(
        f'<spectrum id="{name}"><cvParam accession="MS:1000511" value="{level}"/>'
        f"<binaryDataArrayList>{array(MZ, 'MS:1000514')}{array(heights, 'MS:1000515')}"
        "</binaryDataArrayList></spectrum>"
        for name, heights in scans.iterrows()
    )
    return (
        '<mzML xmlns="http://psi.hupo.org/ms/mzml"><referenceableParamGroup id="g">'
        f'<cvParam accession="MS:1000523"/><cvParam accession="{compression}"/>'
        f"</referenceableParamGroup><run><spectrumList>{spectra}</spectrumList></run></mzML>"
    )


TABLES = {
    "long": (LONG, False),
    "long, other names": (
        LONG.set_axis(["Spot", "Mass (Da)", "Height"], axis=1).assign(z=1),
        False,
    ),
    "long, with row numbers": (LONG, True),
    "rows": (HEIGHTS.rename_axis("sample"), True),
    "rows, blank corner": (HEIGHTS, True),
    "rows, as R writes": (HEIGHTS.add_prefix("X").rename_axis("id").reset_index(), True),
    "rows, grouped thousands": (HEIGHTS.rename(columns="{:,}".format).rename_axis("id"), True),
    "columns": (HEIGHTS.T.rename_axis("m/z"), True),
    "columns, blank corner": (HEIGHTS.T, True),
}


@pytest.mark.parametrize("layout", TABLES)
@pytest.mark.parametrize("form", ["frame", "csv", "semicolons", "xlsx"])
def test_every_layout_of_table_gives_the_same_spectra(layout, form, tmp_path):
    table, index = TABLES[layout]
    source = table if form == "frame" else tmp_path / ("t.xlsx" if form == "xlsx" else "t.csv")
    if form == "xlsx":
        table.to_excel(source, index=index)
    elif form != "frame":
        table.to_csv(source, index=index, **{"sep": ";", "decimal": ","} if form != "csv" else {})
    assert_complete(read(source))


def test_a_folder_may_mix_forms_and_hold_the_sample_table(tmp_path):
    points("001").to_csv(tmp_path / "001.csv.gz", index=False)
    points("01").to_csv(tmp_path / "01.txt", index=False, header=False, sep=" ")
    (tmp_path / "1.mzML.gz").write_bytes(gzip.compress(mzml(HEIGHTS[2:]).encode()))
    (tmp_path / "README.txt").write_text("Not a spectrum.")
    (tmp_path / "._1.csv").write_bytes(b"\0\5")
    SAMPLES.to_csv(tmp_path / "samples.csv", index=False)
    assert_complete(read(tmp_path, tmp_path / "samples.csv"))


def test_a_workbook_has_one_sheet_a_spectrum_or_one_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "sheets.xlsx") as book:
        for name in NAMES:
            points(name).to_excel(book, sheet_name=name, index=False)
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        LONG.to_excel(book, sheet_name="peaks", index=False)
        SAMPLES.to_excel(book, sheet_name="notes", index=False)
    for file in ("sheets.xlsx", "table.xlsx"):
        assert_complete(read(tmp_path / file))
        assert_complete(read(tmp_path / file, None, new=True))


def test_the_sample_table_may_name_files_by_any_path(tmp_path):
    files = ["a/s.csv", "b/s.csv", "b/t.csv"]
    for name, file in zip(NAMES, files, strict=True):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        points(name).to_csv(tmp_path / file, index=False)
    samples = SAMPLES[["who", "stage"]].assign(file=[r"C:\run\a\s.csv", "raw/b/s.csv", "T.CSV"])
    found = read(tmp_path, samples, subject="who")
    assert_complete(found, ["a/s", "b/s", "t"])
    assert found.table["subject"].tolist() == ["x", "y", "y"]


def test_scans_of_one_file_are_samples_or_replicates(tmp_path):
    (tmp_path / "run.mzML").write_text(mzml(HEIGHTS))
    assert_complete(read(tmp_path / "run.mzML"))
    found = read(tmp_path, pd.DataFrame({"sample": ["run"], "stage": ["a"]}))
    assert_complete(found, ["run#1", "run#2", "run#3"])
    assert set(found.table["subject"]) == {"run"}


@pytest.mark.parametrize("content", ["", "\n", "M/Z,Intensity\n"])
def test_an_empty_file_is_an_empty_spectrum(content, tmp_path):
    (write_folder(tmp_path) / "01.csv").write_text(content)
    assert [len(one.mz) for one in read(tmp_path).spectra] == [4, 0, 4]


@pytest.mark.parametrize("heading", ["Patient ID", "patient_no", "SUBJ", "Donor-Code"])
def test_a_column_of_patients_keeps_replicates_together_unasked(heading):
    ledger = Ledger()
    found = read(LONG, SAMPLES.rename(columns={"who": heading}), ledger)
    assert found.table["subject"].tolist() == ["x", "y", "y"]
    assert heading in ledger.notes[0]


@pytest.mark.parametrize("step", [1, -1])
def test_a_column_that_numbers_the_rows_does_not_hide_the_column_of_people(step):
    samples = SAMPLES.rename(columns={"who": "patient"}).assign(subject_no=[7, 8, 9])
    assert read(LONG, samples.iloc[:, ::step]).table["subject"].tolist() == ["x", "y", "y"]


def test_stages_pick_classes_whatever_their_case():
    ledger = Ledger()
    found = read(LONG, SAMPLES.assign(stage=["qc", "AD", "ad "]), ledger, stages=["Ad"])
    assert found.table["stage"].tolist() == ["Ad", "Ad"]
    assert ledger.dropped()["name"].tolist() == ["001"]


@pytest.mark.parametrize(
    ("table", "samples", "roles", "message"),
    [
        (LONG.astype(object).replace(6.5, "high"), SAMPLES, {}, "'intensity' holds 'high'"),
        (LONG.replace(6.5, np.inf), SAMPLES, {}, "not a finite number"),
        (LONG.set_axis([*"abc"], axis=1), SAMPLES, {}, "no layout of spectra"),
        (LONG.replace(MZ[1], np.nan), SAMPLES, {}, "row 2 has an intensity but no mass"),
        (HEIGHTS.rename(columns="{:,.0f}".format), SAMPLES, {}, "marks for thousands"),
        (pd.concat([LONG, LONG]), SAMPLES, {}, "name of its own"),
        (pd.concat([HEIGHTS, HEIGHTS]), SAMPLES, {}, "more than once"),
        (LONG, SAMPLES.assign(sample=[*"pqr"]), {}, "No ids are shared"),
        (LONG, pd.concat([SAMPLES, SAMPLES]), {}, "more than once"),
        (LONG, SAMPLES, {"subject": "patient"}, "no column 'patient'"),
        (LONG, SAMPLES, {"stages": ["a", "c"]}, "--stages names 'c'"),
        (LONG, SAMPLES, {"batch": ["stage"]}, "is the label"),
        (LONG, SAMPLES.assign(who="x"), {"subject": "who"}, "A person has one stage"),
        (LONG, SAMPLES.replace("x", None), {"subject": "who"}, "has no 'who'"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(table, samples, roles, message):
    with pytest.raises(InputError, match=message):
        read(table, samples, **roles)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (mzml(HEIGHTS)[:-200], "cannot be read as mzML"),
        ("mz,intensity\n1,2\n", "cannot be read as mzML"),
        (mzml(HEIGHTS, compression="MS:1002312"), "Numpress"),
        (mzml(HEIGHTS, level=2), "no MS1 spectrum"),
        (mzml(HEIGHTS.iloc[:, :3]), "unequal numbers"),
        (mzml(HEIGHTS.replace(2, np.nan)), "not a finite number"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_xml_is_refused_with_the_cause(content, message, tmp_path):
    (tmp_path / "a.mzML").write_text(content)
    with pytest.raises(InputError, match=message):
        read_xml_spectra(tmp_path / "a.mzML")


def test_xml_entities_are_not_followed(tmp_path):
    text = mzml(HEIGHTS[:1])
    packed = text.split("<binary>")[1].split("</binary>")[0]
    (tmp_path / "outside").write_text(packed)
    entity = f'<!DOCTYPE mzML [<!ENTITY e SYSTEM "{(tmp_path / "outside").as_uri()}">]>'
    (tmp_path / "a.mzML").write_text(entity + text.replace(packed, "&e;"))
    with pytest.raises(InputError, match="unequal numbers"):
        read_xml_spectra(tmp_path / "a.mzML")


REAL_FILES = {
    "ciphergen_export_i11.csv": (1, True),
    "ciphergen_export_peptide_calibrant.csv": (1, True),
    "maldi_A1-0_A1.mzXML": (1, True),
    "maldi_Koch2024_0.0001.mzML": (1, True),
    "pyteomics_test.mzML": (2, True),
    "pyteomics_test.mzXML": (1, False),
}


def test_every_real_file_is_read_offline(data, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a network call"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a network call"))
    for path in sorted((data / "formats" / "spectra").iterdir()):
        spectra = read(path, None, new=True).spectra
        if path.name in REAL_FILES:
            assert (len(spectra), are_profiles(spectra)) == REAL_FILES[path.name]
        else:  # the toy files all open with one spectrum
            assert spectra[0].mz.tolist() == [1, 2, 3, 4, 5], path.name
            assert spectra[0].intensity.tolist() == [6, 7, 8, 9, 10], path.name


def test_mzml_agrees_with_the_totals_that_it_declares(data):
    [one] = read_xml_spectra(data / "formats/spectra/maldi_Koch2024_0.0001.mzML").values()
    assert (len(one.mz), one.mz[0], one.mz[-1]) == pytest.approx((86835, 1802.533462, 24896.64734))
    assert np.trapezoid(one.intensity, one.mz) == pytest.approx(5401273710.7557)


def test_mzxml_agrees_with_pyteomics(data):
    mzxml = pytest.importorskip("pyteomics.mzxml")
    for name in ("maldi_A1-0_A1.mzXML", "pyteomics_test.mzXML"):
        path = data / "formats" / "spectra" / name
        with mzxml.read(str(path), read_schema=False) as scans:
            [theirs] = [scan for scan in scans if scan["msLevel"] == 1]
        ours = read_xml_spectra(path)[theirs["num"]]
        assert np.array_equal(ours.mz, theirs["m/z array"])
        assert np.array_equal(ours.intensity, theirs["intensity array"])
