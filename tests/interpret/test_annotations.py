"""Reading annotations, and taking features to genes and places."""

import nibabel
import numpy as np
import pandas as pd
import pytest

from alois.core.data.views import View
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.interpret.annotations import read_annotations
from alois.interpret.genes import map_features
from alois.interpret.options import InterpretationOptions
from alois.interpret.regions import place_features
from alois.io.annotations.regions import built_in_regions


@pytest.fixture
def read(tmp_path):
    """Annotations from options, where a string is a file's content."""

    def annotations(ending=".txt", encoding="utf-8", ledger=None, **options):
        for name, content in options.items():
            if isinstance(content, str):
                options[name] = tmp_path / f"{name}{ending}"
                options[name].write_bytes(content.encode(encoding))
        return read_annotations(InterpretationOptions(**options), ledger or Ledger())

    return annotations


def view_of(names, **described):
    return View(pd.DataFrame(0.0, [0], names), pd.DataFrame(described, names))


def sets_of(annotations):
    sets = annotations.gene_sets
    return {
        n: set(sets.genes[row])
        for n, row in zip(sets.names, sets.membership.toarray(), strict=True)
    }


@pytest.mark.parametrize(
    ("text", "ending", "encoding"),
    [
        ("a, b\tabout\tAPOE\tAPP\nc\t\tMAPT\n", ".gmt", "utf-8"),
        (
            '"a, b"\tNA\tApoe \tAPP\tAPP\r\n\r\nc\t\tMAPT,1.0\t\t\r\nempty\tnone\r\n',
            ".gmt",
            "utf-16",
        ),
        ("set;gene\na, b;APOE\na, b;APP\nc;MAPT\n", ".csv", "utf-8-sig"),
    ],
)
def test_gene_sets_as_they_are_saved(read, text, ending, encoding):
    found = read(ending, encoding, gene_sets=text)
    assert sets_of(found) == {"a, b": {"APOE", "APP"}, "c": {"MAPT"}}


def test_a_repeated_set_counts_once_and_a_repeated_name_is_numbered(read):
    found = read(gene_sets=[{"a": ["X"], "b": ["Y"]}, {"a": ["X"], "b": ["Z"]}])
    assert sets_of(found) == {"a": {"X"}, "b (1)": {"Y"}, "b (2)": {"Z"}}


@pytest.mark.parametrize("header", ["probe\tgene\n", "ID\tGene Symbol\n", ""])
def test_a_probe_has_one_gene(read, header):
    rows = "001\tDDR1 /// MIR4640\n2\tB || A\n3\t---\n4\t\n5\tZ\n5\tY\n6\tNM_1 // APP // amyloid\n"
    found = read(gene_map=header + rows).gene_map
    assert found.to_dict() == {"001": "DDR1", "2": "B", "5": "Y", "6": "APP"}


def test_dates_are_flagged_and_not_guessed(read):
    ledger = Ledger()
    found = read(gene_map="probe,gene\na,2-Sep\nb,1-Mar\nc,SEPT2\nd,MARCH1\n", ledger=ledger)
    assert list(found.gene_map) == ["2-Sep", "1-Mar", "SEPT2", "MARCH1"]
    assert "dates: '1-Mar', '2-Sep'." in ledger.notes[0]


def test_probes_reach_genes_after_r_has_renamed_them(read):
    views = {"e": view_of(["X1007_s_at", "ENSG00000130203.10", "AFFX"]), "m": view_of(["volume"])}
    found = read(gene_map={"1007_s_at": "DDR1", "ENSG00000130203": "APOE"})
    genes = map_features(views, found, 0, Ledger())
    assert genes["e"].to_dict() == {"X1007_s_at": "DDR1", "ENSG00000130203.10": "APOE"}
    with pytest.raises(InputError, match=r"'1007_s_at'.*'volume'"):
        map_features({"m": views["m"]}, found, 0, Ledger())


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("19 1000 2000 A\n19 2150 9000 B\n19 5000 5100 C\n23 1000 2000 D\n", ".txt"),
        (
            "chr19\t999\t2000\tA\nchr19\t2149\t9000\tB\nchr19\t4999\t5100\tC\nchrX\t999\t2000\tD\n",
            ".bed",
        ),
        (
            "gene,chr,start,end\nA,19,1000,2000\nB,19,2150,9000\nC,19,5000,5100\nD,X,1000,2000\n",
            ".csv",
        ),
        ("1 19 1000 2000 + A\n2 19 2150 9000 - B\n3 19 5000 5100 + C\n4 X 1000 2000 + D\n", ".loc"),
    ],
)
def test_a_snp_goes_to_its_nearest_gene_within_the_window(read, text, ending):
    places = [("19", 899), ("19", 900), ("19", 2090), ("19", 5050), ("X", 2100), ("1", 1500)]
    chromosome, position = zip(*places, strict=True)
    views = {
        "described": view_of(list("uvwxyz"), chromosome=chromosome, position=position),
        "named": view_of(["chr19:1500", "19_9101_A_G"]),
    }
    genes = map_features(views, read(ending, gene_positions=text), 100, Ledger())
    assert genes["described"].to_dict() == {"v": "A", "w": "B", "x": "C", "y": "D"}
    assert genes["named"].to_dict() == {"chr19:1500": "A"}


def test_gene_positions_without_snp_positions_are_refused(read):
    with pytest.raises(InputError, match="no view has them"):
        map_features({"v": view_of(["rs1"])}, read(gene_positions="1 5 9 A\n"), 0, Ledger())


