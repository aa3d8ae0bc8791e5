"""Files as the field's programs write them."""

import bz2
import lzma

import numpy as np
import pandas as pd
import pytest

from alois.core.ledger import Ledger
from alois.io.annotations.gene_sets import read_gene_sets
from alois.io.annotations.genes import read_gene_positions
from alois.io.annotations.network import read_network
from alois.io.spectra.xml import read_xml_spectra
from tests.io.cohorts import (
    SERIES_MATRIX,
    allele_counts,
    aseg_stats,
    read,
    reasons,
    values_of,
    vcf_text,
    write_bed,
)

COUNTS = allele_counts().iloc[:, [0, 1, 3, 4]].fillna(1)
MAXQUANT = """Protein IDs,Gene names,Intensity,Intensity A,Intensity B,LFQ intensity A,LFQ intensity B,LFQ intensity C,Reverse,Potential contaminant
P1;P2,APOE;APOC1,9,4,5,1000,0,3000,,
P3,MAPT,9,4,5,4000,5000,6000,,
REV__P4,,9,4,5,1,2,3,+,
P5,KRT1,9,4,5,1,2,3,,+
"""  # noqa: E501
OLINK = """run;version;;;
NPX data;;;;
Panel;A;A;A;A
Assay;IL6;NEFL;Inc Ctrl 1;Plate ID
Uniprot ID;P05231;P07196;-;
OlinkID;OID1;OID2;OID3;
;;;;
A;1,5;4;0;one
B;2,5;No Data;0,1;one
C;3;6;0,2;two
CONTROL_SAMPLE_US_CS_AS_2-1;9;9;0;two
;;;;
LOD;0,1;0,2;0;
Missing Data freq.;0%;33%;0%;
"""
OLINK_LONG = "SampleID,OlinkID,Assay,PlateID,LOD,NPX\n" + "".join(
    f"{sample},OID{n},{assay},one,0.1,{value}\n"
    for sample, values in {"A": (1.5, 4), "B": (2.5, ""), "C": (3, 6), "NEG_CTRL_1": (0, 0)}.items()
    for n, (assay, value) in enumerate(zip(["IL6", "NEFL"], values, strict=True))
)
ADAT = """!Checksum,0
^HEADER
!Version,1.2
^TABLE_BEGIN
,,,SeqId,1-1,2-5,3-9
,,,EntrezGeneSymbol,APOE,MAPT,
,,,Type,Protein,Protein,Hybridization Control Elution
PlateId,SampleId,SampleType,,,,
p1,A,Sample,,10,20,5
p1,Q,Calibrator,,1,1,6
p1,Q,Calibrator,,1,1,7
p2,B,Sample,,30,40,8
""".replace(",", "\t")


def test_maxquant(write):
    cohort, ledger = read(write(MAXQUANT))
    view = cohort.views["v"]
    np.testing.assert_equal(view.values.to_numpy().T, [[1000, np.nan, 3000], [4000, 5000, 6000]])
    assert (view.kind, list(cohort.people), list(view.features["gene"])) == (
        "intensity",
        list("ABC"),
        ["APOE", "MAPT"],
    )
    assert reasons(ledger) == {"REV__P4": "a decoy", "P5": "a contaminant"}


@pytest.mark.parametrize("text", [OLINK, OLINK[OLINK.index("Assay") :], OLINK_LONG])
def test_olink(write, text):
    cohort, _ = read(write(text))
    view = cohort.views["v"]
    np.testing.assert_equal(view.values.to_numpy().T, [[1.5, 2.5, 3], [4, np.nan, 6]])
    assert (view.kind, list(view.values), cohort.samples.shape) == ("log", ["IL6", "NEFL"], (3, 1))


def test_somascan(write):
    cohort, _ = read(write(ADAT, "plasma.adat"))
    view = cohort.views["v"]
    assert view.values.to_dict() == {"1-1": {"A": 10, "B": 30}, "2-5": {"A": 20, "B": 40}}
    assert (view.kind, list(view.features["gene"])) == ("intensity", ["APOE", "MAPT"])
    assert list(cohort.samples["PlateId"]) == ["p1", "p2"]


