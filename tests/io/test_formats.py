import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import alois
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.samples import read_samples
from alois.io.table_reader import TableReader
from alois.io.tables.reading import read_table
from tests.io import cohorts
from tests.io.cohorts import matrix, read, values_of

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
EXPRESSION = [[1.5, 4], [2.5, np.nan], [3.5, 6.25]]


@pytest.mark.parametrize("text", [cohorts.SERIES_MATRIX, cohorts.SOFT, cohorts.GCT])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_expression_formats_give_one_matrix(write, text, ending):
    view = read(write(text.replace("\n", ending)))[0].views["v"]
    assert list(view.values.index) == ["GSM1", "GSM2", "GSM3"]
    np.testing.assert_array_equal(view.values, EXPRESSION)
    if text is not cohorts.SERIES_MATRIX:
        assert view.features["gene"].to_dict() == {"1007_s_at": "DDR1", "1053_at": "RFC2"}


def test_a_series_matrix_is_its_own_sample_table_and_is_read_by_key(write):
    path = write(cohorts.SERIES_MATRIX)
    for samples in (read(path)[0].samples, read_samples(path, TableReader(None, Ledger()))):
        assert list(samples["group"]) == ["AD", "control", "AD"]
        np.testing.assert_array_equal(samples[["age", "braak"]], [[85, 6], [71, np.nan], [90, 5]])


def test_soft_subsets_and_gct_properties_describe_the_samples(write):
    assert list(read(write(cohorts.SOFT))[0].samples["disease state"]) == ["AD", "control", "AD"]
    newer = "#1.3\n1\t2\t1\t1\nid\tsymbol\tA\tB\nstage\tna\tAD\tCN\np1\tAPP\t1\t2\n"
    cohort, _ = read(write(newer))
    assert cohort.samples["stage"].to_dict() == {"A": "AD", "B": "CN"}
    assert cohort.views["v"].features["gene"].to_dict() == {"p1": "APP"}


@pytest.mark.parametrize("labels", ["0 1 1", "AD control control", "a c c"])
def test_cls_labels_follow_the_order_of_the_data_file(write, labels):
    gct = write(cohorts.GCT.replace("GSM1", "GSM9"))
    samples = read(gct, write(f"3 2 1\n# AD control\n{labels}\n", "x.cls"))[0].samples
    assert samples["class"].to_dict() == {"GSM9": "AD", "GSM2": "control", "GSM3": "control"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 2 1\n# AD control\n1 0 0\n", "unclear which of the labels"),
        ("2 2 1\n# AD control\n0 1\n", "labels 2 samples by position, but the data has 3"),
        ("3 2 1\n# AD control\n0 1\n", "cut off"),
    ],
)
def test_a_cls_file_that_could_mislabel_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write(cohorts.GCT), write(text, "x.cls"))


@pytest.mark.parametrize("header", [",,,,", ",a,b,c,"])
def test_adnis_expression_file_joins_a_table_of_rids(write, header):
    text = cohorts.ADNI_EXPRESSION.replace("Symbol,,,,", f"Symbol{header}")
    cohort, _ = read(write(text), write("RID,AGE\n10002,70\n729,80\n4075,75\n"))
    assert cohort.samples["AGE"].to_dict() == {"10002": 70, "4075": 75, "729": 80}
    view = cohort.views["v"]
    np.testing.assert_allclose(view.values.loc["729"], [2.237, 2.624, 7.1])
    assert view.features["gene"].dropna().tolist() == ["HIST1H3G", "A || B"]
    assert read(write(text))[0].samples.loc["011_S_4075", "RIN"] == 7.6


def test_a_folder_of_freesurfer_statistics_is_a_view(tmp_path):
    for person, volume in (("bert", 4000.5), ("ernie", 3100)):
        (tmp_path / person / "stats").mkdir(parents=True)
        (tmp_path / person / "stats" / "aseg.stats").write_text(cohorts.aseg_stats("old", volume))
    assert values_of(tmp_path)["Left-Hippocampus"].to_dict() == {"bert": 4000.5, "ernie": 3100}


def test_freesurfers_own_tables_agree_with_its_statistics(data):
    def person(name):
        return read(data / "formats" / "freesurfer" / name, known={})[0].views["v"].values

    gathered = person("")
    for name in ("aseg.volume.table", "aparc.area.table", "aparc.volume.table"):
        table = person(name)
        shared = table.columns.intersection(gathered.columns)
        assert len(shared) >= 34
        pd.testing.assert_frame_equal(table[shared], gathered[shared])


