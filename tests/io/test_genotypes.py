import gzip
from fractions import Fraction
from math import factorial

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from hypothesis import given
from hypothesis import strategies as st

from alois.core.errors import InputError
from alois.genetics.quality import hardy_weinberg_p, prune
from alois.io.genotypes import reading as genotypes
from tests.io.cohorts import (
    allele_counts,
    matrix,
    raw_text,
    read,
    reasons,
    values_of,
    vcf_text,
    write_bed,
)

UNCHECKED = {"min_call_rate": 0, "min_maf": 0, "hwe_p": 0, "ld_r2": 1}
COUNTS = allele_counts()


@given(st.lists(st.tuples(*[st.integers(0, 25)] * 3), min_size=1, max_size=8))
def test_hardy_weinberg_equals_the_sum_in_fractions(rows):
    def exact(zero, one, two):
        people, alleles = zero + one + two, one + 2 * two
        chances = {
            mixed: Fraction(2**mixed, factorial(mixed) * factorial(both) * factorial(neither))
            for both in range(alleles // 2 + 1)
            if (neither := people - both - (mixed := alleles - 2 * both)) >= 0
        }
        return float(sum(c for c in chances.values() if c <= chances[one]) / sum(chances.values()))

    np.testing.assert_allclose(hardy_weinberg_p(np.array(rows)), [exact(*row) for row in rows])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.integers(0, 99), st.integers(5, 140), st.integers(1, 12), st.integers(1, 30))
def test_pruning_equals_the_literal_loop_in_chunks_of_any_size(seed, people, window, chunk):
    counts = allele_counts(people, 30, seed)
    counts = counts.mask(np.random.default_rng(seed).random(counts.shape) < 0.1)
    r2, expected = counts.corr().to_numpy() ** 2, []
    for snp in range(30):
        nearby = range(max(snp - window, 0), snp)
        expected.append(not any(expected[n] and r2[snp, n] > 0.1234567 for n in nearby))
    calls = counts.fillna(-127).to_numpy(np.int8).T
    chunks = [calls[start : start + chunk] for start in range(0, 30, chunk)]
    assert list(prune(chunks, window, 0.1234567)) == expected


@given(st.integers(0, 999), st.integers(8, 30))
def test_every_format_and_either_counted_allele_give_one_matrix(tmp_path_factory, seed, people):
    folder, counts = tmp_path_factory.mktemp("genotypes"), allele_counts(people, seed=seed)
    (folder / "g.raw").write_text(raw_text(2 - counts[::-1], "G"))
    (folder / "g.vcf.gz").write_bytes(gzip.compress(vcf_text(2 - counts, "GA").encode()))
    expected = values_of(write_bed(folder / "g.bed", counts))
    assert 0 < expected.shape[1] < 30
    for name in ("g", "g.fam", "g.raw", "g.vcf.gz"):
        pd.testing.assert_frame_equal(values_of(folder / name), expected)


def test_the_hapmap_people_are_the_same_in_all_formats(data):
    path = data / "genotypes" / "plinkhapmap"
    for options in ({}, UNCHECKED):
        view = read(path.with_suffix(".bed"), **options)[0].views["v"]
        for suffix in (".raw", ".vcf.gz"):
            found = values_of(path.with_suffix(suffix), **options)
            # A .raw file names no chromosome, so its X is held to Hardy-Weinberg.
            lost = view.features.drop(found.columns)
            assert list(lost["chromosome"]) == ["X"] * (suffix == ".raw" and not options)
            pd.testing.assert_frame_equal(found, view.values.drop(columns=lost.index))
    with open_bed(path.with_suffix(".bed")) as bed:
        counts = pd.DataFrame(bed.read(), bed.iid, bed.sid).loc[found.index, found.columns]
        first = pd.Series(bed.allele_1, bed.sid)[found.columns]
    same = (view.features["counted_allele"] == first).to_numpy()
    np.testing.assert_array_equal(view.values, np.where(same, counts, 2 - counts))


def test_real_vcfs(data):
    cohort, ledger = read(data / "genotypes" / "hapmap_exome_chr22.vcf.gz", **UNCHECKED)
    assert cohort.views["v"].values["rs117836313"].sum() == 1  # its AC
    assert reasons(ledger)["rs370790235"] == "failed the caller's filter"
    assert "more than two alleles" in reasons(ledger).values()
    assert len(values_of(data / "genotypes" / "chr22.vcf.gz")) == 5


