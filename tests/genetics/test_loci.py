"""Credible sets cover the causal SNP."""

import numpy as np
import pytest

from alois.genetics.loci import find_signals
from alois.stats.correlation import unit_columns


@pytest.mark.parametrize("mutation", [0, 0.001, 0.02])
def test_a_credible_set_holds_the_causal_snp_in_a_long_block(mutation):
    rng = np.random.default_rng(0)
    haplotypes = (rng.random((2, 500, 1)) < 0.3) ^ (rng.random((2, 500, 300)) < mutation)
    unit, covered = unit_columns(haplotypes.sum(axis=0) * 1.0).T, []
    for causal in rng.integers(300, size=300):
        r = unit @ unit_columns(8 * unit[causal, :, None] + rng.normal(size=(500, 1)))[:, 0]
        if signals := find_signals(unit, r, 0.24, 498):
            covered.append(causal in signals[0].snps)
    assert len(covered) > 250
    assert np.mean(covered) > 0.92