def test_freesurfer_folders_of_two_versions_and_the_longitudinal_stream(tmp_path):
    for n, name in enumerate(["A", "A_t1", "A_t1.long.A", "B", "B_t1", "B_t1.long.B", "C"]):
        (tmp_path / name / "stats").mkdir(parents=True)
        thalamus = "Thalamus-Proper" if n < 3 else "Thalamus"
        size = f"# Measure EstimatedTotalIntraCranialVol, eTIV, Volume, {1e6 + n}, mm^3\n"
        text = size + aseg_stats(name, 4000 + n).replace("Amygdala", thalamus)
        (tmp_path / name / "stats" / "aseg.stats").write_text(text)
    cohort, _ = read(tmp_path)
    assert cohort.views["v"].values.to_dict("list") == {
        "Left-Hippocampus": [4002, 4005, 4006],
        "Left-Thalamus": [2001, 2002.5, 2003],
    }
    assert cohort.samples["eTIV"].to_dict() == {"A": 1e6 + 2, "B": 1e6 + 5, "C": 1e6 + 6}


def test_freesurfer_tables_pasted_side_by_side(write):
    rows = ["lh.aparc.area,lh_a,eTIV,rh.aparc.area,rh_a,eTIV", "1,5,9,1,6,9", "2,7,8,2,8,8"]
    cohort, _ = read(write("\n".join(rows) + "\n"))
    assert cohort.views["v"].values.to_dict("list") == {"lh_a": [5, 7], "rh_a": [6, 8]}
    assert list(cohort.samples["eTIV"]) == [9, 8]


def test_a_transposed_freesurfer_table(write):
    cohort, _ = read(write("Measure:volume,S1,S2\nLeft-Putamen,5,7\nLeft-Caudate,6,8\neTIV,9,8\n"))
    assert cohort.views["v"].values.to_dict("list") == {
        "Left-Caudate": [6, 8],
        "Left-Putamen": [5, 7],
    }
    assert list(cohort.samples["eTIV"]) == [9, 8]


def test_every_form_of_the_same_genotypes(write, tmp_path):
    text, bed = vcf_text(COUNTS), write_bed(tmp_path / "g.bed", COUNTS)
    expected = values_of(bed)
    marked = text.replace("v4.2", "v4.4").replace("\t0/", "\t|0|").replace("\t1/", "\t/1/")
    traw = COUNTS.T.add_prefix("0_").astype(int).rename_axis("SNP").reset_index()
    fixed = {
        "CHR": 1,
        "SNP": traw.pop("SNP"),
        "(C)M": 0,
        "POS": range(4),
        "COUNTED": "A",
        "ALT": "G",
    }
    for suffix, change in ((".fam", lambda c: [*c, "1.5"]), (".bim", lambda c: c[:2] + c[3:])):
        lines = bed.with_suffix(suffix).read_text().splitlines()
        bed.with_suffix(suffix).write_text(
            "".join(" ".join(change(n.split())) + "\n" for n in lines)
        )
    for source in (
        bed,
        write(lzma.compress(text.encode()), "g.vcf.xz"),
        write(bz2.compress(text.encode(), 1), "g.vcf.bz2"),
        write(marked, "g.vcf"),
        write(pd.DataFrame(fixed).join(traw).to_csv(sep="\t", index=False), "g.traw"),
    ):
        pd.testing.assert_frame_equal(values_of(source), expected)


