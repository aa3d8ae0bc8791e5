"""Vendors' and cohorts' layouts, and what their values mean. All values are invented."""
# ruff: noqa: E501

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import alois
from alois.core.data.kinds import infer_expression_kind, infer_kind
from alois.core.errors import InputError
from alois.prepare.transform import Preparation
from tests.io.cohorts import aseg_stats, matrix, read, reasons, values_of

# Each holds the features P1 and P2 of the samples A, B and C, one value of which is missing.
EXPORTS = {
    "FragPipe": """Protein|Protein ID|Entry Name|Gene|Protein Length|Protein Probability|A Spectral Count|B Spectral Count|C Spectral Count|A Intensity|B Intensity|C Intensity|A MaxLFQ Intensity|B MaxLFQ Intensity|C MaxLFQ Intensity
sp P1|P1|X_HUMAN|APOE|300|1|4|5|6|7|8|9|1000|0|3000
sp P2|P2|Y_HUMAN|MAPT|400|1|3|2|1|9|8|7|4000|5000|6000
contam_sp P3|P3|Z_PIG||200|1|3|2|1|9|8|7|1|2|3""",
    "FragPipe TMT": """Index|NumberPSM|Gene|MaxPepProb|ReferenceIntensity|A|B|C
P1|5|APOE|1|20|1000|NA|3000
P2|7|MAPT|1|21|4000|5000|6000""",
    "DIA-NN": """Protein.Group|Genes|First.Protein.Description|N.Sequences|A|B|C
P1|APOE;APOC1|one|5|1000||3000
P2|MAPT|two|9|4000|5000|6000""",
    "DIA-NN, long": """Run|Protein.Group|Genes|PG.Quantity|PG.MaxLFQ|Precursor.Id
A|P1|APOE|1|1000|x
A|P1|APOE|1|1000|y
C|P1|APOE|2|3000|x
A|P2|MAPT|3|4000|z
B|P2|MAPT|4|5000|z
C|P2|MAPT|5|6000|z""",
    "Spectronaut": """PG.ProteinGroups|PG.Genes|[1] A.raw.PG.Quantity|[2] B.raw.PG.Quantity|[3] C.raw.PG.Quantity|[1] A.raw.PG.Qvalue
P1|APOE|1000|Filtered|3000|0.01
P2|MAPT|4000|5000|6000|0.02""",
    "Perseus": """A|B|C|Peptides|Protein IDs|Gene names
#!{Type}E|E|E|N|T|T
#!{C:dx}AD|CN|AD|||
1000|NaN|3000|4|P1|APOE
4000|5000|6000|7|P2|MAPT""",
    "MaxQuant": """Protein IDs|Gene names|Reporter intensity corrected 0|Reporter intensity corrected 0 M1|Reporter intensity corrected 1 M1|Reporter intensity corrected 0 M2|Reporter intensity count 0 M1
P1|APOE|4000|1000|0|3000|2
P2|MAPT|9999|4000|5000|6000|3""",
    "Metabolon": """||SAMPLE NAME|A|B|C
||BOX|one|one|two
BIOCHEMICAL|COMP ID|Group HMDB|AD|CN|AD
P1|101|HMDB1|1000||3000
P2|102|HMDB2|4000|5000|6000""",
    "Biocrates": """Plate Bar Code|Sample Bar Code|Sample Type|Sample Identification|Well Position|Measurement Time|P1|P2|P1 to P2
|||||Class|lipids|lipids|Metabolism Indicators
|||||LOD (calc.) 1|0.1|0.1|
55-1|701|QC Level 1|Q|1|2020.01.05 10:00|5|5|1
55-1|702|Sample|A|2|2020.01.05 10:01|1000|4000|0.25
55-1|703|Sample|B|3|2020.01.05 10:02|< LOD|5000|0.1
55-1|704|Sample|C|4|2020.01.05 10:03|3000|6000|0.5""",
    "Nightingale": """Remarks||Long name one|Long name two
|Sample id|P1|P2
|Unit|mmol/l|%
|Success %|0.9|1
x|A|1000|4000
|B|TAG|5000
|C|3000|6000""",
    "Olink": """Panel|T48|T48|T48
Assay|P1|P2|Plate ID
OlinkID|OID1|OID2|
Unit|pg/mL|pg/mL|
|||
A|1000|4000|one
B|No Data|5000|one
C|3000|6000|one
|||
Lowest quantifiable level|1|2|one""",
    "ENIGMA": "SubjID|P1|P2|LLatVent|ICV\nA|1000|4000|5|9\nB|NA|5000|5|8\nC|3000|6000|5|7",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_measurements(write, name):
    path = write(EXPORTS[name].replace("|", "\t") + "\n")
    found, view = alois.check(path), read(path)[0].views["v"]
    assert found.inputs["format"][0].startswith(name)
    assert list(view.values) == ["P1", "P2"]
    assert sorted(view.values["P2"]) == [4000, 5000, 6000]
    np.testing.assert_equal(view.values.sort_values("P2")["P1"].to_numpy(), [1000, np.nan, 3000])
    if "APOE" in EXPORTS[name]:
        assert list(view.features["gene"]) == ["APOE", "MAPT"]
    assert name != "Olink" or view.kind == "intensity"
    assert name not in ("Perseus", "Metabolon") or {"dx", "Group"} & set(found.types)


def test_olinks_own_word_decides_what_is_a_control(write, tmp_path):
    rows = [
        (sample, f"OID{n}", assay, sort, value + n)
        for value, sample in enumerate("ABC")
        for n, (assay, sort) in enumerate([("CTRL", "assay"), ("MAPT", "assay"), ("X", "ext_ctrl")])
    ]
    table = pd.DataFrame(rows, columns=["SampleID", "OlinkID", "Assay", "AssayType", "NPX"])
    table.to_parquet(tmp_path / "npx.parquet")
    for source in write(table.to_csv(index=False)), tmp_path / "npx.parquet":
        assert values_of(source).to_dict("list") == {"CTRL": [0, 1, 2], "MAPT": [1, 2, 3]}


def test_somascan_keeps_human_proteins(write):
    text = "^HEADER\n^TABLE_BEGIN\n,,SeqId,1-1,2-5,3-9\n,,Organism,Human,Human,Mouse\n"
    text += "SampleId,SampleType,,,,\nA,Sample,,10,20,5\nB,Sample,,30,40,8\n"
    assert reasons(read(write(text.replace(",", "\t")))[1]) == {"3-9": "not a human protein"}


def test_fastsurfers_cortex_is_read_and_a_mix_of_atlases_refused(tmp_path):
    cortex = "# hemi lh\n# ColHeaders StructName SurfArea GrayVol ThickAvg\ncuneus {0} {0} {0}\n"
    for n, name in enumerate("ABC", 1):
        (folder := tmp_path / name / "stats").mkdir(parents=True)
        (folder / "aseg+DKT.stats").write_text(aseg_stats(name, 4000 + n))
        (folder / "lh.aparc.DKTatlas.mapped.stats").write_text(cortex.format(n))
    assert values_of(tmp_path).shape == (3, 5)
    (folder / "lh.aparc.DKTatlas.mapped.stats").rename(folder / "lh.aparc.stats")
    with pytest.raises(InputError, match="one atlas at a time"):
        read(tmp_path)


PEOPLE = [f"S{n}" for n in range(120)]
VIEW = matrix(PEOPLE, "abcdef")


def samples_of(columns, key, **options):
    table = pd.DataFrame({name: np.resize(cells, 120) for name, cells in columns.items()})
    return read(
        VIEW, pd.concat([pd.DataFrame(dict.fromkeys(key, PEOPLE)), table], axis=1), **options
    )[0].samples


def test_naccs_codes_go_by_variable():
    columns = {
        "NACCALZD": [0, 1, 8],
        "NPTHAL": [0, 5, 8, 9],
        "NACCBRAA": [6, 7],
        "SMOKYRS": [8, 9, 88, 99],
    }
    samples = samples_of(columns | {"PACKSPER": [5, 8, 9, -4]}, ["NACCID"])
    assert {name: sorted(cells.dropna().unique()) for name, cells in samples.items()} == {
        "NACCALZD": ["0", "1", "8"],
        "NPTHAL": [0, 5],
        "NACCBRAA": [6],
        "SMOKYRS": [8, 9],
        "PACKSPER": [5],
    }


def test_uk_biobanks_centres_and_codes():
    columns = {
        "54-0.0": [11001, 11002],
        "1160-0.0": [7, 8, -1, -3],
        "22000-0.0": [-1, -3, 2],
        "22009-0.1": [-1, -2.5],
    }
    samples = samples_of(columns, ["eid"])
    assert samples.count().to_dict() == {
        "54-0.0": 120,
        "1160-0.0": 60,
        "22000-0.0": 120,
        "22009-0.1": 120,
    }
    assert samples["54-0.0"].dtype == "category"


def test_plinks_zero_is_asked_about_and_each_answer_reads(write):
    rows = [f"F {person} {[1, 2, 1, 2, 0, -9][n % 6]}" for n, person in enumerate(PEOPLE)]
    given = {
        "views": {"v": VIEW},
        "samples": write("FID IID AD\n" + "\n".join(rows) + "\n"),
        "label": "AD",
    }
    with pytest.raises(InputError, match=r"--missing-codes AD=0,-9.*--column-type AD=category"):
        alois.check(**given, missing_codes="AD=-9")
    for answer in {"missing_codes": "AD=0,-9"}, {"column_type": "AD=category"}:
        alois.check(**given, **answer)
    assert read(VIEW, given["samples"], missing_codes="AD=0,-9")[0].samples["AD"].count() == 80


def test_numbered_sites_under_any_heading_are_a_category_but_a_dose_is_not():
    codes = np.arange(120) % 8 + 1
    shifts = np.random.default_rng(0).normal(0, 2, (9, 6))[codes]
    for view, expected in (VIEW + shifts, "category"), (VIEW + codes[:, None], "number"):
        samples = pd.DataFrame({"q7": codes}, VIEW.index)
        assert alois.check(views={"v": view}, samples=samples, adjust="q7").types == {
            "q7": expected
        }


def test_adnis_subfields_pet_volumes_and_timeless_genotypes(write):
    mri = write("RID,VISCODE,LHIPQC,ST29SV,ST131HS\n1,bl,Fail,4,5\n2,bl,Pass,5,6\n3,bl,Pass,6,7\n")
    assert values_of(mri).count().to_dict() == {"ST29SV": 3, "ST131HS": 2}
    assert list(values_of(write("RID,VISCODE,A_SUVR,A_VOLUME\n1,bl,1,5\n2,bl,2,6\n"))) == ["A_SUVR"]
    apoe = write("RID,VISCODE,GENOTYPE\n1,sc,4/4\n2,,3/4\n3,,3/3\n")
    assert list(read(mri, apoe, pick="VISCODE=bl")[0].samples["APOE4"]) == [2, 1, 0]


def visits(**columns):
    rows = [
        (p, v, "AD" if v == 2 and p % 2 else "MCI", 28 - (p * 7 + v) % 5)
        for p in range(60)
        for v in range(3)
    ]
    return pd.DataFrame(rows, columns=["id", "visit", "dx", "moca"]).assign(**columns)


FORECAST = {"subject": "id", "diagnosis": "dx", "modality": "c=moca", "landmark": 0}


def test_redcaps_undated_row_gives_what_does_not_change():
    once = pd.DataFrame({"id": range(60), "education": np.arange(60) % 7 + 9})
    table = pd.concat([visits(redcap_repeat_instance=1), once])
    for source in table, table.drop(columns="redcap_repeat_instance"):
        found = alois.check(source, **FORECAST, time="visit", horizons=2, static="education")
        assert list(found.inputs["missing"]) == ["none", "none"]
    with pytest.raises(InputError, match="no visit has a value of 'education'"):
        alois.check(
            visits(education=np.nan), **FORECAST, time="visit", horizons=2, static="education"
        )


def test_visit_codes_are_months():
    table = visits(code=lambda rows: rows["visit"].map({0: "bl", 1: "m18", 2: "m36"}))
    found = alois.check(table, **FORECAST, time="code", horizons=36)
    assert "30 of them have the event" in found.facts[1]


@pytest.mark.parametrize("ending", ["sav", "dta", "xpt"])
def test_spss_stata_and_sas(tmp_path, ending):
    table = VIEW[:9].reset_index().assign(dx=[1.0, 2, 1] * 3, pain=[0.0, 3, 10] * 3)
    labels = {"variable_value_labels": {"dx": {1: "CN", 2: "AD"}, "pain": {0: "none", 10: "worst"}}}
    path = tmp_path / f"cohort.{ending}"
    getattr(pyreadstat, f"write_{ending.replace('xpt', 'xport')}")(
        table, path, **({} if ending == "xpt" else labels)
    )
    cohort, _ = read(path, path)
    np.testing.assert_allclose(cohort.views["v"].values["a"], table["a"], rtol=1e-6)
    assert list(cohort.samples["pain"][:3]) == [0, 3, 10]
    assert list(cohort.samples["dx"][:2]) == (["1", "2"] if ending == "xpt" else ["CN", "AD"])
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="cut off or damaged"):
        read(path)


