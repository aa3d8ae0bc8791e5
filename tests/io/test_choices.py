"""Several files, sheets and rows; covariates among the measurements; codes for missing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alois
from alois import InputError
from alois.core import parsers
from alois.io.missing_codes import apparent_codes
from alois.simulate.spectra import simulate_spectra
from tests.io.cohorts import allele_counts, matrix, read, reasons, values_of, write_bed

PEOPLE = [f"S{n}" for n in range(12)]
TABLE = matrix(PEOPLE, "abcdef")
SCORES = pd.DataFrame(
    {"mmse": [*range(19, 31)], "faq": [*range(12)], "moca": [*range(30, 18, -1)]}, TABLE.index
)


def workbook(path, **sheets):
    with pd.ExcelWriter(path, engine="xlsxwriter") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=table.index.name is not None)
    return path


def test_a_view_is_the_same_from_any_pieces(write, tmp_path):
    pieces = TABLE.iloc[:, :3], TABLE.iloc[:5:-1, 2:], TABLE.iloc[:6, 3:].T
    paths = [write(piece.to_csv(), f"part{n}.csv") for n, piece in enumerate(pieces)]
    repeated = parsers.named_sources([f"v={path}" for path in paths])
    for source in (paths, ",".join(map(str, paths)), tmp_path / "part*.csv", repeated):
        pd.testing.assert_frame_equal(values_of(source), values_of(TABLE), check_column_type=False)
    book = workbook(tmp_path / "b.xlsx", left=TABLE.iloc[:, :3], right=TABLE.iloc[:, 3:])
    pd.testing.assert_frame_equal(
        values_of(book, sheet="v=left,right"), values_of(TABLE), check_column_type=False
    )
    with pytest.raises(InputError, match="two values of 'a' for 'S0'"):
        read([TABLE, TABLE + 1])


def test_one_file_a_chromosome_is_one_view(tmp_path):
    counts = allele_counts()
    whole = values_of(write_bed(tmp_path / "all.bed", counts), ld_r2=1)
    write_bed(tmp_path / "chr1.bed", counts.iloc[:, :12])
    write_bed(tmp_path / "chr2.bed", 2 - counts.iloc[::-1, 12:], "GA")
    pd.testing.assert_frame_equal(
        values_of(tmp_path / "chr*", ld_r2=1), whole, check_column_type=False
    )
    write_bed(tmp_path / "chr3.bed", counts.iloc[1:])
    with pytest.raises(InputError, match="different people"):
        read(tmp_path / "chr*.bed")


def test_each_table_has_its_own_pick():
    long = pd.concat([TABLE.assign(visit=n, a=TABLE["a"] + n) for n in (1, 2, 3)])
    cohort, _ = read({"x": long, "y": long}, pick=["visit=1", "y:visit=3"])
    np.testing.assert_allclose(
        cohort.views["y"].values["a"] - cohort.views["x"].values["a"], 2, 1e-5
    )
    assert list(read(long, pick="visit=1,3", split="visit")[0].views) == ["v_1", "v_3"]
    for wrong, cause in (("visit=1,4", "has '4'"), ("z:visit=1", "no column 'z:visit'")):
        with pytest.raises(InputError, match=cause):
            read(long, pick=wrong, split="visit")


def test_visits_and_spectra_take_sheets_and_picks(tmp_path):
    notes = pd.DataFrame({"Read me": ["made up"]})
    visits = pd.DataFrame({"id": np.arange(72) // 2, "t": [0, 2] * 36, "arm": list("xxyyzz") * 12})
    book = workbook(
        tmp_path / "v.xlsx",
        notes=notes,
        data=visits.assign(dx=[0, 1, 0, 0] * 18, m=np.arange(72) % 7),
    )
    line = {"subject": "id", "time": "t", "diagnosis": "dx", "landmark": 0, "horizons": 2}
    with pytest.raises(InputError, match="'notes', 'data': choose with --sheet visits="):
        alois.check(book, modality="c=m", **line)
    found = alois.check(book, modality="c=m", sheet="data", pick="arm=x,z", **line)
    assert found.facts[0] == "24, with 48 visits."
    simulated = simulate_spectra({"CN": 6, "AD": 6}, seed=0)
    book = workbook(tmp_path / "s.xlsx", notes=notes, data=simulated.samples)
    peaks = {
        name: pd.DataFrame(one, columns=["mz", "intensity"])
        for name, one in simulated.spectra.items()
    }
    long = pd.concat(peaks, names=["sample", None]).reset_index(0).reset_index(drop=True)
    kept = list(simulated.samples["sample"][1:])
    options = {"label": "stage", "sheet": "samples=data", "pick": {"sample": kept}}
    assert f"with {len(kept)} spectra" in alois.check(long, samples=book, **options).facts[0]
    spectra = workbook(tmp_path / "peaks.xlsx", notes=notes, peaks=long)
    options["sheet"] = ["samples=data", "spectra=peaks"]
    assert f"with {len(kept)} spectra" in alois.check(spectra, samples=book, **options).facts[0]


def test_a_covariate_may_stand_in_a_views_own_file():
    own = TABLE.assign(scanner=[1, 2, 3] * 4, eTIV=np.arange(12) * 1e4 + 1.4e6)
    samples = [pd.DataFrame({"sex": ["F", "M"] * 6}, TABLE.index), SCORES[["moca"]] + 0.5]
    for view in (own, own.T):
        found = alois.check(view, samples=samples, adjust="scanner,sex,a")
        assert found.inputs["kept"][0] == "12 people x 5 features"
        types = dict.fromkeys(["a", "eTIV", "moca"], "number")
        assert found.types == types | {"scanner": "category", "sex": "category"}
    assert "eTIV" in values_of(own, keep_features="eTIV")


@pytest.mark.parametrize("code", [-999, -4, 88, 97])
def test_a_code_that_stands_apart_is_refused_until_it_is_named(code):
    coded = SCORES.copy()
    coded.iloc[3, 0] = code
    with pytest.raises(InputError, match=f"--missing-codes mmse={code}"):
        read(coded)
    with pytest.raises(InputError, match=f"--missing-codes mmse={code}"):
        alois.check(TABLE, samples=coded, adjust="mmse")
    for named in (code, f"mmse={code},95", {"mmse": [code]}):
        assert values_of(coded, missing_codes=named).isna().sum().to_dict() == {
            "faq": 0,
            "mmse": 1,
            "moca": 0,
        }
    assert values_of(coded, missing_codes="none").loc["S3", "mmse"] == code
    assert read(TABLE, coded)[0].samples["mmse"].count() == 11


def test_a_person_of_nothing_but_codes_is_left_to_the_analysis():
    for table in (TABLE.copy(), SCORES.copy(), TABLE.iloc[:, :2].copy()):
        table.iloc[2] = -999
        view = read(table)[0].views["v"]
        assert (view.values.loc["S2"] == -999).all()
        assert view.kind == "continuous"


@given(st.integers(0, 500), st.sampled_from([(75, 8), (0, 3), (100, 15), (900, 60), (0, 60)]))
def test_ordinary_whole_numbers_are_no_codes(seed, shape):
    assert not apparent_codes(np.random.default_rng(seed).normal(*shape, 80).round())


def test_what_is_no_measurement_is_set_aside(write):
    counts = TABLE.T.rename(index=lambda name: f"gene{ord(name)}").rename_axis("gene")
    extra = counts.assign(**{"S1.Detection Pval": 0.01, "logFC": 1.0, "t": 2.0, "adj.P.Val": 0.5})
    extra.loc["__no_feature"] = extra.loc["N_unmapped"] = np.arange(16) * 1e6
    cohort, ledger = read(write(extra.to_csv()))
    pd.testing.assert_frame_equal(cohort.views["v"].values, values_of(write(counts.to_csv())))
    assert set(reasons(ledger)) == {"__no_feature", "N_unmapped"}
    assert set(reasons(ledger, "row")) == {"S1.Detection Pval", "logFC", "t", "adj.P.Val"}
    with_limits = pd.concat([TABLE, matrix(["LOD"], "abcdef")])
    pd.testing.assert_frame_equal(values_of(with_limits), values_of(TABLE))


def test_errors_and_merged_cells_of_a_workbook(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "b.xlsx", engine="xlsxwriter") as writer:
        TABLE.assign(group="").to_excel(writer, sheet_name="s", startrow=1, startcol=1)
        for cells, label in (("I3:I8", "AD"), ("I9:I14", "CN")):
            writer.sheets["s"].merge_range(cells, label)
        writer.sheets["s"].write_formula("C3", "=1/0", None, "#DIV/0!")
    assert read(TABLE, path)[0].samples["group"].value_counts().to_dict() == {"AD": 6, "CN": 6}
    with pytest.raises(InputError, match="row 'S0', column 'a' holds '#DIV/0!'"):
        read(path)


@pytest.mark.parametrize(
    ("encoding", "sites"),
    [
        ("cp1250", ["Plzeň", "České Budějovice"]),
        ("cp1252", ["Zürich", "Malmö"]),
        ("utf-8", ["Łódź", "≥ 5 µg"]),
    ],
)
def test_text_keeps_its_letters(write, encoding, sites):
    text = pd.DataFrame({"site": sites * 6}, TABLE.index).to_csv()
    assert set(read(TABLE, write(text.encode(encoding)))[0].samples["site"]) == set(sites)


def test_visits_as_a_spreadsheet_leaves_them(write):
    def facts(*rows, last=()):
        line = {"subject": "id", "time": "date", "diagnosis": "dx", "landmark": 0, "horizons": 365}
        rows = [f"{n}{row}{n % 3}" for n in range(10) for row in rows]
        text = "\n".join(["id,date,dx,m", *rows, *last, ""])
        return alois.check(write(text), modality="c=m", **line).facts

    clean = facts("a,2015-01-03,MCI,", "a,2016-01-03,AD,", "b,2015-02-01,MCI,", "b,2016-02-01,MCI,")
    assert clean[1] == "20 are at risk at the landmark (0), and 10 of them have the event later."
    typed = "a,42007,MCI.,", "a,42372,AD,", "b,42036,mci,", "b,42401,MCI,"
    assert clean == facts(*typed, last=["Total,,,10"])


def test_points_that_may_group_thousands_are_refused(write):
    with pytest.raises(InputError, match=r"'1\.204', where the point could mark decimals"):
        read(write("subject;amygdala\nA;987\nB;1.204\n"))


def test_check_lists_a_feature_that_stands_in_two_views():
    other = matrix(PEOPLE, "ghijklmn", seed=1).assign(copy=TABLE["a"] * 1000)
    dropped = alois.check(views={"one": TABLE, "two": other}).dropped
    assert dropped[["source", "name"]].to_numpy().tolist() == [["two", "copy"]]


def test_the_fits_codes_hold_for_a_single_new_person():
    cohort = matrix([f"S{n}" for n in range(12)], [f"g{n}" for n in range(40)])
    fit = alois.signatures(cohort, method="ica", rank=2, restarts=3, missing_codes=-999)
    coded, blank = (alois.apply(fit, cohort[:1].assign(g3=v)).scores for v in (-999, np.nan))
    pd.testing.assert_frame_equal(coded, blank)