def test_each_check_drops_its_snp_and_the_counted_allele_is_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(genotypes, "_CALLS_PER_CHUNK", 200)
    good = np.repeat([2.0, 1, 0], [49, 42, 9])
    counts = pd.DataFrame(
        {
            "good": good,
            "gappy": np.where(np.arange(100) % 10, np.roll(good, 30), np.nan),
            "rare": np.repeat([0, 1], [96, 4]),
            "unbalanced": np.tile([0, 2], 50),
            "linked": 2 - good,
        },
        [f"P{n:02}" for n in range(100)],
    )
    path = write_bed(tmp_path / "g.bed", counts)
    cohort, ledger = read(path)
    assert reasons(ledger) == {
        "gappy": "a call rate below 0.95",
        "rare": "a minor allele frequency below 0.05",
        "unbalanced": "a Hardy-Weinberg p below 1e-06",
        "linked": "LD (r-squared above 0.5 within 50 SNPs)",
    }
    np.testing.assert_array_equal(cohort.views["v"].values["good"], 2 - good)
    assert list(cohort.views["v"].features.loc["good"]) == ["1", 100, "G", "A"]
    assert list(values_of(path, keep_features="linked")) == ["good", "linked"]
    assert values_of(path, **UNCHECKED).shape == (100, 5)
    with pytest.raises(InputError, match="0 of 5 SNPs passed"):
        read(path, min_maf=0.5)


@pytest.mark.parametrize("as_table", [False, True])
def test_thinning_does_not_favour_common_alleles(tmp_path, as_table):
    frequency = np.repeat([0.1, 0.5], 100)
    calls = np.random.default_rng(0).binomial(2, frequency, (300, 200)).astype(float)
    counts = pd.DataFrame(calls, [f"P{n}" for n in range(300)], [f"rs{n:03}" for n in range(200)])
    kept = values_of(counts if as_table else write_bed(tmp_path / "g.bed", counts), max_features=50)
    assert (kept.shape[1], (kept.columns < "rs100").sum()) == (50, 25)


@pytest.mark.parametrize("fitted_as", ["bed", "raw"])
def test_a_new_cohort_is_aligned_to_the_fits_alleles_and_not_filtered(tmp_path, write, fitted_as):
    first = write_bed(tmp_path / "a.bed", COUNTS) if fitted_as == "bed" else write(raw_text(COUNTS))
    fit = read(first)[0].views["v"]
    few = COUNTS[:2]
    new = [
        write_bed(tmp_path / "same.bed", few),
        write_bed(tmp_path / "swapped.bed", 2 - few, "GA"),
        write_bed(tmp_path / "other_strand.bed", 2 - few, "CT"),
        write(raw_text(few)),
        write(raw_text(2 - few, "G")),
        write(vcf_text(2 - few, "GA"), "new.vcf"),
    ]
    for path in new:
        values = values_of(path, known={"v": fit.features})
        pd.testing.assert_frame_equal(values, fit.values.loc[few.index], check_names=False)


def test_snps_with_other_alleles_than_the_fits_are_dropped(tmp_path, write):
    fit = read(write_bed(tmp_path / "a.bed", COUNTS))[0].views["v"]
    new = write(vcf_text(COUNTS).replace("rs0\tG\tA", "rs0\tC\tA"), "new.vcf")
    assert reasons(read(new, known={"v": fit.features})[1]) == {
        "rs0": "other alleles than in the fit"
    }


def test_family_names_in_a_vcf_give_way_to_the_other_files_ids(write):
    path = write(vcf_text(COUNTS, family="Smith_"), "g.vcf")
    cohort, _ = read({"g": path, "mri": matrix(COUNTS.index, "ab")})
    assert sorted(cohort.people) == sorted(COUNTS.index)


def test_a_raw_file_may_be_resaved_or_hold_dosages(write):
    raw = write(raw_text(COUNTS))
    table = pd.read_csv(raw, sep=" ")
    for source in (table, write(table.to_csv(index=False))):
        pd.testing.assert_frame_equal(values_of(source), values_of(raw))
    dosages = values_of(write(raw_text((COUNTS - 0.1).abs())))
    np.testing.assert_allclose((dosages - values_of(raw)).abs().stack().dropna(), 0.1, atol=1e-6)


def test_unnamed_variants_go_by_place_and_repeated_ids_are_dropped(write):
    text = vcf_text(COUNTS.iloc[:, :4]).replace("rs0", ".").replace("rs1", "rs2")
    cohort, ledger = read(write(text, "g.vcf"))
    assert list(cohort.views["v"].values) == ["1:100:A:G", "rs3"]
    assert reasons(ledger) == {"rs2": "its id is not unique"}


@pytest.mark.parametrize("suffix", [".bed", ".bim", ".fam"])
def test_a_plink_set_with_a_part_cut_off_or_absent_is_refused(tmp_path, suffix):
    part = write_bed(tmp_path / "g.bed", COUNTS).with_suffix(suffix)
    whole = part.read_bytes()
    part.write_bytes(whole[:-1] if suffix == ".bed" else b"".join(whole.splitlines(True)[:-1]))
    with pytest.raises(InputError, match="cut off"):
        read(tmp_path / "g.bed")
    part.unlink()
    with pytest.raises(InputError, match=rf"g\{suffix}' (is missing|does not exist)"):
        read(tmp_path / "g.bed")
