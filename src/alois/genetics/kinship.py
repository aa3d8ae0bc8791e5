"""Relatives, and the mixed model that allows for them."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from alois.core.parallel.runner import Runner

SECOND_DEGREE, FIRST_DEGREE, SAME_GENOME = 0.177, 0.354, 0.708  # twice the kinship, lower bounds
MIN_SNPS = 200  # with fewer, the standard error of relatedness is above 0.07
MAX_PRODUCTS = 4e12  # SNPs times pairs of people; beyond this, fewer SNPs are used
BLOCK_PEOPLE = 2000  # rows of the relationship matrix that are held at once
NULL_PEOPLE, NULL_SDS = 500, 6  # the pairs that give the null SD, and the margin for many pairs
SD_PER_MAD = 1.4826  # for a normal distribution
MAX_HERITABILITY = 0.9  # keeps the covariance well conditioned, so that these iterations suffice:
MAX_ITERATIONS = 40


class Pairs(NamedTuple):
    """Pairs of relatives by their rows. Relatedness is twice the kinship coefficient."""

    one: np.ndarray
    other: np.ndarray
    relatedness: np.ndarray

    def families(self, people: int) -> np.ndarray:
        """Each person's family number: the connected components of the pairs."""
        graph = sparse.coo_array((self.relatedness, (self.one, self.other)), (people, people))
        return sparse.csgraph.connected_components(graph, directed=False)[1]


def find_relatives(residuals: np.ndarray, runner: Runner) -> Pairs:
    """The related pairs, from people by standardised SNPs with ancestry regressed out."""
    people, snps = residuals.shape
    if snps < MIN_SNPS:
        return Pairs(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    thinned = residuals[:, :: 1 + int(snps * people**2 / MAX_PRODUCTS)]
    unit = thinned / np.linalg.norm(thinned, axis=1, keepdims=True).clip(1e-9)
    # With few or linked SNPs, strangers can seem alike, so the cut allows for their scatter.
    null = (unit[:NULL_PEOPLE] @ unit[:NULL_PEOPLE].T)[np.triu_indices(min(people, NULL_PEOPLE), 1)]
    null_mad = np.median(np.abs(null - np.median(null)))
    work = partial(_pairs, unit, max(SECOND_DEGREE, NULL_SDS * SD_PER_MAD * null_mad))
    blocks = runner.map("Finding relatives", work, range(0, people, BLOCK_PEOPLE))
    return Pairs(*map(np.concatenate, zip(*blocks, strict=True)))


def _pairs(unit: np.ndarray, threshold: float, start: int) -> Pairs:
    block = unit[start : start + BLOCK_PEOPLE] @ unit[start:].T
    one, other = np.divmod(np.flatnonzero(block > threshold), block.shape[1])
    one, other = one[one < other], other[one < other]
    return Pairs(one + start, other + start, block[one, other])


def heritability(kinship: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """The heritability of traits of norm 1, by Haseman-Elston regression."""
    off_diagonal = kinship - np.diag(np.diag(kinship))
    covariance = len(traits) * (traits * (off_diagonal @ traits)).sum(axis=0)
    return np.clip(covariance / np.vdot(off_diagonal, off_diagonal), 0, MAX_HERITABILITY)


def solve_mixed_model(kinship: np.ndarray, h2: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """Solve (h K + (1 - h) I) u = y for every trait at once, by conjugate gradients."""
    solution, residual, step = np.zeros_like(traits), traits.copy(), traits.copy()
    squares = (residual * residual).sum(axis=0)
    for _ in range(MAX_ITERATIONS):
        image = h2 * (kinship @ step) + (1 - h2) * step
        length = squares / (step * image).sum(axis=0).clip(1e-30)
        solution += length * step
        residual -= length * image
        before, squares = squares, (residual * residual).sum(axis=0)
        if squares.max() < 1e-5:
            break
        step = residual + squares / before.clip(1e-30) * step
    return solution
