"""Whether a view of genotypes should enter a joint fit, or be scanned alone.

A panel in which many SNPs follow a module belongs in the fit. In a map of the genome, a cross or a
pedigree, the fit would find linkage and kinship, and miss the few SNPs that matter.
"""

import numpy as np
import pandas as pd

from alois.core.data.genotypes import PANEL, SnpSource
from alois.genetics.loci import Scanner
from alois.stats.correlation import unit_columns

REDUNDANT_R2, UNLINKED_R2 = 0.8, 0.3  # with the SNP before: a near copy, and nearly independent
LD_PEOPLE = 500  # enough to tell those two apart
NULL_TRAITS = 100  # random traits, which give the null mean and SD of the mean chi-square
POLYGENIC_Z = 3.0  # in those SDs; high, as the best of several scores is tested
MAX_CHI_SQUARE = 9.0  # a cap for each SNP, so that one strong locus does not pass for many


def is_panel(source: SnpSource, people: pd.Index) -> bool:
    """Whether the SNPs are few, and most are not near copies of their neighbour."""
    if len(source.variants) > PANEL:
        return False
    return bool((_adjacent_r2(source, people) > REDUNDANT_R2).mean() < 0.5)


def is_polygenic(scanner: Scanner, scores: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether some row of `scores` raises the mean chi-square of the unlinked SNPs above chance."""
    traits = np.hstack([scores.T, rng.standard_normal((len(scanner.people), NULL_TRAITS))])
    scan = scanner.scan_of(traits, by_ranks=True)
    r = np.vstack([scan.correlations(block) for block in scan.blocks()])
    r = r[_adjacent_r2(scanner.source, scanner.genetics.genotyped[scanner.view]) < UNLINKED_R2]
    means = np.minimum(scan.degrees_of_freedom * r * r, MAX_CHI_SQUARE).mean(axis=0)
    observed, null = np.split(means, [len(scores)])
    return bool(observed.max() > null.mean() + POLYGENIC_Z * null.std())


def _adjacent_r2(source: SnpSource, people: pd.Index) -> np.ndarray:
    """Each SNP's r squared with the one before it."""
    unit = unit_columns(source.counts(np.arange(len(source.variants)), people[:LD_PEOPLE]))
    return np.append(0, np.square((unit[:, 1:] * unit[:, :-1]).sum(axis=0)))
