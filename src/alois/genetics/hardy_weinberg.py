"""The exact test of Hardy-Weinberg equilibrium (Wigginton, Cutler and Abecasis 2005)."""

import numpy as np
from scipy.special import gammaln


def hardy_weinberg_p(counts: np.ndarray) -> np.ndarray:
    """Two-sided p for each row of people with 0, 1 and 2 copies of an allele."""
    called, mixed = counts.sum(axis=1), counts[:, 1]
    minor = mixed + 2 * np.minimum(counts[:, 0], counts[:, 2])
    log_factorial = gammaln(np.arange(called.max() + 1) + 1)
    # SNPs with as many calls and minor alleles share one null distribution.
    keys = called * (called.max() + 1) + minor
    order = np.argsort(keys, kind="stable")
    p = np.empty(len(counts))
    for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        people, alleles = called[group[0]], minor[group[0]]
        possible = np.arange(alleles % 2, alleles + 1, 2)
        rare = (alleles - possible) // 2
        ways = (
            log_factorial[possible] + log_factorial[rare] + log_factorial[people - possible - rare]
        )
        log_chance = possible * np.log(2) - ways
        chance = np.exp(log_chance - log_chance.max())
        ranked = np.sort(chance)
        as_unlikely = np.searchsorted(ranked, chance[mixed[group] // 2] * (1 + 1e-9), "right")
        p[group] = np.cumsum(ranked)[as_unlikely - 1] / ranked.sum()
    return np.minimum(p, 1)
