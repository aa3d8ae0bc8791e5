"""Genotypes that came as a plain table, made ready for a scan."""

import re

import numpy as np
import pandas as pd

from alois.core.data.annotations import chromosome_names
from alois.core.data.genotypes import NO_CALL, SnpSource
from alois.io.genotypes.checks import checks_of_calls, tally
from alois.io.genotypes.reading import genome_order
from alois.io.options import ReadingOptions

_LOCUS = r"(?i)(?:^|(?:^|[_.:-])chr)(\d\d?|X|Y|MT?)[:_](\d+)(?:$|[:_])"


def source_of_table(
    values: np.ndarray, features: pd.DataFrame, people: pd.Index, options: ReadingOptions
) -> SnpSource:
    """The SNPs of a table that pass quality control. It names no alleles, so none is flipped."""
    present = ~np.isnan(values).all(axis=1)
    calls = np.nan_to_num(values[present].T, nan=NO_CALL)
    calls = calls.astype(np.float32 if (calls % 1).any() else np.int8, order="C")
    loci = features.index.to_series().str.extract(_LOCUS)
    if loci.notna().all(axis=None):
        chromosomes, positions = chromosome_names(loci[0]), loci[1].astype(np.int64)
        features = features.assign(chromosome=chromosomes, position=positions)
        order = genome_order(features)
    else:
        padded = [re.sub(r"\d+", lambda number: number[0].zfill(12), n) for n in features.index]
        order = np.argsort(padded, kind="stable")
    counts = tally(np.rint(calls).astype(np.int8))
    # Gaps that run through the whole table are no fault of any one SNP.
    median_called = np.median(counts.sum(axis=1))
    if not counts[:, 2].any():  # haploids, coded 0 and 1
        counts = counts[:, [0, 2, 1]]
    checks = checks_of_calls(counts, median_called, features, options)
    passed = np.all(list(checks.values()), axis=0)
    order = order[(passed | features.index.isin(options.keep_features))[order]]
    flipped = np.zeros(len(order), bool)
    return SnpSource(features.iloc[order], people[present], calls[order].__getitem__, flipped)