def test_real_geo_and_gct_files(data):
    geo, gct = data / "formats" / "geo", data / "formats" / "gct"
    cohort, _ = read(geo / "GDS507.soft.gz")
    assert cohort.views["v"].values.loc["GSM11815", "AFFX-TrpnX-M_at"] == np.float32(25.6)
    assert cohort.samples["disease state"].value_counts().to_dict() == {"RCC": 9, "normal": 8}
    cohort, _ = read(geo / "GSE285754_series_matrix.txt.gz")
    assert cohort.views["v"].values.shape == (18, 757)
    assert cohort.samples.loc["GSM8708195", "strain"] == "5xFAD"
    cohort, _ = read(gct / "Leukemia_hgu95av2.gct.gz", gct / "Leukemia.cls")
    assert cohort.views["v"].values.loc["ALL_1", "AFFX-MurIL2_at"] == np.float32(-161.8)
    assert list(cohort.samples["class"]) == [name[:3] for name in cohort.people]
    platform = read_table(geo / "GPL97.annot.gz", Ledger()).set_index("ID")
    assert (len(platform), platform.loc["200020_at", "Gene symbol"]) == (22645, "TARDBP")
    assert (
        len(read_samples(geo / "GSE99709_series_matrix.txt.gz", TableReader(None, Ledger()))) == 12
    )


def test_every_sample_of_a_format_is_read_or_refused_with_its_cause(data, command):
    causes = {
        "Leukemia.cls": "CLS file of labels. Give it with --samples",
        "GPL97.annot.gz": "describes probes and holds no data. Give it with --gene-map",
        "GSE99709_series_matrix.txt.gz": "is empty, as is usual for RNA-seq",
    }
    paths = sorted((data / "formats").glob("*/*"))
    assert len(paths) > 20
    for path in paths:
        status, printed = command("check", path)
        if path.parent.name == "freesurfer" and "only one person" in printed:
            continue
        assert status == 2 * (path.name in causes), printed
        assert causes.get(path.name, "Inputs") in printed


def _annotated(people, features, seed=0):
    values = matrix(people, features, seed).rename_axis(None).astype("float32")
    return anndata.AnnData(values)


@pytest.mark.parametrize("form", ["object", "sparse", "file", "backed"])
def test_anndata_gives_values_genes_and_samples(tmp_path, form):
    source = _annotated(["b", "a", "c"], ["ENSG2", "ENSG1"])
    expected = source.to_df().sort_index().sort_index(axis=1)
    source.obs["group"] = pd.Categorical(["AD", "CN", None])
    source.var["gene_symbols"] = ["APP", "MAPT"]
    if form == "sparse":
        source.X = scipy.sparse.csr_matrix(source.X)
    if form in ("file", "backed"):
        source.write_h5ad(path := tmp_path / "study.h5ad")
        source = path if form == "file" else anndata.read_h5ad(path, backed="r")
    cohort, _ = read(source)
    np.testing.assert_array_equal(cohort.views["v"].values, expected)
    assert cohort.views["v"].features["gene"].to_dict() == {"ENSG1": "MAPT", "ENSG2": "APP"}
    assert cohort.samples["group"].dropna().to_dict() == {"a": "CN", "b": "AD"}


@pytest.fixture
def multimodal():
    people = [f"S{n}" for n in range(30)]
    rna = _annotated(people[::-1], [f"g{n}" for n in range(12)])
    rna.obs["plate"] = ["x", "y"] * 15
    both = mudata.MuData({"rna": rna, "csf": _annotated(people[2:], ["tau", "ab", "nfl"], 1)})
    both.obs["age"] = [60.0 + int(name[1:]) for name in both.obs_names]
    return both


@pytest.mark.parametrize("as_file", [False, True])
def test_mudata_stands_for_its_modalities_and_its_obs(multimodal, tmp_path, as_file):
    if as_file:
        multimodal.write(tmp_path / "study.h5mu")
    source = tmp_path / "study.h5mu" if as_file else multimodal
    cohort, _ = read(source)
    assert list(cohort.views) == ["csf", "rna"]
    assert cohort.views["csf"].values.loc["S0"].isna().all()
    assert cohort.views["rna"].values.loc["S29", "g0"] == multimodal["rna"].X[0, 0]
    assert cohort.samples.loc["S29"].to_dict() == {"age": 89, "plate": "x"}
    assert list(read({"csf": source})[0].views) == ["csf"]


def test_scores_and_loadings_go_back_by_id(multimodal):
    scores = pd.DataFrame({"sample": ["S1", "S29"], "M1": [1.0, 29], "M2": [2.0, 58]})
    rows = [("csf", "tau", 3.0, 4.0), ("rna", "g5", 5.0, 6.0)]
    loadings = pd.DataFrame(rows, columns=["view", "feature", "M1", "M2"])
    result = alois.Result("modules", {"scores": scores, "loadings": loadings})
    alone = multimodal["rna"].copy()
    for target in (multimodal, alone):
        result.write_to(target)
        written = pd.DataFrame(target.obsm["X_alois_modules"], target.obs_names).dropna()
        assert written.T.to_dict("list") == {"S29": [29, 58], "S1": [1, 2]}
        assert list(target.varm["alois_modules"][target.var_names.get_loc("g5")]) == [5, 6]
        assert target.uns["alois_modules"]["modules"] == ["M1", "M2"]
    np.testing.assert_array_equal(
        multimodal["csf"].varm["alois_modules"][:, 0], [3, np.nan, np.nan]
    )
    with pytest.raises(InputError, match="No ids are shared"):
        result.write_to(_annotated(["T1"], ["g5"]))
