"""From a trait's leading SNPs to its independent signals, each with a credible set."""

from typing import NamedTuple

import numpy as np

MOST_SIGNALS, LARGEST_SET = 10, 20
CREDIBLE = 0.95
LINKED = 0.5  # the correlation with its lead that a member of a credible set must have
DISTINCT = 0.2  # the share of a SNP's variance that other leads must leave


class Signal(NamedTuple):
    """Positions among the candidates, the lead first."""

    snps: np.ndarray
    probability: np.ndarray  # of being the causal one, if exactly one is
    r: float  # the lead's, given the other leads


def find_signals(unit: np.ndarray, r: np.ndarray, least_r: float, freedom: int) -> list[Signal]:
    """Stepwise selection. `unit` is candidate SNPs by people, and `r` their correlations."""
    r, leads = r.astype(float).clip(-0.9999, 0.9999), list[int]()
    while len(leads) < MOST_SIGNALS and len(r):
        left = np.abs(_given(unit, r, leads))
        if left.max() < least_r:
            break
        leads.append(_middle_of(np.flatnonzero(left >= left.max() - 1e-6)))
    signals = []
    for lead in leads:
        left = _given(unit, r, [other for other in leads if other != lead])
        if abs(left[lead]) < least_r and lead != leads[0]:
            continue
        evidence = -freedom / 2 * np.log1p(-(left**2))
        weights = np.exp(evidence - evidence.max()) * (np.abs(unit @ unit[lead]) >= LINKED)
        chances = weights / max(weights.sum(), 1e-300)
        order = np.lexsort((np.abs(np.arange(len(r)) - lead), -chances.round(6)))
        size = np.searchsorted(chances[order].cumsum(), CREDIBLE) + 1
        chosen = order[: min(size, LARGEST_SET)]
        chosen = np.append(lead, chosen[chosen != lead][: LARGEST_SET - 1])
        signals.append(Signal(chosen, chances[chosen], left[lead]))
    return signals


def _given(unit: np.ndarray, r: np.ndarray, leads: list[int]) -> np.ndarray:
    """Each candidate's partial correlation with the trait."""
    if not leads:
        return r
    linkage = (unit @ unit[leads].T).astype(float)
    weights = np.linalg.solve(linkage[leads], linkage.T).T
    snp_left = 1 - np.vecdot(weights, linkage)
    trait_left = max(1 - r[leads] @ np.linalg.solve(linkage[leads], r[leads]), 0.01)
    partial = (r - weights @ r[leads]) / np.sqrt(snp_left.clip(DISTINCT) * trait_left)
    return np.where(snp_left >= DISTINCT, partial.clip(-0.9999, 0.9999), 0)


def _middle_of(tied: np.ndarray) -> int:
    return int(tied[len(tied) // 2])
