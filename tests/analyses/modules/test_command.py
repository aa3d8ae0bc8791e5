import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import alois
from alois.analyses.modules.simulation import Planting
from alois.core.ledger import Ledger
from alois.io.annotations.network import read_feature_graph

VIEWS = ["--view", "a=a.csv", "--view", "b=b.csv"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    views = Planting(20, {"a": 6, "b": 8}, 2, 1.5).draw(0).views
    a = views["a"]
    a.to_csv("a.csv")
    views["b"].to_csv("b.csv")
    a.rename(index=lambda name: f"Q{name}x").to_csv("strangers.csv")
    a.iloc[[0, *range(20)]].to_csv("twice.csv")
    a.astype(object).mask(a == a.iloc[3, 2], "failed").to_csv("word.csv")
    pd.DataFrame({"dx": ["AD", "CN"] * 10, "one": 1}, a.index).to_csv("samples.csv")
    pd.DataFrame({"from": ["x"], "to": ["y"]}).to_csv("graph.csv", index=False)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--view", "a=nowhere.csv"], "nowhere.csv"),
        (["--view", "a=strangers.csv", "--view", "b=b.csv"], "P00000"),
        (["--view", "a=twice.csv", "--view", "b=b.csv"], "P00000"),
        (["--view", "a=word.csv", "--view", "b=b.csv"], "failed"),
        ([*VIEWS, "--rank", "21"], "above the number of people (20)"),
        ([*VIEWS, "--rank", "0"], "'auto' or a whole number"),
        ([*VIEWS, "--rank", "2", "--rank", "3"], "more than once"),
        ([*VIEWS, "--adjust", "age"], "--samples"),
        ([*VIEWS, "--samples", "samples.csv", "--adjust", "age"], "'dx', 'one'"),
        ([*VIEWS, "--samples", "samples.csv", "--adjust", "one"], "one value"),
        ([*VIEWS, "--samples", "samples.csv", "--subset", "dx=MCI"], "'AD', 'CN'"),
        (
            [*VIEWS, "--samples", "samples.csv", "--subset", "dx=AD,CN", "--screen", "dx=CN"],
            "cannot also",
        ),
        ([*VIEWS, "--graph", "c=graph.csv"], "The views are 'a', 'b'"),
        ([*VIEWS, "--graph", "a=graph.csv"], "No edge"),
        ([*VIEWS, "--method", "jnmf", "--link", "1"], "has no --link"),
    ],
)
def test_bad_input_is_refused_before_any_fitting(command, tmp_path, arguments, named):
    before = set(tmp_path.iterdir())
    status, printed = command("modules", *arguments, "-o", "out")
    assert status == 2
    assert named in printed
    assert "Fitting" not in printed
    assert set(tmp_path.iterdir()) == before


def test_the_command_and_the_function_give_the_same_tables(command):
    assert command("modules", *VIEWS, "--rank", 2, "--seed", 4, "--no-report", "-o", "out")[0] == 0
    direct = alois.modules({"a": "a.csv", "b": "b.csv"}, rank=2, seed=4)
    for name, table in alois.load("out").tables.items():
        pd.testing.assert_frame_equal(table, direct[name], check_exact=True)


def test_a_module_of_the_colorectal_tumours_separates_msi_from_mss(command, data):
    prefix = data / "coread" / "COREAD_CMS13"
    views = [part for n in ("gex", "muts", "cnv") for part in ("--view", f"{n}={prefix}_{n}.csv")]
    samples = f"{prefix}_subtypes.csv"
    assert (
        command("modules", *views, "--samples", samples, "--rank", 10, "--no-report", "-o", "out")[
            0
        ]
        == 0
    )
    msi = pd.read_csv(samples, index_col=0)["msi"].dropna() == "msi"
    scores = alois.load("out").scores.set_index("sample").loc[msi.index]
    assert max(abs(roc_auc_score(msi, scores[name]) - 0.5) + 0.5 for name in scores) >= 0.89


def test_people_who_lack_a_view_are_kept(data):
    folder = data / "cll_partial"
    views = {name: folder / f"cll_{name}.csv" for name in ("drugs", "mutations")}
    result = alois.modules(views, samples=folder / "cll_metadata.csv", rank=8, restarts=1)
    assert result.scores.dropna().shape == (200, 9)
    assert result.associations.query("covariate == 'IGHV'")["q"].min() < 1e-10


@pytest.mark.parametrize(
    "content",
    [
        "from,to,weight\n007,B,0.5\nB,C,2\n",
        "weight;from;to\n0,5;007;B\n-2;B;C\n",
        "007\tB\t0.5\nB\tC\t2\n",
        "CHR_A BP_A SNP_A CHR_B BP_B SNP_B R2\n1 5 007 1 6 B 0.5\n1 6 B 1 9 C 2\n",
        "007,name,B,C,note\n0,007,0.5,0,x\n0,B,0,2,y\n0,C,0,0,z\n",
        "region,B,C,D\n007,0.5,0,0\nE,0,0,0\nB,0,2,0\n",
    ],
)
def test_every_form_of_graph_gives_the_same_edges(tmp_path, content):
    (path := tmp_path / "edges.txt").write_text(content)
    edges = read_feature_graph(path, Ledger()).query("weight > 0")
    assert sorted(edges.to_numpy().tolist()) == [["007", "B", 0.5], ["B", "C", 2]]


def test_each_brain_region_of_a_long_table_is_a_view_and_every_donor_is_kept(data):
    folder = data / "allen_aging_tbi"
    table, donors = (
        folder / "ProteinAndPathologyQuantifications.csv",
        folder / "DonorInformation.csv",
    )
    result = alois.modules({"brain": table}, samples=donors, split="structure_acronym", restarts=1)
    assert len(result.scores.dropna()) == 107
    assert result.loadings["view"].nunique() == 4
    linked = result.associations.query("covariate == 'braak' and q < 0.001")["module"]
    assert linked.isin(result.modules.query("q < 0.05")["module"]).any()
