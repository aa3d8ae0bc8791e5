"""From a trait's leading SNPs to its independent signals, each with a credible set."""

from typing import NamedTuple

import numpy as np

MAX_SIGNALS, MAX_SET_SIZE = 10, 20  # of one trait, and of one set: they bound the tables
COVERAGE = 0.95  # of a credible set, by convention
MIN_SET_R = 0.5  # with the lead, so that a set holds no SNP of another signal
MIN_TOLERANCE = 0.2  # a SNP's variance that other leads must leave: a variance inflation of 5


class Signal(NamedTuple):
    """One signal's credible set, as positions among the candidate SNPs, with the lead first."""

    snps: np.ndarray
    probability: np.ndarray  # of being the causal one, if exactly one is
    r: float  # the lead's, given the other leads


def find_signals(unit: np.ndarray, r: np.ndarray, critical_r: float, df: int) -> list[Signal]:
    """Select leads stepwise from `unit` (candidate SNPs by people) and their correlations `r`.

    A SNP's posterior probability is proportional to its likelihood, (1 - r^2)^(-df / 2), where r
    is conditional on the other leads.
    """
    r, leads = r.astype(float).clip(-0.9999, 0.9999), list[int]()
    while len(leads) < MAX_SIGNALS and len(r):
        conditional = np.abs(_conditional_r(unit, r, leads))
        if conditional.max() < critical_r:
            break
        leads.append(_middle_of(np.flatnonzero(conditional >= conditional.max() - 1e-6)))
    signals = []
    for lead in leads:
        conditional = _conditional_r(unit, r, [other for other in leads if other != lead])
        if abs(conditional[lead]) < critical_r and lead != leads[0]:
            continue
        log_likelihood = -df / 2 * np.log1p(-(conditional**2))
        weights = np.exp(log_likelihood - log_likelihood.max()) * (
            np.abs(unit @ unit[lead]) >= MIN_SET_R
        )
        posterior = weights / max(weights.sum(), 1e-300)
        order = np.lexsort((np.abs(np.arange(len(r)) - lead), -posterior.round(6)))
        size = np.searchsorted(posterior[order].cumsum(), COVERAGE) + 1
        chosen = order[: min(size, MAX_SET_SIZE)]
        chosen = np.append(lead, chosen[chosen != lead][: MAX_SET_SIZE - 1])
        signals.append(Signal(chosen, posterior[chosen], conditional[lead]))
    return signals


def _conditional_r(unit: np.ndarray, r: np.ndarray, leads: list[int]) -> np.ndarray:
    """Each candidate's partial correlation with the trait."""
    if not leads:
        return r
    linkage = (unit @ unit[leads].T).astype(float)
    weights = np.linalg.solve(linkage[leads], linkage.T).T
    snp_variance = 1 - np.vecdot(weights, linkage)
    trait_variance = max(1 - r[leads] @ np.linalg.solve(linkage[leads], r[leads]), 0.01)
    partial = (r - weights @ r[leads]) / np.sqrt(snp_variance.clip(MIN_TOLERANCE) * trait_variance)
    return np.where(snp_variance >= MIN_TOLERANCE, partial.clip(-0.9999, 0.9999), 0)


def _middle_of(tied: np.ndarray) -> int:
    return int(tied[len(tied) // 2])
