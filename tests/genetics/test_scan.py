import gzip
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed, to_bed
from pandas.testing import assert_frame_equal
from scipy import stats

import alois
from alois.analyses.modules.simulation import Planting
from alois.core.data.genotypes import NO_CALL, SnpSource
from alois.genetics.ancestry import CLEAR_INFLATION, find_ancestry
from alois.genetics.kinship import solve_mixed_model
from alois.genetics.scan import Scan

QUICK = {"restarts": 2, "permutations": 499, "orientation": "people-in-rows"}
PEOPLE = pd.Index([f"P{number:03d}" for number in range(400)])
CAUSAL, SECOND, CIS, ON_X = 1000, 1012, 7000, 11_990


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A fifth have another ancestry, and 80 are siblings. SNPs come in linked pairs."""
    rng, family = np.random.default_rng(0), np.r_[np.arange(40).repeat(2), np.arange(40, 360)]
    other, male = (rng.random(360) < 0.2)[family], rng.random(400) < 0.5
    frequency = np.clip(rng.uniform(0.25, 0.5, 6000) + rng.normal(0, 0.1, (2, 6000)), 0.1, 0.9)
    haplotypes = (rng.random((2, 400, 6000)) < frequency[other * 1]).repeat(2, axis=2)
    haplotypes ^= rng.random(haplotypes.shape) < 0.02
    haplotypes[0, 1:80:2] = haplotypes[0, :80:2]
    haplotypes[1, male, 11_400:] = haplotypes[0, male, 11_400:]
    counts = haplotypes.sum(axis=0).astype(float)
    atrophy = counts[:, [CAUSAL, SECOND, ON_X]] @ [0.9, 0.7, 0.55] + rng.standard_normal(400)
    mri = rng.standard_normal((400, 40))
    mri[:, :10] += atrophy[:, None]
    mri[:, 10:20] += 2 * other[:, None]
    mri[:, 20:30] += rng.standard_normal(360)[family, None]
    mri[:, 37:] += 0.8 * counts[:, [CIS]]
    counts[rng.random(counts.shape) < 0.005] = np.nan
    counts[399, ::3] = np.nan
    path, index = tmp_path_factory.mktemp("study") / "snp.bed", np.arange(12_000)
    places = {
        "chromosome": [str(n) if n < 20 else "X" for n in index // 600 + 1],
        "bp_position": index % 600 * 10_000 + 1,
    }
    to_bed(
        path,
        counts,
        {"iid": PEOPLE, "sid": [f"rs{j}" for j in index]}
        | places
        | {"allele_1": ["A"] * len(index), "allele_2": ["G"] * len(index)},
    )
    return {"mri": pd.DataFrame(mri, PEOPLE).add_prefix("region"), "snp": path}, other


@pytest.fixture(scope="module")
def result(study):
    return alois.modules(study[0], **QUICK)


def test_the_true_loci_are_findings_and_ancestry_and_homes_are_not(result, study):
    leads = result.variants.query("role in ('lead', 'further signal')")
    pairs = leads["feature"].str[2:].astype(int) // 2 * 2
    assert sorted(pairs) == [CAUSAL, SECOND, CIS, ON_X]
    assert leads["role"][pairs == SECOND].item() == "further signal"
    significant = result.modules.query("q < 0.05")
    assert set(significant["module"]) == set(leads["module"])
    assert set(significant["views"]) == {"mri, snp"}
    assert set(result.members["feature"]) >= {f"rs{j}" for j in (CAUSAL, SECOND, CIS, ON_X)}
    cis = result.members[result.members["module"] == leads["module"][pairs == CIS].item()]
    assert set(cis.query("view == 'mri'")["feature"]) == {"region37", "region38", "region39"}
    other = pd.Series(study[1], PEOPLE, float)
    assert result.scores.set_index("sample").corrwith(other).abs().max() < 0.2
    assert result.inflation["inflation"].between(0.9, 1.1).all()


def test_the_mixed_models_effect_is_on_the_scale_of_least_squares(result, study):
    with open_bed(study[0]["snp"]) as bed:
        counts = pd.Series(bed.read(np.s_[:, CIS])[:, 0], PEOPLE)
    row = result.variants.query(f"feature == 'rs{CIS}' and role != ''").iloc[0]
    score = result.scores.set_index("sample")[row["module"]]
    assert abs(row["effect"]) == pytest.approx(abs(score.cov(counts)) / counts.var(), rel=0.15)


def test_people_are_checked_and_the_report_draws_the_scan(result):
    assert result.summary["genetics"]["ancestry_components"] == 1
    assert list(result.relatives["sample"]) == list(PEOPLE[:80:2])
    assert set(result.relatives["degree"]) == {"first degree"}
    assert list(result.dropped.query("kind == 'person'")["name"]) == ["P399"]
    assert "found 3 loci" in " ".join(result.findings)
    assert result.figure("manhattan_qq_1").axes
    assert result.figure("ancestry").axes


def test_apply_projects_ancestry_for_each_person_alone(result, study):
    views, _ = study
    some = alois.apply(result, view=views | {"mri": views["mri"][:50]}).scores[:50]
    assert_frame_equal(some, result.scores[:50], atol=1e-3)


def test_keep_features_overrules_every_check(study):
    found = alois.check(view=study[0], min_maf=0.45, keep_features="rs0,rs1,rs2,rs3")
    assert not found.dropped["name"].isin(["rs0", "rs1", "rs2", "rs3"]).any()
    assert len(found.dropped) > 5000


def test_estimates_are_least_squares_on_the_people_called_at_each_snp():
    rng = np.random.default_rng(0)
    calls = np.where(rng.random((5, 60)) < 0.1, NO_CALL, rng.integers(3, size=(5, 60))).astype(
        np.int8
    )
    turned = np.arange(5) < 2
    source = SnpSource(pd.DataFrame(index=range(5)), PEOPLE[:60], calls.__getitem__, turned)
    people, design = PEOPLE[59:9:-1], np.column_stack([np.ones(50), rng.normal(size=(50, 2))])
    traits = rng.normal(size=(50, 2))
    found = Scan.of(source, people, design, traits).estimates(np.arange(5))
    for snp, counts in enumerate(source.counts(np.arange(5), people).T):
        called = ~np.isnan(counts)
        x = np.column_stack([counts, design])[called]
        effects, squares, *_ = np.linalg.lstsq(x, traits[called])
        se = np.sqrt(squares / (len(x) - 4) * np.linalg.inv(x.T @ x)[0, 0])
        expected = effects[0], se, 2 * stats.t.sf(abs(effects[0] / se), len(x) - 4)
        np.testing.assert_allclose([part[snp] for part in found[:3]], expected, rtol=1e-3)


def test_a_score_of_sex_has_no_locus_on_an_x_whose_frequencies_differ_by_sex():
    rng, male = np.random.default_rng(0), np.arange(400) % 2
    frequency = rng.normal(0.4, 0.08, (300, 2))[:, male]
    calls = rng.binomial(2 - male, frequency) * (1 + male)
    variants = pd.DataFrame({"chromosome": ["X"] * 300})
    source = SnpSource(variants, PEOPLE, calls.astype(np.int8).__getitem__, np.zeros(300, bool))
    scan = Scan.of(source, PEOPLE, np.ones((400, 1)), male[:, None] * 1.0)
    assert scan.p(scan.correlations(np.arange(300))).min() > 1e-4


def test_the_mixed_models_solver_agrees_with_a_direct_one():
    rng = np.random.default_rng(0)
    snps, traits, shares = rng.normal(size=(40, 90)), rng.normal(size=(40, 2)), np.array([0.2, 0.8])
    kinship = snps @ snps.T / 90
    for found, trait, h in zip(
        solve_mixed_model(kinship, shares, traits).T, traits.T, shares, strict=True
    ):
        direct = np.linalg.solve(h * kinship + (1 - h) * np.eye(40), trait)
        np.testing.assert_allclose(found, direct, atol=0.01)


@pytest.mark.parametrize(("signal", "share"), [(0.4, 0.04), (1.5, 0.04), (1, 0.1)])
def test_modules_of_a_few_percent_of_the_snps_are_no_ancestry(signal, share):
    snps = (
        Planting(sizes={"snp": 2000}, modules=12, signal=signal, member_share=share)
        .draw(0)
        .views["snp"]
    )
    assert not find_ancestry(
        snps.columns, snps.to_numpy(np.float32), None, CLEAR_INFLATION
    ).weights.size


@pytest.mark.parametrize(("code", "seed"), [(1, 0), (2, 0), (1, 6), (1, 7)])
def test_a_cross_in_a_plain_table_gives_its_hotspot_once(code, seed):
    rng = np.random.default_rng(seed)
    markers = (rng.random((100, 8, 60)) < 0.02).cumsum(axis=2) + rng.integers(2, size=(100, 8, 1))
    names = [f"m_chr{c + 1}_{place}000" for c in range(8) for place in range(1, 61)]
    markers = pd.DataFrame(markers.reshape(100, -1) % 2, PEOPLE[:100], names)
    genes = pd.DataFrame(rng.standard_normal((100, 200)), PEOPLE[:100]).add_prefix("g")
    genes.iloc[:, :20] += 2 * markers[["m_chr3_30000"]].to_numpy()
    result = alois.modules({"genes": genes, "markers": code * markers}, **QUICK)
    assert list(result.modules["views"]) == ["genes, markers"]
    assert "m_chr3_30000" in set(result.members["feature"])
    assert list(result.variants.query("role == 'lead'")["chromosome"]) == ["3"]


@pytest.mark.skipif(not shutil.which("plink2"), reason="PLINK 2 is not installed")
def test_pgen_gives_the_p_values_of_plink_2_for_every_snp(study, tmp_path):
    def plink(*arguments):
        subprocess.run(
            ["plink2", *map(str, arguments)], cwd=tmp_path, check=True, capture_output=True
        )

    (tmp_path / "kept").write_text("\n".join(f"0 {person}" for person in PEOPLE[80:399]))
    bed = study[0]["snp"].with_suffix("")
    plink("--bfile", bed, "--keep", "kept", "--autosome", "--make-pgen", "--out", "set")
    views = {"mri": study[0]["mri"][80:399], "snp": tmp_path / "set.pgen"}
    result = alois.modules(views, summary_statistics=tmp_path / "all", **QUICK)
    for name, table in ("traits", result.scores[["sample", "M1"]]), ("axes", result.ancestry):
        renamed = (
            table.set_axis(["#IID", "x"], axis=1)
            .add_suffix(name)
            .rename(columns={f"#IID{name}": "#IID"})
        )
        renamed.to_csv(tmp_path / name, sep="\t", index=False)
    plink("--pfile", "set", "--pheno", "traits", "--covar", "axes", "--glm", "hide-covar")
    theirs = pd.read_csv(tmp_path / "plink2.xtraits.glm.linear", sep="\t", index_col="ID")
    with gzip.open(tmp_path / "all" / "M1.tsv.gz") as file:
        ours = pd.read_csv(file, sep="\t", index_col="rsid")
    assert len(ours) > 11_000
    np.testing.assert_allclose(ours["p_value"], theirs["P"][ours.index], rtol=2e-3)
    same = np.where(ours["effect_allele"] == theirs["A1"][ours.index], 1, -1)
    np.testing.assert_allclose(ours["beta"] * same, theirs["BETA"][ours.index], atol=1e-4)
    listed = result.variants.query("module == 'M1'")
    np.testing.assert_allclose(listed["p"], theirs["P"][listed["feature"]], rtol=2e-3)
    with pytest.raises(alois.InputError, match="is in use"):
        alois.modules(views, summary_statistics=tmp_path / "all")
