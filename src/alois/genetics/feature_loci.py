"""SNPs that act on a few features, too few to make a module without the genotypes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from alois.core.parallel.runner import Runner
from alois.genetics.loci import Scanner
from alois.genetics.scan import Scan
from alois.prepare.scaled_view import Panel
from alois.stats.correlation import unit_columns

MOST_PRODUCTS = 1e12  # of a call and a cell
MOST_LOCI = 20
SHARE_OF_ALPHA = 0.01
LINKED, SAME_MODULE = 0.45, 0.8
PLAIN_P = 1e-3


class Locus(NamedTuple):
    """Features are columns of the scanned views, side by side."""

    features: np.ndarray
    r: np.ndarray
    probability: np.ndarray
    p: float  # corrected for every pair of a SNP and a feature
    whole: bool  # it shows in the features themselves, and not just in what the modules leave


def affordable(panels: Sequence[Panel], scanner: Scanner) -> list[int]:
    """The views, narrowest first, whose every feature can meet every SNP."""
    widths = np.array([panel.values.shape[1] for panel in panels])
    order = np.argsort(widths, kind="stable")
    work = widths[order].cumsum() * float(scanner.snps) * scanner.rows.sum()
    return sorted(order[work <= MOST_PRODUCTS].tolist())


def find_loci(
    scanner: Scanner,
    values: np.ndarray,
    residuals: np.ndarray,
    factors: np.ndarray,
    listed: int,
    threshold: float,
    runner: Runner,
) -> tuple[list[Locus], pd.DataFrame]:
    """The loci with the most features, and each feature's leading SNP if it is significant.

    `residuals` are the `values` less the `factors`, of which the first are `listed` as modules.
    They show small effects best. A locus that is spread over several factors shows in the values
    alone, so those are tested wherever a SNP goes with the factors, but with no one module.
    """
    width, rank = values.shape[1], factors.shape[1]
    own, plain = (scanner.scan_of(part, by_ranks=True) for part in (residuals, values))
    spanned = scanner.scan_of(np.hstack([factors[:, :listed], linalg.orth(factors)]), by_ranks=True)
    tests = 2 * scanner.snps * width
    least, joint = own.least_r(SHARE_OF_ALPHA / tests), special.chdtri(rank, PLAIN_P) / own.freedom

    def best(block: np.ndarray) -> tuple[np.ndarray, ...]:
        of_factors = spanned.correlations(block)
        spread = _is_spread(of_factors, listed, joint, own.least_r(threshold))
        found = [_best(own, least, block, False), _best(plain, least, block[spread], True)]
        reached = np.abs(of_factors[:, :listed]).max(axis=0) >= own.least_r(threshold)
        return np.flatnonzero(reached), *map(np.concatenate, zip(*found, strict=True))

    mapped, *found = scanner.over_blocks("features", own, best, runner)
    with_locus = unit_columns(factors[:, np.unique(mapped)])
    columns = zip(["snp", "column", "r", "whole"], found, strict=True)
    hits = pd.DataFrame(dict(columns)).sort_values("r", key=abs, ascending=False, kind="stable")
    hits = hits.drop_duplicates("column").assign(p=lambda found: own.p(found["r"].to_numpy()))
    loci, leads, real = list[Locus](), np.zeros((0, len(own.included))), []
    taken = np.zeros(width, bool)
    for snp, column, _, whole, p in hits.itertuples(index=False):
        lead = np.array([snp])
        in_values, left = plain.correlations(lead)[0], own.correlations(lead)[0]
        r = in_values if whole else left
        # Taking out a score that a SNP moves would tie the SNP to the score's other members.
        borne_out = in_values * np.sign(r) >= own.least_r(PLAIN_P)
        real.append(borne_out[column])
        unit = own.unit_snps(lead)
        of_factors = spanned.correlations(lead)[0]
        its_modules = np.flatnonzero(np.abs(of_factors[:listed]) >= own.least_r(threshold))
        in_them = unit_columns(values[:, [column]]).T @ unit_columns(factors[:, its_modules])
        known = taken[column] or (np.abs(np.append(leads @ unit[0], in_them)) >= LINKED).any()
        if borne_out[column] and not known:
            whole |= _is_spread(of_factors, listed, joint, own.least_r(threshold))
            least_member = own.least_r(SHARE_OF_ALPHA / width)
            r = in_values if whole and np.abs(in_values).max() >= least_member else r
            members = np.flatnonzero(borne_out & (np.abs(r) >= least_member))
            taken[members], leads = True, np.vstack([leads, unit])
            chance = 1 - own.p(r[members]) * width
            # A SNP in loose linkage with a module's locus would list that module a second time.
            total = unit_columns(unit_columns(values[:, members]) @ r[members, None])
            if r is not in_values or (np.abs(total.T @ with_locus) < SAME_MODULE).all():
                loci.append(Locus(members, r[members], chance, p * tests, r is in_values))
    loci = sorted(
        (locus for locus in loci if len(locus.features)), key=lambda one: -len(one.features)
    )
    return loci[:MOST_LOCI], hits[np.array(real, bool)]


def _is_spread(r: np.ndarray, listed: int, joint: float, least: float) -> np.ndarray:
    """Whether a SNP goes with the factors together, and with no module alone."""
    together = np.square(r[..., listed:]).sum(axis=-1) > joint
    return together & (np.abs(r[..., :listed]) < least).all(axis=-1)


def _best(scan: Scan, least: float, block: np.ndarray, whole: bool) -> tuple[np.ndarray, ...]:
    r = scan.correlations(block) if len(block) else np.zeros((1, 1))
    columns = np.flatnonzero((r.max(axis=0) >= least) | (r.min(axis=0) <= -least))
    snps = np.abs(r[:, columns]).argmax(axis=0)
    return block[snps], columns, r[snps, columns], np.full(len(columns), whole)
