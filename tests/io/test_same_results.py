"""However their tables were saved, the four analyses give identical result tables."""

import pandas as pd
import pytest

import alois
from alois.analyses.signatures.demo import simulate_expression
from alois.simulate.spectra import simulate_spectra
from alois.simulate.visits import simulate_trajectories
from tests.analyses.progression.conftest import QUICK
from tests.io.cohorts import matrix
from tests.io.saving import R_WAYS, WAYS, save


def modules():
    study = simulate_expression(24, 40, 2, members=10, effect=3)
    values = study.values.round(2).rename_axis("sample")
    tables = {"a": values.iloc[:, :20], "b": values.iloc[:, 20:].T, "samples": study.samples}

    def run(samples, **views):
        return alois.modules(views, samples=samples, rank=2, restarts=1, permutations=19, jobs=1)

    return {name: table.reset_index() for name, table in tables.items()}, run


def signatures():
    study = simulate_expression(16, 100, 2, members=10, effect=3)
    tables = {"data": study.values.round(2).T.reset_index(), "samples": study.samples.reset_index()}
    options = {"group": "group", "rank": 2, "restarts": 2, "permutations": 99, "jobs": 1}
    return tables, lambda **files: alois.signatures(**files, **options)


def staging():
    cohort = simulate_spectra({"control": 8, "AD": 8}, replicates=1, peaks=15, effect=2.0)
    tables = {"spectra": cohort.long_table().round(3), "samples": cohort.samples}
    options = {
        "label": "stage",
        "repeats": 1,
        "folds": 2,
        "trees": 20,
        "permutations": 99,
        "jobs": 1,
    }
    return tables, lambda **files: alois.staging(**files, **options)


def progression():
    options = QUICK | {"folds": 2, "no_ablations": True}
    tables = {"visits": simulate_trajectories(120).round(3)}
    return tables, lambda **files: alois.progression(**files, **options)


def assert_identical(result, expected):
    assert list(result.tables) == list(expected.tables)
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(result[name], table, check_exact=True, obj=name)


# Every way is shown to give the same frame in test_tables.py. A fit takes longer, so each analysis
# runs on the ways that differ most, and modules, the quickest, on all.
FAR_APART = ["decimal commas", "utf-16", "xlsx with a title"]


@pytest.mark.parametrize("analysis", [modules, signatures, staging, progression])
def test_every_ordinary_way_of_saving_gives_the_same_tables(analysis, tmp_path):
    tables, run = analysis()
    expected = run(**tables)
    for way in [*WAYS, *R_WAYS] if analysis is modules else FAR_APART:
        files = {name: save(table, tmp_path, way, name) for name, table in tables.items()}
        assert_identical(run(**files), expected)


def test_the_hapmap_people_give_the_same_modules_in_all_formats(data):
    path = data / "genotypes" / "plinkhapmap"
    people = [line.split()[1] for line in path.with_suffix(".fam").read_text().splitlines()]
    options = {"rank": 2, "restarts": 1, "permutations": 19, "max_features": 500, "jobs": 1}
    bed, raw, vcf = (
        alois.modules({"snp": path.with_suffix(suffix), "mri": matrix(people, "abcdef")}, **options)
        for suffix in (".bed", ".raw", ".vcf.gz")
    )
    for name in ("scores", "loadings", "modules", "dropped"):
        pd.testing.assert_frame_equal(vcf[name], bed[name], check_exact=True)
    # A .raw file names no chromosome, so its X counts towards ancestry.
    assert raw.scores["M1"].corr(bed.scores["M1"]) > 0.98
