"""The exact test of Hardy-Weinberg equilibrium (Wigginton, Cutler and Abecasis 2005)."""

import numpy as np
from scipy.special import gammaln


def hardy_weinberg_p(counts: np.ndarray) -> np.ndarray:
    """The two-sided p-value of each row of counts of people with 0, 1 and 2 copies."""
    called, heterozygotes = counts.sum(axis=1), counts[:, 1]
    minor = heterozygotes + 2 * np.minimum(counts[:, 0], counts[:, 2])
    log_factorial = gammaln(np.arange(called.max() + 1) + 1)
    # SNPs with as many calls and minor alleles share one null distribution.
    keys = called * (called.max() + 1) + minor
    order = np.argsort(keys, kind="stable")
    p = np.empty(len(counts))
    for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        people, alleles = called[group[0]], minor[group[0]]
        possible = np.arange(alleles % 2, alleles + 1, 2)
        homozygotes = (alleles - possible) // 2
        log_denominator = (
            log_factorial[possible]
            + log_factorial[homozygotes]
            + log_factorial[people - possible - homozygotes]
        )
        log_probability = possible * np.log(2) - log_denominator
        probability = np.exp(log_probability - log_probability.max())
        ranked = np.sort(probability)
        as_unlikely = np.searchsorted(
            ranked, probability[heterozygotes[group] // 2] * (1 + 1e-9), "right"
        )
        p[group] = np.cumsum(ranked)[as_unlikely - 1] / ranked.sum()
    return np.minimum(p, 1)
