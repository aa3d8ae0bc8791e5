"""Oversampled cases make no locus."""

import numpy as np
import pandas as pd
import pytest

import alois
from alois.interpret.flags import is_finding


def case_control_study(snps, members, acts_on_score):
    """Risk SNPs that raise either the score, or only the risk. Half of the sample are cases."""
    rng = np.random.default_rng(0)
    alleles, score = rng.binomial(2, 0.2, (60_000, snps)), rng.normal(size=60_000)
    burden = (alleles.sum(axis=1) - 0.4 * snps) / np.sqrt(0.32 * snps)
    score += 0.4 * burden * acts_on_score
    ill = 1.5 * score + 1.5 * burden * (not acts_on_score) + rng.logistic(size=60_000) > 5
    rows = np.r_[np.flatnonzero(ill)[:1000], np.flatnonzero(~ill)[:1000]]
    genotypes, mri = rng.binomial(2, 0.3, (2000, 40)), rng.normal(size=(2000, 20))
    genotypes[:, :snps] = alleles[rows]
    mri[:, :members] += 2 * score[rows, None]
    people = pd.Index([f"P{number}" for number in range(2000)])
    views = {"mri": pd.DataFrame(mri, people), "snp": pd.DataFrame(genotypes, people)}
    views = {"mri": views["mri"].add_prefix("region"), "snp": views["snp"].add_prefix("rs")}
    return views, pd.DataFrame({"diagnosis": np.where(ill[rows], "AD", "CN")}, people)


@pytest.mark.parametrize("acts_on_score", [False, True])
@pytest.mark.parametrize(("snps", "members"), [(1, 10), (1, 1), (20, 10)])
def test_snps_make_a_finding_only_if_they_act_within_the_diagnoses(snps, members, acts_on_score):
    views, samples = case_control_study(snps, members, acts_on_score)
    result = alois.modules(views, samples=samples, restarts=2, permutations=499, jobs=1)
    assert is_finding(result.modules).any() == acts_on_score
    assert (result.members["view"] == "snp").any() == acts_on_score
    assert bool(result.summary["genetics"]["scanned_alone"]) == (snps == 1)
