"""Every SNP against every trait: one matrix product for each block of the file."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special

from alois.core.data.genotypes import NO_CALL, SnpSource
from alois.core.parallel.kernels import kernel
from alois.genetics.ancestry import MEDIAN_CHI_SQUARE
from alois.genetics.kinship import decorrelated, heritability

CALLS_A_BLOCK = 2_000_000
FEWEST_ON_X = 50
MOST_MIXED_TRAITS, MOST_MIXED_PEOPLE = 200, 6000


class Markers(NamedTuple):
    """Standardised SNPs, less ancestry, that stand for the genome among relatives."""

    values: np.ndarray  # the scan's people by SNPs
    chromosomes: np.ndarray


class Estimates(NamedTuple):
    """SNPs by traits. An effect is for one more copy of the counted allele."""

    effect: np.ndarray
    se: np.ndarray
    p: np.ndarray
    people: np.ndarray


class _Columns(NamedTuple):
    """The covariates' basis and then the traits, with a row for each person in the file."""

    values: np.ndarray
    effect_scale: np.ndarray  # a trait's effect is this times r, over the SNP's residual norm


@dataclass(frozen=True)
class Scan:
    source: SnpSource
    included: np.ndarray  # 1 or 0 for each person in the file
    covariates: int
    columns: dict[int | None, _Columns]  # by chromosome; under None, for any other

    @classmethod
    def of(
        cls,
        source: SnpSource,
        people: pd.Index,
        design: np.ndarray,
        traits: np.ndarray,
        markers: Markers | None = None,
    ) -> "Scan":
        """`markers` are given where some of the people are relatives."""
        basis, rows = linalg.orth(design).astype(np.float32), source.people.get_indexer(people)
        traits = (traits - basis @ (basis.T @ traits)).astype(np.float32)
        norms = np.linalg.norm(traits, axis=0).clip(1e-20)
        found: dict[int | None, tuple[np.ndarray, np.ndarray]] = {None: (traits / norms, norms**0)}
        if markers:
            found = _among_relatives(traits / norms, basis, markers, np.unique(source.chromosomes))
        columns = {}
        for chromosome, (own, scale) in found.items():
            values = np.zeros((len(source.people), basis.shape[1] + own.shape[1]), np.float32)
            values[rows] = np.hstack([basis, own])
            columns[chromosome] = _Columns(values, scale * norms)
        included = np.isin(np.arange(len(source.people)), rows).astype(np.float32)
        scan = cls(source, included, basis.shape[1], columns)
        scan._allow_for_sex()
        return scan

    @property
    def freedom(self) -> int:
        return int(self.included.sum()) - self.covariates - 1

    def blocks(self) -> list[np.ndarray]:
        """None straddles two chromosomes."""
        step = max(CALLS_A_BLOCK // len(self.included), 1)
        ends = np.flatnonzero(np.diff(self.source.chromosomes, prepend=-1, append=-1))
        pairs = pairwise(map(int, ends))
        return [np.arange(i, min(i + step, end)) for at, end in pairs for i in range(at, end, step)]

    def correlations(self, block: np.ndarray) -> np.ndarray:
        """Partial correlations, SNPs by traits, with a missing call at its SNP's mean."""
        centred, squares = self._centred(self.source.calls(block))
        product = centred @ self._columns(block[0]).values
        left = squares - np.square(product[:, : self.covariates]).sum(axis=1)
        usable = left > np.maximum(1e-3 * squares, 0.5)
        factors = np.where(self.source.turned[block], -1, 1) * usable / np.sqrt(left.clip(0.5))
        return product[:, self.covariates :] * factors.astype(np.float32)[:, None]

    def unit_snps(self, which: np.ndarray) -> np.ndarray:
        """SNPs by the file's people. The product of two rows is their partial correlation."""
        centred, basis = self._centred(self.source.calls(which))[0], self._basis
        centred -= centred @ basis @ basis.T
        signs = np.where(self.source.turned[which], -1, 1).astype(np.float32)
        return centred * (signs / np.linalg.norm(centred, axis=1).clip(1e-9))[:, None]

    def estimates(self, which: np.ndarray) -> Estimates:
        """Without relatives, least squares on the people who are called at each SNP."""
        parts = [self._estimates(block) for block in self._by_chromosome(which)]
        order = np.argsort(np.argsort(self.source.chromosomes[which], kind="stable"))
        return Estimates(*(np.concatenate(part)[order] for part in zip(*parts, strict=True)))

    def p(self, r: np.ndarray) -> np.ndarray:
        return _p(np.square(r, dtype=float), self.freedom)

    def least_r(self, p: float) -> float:
        return float(np.sqrt(1 - special.betaincinv(self.freedom / 2, 0.5, min(p, 1))))

    @property
    def _basis(self) -> np.ndarray:
        return next(iter(self.columns.values())).values[:, : self.covariates]

    def _columns(self, snp: int) -> _Columns:
        return self.columns.get(self.source.chromosomes[snp]) or self.columns[None]

    def _allow_for_sex(self) -> None:
        """X's frequencies may differ between the sexes, so it gets a genomic control of its own."""
        if len(on_x := self.source.on_x) < FEWEST_ON_X:
            return
        r = self.correlations(on_x[:: 1 + len(on_x) * len(self.included) // (5 * CALLS_A_BLOCK)])
        spread = np.sqrt(_inflation(self.freedom * r * r).clip(1))
        values, scale = self._columns(on_x[0])
        values = values / np.append(np.ones(self.covariates), spread).astype(np.float32)
        self.columns[self.source.chromosomes[on_x[0]]] = _Columns(values, scale * spread)

    def _by_chromosome(self, which: np.ndarray) -> Iterator[np.ndarray]:
        chromosomes = self.source.chromosomes[which]
        return (which[chromosomes == number] for number in np.unique(chromosomes))

    def _centred(self, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centred = np.empty(calls.shape, np.float32)
        return centred, _centre(np.ascontiguousarray(calls), self.included, centred)

    def _estimates(self, block: np.ndarray) -> Estimates:
        calls, (values, scale), width = (
            self.source.calls(block),
            self._columns(block[0]),
            self.covariates,
        )
        centred, squares = self._centred(calls)
        product, basis = centred.astype(float) @ values, self._basis.astype(float)
        # Each SNP's normal equations are the whole cohort's, less its missing people.
        gaps = sparse.csr_array((calls == NO_CALL) * self.included)
        lost = gaps @ (basis[:, :, None] * values[:, None]).reshape(len(values), -1)
        lost = lost.reshape(len(block), width, -1)
        sides = np.concatenate([product[:, :width, None], -lost[:, :, width:]], axis=2)
        solved = np.linalg.solve((1 + 1e-9) * np.eye(width) - lost[:, :, :width], sides)
        explained = np.einsum("sc,sct->st", product[:, :width], solved)
        snp = (squares - explained[:, 0])[:, None]
        snp = np.where(snp > 1e-3 * squares[:, None] + 1e-6, snp, np.nan)
        trait = 1 - gaps @ np.square(values[:, width:]) - (sides * solved).sum(axis=1)[:, 1:]
        r = (product[:, width:] - explained[:, 1:]) / np.sqrt(snp * trait.clip(1e-12))
        r = np.where(self.source.turned[block, None], -r, r).clip(-1 + 1e-9, 1 - 1e-9)
        freedom = (self.freedom - gaps.sum(axis=1)).clip(1)[:, None]
        unit = scale * np.sqrt(trait.clip(0) / snp)
        se = unit * np.sqrt((1 - r * r) / freedom)
        return Estimates(r * unit, se, _p(r * r, freedom), freedom + width + 1)


def _p(squared: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    return special.betainc(freedom / 2, 0.5, np.clip(1 - squared, 1e-9, 1)).clip(1e-300)


def is_mixed(traits: int, people: int, markers: Markers) -> bool:
    """Whether a mixed model can be afforded, and has a chromosome to leave out."""
    several = len(np.unique(markers.chromosomes)) > 1
    return several and traits <= MOST_MIXED_TRAITS and people <= MOST_MIXED_PEOPLE


def _among_relatives(
    traits: np.ndarray, basis: np.ndarray, markers: Markers, chromosomes: np.ndarray
) -> dict[int | None, tuple[np.ndarray, np.ndarray]]:
    """Traits whose plain correlation with a SNP has the usual null, and their effects' scale.

    The mixed model leaves the tested chromosome out of the kinship (GRAMMAR-Gamma, Svishcheva et
    al. 2012). The statistics' variance is measured on the markers, so a shared home, which the
    kinship misses, does not inflate them either.
    """
    unit = markers.values - basis @ (basis.T @ markers.values)
    unit /= np.linalg.norm(unit, axis=0).clip(1e-9)
    (people, count), freedom = unit.shape, len(unit) - basis.shape[1]
    if not is_mixed(traits.shape[1], people, markers):
        inflation = _inflation(freedom * np.square(unit.T @ traits)).clip(1)
        return {None: (traits / np.sqrt(inflation), np.sqrt(inflation))}
    whole, solved, statistics = unit @ unit.T, {}, []
    shares = heritability(whole * np.float32(freedom / count), traits)
    rng, gammas, width = np.random.default_rng(0), [], traits.shape[1]
    for chromosome in chromosomes:
        own = unit[:, markers.chromosomes == chromosome]
        kinship = (whole - own @ own.T) * np.float32(freedom / (count - own.shape[1]))
        # A random blend of the chromosome's SNPs shows how much weight the model leaves a SNP.
        blend = (
            own
            @ rng.choice(np.array([-1, 1], np.float32), (own.shape[1], 1))
            / np.float32(count**0.5)
        )
        both = decorrelated(
            kinship, np.tile(shares, 2), np.hstack([traits, blend.repeat(width, 1)])
        )
        solved[chromosome] = both[:, :width]
        gammas.append(blend[:, 0] @ np.hstack([both[:, width:], blend]))
        statistics.append(freedom * np.square(own.T @ solved[chromosome]))
    spread, sums = np.sqrt(_inflation(np.vstack(statistics))), np.sum(gammas, axis=0)
    return {c: (u / spread, spread * sums[-1] / sums[:-1]) for c, u in solved.items()}


def _inflation(statistics: np.ndarray) -> np.ndarray:
    """The mean of each column, with true loci cut back."""
    typical = np.median(statistics, axis=0) / MEDIAN_CHI_SQUARE
    return (np.minimum(statistics, 9 * typical).mean(axis=0) / 0.995).clip(1e-9)


@kernel
def _centre(calls: np.ndarray, included: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Each row less its mean over the included and called, who alone count. Returns its squares."""
    squares = np.empty(len(calls), np.float32)
    for snp in range(len(calls)):
        row, centred = calls[snp], out[snp]
        total = count = square = np.float32(0)
        for person in range(len(row)):
            weight = included[person] * np.float32(row[person] >= 0)
            total += weight * np.float32(row[person])
            count += weight
        mean = total / max(count, np.float32(1))
        for person in range(len(row)):
            weight = included[person] * np.float32(row[person] >= 0)
            centred[person] = value = weight * (np.float32(row[person]) - mean)
            square += value * value
        squares[snp] = square
    return squares