@pytest.mark.parametrize(
    "text",
    [
        "#node1\tnode2\tcombined_score\nAPP\tAPOE\t0.9\nAPOE\tAPP\t0.9\nAPP\tMAPT\t0.4\nA\tB\t0.2\n",
        "protein1 protein2 combined_score\nAPP APOE 900\nAPP MAPT 400\nA B 399\n",
        "App,Apoe\nAPP,MAPT\nAPP,APP\n",
        "APP\tpp\tAPOE\nAPP\tpp\tMAPT\n",
    ],
)
def test_networks_as_they_come(read, text):
    network = read(network=text).network
    assert network.proteins.to_numpy()[network.edges].tolist() == [["APOE", "APP"], ["APP", "MAPT"]]


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("gene_sets", "", "holds no gene sets"),
        ("gene_map", "a\nb\n", "a column of probes and one of genes"),
        ("gene_map", "id,one,two\na,b,c\n", "Name it 'gene'"),
        ("gene_positions", "chr,start,end,gene\n1,five,9,A\n", "'five'"),
        ("gene_positions", "1 90 5 A\n", "end before they start"),
        ("network", "node1,node2,combined_score\nA,B,0.1\n", "--min-edge-score"),
        ("network", "Title\t\t\n#node1\tnode2\tcombined_score\nA\tB\t0.9\n", "above its header"),
        ("regions", "region,x,y,z\nA,140,120,90\n", "outside the brain"),
        ("region_names", "1,A\n", "--regions"),
    ],
)
def test_bad_annotations_are_refused(read, option, text, message):
    with pytest.raises(InputError, match=message):
        read(**{option: text})


@pytest.mark.parametrize(
    ("feature", "regions"),
    [
        ("lh_entorhinal_thickness", ["lh_entorhinal"]),
        ("CTX_RH_PRECUNEUS_SUVR", ["rh_precuneus"]),
        ("L_parahippocampal_thickavg", ["lh_parahippocampal"]),
        ("Right-Thalamus-Proper", ["Right-Thalamus"]),
        ("Left.Accumbens.area", ["Left-Accumbens-area"]),
        ("RightAmygdala", ["Right-Amygdala"]),
        ("Lhippo", ["Left-Hippocampus"]),
        ("Hippocampus", ["Left-Hippocampus", "Right-Hippocampus"]),
        ("Ventricles", ["Left-Lateral-Ventricle", "Right-Lateral-Ventricle"]),
        ("wm-lh-insula", []),
        ("PAL", []),
        ("eTIV", []),
    ],
)
def test_freesurfer_names_need_no_file(feature, regions):
    assert list(place_features({"v": view_of([feature])}, built_in_regions())["region"]) == regions


def test_built_in_regions_lie_where_anatomy_puts_them():
    atlas = built_in_regions().set_index("region")
    left, right = (
        atlas.filter(regex="^(lh|Left)", axis=0),
        atlas.filter(regex="^(rh|Right)", axis=0),
    )
    assert len(left) == len(right) == 46
    assert (left["x"] < 0).all()
    assert np.abs(left.to_numpy() * [-1, 1, 1] - right.to_numpy()).max() < 12
    assert atlas.loc["lh_frontalpole", "y"] > 50 > -70 > atlas.loc["lh_lateraloccipital", "y"]


def test_an_atlas_is_a_table_or_a_label_image(read, tmp_path):
    labels = np.zeros((10, 10, 10), dtype=np.int16)
    labels[1:3, 2, 3], labels[8, 4:7, 5] = 7, 12
    affine = nibabel.affines.from_matvec(2 * np.eye(3), [-10, 0, 0])
    nibabel.save(nibabel.Nifti1Image(labels, affine), image := tmp_path / "atlas.nii.gz")
    expected = [["Angular_L", -7, 4, 6], ["Angular_R", 6, 10, 10]]
    for options in (
        {"regions": image, "region_names": "0 Unknown\n7 Angular_L\n12 Angular_R\n"},
        {"regions": "x;y;z;name\n6,0;10;10;Angular_R\n-7,0;4;6;Angular_L\n"},
    ):
        assert read(**options).regions.to_numpy().tolist() == expected
    with pytest.raises(InputError, match="--region-names"):
        read(regions=image)


def test_an_atlas_of_other_names_is_refused(study):
    with pytest.raises(InputError, match=r"'V1'.*'Brain-Stem_volume'"):
        study.interpreted(regions=pd.DataFrame({"region": ["V1"], "x": 0, "y": -80, "z": 0}))


def test_real_annotations(read, data):
    found = read(
        gene_sets=[data / "gene_sets/h.all.v7.0.symbols.gmt"],
        gene_map=data / "formats/geo/GPL97.annot.gz",
        gene_positions=data / "gene_positions/glist-hg19",
        network=data / "ppi/string_web_export_alzheimer.tsv",
    )
    assert len(found.gene_sets.names) == 50
    assert found.gene_map["200000_s_at"] == "PRPF8"
    assert ["ACHE", "APOE"] in found.network.proteins.to_numpy()[found.network.edges].tolist()
    rs429358 = view_of(["19:45411941"])
    alone = read(gene_positions=data / "gene_positions/glist-hg19")
    assert map_features({"v": rs429358}, alone, 20_000, Ledger())["v"].item() == "APOE"
    assert len(read(gene_positions=data / "gene_positions/refseq.hg19.chr21.bed").gene_positions)
    assert (
        read(gene_map=data / "gse1297/GPL96_annotation_2009.tsv.gz").gene_map["117_at"] == "HSPA6"
    )
