"""The statistics of SNP quality control: Hardy-Weinberg equilibrium and LD pruning."""

from collections.abc import Iterable

import numpy as np
from scipy.special import gammaln

_WORDS_A_BLOCK = 16_000  # of one plane, so that a block stays in the processor's cache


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
        observed = probability[heterozygotes[group] // 2]
        as_unlikely = np.searchsorted(ranked, observed * (1 + 1e-9), "right")
        p[group] = np.cumsum(ranked)[as_unlikely - 1] / ranked.sum()
    return np.minimum(p, 1)


def prune(chunks: Iterable[np.ndarray], window: int, limit: float) -> np.ndarray:
    """A mask that keeps each SNP unless its r-squared with a kept one nearby is above `limit`.

    `chunks` hold allele counts in genome order, SNPs by people, negative for no call. Nearby means
    among the `window` SNPs before it. Each pair is compared on the people called at both, in whole
    numbers, so neither the order of the people nor the choice of counted allele matters.
    """
    kept, recent, full = [], 0, (1 << window) - 1  # bit n of `recent`: the SNP n + 1 back was kept
    earlier = None
    for calls in chunks:
        planes = _planes(calls)
        if earlier is None:  # SNPs without calls, which are linked to nothing
            earlier = np.zeros((*planes.shape[:2], window), np.uint64)
        planes = np.concatenate([earlier, planes], axis=2)
        step = max(_WORDS_A_BLOCK // planes.shape[1], window)
        for start in range(0, len(calls), step):
            linked = _linked(planes[:, :, start : start + step + window].copy(), window, limit)
            for bits in np.packbits(linked, axis=1, bitorder="little"):
                keep = not int.from_bytes(bits, "little") & recent
                recent = (recent << 1 | keep) & full
                kept.append(keep)
        earlier = planes[:, :, -window:]
    return np.array(kept, bool)


def _planes(calls: np.ndarray) -> np.ndarray:
    """Who is called, who has one copy or more, and who has two: planes by words by SNPs."""
    packed = np.packbits([calls >= 0, calls >= 1, calls == 2], axis=2)
    padded = np.pad(packed, ((0, 0), (0, 0), (0, -packed.shape[2] % 8)))
    return np.ascontiguousarray(padded).view(np.uint64).transpose(0, 2, 1)


def _linked(planes: np.ndarray, window: int, limit: float) -> np.ndarray:
    """For each SNP after the first `window`, whether it is linked to the one 1, 2, ... back."""
    ours = planes[:, None, :, window:]
    total = np.uint16 if planes.shape[1] < 1024 else np.uint32
    linked = np.empty((ours.shape[3], window), bool)
    for lag in range(1, window + 1):
        both = np.bitwise_count(ours & planes[None, :, :, window - lag : -lag])
        pairs = both.sum(axis=2, dtype=total).astype(float)
        n, x, y = pairs[0, 0], pairs[1, 0] + pairs[2, 0], pairs[0, 1] + pairs[0, 2]
        xx, yy, xy = x + 2 * pairs[2, 0], y + 2 * pairs[0, 2], pairs[1:, 1:].sum(axis=(0, 1))
        linked[:, lag - 1] = (n * xy - x * y) ** 2 > limit * ((n * xx - x * x) * (n * yy - y * y))
    return linked