def test_a_layer_of_an_anndata():
    data = pytest.importorskip("anndata").AnnData(VIEW, layers={"raw": VIEW.to_numpy() + 5})
    assert values_of(data, measure="raw")["a"]["S0"] == pytest.approx(VIEW["a"]["S0"] + 5)
    with pytest.raises(InputError, match="Its layers are 'raw'"):
        read(data, measure="counts")


def test_salmons_fractions_are_counts():
    random = np.random.default_rng(0)
    counts = random.poisson(
        np.exp(random.normal(2, 1.5, 150) + random.normal(0, 0.6, (60, 1)))
    ).astype(float)
    counts[:, ::4] *= random.uniform(0.5, 1.5, counts[:, ::4].shape)
    assert (infer_kind(counts), infer_expression_kind(counts)) == ("counts", "counts")


@pytest.mark.parametrize("mixed", [False, True])
def test_only_values_on_a_common_scale_are_divided_by_a_persons_level(mixed):
    random = np.random.default_rng(0)
    logs = (
        random.normal(8, 1, 150) + random.normal(0, 0.5, (80, 1)) + random.normal(0, 0.4, (80, 150))
    )
    if mixed:  # shapes, which the amount of stain does not move
        logs[:, :20] = random.normal(0, 0.1, (80, 20))
    assert (Preparation.learn(np.exp(logs), "intensity").reference is None) == mixed


