"""Every SNP against every trait: one matrix product for each block of the file."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special

from alois.core.data.genotypes import NO_CALL, SnpSource
from alois.core.parallel.kernels import kernel
from alois.genetics.ancestry import MEDIAN_CHI_SQUARE
from alois.genetics.kinship import heritability, solve_mixed_model

BLOCK_CALLS = 2_000_000  # 8 MB in single precision, for each thread
MIN_X_SNPS = 50  # fewer give no usable inflation factor
MAX_MIXED_TRAITS, MAX_MIXED_PEOPLE = 200, 6000  # the mixed model costs traits times people squared
# A chi-square of one degree of freedom that is capped at 9 has a mean of 0.995.
CHI_SQUARE_CAP, CAPPED_MEAN = 9, 0.995
_ByChromosome = dict[int | None, tuple[np.ndarray, np.ndarray]]  # traits, and their effects' scale


class Markers(NamedTuple):
    """Standardised SNPs, less ancestry, that stand for the genome among relatives."""

    values: np.ndarray  # the scan's people by SNPs
    chromosomes: np.ndarray


class Estimates(NamedTuple):
    """Estimates for SNPs by traits. An effect is for one more copy of the counted allele."""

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
    """The linear regression of some traits on each SNP of a file, given covariates."""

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
        """Prepare `traits` (people by traits). `markers` are given if there are relatives."""
        basis, rows = linalg.orth(design).astype(np.float32), source.people.get_indexer(people)
        traits = (traits - basis @ (basis.T @ traits)).astype(np.float32)
        norms = np.linalg.norm(traits, axis=0).clip(1e-20)
        traits /= norms
        transformed: _ByChromosome = {None: (traits, norms**0)}
        if markers:
            transformed = _among_relatives(traits, basis, markers, np.unique(source.chromosomes))
        columns = {}
        for chromosome, (unit_traits, scale) in transformed.items():
            values = np.zeros((len(source.people), basis.shape[1] + traits.shape[1]), np.float32)
            values[rows] = np.hstack([basis, unit_traits])
            columns[chromosome] = _Columns(values, scale * norms)
        included = np.isin(np.arange(len(source.people)), rows).astype(np.float32)
        scan = cls(source, included, basis.shape[1], columns)
        scan._allow_for_sex()
        return scan

    @property
    def degrees_of_freedom(self) -> int:
        """The residual degrees of freedom of a SNP's test."""
        return int(self.included.sum()) - self.covariates - 1

    def blocks(self) -> list[np.ndarray]:
        """The SNPs' positions in blocks, none of which straddles two chromosomes."""
        step = max(BLOCK_CALLS // len(self.included), 1)
        ends = np.flatnonzero(np.diff(self.source.chromosomes, prepend=-1, append=-1))
        pairs = pairwise(map(int, ends))
        return [np.arange(i, min(i + step, end)) for at, end in pairs for i in range(at, end, step)]

    def correlations(self, block: np.ndarray) -> np.ndarray:
        """Partial correlations, SNPs by traits, with a missing call at its SNP's mean."""
        centred, squares = self._centred(self.source.calls(block))
        product = centred @ self._columns(block[0]).values
        residual = squares - np.square(product[:, : self.covariates]).sum(axis=1)
        usable = residual > np.maximum(1e-3 * squares, 0.5)
        factors = np.where(self.source.turned[block], -1, 1) * usable / np.sqrt(residual.clip(0.5))
        return product[:, self.covariates :] * factors.astype(np.float32)[:, None]

    def correlations_of(self, which: np.ndarray) -> np.ndarray:
        """The same for one or more SNPs that may lie on several chromosomes."""
        ends = np.flatnonzero(np.diff(self.source.chromosomes[which])) + 1
        return np.vstack([self.correlations(block) for block in np.split(which, ends)])

    def unit_snps(self, which: np.ndarray) -> np.ndarray:
        """Residual SNPs by people, of norm 1: two rows' product is their partial correlation."""
        centred, basis = self._centred(self.source.calls(which))[0], self._basis
        centred -= centred @ basis @ basis.T
        signs = np.where(self.source.turned[which], -1, 1).astype(np.float32)
        return centred * (signs / np.linalg.norm(centred, axis=1).clip(1e-9))[:, None]

    def estimates(self, which: np.ndarray) -> Estimates:
        """Each SNP's effects: without relatives, by least squares on those who are called."""
        chromosomes = self.source.chromosomes[which]
        parts = [self._estimates(which[chromosomes == number]) for number in np.unique(chromosomes)]
        order = np.argsort(np.argsort(chromosomes, kind="stable"))
        return Estimates(*(np.concatenate(part)[order] for part in zip(*parts, strict=True)))

    def p(self, r: np.ndarray) -> np.ndarray:
        """The two-sided p-value of each partial correlation, by the t test."""
        return _p(np.square(r, dtype=float), self.degrees_of_freedom)

    def critical_r(self, p: float) -> float:
        """The absolute partial correlation whose p-value is `p`."""
        return float(np.sqrt(1 - special.betaincinv(self.degrees_of_freedom / 2, 0.5, min(p, 1))))

    @property
    def _basis(self) -> np.ndarray:
        return next(iter(self.columns.values())).values[:, : self.covariates]

    def _columns(self, snp: int) -> _Columns:
        return self.columns.get(self.source.chromosomes[snp]) or self.columns[None]

    def _allow_for_sex(self) -> None:
        """X's frequencies may differ between the sexes, so it gets a genomic control of its own."""
        if len(on_x := self.source.on_x) < MIN_X_SNPS:
            return
        r = self.correlations(on_x[:: 1 + len(on_x) * len(self.included) // (5 * BLOCK_CALLS)])
        sd = np.sqrt(_inflation(self.degrees_of_freedom * r * r).clip(1))
        values, scale = self._columns(on_x[0])
        values = values / np.append(np.ones(self.covariates), sd).astype(np.float32)
        self.columns[self.source.chromosomes[on_x[0]]] = _Columns(values, scale * sd)

    def _centred(self, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centred = np.empty(calls.shape, np.float32)
        return centred, _centre(np.ascontiguousarray(calls), self.included, centred)

    def _estimates(self, block: np.ndarray) -> Estimates:
        calls, width = self.source.calls(block), self.covariates
        values, scale = self._columns(block[0])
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
        df = (self.degrees_of_freedom - gaps.sum(axis=1)).clip(1)[:, None]
        unit = scale * np.sqrt(trait.clip(0) / snp)
        se = unit * np.sqrt((1 - r * r) / df)
        return Estimates(r * unit, se, _p(r * r, df), df + width + 1)


def _p(squared: np.ndarray, df: np.ndarray | int) -> np.ndarray:
    return special.betainc(df / 2, 0.5, np.clip(1 - squared, 1e-9, 1)).clip(1e-300)


def can_fit_mixed_model(traits: int, people: int, markers: Markers) -> bool:
    """Whether a mixed model can be afforded, and has a chromosome to leave out."""
    several = len(np.unique(markers.chromosomes)) > 1
    return several and traits <= MAX_MIXED_TRAITS and people <= MAX_MIXED_PEOPLE


def _among_relatives(
    traits: np.ndarray, basis: np.ndarray, markers: Markers, chromosomes: np.ndarray
) -> _ByChromosome:
    """Traits whose plain correlation with a SNP has the usual null, and their effects' scale.

    The mixed model leaves the tested chromosome out of the kinship (GRAMMAR-Gamma, Svishcheva et
    al. 2012). The statistics' variance is measured on the markers, so a shared home, which the
    kinship misses, does not inflate them either.
    """
    unit = markers.values - basis @ (basis.T @ markers.values)
    unit /= np.linalg.norm(unit, axis=0).clip(1e-9)
    (people, count), df = unit.shape, len(unit) - basis.shape[1]
    if not can_fit_mixed_model(traits.shape[1], people, markers):
        inflation = _inflation(df * np.square(unit.T @ traits)).clip(1)
        return {None: (traits / np.sqrt(inflation), np.sqrt(inflation))}
    gram, solved, statistics = unit @ unit.T, {}, []
    h2 = heritability(gram * np.float32(df / count), traits)
    rng, gammas, width = np.random.default_rng(0), [], traits.shape[1]
    for chromosome in chromosomes:
        left_out = unit[:, markers.chromosomes == chromosome]
        kinship = (gram - left_out @ left_out.T) * np.float32(df / (count - left_out.shape[1]))
        # A random blend of the chromosome's SNPs shows how much weight the model leaves a SNP.
        signs = rng.choice(np.array([-1, 1], np.float32), (left_out.shape[1], 1))
        blend = left_out @ signs / np.float32(count**0.5)
        sides = np.hstack([traits, blend.repeat(width, 1)])
        solutions = solve_mixed_model(kinship, np.tile(h2, 2), sides)
        solved[chromosome] = solutions[:, :width]
        gammas.append(blend[:, 0] @ np.hstack([solutions[:, width:], blend]))
        statistics.append(df * np.square(left_out.T @ solved[chromosome]))
    sd, sums = np.sqrt(_inflation(np.vstack(statistics))), np.sum(gammas, axis=0)
    return {c: (u / sd, sd * sums[-1] / sums[:-1]) for c, u in solved.items()}


def _inflation(statistics: np.ndarray) -> np.ndarray:
    """The mean of each column, with true loci cut back."""
    by_median = np.median(statistics, axis=0) / MEDIAN_CHI_SQUARE
    capped = np.minimum(statistics, CHI_SQUARE_CAP * by_median)
    return (capped.mean(axis=0) / CAPPED_MEAN).clip(1e-9)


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
