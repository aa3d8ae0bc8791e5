"""Views and sample tables with a row for each person and visit."""

import numpy as np
import pandas as pd
import pytest

import alois
from alois.analyses.modules.options import ModulesOptions
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.views.cohort import read_cohort
from tests.io.adni_download import write_download
from tests.io.cohorts import allele_counts, write_bed

KEYS = pd.DataFrame([(f"P{n}", t) for n in range(12) for t in (0.0, 1, 2)], columns=["who", "year"])


def table(*names, keys=KEYS, seed=0):
    values = np.random.default_rng(seed).normal(5, 1, (len(keys), len(names))).round(3)
    return pd.concat(
        [keys.reset_index(drop=True), pd.DataFrame(values, columns=list(names))], axis=1
    )


def read(views, samples=None, **options):
    options = ModulesOptions(views, **{"subject": "who", "time": "year"} | options)
    return read_cohort(options.view, samples, options, Ledger())


def test_any_order_of_rows_gives_one_cohort():
    mri, csf, samples = table("a", "b"), table("c", seed=1)[::2], table("mmse", seed=2)
    first = read({"mri": mri, "csf": csf}, samples)
    other = read({"csf": csf[::-1], "mri": mri.sample(frac=1, random_state=0)}, samples[::-1])
    for name in first.views:
        pd.testing.assert_frame_equal(first.views[name].values, other.views[name].values)
    assert first.views["csf"].values["c"]["P0@2"] == pytest.approx(csf["c"][2])
    assert (len(first.people), first.timeline.subjects.nunique()) == (36, 12)


def test_nearby_dates_are_one_visit_and_far_ones_are_not():
    dates = pd.Timestamp("2015-03-20") + pd.to_timedelta(KEYS["year"] * 365, "D")
    later = dates + pd.to_timedelta(np.where(KEYS["who"] == "P0", 150, 30), "D")
    views = {
        "mri": table("a", keys=KEYS.assign(year=dates)),
        "pet": table("b", keys=KEYS.assign(year=later)),
    }
    cohort = read(views)
    assert (len(cohort.people), cohort.timeline.unit) == (39, "years")
    assert cohort.timeline.times["P1@2016-03-19"] == pytest.approx(1, abs=0.01)
    assert len(read(views, window=160).people) == 36


def test_what_was_measured_once_serves_every_visit(tmp_path):
    counts = allele_counts(12, 30).fillna(1)
    sex = table("mmse").assign(sex=np.where(KEYS["year"] == 0, ["F", "M"] * 18, None))
    once = pd.DataFrame({"who": counts.index, "school": np.arange(12) % 5 + 9.5})
    views = {"mri": table("a"), "snp": write_bed(tmp_path / "g.bed", counts)}
    cohort = read(views, (sex, once), hwe_p=0)
    assert cohort.samples[["sex", "school"]].notna().all(axis=None)
    snps = cohort.views["snp"]
    assert (snps.values.groupby(cohort.timeline.subjects).nunique() == 1).all(axis=None)
    place = snps.snps.variants.index.get_indexer(snps.values.columns)
    np.testing.assert_array_equal(snps.snps.counts(place, cohort.people), snps.values)


def test_views_may_go_by_the_sample_tables_own_ids():
    samples = table("mmse").assign(id=[f"s{n}" for n in range(36)])
    view = table("a", "b").set_axis(samples["id"])[["a", "b"]].T
    cohort = read({"rna": view}, samples)
    assert cohort.timeline.times["s4"] == 1 and cohort.views["rna"].values.shape == (36, 2)


def test_visits_without_a_view_stay_in_the_timeline():
    cohort = read({"csf": table("a").query("year == 0")}, table("mmse"))
    assert (len(cohort.people), cohort.timeline.table["mmse"].count()) == (12, 36)


@pytest.mark.parametrize(
    ("views", "message"),
    [
        (
            {"a": table("a", keys=KEYS.iloc[[0, 1, 2, 4, 4]])},
            r"row 5 is a second row of 'P1' at year = 1",
        ),
        (
            {"a": table("a"), "b": table("b", keys=KEYS.assign(year=KEYS["year"] * 12))},
            r"another unit.*'P0' \(row 3\)",
        ),
        (
            {
                "a": table(
                    "a", keys=KEYS.assign(year=KEYS["year"] * np.where(KEYS["who"] == "P5", 12, 1))
                )
            },
            r"'P5' \(row 18\).*another unit",
        ),
        ({"a": table("a").rename(columns={"year": "t"})}, "No table has both"),
    ],
)
def test_bad_visits_are_refused_with_their_row(views, message):
    with pytest.raises(InputError, match=message):
        read(views)


def test_the_advice_for_repeated_ids_reads_the_table(write):
    path = write(table("a", "b").rename(columns={"who": "subject"}).to_csv(index=False))
    with pytest.raises(InputError, match="add --subject subject --time year"):
        alois.check(views={"v": path})
    assert (
        alois.check(views={"v": path}, subject="subject", time="year")
        .facts[0]
        .startswith("12, with 36")
    )


@pytest.mark.parametrize("time", ["VISCODE", "EXAMDATE"])
def test_adnis_tables_need_no_pick(tmp_path, time):
    write_download(tmp_path, 40)
    samples = tuple(tmp_path / f"{name}.csv" for name in ("DXSUM", "PTDEMOG", "APOERES", "MMSE"))
    cohort = read({"mri": tmp_path / "UCSFFSX7.csv"}, samples, subject="RID", time=time)
    assert len(cohort.people) > 1.5 * cohort.timeline.subjects.nunique()
    assert cohort.samples[["APOE4", "PTGENDER", "DIAGNOSIS"]].notna().mean().min() > 0.9
