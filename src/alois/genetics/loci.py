"""The loci of some traits in one view of genotypes: independent signals and their credible sets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from scipy.sparse.csgraph import connected_components

from alois.core.data.genotypes import SnpSource
from alois.core.parallel.runner import Runner
from alois.genetics.ancestry import MEDIAN_CHI_SQUARE
from alois.genetics.people import Genetics
from alois.genetics.scan import Scan
from alois.genetics.schema import SnpRole
from alois.stats.correlation import normal_scores

MAX_SIGNALS = 10  # of one trait: it bounds the tables
COVERAGE = 0.95  # of a credible set, by convention
MIN_SET_R = 0.5  # with the lead, so that a set holds no SNP of another signal
MIN_TOLERANCE = 0.2  # a SNP's variance that other leads must leave: a variance inflation of 5
# Candidates for the stepwise selection, whose genotypes are held in memory. In a small panel the
# threshold is raised, so that chance alone gives about `MIN_CANDIDATES`.
CANDIDATE_P, MIN_CANDIDATES, MAX_CANDIDATES = 1e-3, 50, 4000
MAX_CANDIDATE_CALLS = 50_000_000  # 200 MB: a small cohort may have more candidates, up to this
# One-sided, within the diagnostic groups. Only signals that are significant already are tested so.
WITHIN_GROUPS_P = 1e-3
SAMPLED_SNPS = 100_000  # enough for the inflation factor and the plots
MIN_RESIDUAL_DF = 10  # people beyond the covariates; fewer could show no locus
TASKS = 50  # of a scan: enough to keep every thread or worker busy
LISTED_SNPS = 20  # for each module, significant or not
SAME_LOCUS_BASES, SAME_LOCUS_R = 1_000_000, 0.3  # as in clumping: 1 Mb, or r squared of about 0.1


class Signal(NamedTuple):
    """One signal's credible set, as positions among the candidate SNPs, with the lead first."""

    snps: np.ndarray
    probability: np.ndarray  # of being the causal one, if exactly one is
    r: float  # the lead's, given the other leads


class WithinGroups(NamedTuple):
    """The candidates' correlations with a trait within the diagnostic groups.

    Where cases are oversampled, two independent causes of the disease are associated. Within the
    groups they are not, or are so with the opposite sign.
    """

    r: np.ndarray
    critical_r: float


