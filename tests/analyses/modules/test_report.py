"""The methods name a step when it ran, and only then."""

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

import alois
from alois.prepare.fitted_people import FittedPeople
from tests.reports import directions_checked, methods_of, named, outline_of

PHRASES = {
    "checks": "excluded for a call rate",
    "pruning": "Pruning for linkage",
    "thinning": "reduced from",
    "alleles": "aligned to the alleles",
    "counts": "sequencing depth",
    "logs": "log2-transformed",
    "ranks": "continuous values, and transformed to normality by ranks",
    "outliers": "for outliers|as outliers",
    "subset": "only to participants with",
    "screen": "Welch",
    "adjustment": "adjusted for age (by|with)",
    "kinship": "Kinship was estimated",
    "scan": "selected stepwise",
    "rank": "These are called modules",
    "gibbs": "Gibbs sampling",
    "nmf": "factorised by",
    "graphs": "The graphs for",
    "own graph": "were supplied",
    "search": "chosen by error on held-out",
    "range": "range 0 to 1",
    "test": "each view was held out",
    "imputation": "were imputed",
    "ablation": "without orthogonality",
    "covariates": "Besag",
    "differences": "moderated t-test",
    "held out": "For internal replication",
    "pairs": "Members of different views",
}
USUAL = {"outliers", "gibbs", "test", "held out", "pairs"}
NMF = USUAL - {"gibbs"} | {"nmf"}
SAMPLES = {"covariates", "differences"}


@pytest.fixture(scope="module")
def study():
    rng, people = np.random.default_rng(0), pd.Index([f"P{n:03d}" for n in range(60)])
    score = rng.standard_normal((60, 1))
    views = {
        name: pd.DataFrame(
            rng.standard_normal((60, 12)) + score * np.repeat([2, -2, 0], [3, 2, 7]), people
        ).add_prefix(name)
        for name in "ab"
    }
    ill = score[:, 0] + rng.standard_normal(60) > 0
    columns = {"dx": np.where(ill, "AD", "control"), "age": rng.normal(75, 6, 60).round(1)}
    return views, pd.DataFrame(columns, people)


def fit(views, **options):
    quick = {"rank": 1, "restarts": 1, "permutations": 199, "jobs": 1}
    return alois.modules(views, **quick | options)


GRAPH = {"a": pd.DataFrame({"one": ["a0", "a1"], "other": ["a1", "a2"]})}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rank": "auto", "impute": True}, USUAL | {"rank", "imputation"}),
        ({"keep_outliers": True, "rank_normal": "a"}, USUAL - {"outliers"} | {"ranks"}),
        ({"max_features": 10, "graphs": GRAPH}, USUAL | {"thinning", "graphs", "own graph"}),
        ({"method": "jnmf", "graphs": GRAPH}, NMF),
        ({"method": "jsnmnmf", "graphs": GRAPH}, NMF | {"graphs"}),
        ({"search": "quick", "experiments": "ablation"}, NMF | {"graphs", "search", "ablation"}),
        ({"preset": "paper", "method": "jnmf"}, NMF - {"pairs"} | {"range"}),
        ({"adjust": "age"}, USUAL | SAMPLES | {"adjustment"}),
        ({"subset": {"dx": "AD"}}, USUAL | {"subset", "covariates"}),
        ({"screen": {"dx": "control"}, "screen_p": 0.5}, USUAL | {"screen", "covariates"}),
    ],
    ids=lambda case: "+".join(case) if isinstance(case, dict) else "",
)
def test_the_methods_follow_the_options(study, options, expected):
    views, samples = study
    needed = samples if options.keys() & {"adjust", "subset", "screen"} else None
    assert named(fit(views, samples=needed, **options), PHRASES) == expected


def test_the_methods_follow_each_view_into_apply(study, tmp_path):
    (views, samples), rng = study, np.random.default_rng(1)
    calls = rng.binomial(2, np.r_[[0.01] * 4, [0.4] * 36], (60, 40))
    to_bed(tmp_path / "snp.bed", calls, {"iid": samples.index})
    reads = pd.DataFrame(rng.poisson(200 * np.exp(views["a"] / 4)), *views["a"].axes)
    views = {"rna": reads, "csf": np.exp(views["b"]), "snp": tmp_path / "snp.bed"}
    kinds = {"rna": "counts", "csf": "intensity"}
    fitted = fit(views, samples=samples, adjust="rna:age", view_kind=kinds)
    read = {"checks", "pruning", "counts", "logs", "adjustment", "kinship", "scan"}
    assert named(fitted, PHRASES) == USUAL | SAMPLES | read
    assert "which left 36 of 40" in methods_of(fitted)

    one_view = alois.apply(fitted, view={"csf": views["csf"]})
    assert named(one_view, PHRASES) == {"logs", "outliers"}
    assert "rna" not in methods_of(one_view)
    two = alois.apply(fitted, view={key: views[key] for key in ("rna", "snp")}, samples=samples)
    assert named(two, PHRASES) == {"alleles", "counts", "outliers", "adjustment"}
    assert "excluded from all tests" in methods_of(two)
    assert "csf" not in methods_of(two)


def test_a_module_that_follows_the_disease_is_no_doubt_but_one_that_follows_a_batch_is(study):
    views, _ = study
    thirds = pd.qcut(views["a"].iloc[:, :3].sum(axis=1), 3, ["x", "y", "z"]).astype(str)

    def flag(*columns, **options):
        samples = pd.DataFrame(dict.fromkeys(columns, thirds))
        return fit(views, samples=samples, **options).modules["flag"].item()

    assert flag("PACC") == flag("RIN", outcome="RIN", reference={"RIN": "x"}) == ""
    assert flag("subtype", "RIN") == "covariate: RIN"


@pytest.mark.parametrize("options", [{}, {"method": "osjnmf-c"}, {"adjust": "age"}], ids=str)
def test_each_direction_in_the_findings_is_that_of_the_data(study, options, monkeypatch):
    (views, samples), rng = study, np.random.default_rng(2)
    samples = samples.assign(mmse=25 - views["a"]["a0"] + rng.standard_normal(60))
    fitted = fit(views, samples=samples, **options)
    turned = samples.assign(dx=samples["dx"].map({"AD": "control", "control": "AD"}))
    monkeypatch.setattr(
        FittedPeople, "recognise", lambda self, views, ids: np.zeros(len(ids), bool)
    )
    for result, people in (
        (fitted, samples),
        (alois.apply(fitted, view=views, samples=turned), turned),
    ):
        assert directions_checked(result, views, people) >= 12
    assert "link to dx reversed" in str(outline_of(result).cards[0].badges)