@pytest.mark.parametrize(
    "flags", [{"rank": 500}, {"outcome": "absent"}, {"label": "one"}, {"adjust": "empty"}]
)
def test_check_refuses_what_the_analysis_refuses(flags):
    samples = pd.DataFrame({"one": "AD", "empty": np.nan, "age": VIEW["a"] + 70}, VIEW.index)
    given = {"views": {"v": VIEW, "w": matrix(PEOPLE, "xyz", 1)}, "samples": samples, **flags}
    with pytest.raises(InputError) as refusal:
        (alois.predict if "label" in flags else alois.modules)(**given)
    with pytest.raises(InputError) as checked:
        alois.check(**given)
    assert str(checked.value) == str(refusal.value)


def test_an_adat_may_have_one_column_of_numbers_among_its_samples_facts(tmp_path):
    stack = {"SeqId": ["1-1", "2-1", "3-1"], "Organism": ["Human", "Human", "Mouse"]}
    rows = [["", "", "", label, *cells] for label, cells in stack.items()]
    rows += [["PlateId", "SampleId", "Age", "", "", "", ""]]
    rows += [["P1", f"S{n}", 60 + n, "", 700.5 + n, 900.5 - n, 500.5 + n] for n in range(12)]
    table = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    (tmp_path / "x.adat").write_text(f"^HEADER\n^TABLE_BEGIN\n{table}")
    assert "12 people x 2 features" in str(alois.check(tmp_path / "x.adat"))