def find_signals(
    unit: np.ndarray, r: np.ndarray, critical_r: float, df: int, within: WithinGroups | None = None
) -> list[Signal]:
    """Select leads stepwise from `unit` (candidate SNPs by people) and their correlations `r`.

    A SNP's posterior probability is proportional to its likelihood, (1 - r^2)^(-df / 2), where r
    is conditional on the other leads. A lead that does not hold `within` groups gives no signal.
    """
    r, leads, held = r.astype(float).clip(-0.9999, 0.9999), list[int](), 0

    def holds(lead: int, others: list[int], sign: float) -> bool:
        if within is None:
            return True
        return bool(sign * _conditional_r(unit, within.r, others)[lead] >= within.critical_r)

    while held < MAX_SIGNALS and len(r):
        conditional = _conditional_r(unit, r, leads)
        if (largest := np.abs(conditional).max()) < critical_r:
            break
        tied = np.flatnonzero(np.abs(conditional) >= largest - 1e-6)
        lead = int(tied[len(tied) // 2])
        held += holds(lead, leads, np.sign(conditional[lead]))
        leads.append(lead)
    signals = []
    for lead in leads:
        others = [other for other in leads if other != lead]
        conditional = _conditional_r(unit, r, others)
        is_significant = abs(conditional[lead]) >= critical_r or lead == leads[0]
        if is_significant and holds(lead, others, np.sign(conditional[lead])):
            log_likelihood = -df / 2 * np.log1p(-(conditional**2))
            log_likelihood[np.abs(unit @ unit[lead]) < MIN_SET_R] = -np.inf
            signals.append(Signal(*_credible_set(log_likelihood, lead), conditional[lead]))
    return signals


def _credible_set(log_likelihood: np.ndarray, lead: int) -> tuple[np.ndarray, np.ndarray]:
    """The lead and the fewest SNPs that reach `COVERAGE`, with their posterior probabilities.

    SNPs that the data cannot tell apart, as in complete linkage, are in or out together.
    """
    posterior = special.softmax(log_likelihood)
    order = np.argsort(-posterior, kind="stable")
    last = order[np.searchsorted(posterior[order].cumsum(), COVERAGE)]
    chosen = order[posterior[order] >= 0.999 * posterior[last]]
    chosen = np.append(lead, chosen[chosen != lead])
    return chosen, posterior[chosen]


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


class TraitScan(NamedTuple):
    """One trait's scan."""

    variants: pd.DataFrame  # rows of the table `variants`, with `r`
    min_p: float  # among the SNPs that hold within the diagnostic groups
    candidates: pd.Series  # p by position in the source
    sample: pd.Series  # the same for evenly spaced SNPs
    inflation: float  # 0 for a constant trait


@dataclass(frozen=True)
class Scanner:
    """One view of genotypes, ready to scan. `rows` are the `people` who have it and a trait."""

    genetics: Genetics
    view: str
    people: pd.Index
    design: np.ndarray
    rows: np.ndarray
    groups: np.ndarray | None = None  # each person's diagnosis, or -1 if it is unknown

    @classmethod
    def of(
        cls,
        genetics: Genetics,
        view: str,
        people: pd.Index,
        design: np.ndarray,
        present: np.ndarray | bool = True,
        groups: np.ndarray | None = None,
    ) -> "Scanner | None":
        """The scanner, or None if too few of the people who are `present` are genotyped."""
        rows = people.isin(genetics.genotyped[view]) & present
        enough = rows.sum() >= design.shape[1] + MIN_RESIDUAL_DF
        return cls(genetics, view, people, design, rows, groups) if enough else None

    @property
    def source(self) -> SnpSource:
        """The view's genotypes."""
        return self.genetics.sources[self.view]

    @property
    def snps(self) -> int:
        """The number of SNPs that are tested."""
        return len(self.source.variants)

    @property
    def within_groups(self) -> "Scanner | None":
        """The scanner with the diagnosis as a covariate, or None without two groups to compare.

        People of unknown diagnosis may be of any group, and are left out. Where they are the
        majority, as when only the cases are labelled, they are a group of their own.
        """
        if self.groups is None:
            return None
        known = self.rows & (self.groups >= 0)
        rows = known if known.sum() >= self.rows.sum() / 2 else self.rows
        levels = np.unique(self.groups[rows])
        design = np.column_stack([self.design, self.groups[:, None] == levels[1:]])
        if len(levels) < 2 or rows.sum() < design.shape[1] + MIN_RESIDUAL_DF:
            return None
        return replace(self, design=design, rows=rows, groups=None)

    def scan_of(self, traits: np.ndarray, by_ranks: bool) -> Scan:
        """The scan of `traits` (people by traits). By ranks, no few people make a locus."""
        traits, people = traits[self.rows], self.people[self.rows]
        traits = np.nan_to_num(normal_scores(traits)) if by_ranks else traits
        markers = self.genetics.markers_of(people)
        return Scan.of(self.source, people, self.design[self.rows], traits, markers)

    def over_blocks(
        self, traits: str, scan: Scan, work: Callable[[np.ndarray], tuple], runner: Runner
    ) -> list[np.ndarray]:
        """Concatenate `work` over the blocks. On a cluster, each worker reads its own."""
        blocks, label = scan.blocks(), f"Scanning the {traits} against '{self.view}'"
        step, local = -(-len(blocks) // TASKS), not runner.workers_see(scan.source.files)
        tasks = [blocks[start : start + step] for start in range(0, len(blocks), step)]
        return _concatenated(runner.map(label, partial(_over, work), tasks, local=local))

    def loci(self, scores: np.ndarray, threshold: float, runner: Runner) -> list[TraitScan]:
        """The scan of each row of `scores`, with its signals at this p-value threshold."""
        scan, untransformed = self.scan_of(scores.T, True), self.scan_of(scores.T, False)
        step = 1 + self.snps // SAMPLED_SNPS
        candidate_r = scan.critical_r(max(CANDIDATE_P, MIN_CANDIDATES / self.snps))
        work = partial(_candidates, scan, candidate_r, step)
        snps, traits, r, sample = self.over_blocks("modules", scan, work, runner)
        critical_r = scan.critical_r(threshold)
        grouped = self.within_groups
        within_scan = grouped.scan_of(scores.T, True) if grouped else None
        limit = max(MAX_CANDIDATES, MAX_CANDIDATE_CALLS // len(self.source.people))
        scans = []
        for trait in range(len(scores)):
            rows = np.flatnonzero(traits == trait)
            candidates = pd.Series(scan.p(r[rows]), snps[rows])
            rows = np.sort(rows[np.argsort(-np.abs(r[rows]), kind="stable")[:limit]])
            unit = scan.unit_snps(snps[rows]) if len(rows) else np.zeros((0, 1))
            within, within_p = None, np.full(len(rows), np.nan)
            if within_scan and len(rows):
                within_r = within_scan.correlations_of(snps[rows])[:, trait].astype(float)
                within = WithinGroups(within_r, within_scan.critical_r(2 * WITHIN_GROUPS_P))
                half = within_scan.p(within_r) / 2
                within_p = np.where(within_r * r[rows] > 0, half, 1 - half)
            signals = find_signals(unit, r[rows], critical_r, scan.degrees_of_freedom, within)
            table = self._table(untransformed, trait, snps[rows], r[rows], within_p, unit, signals)
            p = pd.Series(scan.p(sample[:, trait]), np.arange(0, self.snps, step))
            inflation = special.chdtri(1, p.median()) / MEDIAN_CHI_SQUARE
            # A significant SNP that gave no signal is in linkage with a lead that did not hold.
            counts = ~(within_p > WITHIN_GROUPS_P) & bool(signals or candidates.min() > threshold)
            min_p = scan.p(r[rows][counts]).min(initial=1)
            scans.append(TraitScan(table, min_p, candidates, p, inflation))
        return scans

    def describe(self, which: np.ndarray) -> pd.DataFrame:
        """The columns that name a SNP."""
        source = self.source
        wanted = ["chromosome", "position", "counted_allele", "other_allele"]
        known = source.variants.iloc[which].reindex(columns=wanted)
        named = known.rename(columns={"counted_allele": "allele"}).rename_axis("feature")
        texts = dict.fromkeys(["chromosome", "allele", "other_allele"], object)
        named = named.astype(texts | {"position": "Int64"}).fillna(dict.fromkeys(texts, ""))
        counts = source.counts(which, self.people[self.rows]) if len(which) else np.zeros((1, 0))
        frequency = np.nansum(counts, axis=0) / (2 * (~np.isnan(counts)).sum(axis=0).clip(1))
        return named.reset_index().assign(view=self.view, frequency=frequency)

    def _table(
        self,
        scan: Scan,
        trait: int,
        snps: np.ndarray,
        r: np.ndarray,
        within_p: np.ndarray,
        unit: np.ndarray,
        signals: list[Signal],
    ) -> pd.DataFrame:
        rows: dict[int, tuple] = {}
        for signal, locus in zip(signals, self._locus_numbers(snps, unit, signals), strict=True):
            is_known = locus in [row[1] for row in rows.values()]
            role = SnpRole.FURTHER_SIGNAL if is_known else SnpRole.LEAD
            p = scan.p(np.array(signal.r))[()]
            rows[signal.snps[0]] = role.value, locus, signal.probability[0], p
            for snp, probability in zip(signal.snps[1:], signal.probability[1:], strict=True):
                rows.setdefault(snp, (SnpRole.CREDIBLE_SET.value, locus, probability, np.nan))
        for snp in np.argsort(-np.abs(r), kind="stable")[:LISTED_SNPS]:
            rows.setdefault(snp, (SnpRole.NONE.value, np.nan, np.nan, np.nan))
        chosen = np.array(list(rows), int)
        columns = ["role", "locus", "probability", "p_conditional"]
        table = pd.DataFrame(rows.values(), columns=columns).astype({"locus": "Int64"})
        table = table.join(self.describe(snps[chosen])).assign(
            r=r[chosen], p_by_ranks=scan.p(r[chosen])
        )
        table["p_within_groups"] = within_p[chosen]
        estimates = scan.estimates(snps[chosen])[:3] if rows else np.zeros((3, 0, trait + 1))
        named = zip(("effect", "se", "p"), estimates, strict=True)
        return table.assign(**{name: values[:, trait] for name, values in named})

    def _locus_numbers(
        self, snps: np.ndarray, unit: np.ndarray, signals: list[Signal]
    ) -> list[int]:
        source, leads = self.source, [signal.snps[0] for signal in signals]
        near = np.abs(unit[leads] @ unit[leads].T) >= SAME_LOCUS_R
        if "position" in source.variants:
            at = source.variants["position"].to_numpy()[snps[leads]]
            at = at + 2.0**42 * source.chromosomes[snps[leads]]
            near |= np.abs(at - at[:, None]) <= SAME_LOCUS_BASES
        return list(connected_components(near)[1] + 1) if leads else []


def _over(work: Callable[[np.ndarray], tuple], blocks: list[np.ndarray]) -> list[np.ndarray]:
    return _concatenated(map(work, blocks))


def _concatenated(results: Iterable[Iterable[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(part) for part in zip(*results, strict=True)]


def _candidates(
    scan: Scan, candidate_r: float, step: int, block: np.ndarray
) -> tuple[np.ndarray, ...]:
    r = scan.correlations(block)
    snps, traits = np.nonzero(np.abs(r) >= candidate_r)
    return block[snps], traits, r[snps, traits], r[block % step == 0]