@pytest.mark.parametrize("fields", ["DS", "GT:DS"])
def test_imputed_genotypes(write, fields):
    lines = vcf_text(COUNTS).splitlines()
    head = [*lines[:4], '##FORMAT=<ID=DS,Number=1,Type=Float,Description="">']
    head += ['##INFO=<ID=R2,Number=1,Type=Float,Description="">', lines[4]]
    states = [("PASS;GENOTYPED", 0.2), ("PASS", 0.9), ("PASS", 0.01), ("LowQual", 0.9)]
    for line, (passed, r2), snp in zip(lines[5:], states, COUNTS, strict=True):
        cells = line.split("\t")
        calls = [
            f"{call}:" * ("GT" in fields) + f"{abs(n - 0.25)}"
            for call, n in zip(cells[9:], COUNTS[snp], strict=True)
        ]
        head.append("\t".join([*cells[:6], passed, f"R2={r2}", fields, *calls]))
    cohort, ledger = read(write("\n".join(head) + "\n", "g.vcf"))
    called = values_of(write(vcf_text(COUNTS), "called.vcf"))[["rs0", "rs1"]]
    assert ((cohort.views["v"].values - called).abs() == 0.25).all(axis=None)
    assert reasons(ledger) == {
        "rs3": "an imputation r-squared below 0.3",
        "rs4": "failed the caller's filter",
    }


BIOGRID = """#BioGRID Interaction ID,Official Symbol Interactor A,Official Symbol Interactor B,Experimental System Type,Organism ID Interactor A,Organism ID Interactor B
1,A,B,physical,9606,9606
2,A,C,genetic,9606,9606
3,a,d,physical,10090,10090
4,A,e,physical,9606,10090
"""  # noqa: E501


@pytest.mark.parametrize(
    ("name", "text", "edges"),
    [
        ("n.sif", "A\tpp\tB\tC\nD\tpd\tB\nE\n", {"AB", "AC", "BD"}),
        ("n.txt", "A pp B\nC pd B\n", {"AB", "BC"}),
        ("n.tab3.txt", BIOGRID.replace(",", "\t"), {"AB"}),
        ("n.csv", BIOGRID.replace("\n", ",\n"), {"AB"}),
    ],
)
def test_networks(write, name, text, edges):
    network = read_network(write(text, name), Ledger(), 0.4)
    assert {"".join(network.proteins[pair]) for pair in network.edges} == edges


def test_gene_sets_in_columns_and_magmas_four_columns(write):
    sets, files = read_gene_sets([write("A\tB\nna\tna\nG1\tG2\nG3\t\n", "s.gmx")], Ledger())
    assert (list(sets.names), list(files[0][1])) == (["A", "B"], ["G1", "G3", "G2"])
    ranges = read_gene_positions(write("348\t19\t100\t200\n351\t21\t5\t9\n", "g.loc"), Ledger())
    assert ranges.to_numpy().tolist() == [["348", "19", 100, 200], ["351", "21", 5, 9]]


def test_geo_keys_in_any_case_and_in_one_cell(write):
    text = SERIES_MATRIX.replace("group: control", "Group: control; Sex: F").replace(
        "71", "71 years"
    )
    samples = read(write(text.replace("\n", "\r")))[0].samples
    assert list(samples["group"]) == ["AD", "control", "AD"]
    assert (list(samples["age"]), samples["Sex"]["GSM2"]) == ([85, 71, 90], "F")


def test_gcts_code_for_missing(write):
    text = "#1.3\n2 3 0 1\nid A B C\ndose 1 -666 3\ng1 1 2 -666\ng2 4 5 6\n".replace(" ", "\t")
    cohort, _ = read(write(text))
    np.testing.assert_equal(cohort.samples["dose"].to_numpy(), [1, np.nan, 3])
    np.testing.assert_equal(cohort.views["v"].values["g1"].to_numpy(), [1, 2, np.nan])


def test_a_uv_scan_is_passed_over(write):
    scans = [("mass", 'accession="MS:1000511" value="1"'), ("light", 'accession="MS:1000804"')]
    body = "".join(f'<spectrum id="{name}"><cvParam {term}/></spectrum>' for name, term in scans)
    assert list(read_xml_spectra(write(f"<mzML>{body}</mzML>", "a.mzML"))) == ["mass"]
