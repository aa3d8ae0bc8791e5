"""Linkage disequilibrium as correlated noise, so that ten linked SNPs do not count as ten."""

import numpy as np
from scipy import sparse

from alois.sparse_fa.graphs import strong_pairs
from alois.stats.correlation import unit_columns

WINDOW = 8192  # SNPs compared with each other; this keeps the cost linear in their number
LARGEST_BLOCK = 25


def linkage_whitener(genotypes: np.ndarray) -> sparse.csr_array:
    """The inverse square root of the SNPs' correlation, taken block by block."""
    order = np.arange(genotypes.shape[1])
    rows, columns, values = [], [], []
    for window in np.array_split(order, -(-len(order) // WINDOW)):
        unit = unit_columns(genotypes[:, window])
        for block in _blocks(unit):
            members = window[block]
            rows.append(np.repeat(members, len(block)))
            columns.append(np.tile(members, len(block)))
            values.append(_inverse_root(unit[:, block]).ravel())
    cells = np.concatenate(rows), np.concatenate(columns)
    return sparse.csr_array((np.concatenate(values), cells), dtype=np.float32)


def _blocks(unit: np.ndarray) -> list[list[int]]:
    """Join along the strongest pairs first, while the two sides stay correlated on average."""
    rows, columns, r = strong_pairs(unit, neighbours=LARGEST_BLOCK // 2)
    snps, weakest = np.ascontiguousarray(unit.T), 2.5 / np.sqrt(len(unit))
    label = list(range(len(snps)))
    blocks = {snp: [snp] for snp in label}
    for edge in np.argsort(-np.abs(r), kind="stable"):
        a, b = label[rows[edge]], label[columns[edge]]
        if a == b or len(blocks[a]) + len(blocks[b]) > LARGEST_BLOCK:
            continue
        if np.abs(snps[blocks[a]] @ snps[blocks[b]].T).mean() > weakest:
            for snp in blocks[b]:
                label[snp] = a
            blocks[a] += blocks.pop(b)
    return list(blocks.values())


def _inverse_root(unit: np.ndarray) -> np.ndarray:
    if unit.shape[1] == 1:
        return np.ones((1, 1))
    values, vectors = np.linalg.eigh(unit.T @ unit)
    # The small eigenvalues are pooled: alone they are mostly sampling error, and may be zero.
    small = values < 1.3
    values[small] = max(values[small].mean(), 0.4)
    return (vectors / np.sqrt(values)) @ vectors.T
