"""The loci of some traits in one view of genotypes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from scipy.sparse.csgraph import connected_components

from alois.core.parallel.runner import Runner
from alois.genetics.ancestry import MEDIAN_CHI_SQUARE
from alois.genetics.people import Genetics
from alois.genetics.scan import Scan
from alois.genetics.signals import Signal, find_signals
from alois.stats.correlation_tails import normal_scores

CANDIDATE_P, MOST_CANDIDATES = 1e-3, 4000
SAMPLED_SNPS = 100_000  # for the inflation factor and the plots
FEWEST_PEOPLE = 10  # beyond the covariates
PIECES = 50  # of a scan, each for one thread or worker
LEADING = 20  # SNPs listed for each module, significant or not
SAME_LOCUS_BASES, SAME_LOCUS_R = 1_000_000, 0.3
COLUMNS = [
    *("module", "view", "feature", "chromosome", "position", "allele", "effect", "se", "p"),
    *("other_allele", "frequency", "role", "locus", "probability", "p_conditional"),
]


class Scanned(NamedTuple):
    """One trait's scan."""

    variants: pd.DataFrame  # COLUMNS but the module, and `r`
    least_p: float
    candidates: pd.Series  # p by position in the source
    sample: pd.Series  # the same for evenly spaced SNPs
    inflation: float  # 0 for a constant trait


@dataclass(frozen=True)
class Scanner:
    """`rows` are the cohort's people who have these genotypes and a trait."""

    genetics: Genetics
    view: str
    people: pd.Index
    design: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(
        cls,
        genetics: Genetics,
        view: str,
        people: pd.Index,
        design: np.ndarray,
        present: np.ndarray | bool = True,
    ) -> "Scanner | None":
        """None if too few of the people who are `present` have these genotypes."""
        rows = people.isin(genetics.genotyped[view]) & present
        enough = rows.sum() >= design.shape[1] + FEWEST_PEOPLE
        return cls(genetics, view, people, design, rows) if enough else None

    @property
    def snps(self) -> int:
        return len(self.genetics.sources[self.view].variants)

    def scan_of(self, traits: np.ndarray, by_ranks: bool) -> Scan:
        """`traits` is the cohort's people by traits. By ranks, no few people make a locus."""
        traits, people = traits[self.rows], self.people[self.rows]
        traits = np.nan_to_num(normal_scores(traits)) if by_ranks else traits
        source, markers = self.genetics.sources[self.view], self.genetics.markers_of(people)
        return Scan.of(source, people, self.design[self.rows], traits, markers)

    def over_blocks(
        self, traits: str, scan: Scan, work: Callable[[np.ndarray], tuple], runner: Runner
    ) -> list[np.ndarray]:
        """On a cluster, each worker reads its own blocks from the file."""
        blocks, label = scan.blocks(), f"Scanning the {traits} against '{self.view}'"
        step, local = -(-len(blocks) // PIECES), not runner.workers_see(scan.source.files)
        pieces = [blocks[start : start + step] for start in range(0, len(blocks), step)]
        return _joined(runner.map(label, partial(_over, work), pieces, local=local))

    def loci(self, scores: np.ndarray, threshold: float, runner: Runner) -> list[Scanned]:
        """For each row of `scores`."""
        scan, plain = self.scan_of(scores.T, True), self.scan_of(scores.T, False)
        step, least = 1 + self.snps // SAMPLED_SNPS, scan.least_r(max(CANDIDATE_P, 50 / self.snps))
        snps, traits, r, sample = self.over_blocks(
            "modules", scan, partial(_leading, scan, least, step), runner
        )
        found = []
        for trait in range(len(scores)):
            own = np.flatnonzero(traits == trait)
            every = pd.Series(scan.p(r[own]), snps[own])
            own = np.sort(own[np.argsort(-np.abs(r[own]), kind="stable")[:MOST_CANDIDATES]])
            unit = scan.unit_snps(snps[own]) if len(own) else np.zeros((0, 1))
            signals = find_signals(unit, r[own], scan.least_r(threshold), scan.freedom)
            table = self._table(plain, trait, snps[own], r[own], unit, signals)
            p = pd.Series(scan.p(sample[:, trait]), np.arange(0, self.snps, step))
            inflation = special.chdtri(1, p.median()) / MEDIAN_CHI_SQUARE
            found.append(Scanned(table, every.to_numpy().min(initial=1), every, p, inflation))
        return found

    def describe(self, which: np.ndarray) -> pd.DataFrame:
        """The columns that name a SNP."""
        source = self.genetics.sources[self.view]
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
        unit: np.ndarray,
        signals: list[Signal],
    ) -> pd.DataFrame:
        rows: dict[int, tuple] = {}
        for signal, locus in zip(signals, self._locus_numbers(snps, unit, signals), strict=True):
            role = "further signal" if locus in [row[1] for row in rows.values()] else "lead"
            rows[signal.snps[0]] = (
                role,
                locus,
                signal.probability[0],
                scan.p(np.array(signal.r))[()],
            )
            for snp, chance in zip(signal.snps[1:], signal.probability[1:], strict=True):
                rows.setdefault(snp, ("credible set", locus, chance, np.nan))
        for snp in np.argsort(-np.abs(r), kind="stable")[:LEADING]:
            rows.setdefault(snp, ("", np.nan, np.nan, np.nan))
        chosen = np.array(list(rows), int)
        table = pd.DataFrame(rows.values(), columns=COLUMNS[-4:]).astype({"locus": "Int64"})
        table = table.join(self.describe(snps[chosen])).assign(r=r[chosen], snp=snps[chosen])
        estimates = scan.estimates(snps[chosen])[:3] if rows else np.zeros((3, 0, trait + 1))
        named = zip(("effect", "se", "p"), estimates, strict=True)
        return table.assign(**{name: values[:, trait] for name, values in named})

    def _locus_numbers(
        self, snps: np.ndarray, unit: np.ndarray, signals: list[Signal]
    ) -> list[int]:
        source, leads = self.genetics.sources[self.view], [signal.snps[0] for signal in signals]
        near = np.abs(unit[leads] @ unit[leads].T) >= SAME_LOCUS_R
        if "position" in source.variants:
            at = source.variants["position"].to_numpy()[snps[leads]]
            at = at + 2.0**42 * source.chromosomes[snps[leads]]
            near |= np.abs(at - at[:, None]) <= SAME_LOCUS_BASES
        return list(connected_components(near)[1] + 1) if leads else []


def _over(work: Callable[[np.ndarray], tuple], blocks: list[np.ndarray]) -> list[np.ndarray]:
    return _joined(map(work, blocks))


def _joined(found: Iterable[Iterable[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(part) for part in zip(*found, strict=True)]


def _leading(scan: Scan, least: float, step: int, block: np.ndarray) -> tuple[np.ndarray, ...]:
    r = scan.correlations(block)
    snps, traits = np.nonzero(np.abs(r) >= least)
    return block[snps], traits, r[snps, traits], r[block % step == 0]
