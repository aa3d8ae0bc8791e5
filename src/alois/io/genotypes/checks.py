"""From called genotypes to a view: quality checks for a fit, or the alleles of an earlier one."""

import numpy as np
import pandas as pd

from alois.core.data.genotypes import MAX_HELD_CALLS, NO_CALL, PANEL, SnpSource, are_autosomal
from alois.core.data.kinds import ViewKind
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.kernels import exact_kernel
from alois.genetics.quality import hardy_weinberg_p, prune
from alois.io.genotypes.reading import Genotypes, genome_order
from alois.io.ids import canonical_order, refuse_duplicates
from alois.io.limits import require_memory
from alois.io.options import USUAL_FEATURES, ReadingOptions
from alois.io.views.combining import Measurements
from alois.io.views.feature_filters import report_width, thinned

MAX_LISTED, MAX_PRUNED = 20_000, 100_000  # SNPs
_MIN_SNPS_FOR_F = 50  # fewer give no usable median of the inbreeding coefficient F
_SPACED = "evenly spaced along the genome"
_ALLELES = ["counted_allele", "other_allele"]
_COMPLEMENT = {"A": "T", "T": "A", "C": "G", "G": "C", "": ""}


def check_genotypes(
    genotypes: Genotypes, view: str, options: ReadingOptions, ledger: Ledger
) -> Measurements:
    """Run quality control and LD pruning, and return minor allele counts of the SNPs kept."""
    order = genome_order(genotypes.variants)
    order = order[_usable(genotypes, view, ledger)[order]]
    variants = genotypes.variants.iloc[order]
    counts = np.concatenate(list(map(tally, genotypes.hard_calls(order))))
    called, alleles = counts.sum(axis=1), counts[:, 1] + 2 * counts[:, 2]
    checks = checks_of_calls(counts, len(genotypes.people), variants, options)
    if genotypes.quality is not None and not np.isnan(genotypes.quality).all():
        min_r2 = options.min_imputation_r2
        poor = genotypes.quality[order] < min_r2
        checks = {f"an imputation r-squared below {min_r2:g}": ~poor} | checks
    protected = variants.index.isin(options.keep_features)
    kept, losses = np.ones(len(order), bool), []

    def require(passes: np.ndarray, reason: str) -> None:
        lost = np.flatnonzero(kept & ~passes & ~protected)
        ledger.drop("feature", view, variants.index[lost[:MAX_LISTED]], reason)
        listed = f" (the first {MAX_LISTED:,} are listed)" * (len(lost) > MAX_LISTED)
        losses.append(f"{len(lost):,} for {reason}{listed}")
        kept[lost] = False

    for reason, passes in checks.items():
        require(passes, reason)
    flipped = _counts_major(genotypes, order, alleles - called, kept)
    variants, passed = _flipped_alleles(variants, flipped), np.flatnonzero(kept)
    ledger.step("genotype_checks", view, read=len(order), passed=len(passed), faults=list(checks))
    affordable = MAX_HELD_CALLS // len(genotypes.people) if len(passed) > PANEL else PANEL
    max_snps = options.max_features or min(USUAL_FEATURES, affordable)
    # Pruning more than twice as many as may stay would only cost time.
    if (pruned := max(2 * max_snps, min(MAX_PRUNED, 2 * affordable))) < len(passed):
        kept = thinned(kept, protected, pruned)
        losses.append(f"{len(passed) - pruned:,} by even thinning, but not from a scan")
        ledger.step("thinning", view, before=len(passed), after=pruned, rule=_SPACED)
    if options.ld_r2 < 1 and kept.any():
        independent = kept.copy()
        r2, window = options.ld_r2, options.ld_window
        independent[kept] = prune(genotypes.hard_calls(order[kept]), window, r2)
        require(independent, f"LD (r-squared above {r2:g} within {window} SNPs)")
        ledger.step("ld_pruning", view, r2=r2, window=window, left=kept.sum())
    summary = f"{kept.sum():,} of {len(order):,} SNPs passed. Dropped: {', '.join(losses)}."
    if not kept.any():
        raise InputError(f"In {genotypes.label}, {summary} Loosen the check that drops them.")
    ledger.note(f"In view '{view}', {summary} Values count the minor allele.")
    if kept.sum() < len(passed):
        ledger.note(f"Before pruning, {len(passed):,} SNPs of '{view}' had passed.")
    if kept.sum() > max_snps:
        narrow = thinned(kept, protected, max_snps)
        report_width(variants.index, kept, narrow, _SPACED, view, ledger)
        kept = narrow
    measurements = _measurements(genotypes, order[kept])
    if (measurements.values[:, :: 1 + kept.sum() // 1000] % 1 > 0).any():
        ledger.note(f"View '{view}' holds imputed dosages. They were rounded for the checks only.")
    _flip_counts(measurements, flipped[kept])
    places, read = order[passed], genotypes.calls
    people = pd.Index(genotypes.people)
    measurements.snps = SnpSource(
        variants.iloc[passed], people, lambda i: read(places[i]), flipped[passed], genotypes.files
    )
    return measurements


def checks_of_calls(
    counts: np.ndarray, people: float, variants: pd.DataFrame, options: ReadingOptions
) -> dict[str, np.ndarray]:
    """By the reason for dropping a SNP, a mask of those that pass. `counts` are as from `tally`."""
    called = counts.sum(axis=1).clip(1)
    frequency = (counts[:, 1] + 2 * counts[:, 2]) / (2 * called)
    common = np.minimum(frequency, 1 - frequency) >= options.min_maf - 1e-12
    # Too few heterozygotes are natural on a man's X, in inbred lines and among mixed ancestries.
    inbreeding = 1 - counts[:, 1] / called / (2 * frequency * (1 - frequency)).clip(1e-9)
    autosomal = are_autosomal(variants)
    typical = common & autosomal
    median_inbreeding = np.median(inbreeding[typical]) if typical.sum() >= _MIN_SNPS_FOR_F else 0
    expected_deficit = (inbreeding > 0) & ((inbreeding <= 10 * median_inbreeding) | ~autosomal)
    # The exact test is slow in large cohorts, and its p is above exp(-3 * chi-square) / 2.
    tested = ~expected_deficit & (3 * called * inbreeding**2 > -np.log(2 * options.hwe_p + 1e-300))
    in_equilibrium = np.ones(len(counts), bool)
    if tested.any():
        in_equilibrium[tested] = hardy_weinberg_p(counts[tested]) >= options.hwe_p
    call_rate = counts.sum(axis=1) / people
    return {
        f"a call rate below {options.min_call_rate:g}": call_rate >= options.min_call_rate,
        f"a minor allele frequency below {options.min_maf:g}": common,
        f"a Hardy-Weinberg p below {options.hwe_p:g}": in_equilibrium,
    }


def align_genotypes(
    genotypes: Genotypes, known: pd.DataFrame | None, view: str, ledger: Ledger
) -> Measurements:
    """The SNPs of an earlier fit, counting the alleles that it counted."""
    variants = genotypes.variants
    usable = _usable(genotypes, view, ledger)
    if known is None or not set(_ALLELES) <= set(known.columns):
        raise InputError(
            f"The fit has no alleles for a view '{view}', so the counts in {genotypes.label} "
            "cannot be aligned with it. Give the view under the name and in the form that it had."
        )
    which = np.flatnonzero(usable & variants.index.isin(known.index))
    fitted = known.loc[variants.index[which], _ALLELES].fillna("").to_numpy()
    file_alleles = variants[_ALLELES].to_numpy()[which]
    signs = np.array(
        [allele_direction(*a, *b) for a, b in zip(file_alleles, fitted, strict=True)], int
    )
    ledger.drop("feature", view, variants.index[which[signs == 0]], "other alleles than in the fit")
    if not signs.any():
        raise InputError(f"{genotypes.label} has none of the SNPs, with their alleles, of the fit.")
    measurements = _measurements(genotypes, which[signs != 0])
    _flip_counts(measurements, signs[signs != 0] < 0)
    ledger.step("allele_alignment", view)
    if (signs < 0).any():
        ledger.note(
            f"In view '{view}', {(signs < 0).sum():,} SNPs counted the other allele than in the "
            "fit, and were turned round."
        )
    return measurements


def _usable(genotypes: Genotypes, view: str, ledger: Ledger) -> np.ndarray:
    if not genotypes.people:
        raise InputError(f"{genotypes.label} holds no people. It may be cut off.")
    refuse_duplicates(genotypes.people, genotypes.label)
    for name, reason in genotypes.unusable:
        ledger.drop("feature", view, [name], reason)
    repeated = genotypes.variants.index.duplicated(keep=False)
    ledger.drop("feature", view, genotypes.variants.index[repeated], "its id is not unique")
    if repeated.all():
        raise InputError(
            f"{genotypes.label} has no usable SNP: each needs its own id, two alleles, "
            "genotypes and, in a VCF, PASS or '.' under FILTER."
        )
    return ~repeated


@exact_kernel
def tally(calls: np.ndarray) -> np.ndarray:
    """Count, for each SNP, the people with 0, 1 and 2 copies of the allele."""
    counts = np.empty((len(calls), 3), np.int64)
    for snp in range(len(calls)):
        none = one = two = np.int32(0)
        for call in calls[snp]:
            none = np.int32(none + (call == 0))
            one = np.int32(one + (call == 1))
            two = np.int32(two + (call == 2))
        counts[snp] = none, one, two
    return counts


def _measurements(genotypes: Genotypes, which: np.ndarray) -> Measurements:
    require_memory(8 * len(which) * len(genotypes.people), f"The SNPs of {genotypes.label}")
    values, start = np.empty((len(genotypes.people), len(which)), np.float32), 0
    for calls in genotypes.chunks(which):
        counts = np.where(calls == NO_CALL, np.float32("nan"), calls)
        values[:, start : start + len(calls)] = counts.T
        start += len(calls)
    return Measurements(
        genotypes.label,
        genotypes.format,
        values,
        genotypes.people,
        genotypes.variants.iloc[which].copy(),
        spellings=[genotypes.other_spelling] if genotypes.other_spelling else [],
        kind=ViewKind.GENOTYPE,
    )


def _counts_major(
    genotypes: Genotypes, order: np.ndarray, excess: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Of two equally common alleles, the minor is the one that the first homozygote lacks."""
    rows = pd.Index(genotypes.people).get_indexer(canonical_order(genotypes.people))
    major, tied, tied_major = excess > 0, (excess == 0) & wanted, [np.zeros(0, bool)]
    for calls in genotypes.hard_calls(order[tied]):
        first = np.isin(calls[:, rows], (0, 2)).argmax(axis=1)
        tied_major.append(calls[np.arange(len(calls)), rows[first]] == 2)
    major[tied] = np.concatenate(tied_major)
    return major


def _flip_counts(measurements: Measurements, swapped: np.ndarray) -> None:
    np.subtract(2, measurements.values, out=measurements.values, where=swapped)
    measurements.features = _flipped_alleles(measurements.features, swapped)


def _flipped_alleles(variants: pd.DataFrame, flipped: np.ndarray) -> pd.DataFrame:
    counted, other = (variants[name] for name in _ALLELES)
    return variants.assign(
        counted_allele=counted.mask(flipped, other.to_numpy()),
        other_allele=other.mask(flipped, counted.to_numpy()),
    )


def allele_direction(counted: str, other: str, fit_counted: str, fit_other: str) -> int:
    """1 if the file counts the fit's allele, -1 if the other, 0 if it has other alleles."""
    file_alleles, fitted = {counted, other} - {""}, {fit_counted, fit_other} - {""}
    if len(file_alleles | fitted) > 2 and file_alleles <= _COMPLEMENT.keys():  # the other strand?
        counted, other = _COMPLEMENT[counted], _COMPLEMENT[other]
        file_alleles = {counted, other} - {""}
    if not file_alleles or not fitted or len(file_alleles | fitted) > 2:
        return 0
    if file_alleles & fitted:
        return 1 if counted == fit_counted != "" or other == fit_other != "" else -1
    # Each side names one allele, and not the same one.
    return -1 if bool(counted) == bool(fit_counted) else 1
