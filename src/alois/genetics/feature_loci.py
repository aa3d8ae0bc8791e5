"""SNPs that act on a few features, too few to make a module without the genotypes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from alois.core.parallel.runner import Runner
from alois.genetics.loci import WITHIN_GROUPS_P, Scanner
from alois.genetics.scan import Scan
from alois.prepare.scaled_view import ScaledView
from alois.stats.correlation import unit_columns
from alois.stats.significance import ALPHA

MAX_PRODUCTS = 1e12  # SNPs times people times features; it bounds the time of the scan
MAX_LOCI = 20  # from one view of genotypes, so that they do not swamp the fitted modules
FEATURE_ALPHA = 0.01  # the family-wise error rate of this scan: a small part of the run's
SUGGESTIVE_P = 1e-3  # for checks that only confirm or route a hit, and so need no correction
# A hit is known if its SNP goes so far with an earlier lead, or its feature with the SNP's module.
KNOWN_HIT_R = 0.45
DUPLICATE_MODULE_R = 0.8  # between a locus's score and that of a module which has a locus


class Locus(NamedTuple):
    """The features on which one lead SNP acts, with their correlations with it."""

    features: np.ndarray
    r: np.ndarray
    probability: np.ndarray  # of membership: 1 less the p-value times the number of features
    corrected_p: float  # by Bonferroni, over every pair of a SNP and a feature
    is_marginal: bool  # it shows in the features themselves, and not just in their residuals

    @property
    def p(self) -> float:
        """The corrected p-value, weighted so that it can be compared with `ALPHA`."""
        return self.corrected_p * ALPHA / FEATURE_ALPHA


def affordable_views(panels: Mapping[str, ScaledView], scanner: Scanner) -> list[str]:
    """The views whose every feature can be tested against every SNP. Narrow ones have priority."""
    widths = np.array([panel.values.shape[1] for panel in panels.values()])
    order = np.argsort(widths, kind="stable")
    products = widths[order].cumsum() * float(scanner.snps) * scanner.rows.sum()
    return [view for index, view in enumerate(panels) if index in order[products <= MAX_PRODUCTS]]


def find_loci(
    scanner: Scanner,
    values: np.ndarray,
    residuals: np.ndarray,
    factors: np.ndarray,
    modules: int,
    threshold: float,
    runner: Runner,
) -> tuple[list[Locus], pd.DataFrame]:
    """The loci with the most features, and each feature's lead SNP if it is significant.

    `residuals` are the `values` less the `factors`, of which the first are `modules`. They show
    small effects best. A locus that is spread over several factors shows in the values alone, so
    those are tested wherever a SNP goes with the factors jointly, but with no one module.
    """
    width, rank = values.shape[1], factors.shape[1]
    residual_scan, marginal_scan, factor_scan = (
        scanner.scan_of(traits, by_ranks=True)
        for traits in (residuals, values, np.hstack([factors[:, :modules], linalg.orth(factors)]))
    )
    tests = 2 * scanner.snps * width
    hit_r, member_r, module_r, suggestive_r = map(
        residual_scan.critical_r,
        (FEATURE_ALPHA / tests, FEATURE_ALPHA / width, threshold, SUGGESTIVE_P),
    )
    joint_r2 = special.chdtri(rank, SUGGESTIVE_P) / residual_scan.degrees_of_freedom

    def is_spread(r: np.ndarray) -> np.ndarray:
        """Whether a SNP goes with the factors jointly, and with no module alone."""
        jointly = np.square(r[..., modules:]).sum(axis=-1) > joint_r2
        return jointly & (np.abs(r[..., :modules]) < module_r).all(axis=-1)

    def block_hits(block: np.ndarray) -> tuple[np.ndarray, ...]:
        factor_r = factor_scan.correlations(block)
        parts = (
            _lead_snps(residual_scan, hit_r, block, False),
            _lead_snps(marginal_scan, hit_r, block[is_spread(factor_r)], True),
        )
        has_locus = np.abs(factor_r[:, :modules]).max(axis=0) >= module_r
        return np.flatnonzero(has_locus), *map(np.concatenate, zip(*parts, strict=True))

    mapped, *columns = scanner.over_blocks("features", residual_scan, block_hits, runner)
    mapped_scores = unit_columns(factors[:, np.unique(mapped)])
    hits = pd.DataFrame(dict(zip(["snp", "column", "r", "is_marginal"], columns, strict=True)))
    hits = hits.sort_values("r", key=abs, ascending=False, kind="stable").drop_duplicates("column")
    hits = hits.assign(p=residual_scan.p(hits["r"].to_numpy()))
    loci, leads, confirmed_hits = list[Locus](), np.zeros((0, len(residual_scan.included))), []
    assigned, grouped = np.zeros(width, bool), scanner.within_groups
    within_scan = grouped.scan_of(values, by_ranks=True) if grouped and len(hits) else None
    for snp, column, _, is_marginal, p in hits.itertuples(index=False):
        lead = np.array([snp])
        marginal_r, factor_r = (scan.correlations(lead)[0] for scan in (marginal_scan, factor_scan))
        r = marginal_r if is_marginal else residual_scan.correlations(lead)[0]
        # Taking out a score that a SNP moves would tie the SNP to the score's other members.
        confirmed = marginal_r * np.sign(r) >= suggestive_r
        if within_scan:
            # A SNP that raises the risk goes with every feature that does, and each is a test.
            level = min(WITHIN_GROUPS_P, FEATURE_ALPHA / max(confirmed.sum(), 1))
            within_r = within_scan.correlations(lead)[0]
            confirmed &= within_r * np.sign(r) >= within_scan.critical_r(2 * level)
        confirmed_hits.append(confirmed[column])
        genotype = residual_scan.unit_snps(lead)
        its_modules = np.flatnonzero(np.abs(factor_r[:modules]) >= module_r)
        with_modules = unit_columns(values[:, [column]]).T @ unit_columns(factors[:, its_modules])
        overlap = np.abs(np.append(leads @ genotype[0], with_modules))
        if not confirmed[column] or assigned[column] or (overlap >= KNOWN_HIT_R).any():
            continue
        if is_spread(factor_r) and np.abs(marginal_r).max() >= member_r:
            r, is_marginal = marginal_r, True
        members = np.flatnonzero(confirmed & (np.abs(r) >= member_r))
        assigned[members], leads = True, np.vstack([leads, genotype])
        # A SNP in loose linkage with a module's locus would list that module a second time.
        score = unit_columns(unit_columns(values[:, members]) @ r[members, None])
        is_duplicate = is_marginal and (np.abs(score.T @ mapped_scores) >= DUPLICATE_MODULE_R).any()
        if len(members) and not is_duplicate:
            probability = 1 - residual_scan.p(r[members]) * width
            loci.append(Locus(members, r[members], probability, p * tests, is_marginal))
    loci.sort(key=lambda locus: -len(locus.features))
    return loci[:MAX_LOCI], hits[np.array(confirmed_hits, bool)]


def _lead_snps(
    scan: Scan, critical_r: float, block: np.ndarray, is_marginal: bool
) -> tuple[np.ndarray, ...]:
    """The block's best SNP for each trait that has a significant one."""
    r = scan.correlations(block) if len(block) else np.zeros((1, 1))
    columns = np.flatnonzero((r.max(axis=0) >= critical_r) | (r.min(axis=0) <= -critical_r))
    snps = np.abs(r[:, columns]).argmax(axis=0)
    return block[snps], columns, r[snps, columns], np.full(len(columns), is_marginal)
