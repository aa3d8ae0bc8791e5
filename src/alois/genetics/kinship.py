"""Relatives, and the mixed model that allows for them."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from alois.core.parallel.runner import Runner

SECOND_DEGREE, FIRST_DEGREE, SAME_GENOME = 0.177, 0.354, 0.708  # twice the kinship, lower bounds
FEWEST_SNPS = 200
MOST_PRODUCTS = 4e12  # beyond this, relatives are sought on fewer SNPs
BLOCK = 2000
ITERATIONS, MOST_HERITABLE = 40, 0.9


class Pairs(NamedTuple):
    one: np.ndarray
    other: np.ndarray
    relatedness: np.ndarray

    def families(self, people: int) -> np.ndarray:
        ties = sparse.coo_array((self.relatedness, (self.one, self.other)), (people, people))
        return sparse.csgraph.connected_components(ties, directed=False)[1]


def find_relatives(residuals: np.ndarray, runner: Runner) -> Pairs:
    """From people by standardised SNPs, with ancestry taken out."""
    people, snps = residuals.shape
    if snps < FEWEST_SNPS:
        return Pairs(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    some = residuals[:, :: 1 + int(snps * people**2 / MOST_PRODUCTS)]
    unit = some / np.linalg.norm(some, axis=1, keepdims=True).clip(1e-9)
    # With few or linked SNPs, strangers can seem alike, so the cut allows for their scatter.
    usual = (unit[:500] @ unit[:500].T)[np.triu_indices(min(people, 500), 1)]
    cut = max(SECOND_DEGREE, 6 * 1.4826 * np.median(np.abs(usual - np.median(usual))))
    found = runner.map("Finding relatives", partial(_pairs, unit, cut), range(0, people, BLOCK))
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))


def _pairs(unit: np.ndarray, cut: float, start: int) -> Pairs:
    block = unit[start : start + BLOCK] @ unit[start:].T
    one, other = np.divmod(np.flatnonzero(block > cut), block.shape[1])
    one, other = one[one < other], other[one < other]
    return Pairs(one + start, other + start, block[one, other])


def heritability(kinship: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """Haseman and Elston's regression, for traits of norm 1."""
    ties = kinship - np.diag(np.diag(kinship))
    alike = len(traits) * (traits * (ties @ traits)).sum(axis=0)
    return np.clip(alike / np.vdot(ties, ties), 0, MOST_HERITABLE)


def decorrelated(kinship: np.ndarray, shares: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """Solve (h K + (1 - h) I) u = y for every trait at once, by conjugate gradients."""
    solution, residual, step = np.zeros_like(traits), traits.copy(), traits.copy()
    squares = (residual * residual).sum(axis=0)
    for _ in range(ITERATIONS):
        image = shares * (kinship @ step) + (1 - shares) * step
        length = squares / (step * image).sum(axis=0).clip(1e-30)
        solution += length * step
        residual -= length * image
        before, squares = squares, (residual * residual).sum(axis=0)
        if squares.max() < 1e-5:
            break
        step = residual + squares / before.clip(1e-30) * step
    return solution
