"""From called genotypes to a view: quality checks for a fit, or the alleles of an earlier one."""

import numpy as np
import pandas as pd

from alois.data.kinds import ViewKind
from alois.data.ledger import Ledger
from alois.errors import InputError
from alois.io.genotypes.reading import NO_CALL, Genotypes, genome_order
from alois.io.ids import canonical_order, refuse_duplicates
from alois.io.limits import require_memory
from alois.io.views.feature_filters import report_width, thinned
from alois.io.views.measurements import Measurements
from alois.options.reading import ReadingOptions
from alois.stats.genetics.hardy_weinberg import hardy_weinberg_p
from alois.stats.genetics.ld_pruning import prune

_ALLELES = ["counted_allele", "other_allele"]
_COMPLEMENT = {"A": "T", "T": "A", "C": "G", "G": "C", "": ""}


def check_genotypes(
    genotypes: Genotypes, view: str, options: ReadingOptions, ledger: Ledger
) -> Measurements:
    """The SNPs that pass, as counts of the minor allele, whichever allele the file counted.

    Nothing here depends on what only some formats hold, so all of them give the same matrix.
    """
    order = genome_order(genotypes.variants)
    order = order[_usable(genotypes, view, ledger)[order]]
    names = genotypes.variants.index[order]
    counts = np.concatenate(list(map(_tally, genotypes.hard_calls(order))))
    kept, losses = np.ones(len(order), bool), []

    def require(passes: np.ndarray, reason: str) -> None:
        ledger.drop("feature", view, names[kept & ~passes], reason)
        losses.append(f"{(kept & ~passes).sum():,} for {reason}")
        kept[~passes] = False

    if genotypes.quality is not None and not np.isnan(genotypes.quality).all():
        least = options.min_imputation_r2
        require(~(genotypes.quality[order] < least), f"an imputation r-squared below {least:g}")
    called, alleles = counts.sum(axis=1), counts[:, 1] + 2 * counts[:, 2]
    rate = called / len(genotypes.people)
    require(rate >= options.min_call_rate, f"a call rate below {options.min_call_rate:g}")
    frequency = np.minimum(alleles, 2 * called - alleles) / np.maximum(2 * called, 1)
    require(frequency >= options.min_maf, f"a minor allele frequency below {options.min_maf:g}")
    require(
        hardy_weinberg_p(counts) >= options.hwe_p, f"a Hardy-Weinberg p below {options.hwe_p:g}"
    )
    protected = names.isin(options.keep_features)
    if options.ld_r2 < 1 and kept.any():
        chunks = genotypes.hard_calls(order[kept])
        independent = protected.copy()
        independent[kept] |= prune(chunks, options.ld_window, options.ld_r2)
        require(
            independent, f"LD (r-squared above {options.ld_r2:g} within {options.ld_window} SNPs)"
        )
    summary = f"{kept.sum():,} of {len(order):,} SNPs passed. Dropped: {', '.join(losses)}."
    if not kept.any():
        raise InputError(f"In {genotypes.label}, {summary} Loosen the check that drops them.")
    ledger.note(f"In view '{view}', {summary} Values count the minor allele.")
    if kept.sum() > options.max_features:
        narrow = thinned(kept, protected, options.max_features)
        report_width(names, kept, narrow, "evenly spaced along the genome", view, ledger)
        kept = narrow
    found = _measurements(genotypes, order[kept])
    if (found.values[:, :: 1 + kept.sum() // 1000] % 1 > 0).any():
        ledger.note(f"View '{view}' holds imputed dosages. They were rounded for the checks only.")
    _swap(found, _counts_major(found, alleles[kept] - called[kept]))
    return found


def align_genotypes(
    genotypes: Genotypes, known: pd.DataFrame | None, view: str, ledger: Ledger
) -> Measurements:
    """The SNPs of an earlier fit, counting the alleles that it counted."""
    variants = genotypes.variants
    wanted = _usable(genotypes, view, ledger) & variants.index.isin(
        [] if known is None else known.index
    )
    if known is None or not set(_ALLELES) <= set(known.columns):
        raise InputError(
            f"The fit has no alleles for a view '{view}', so the counts in {genotypes.label} "
            "cannot be aligned with it. Give the view under the name and in the form that it had."
        )
    which = np.flatnonzero(wanted)
    fitted = known.loc[variants.index[which], _ALLELES].fillna("").to_numpy()
    ours = variants[_ALLELES].to_numpy()[which]
    signs = np.array([_direction(*a, *b) for a, b in zip(ours, fitted, strict=True)], int)
    ledger.drop("feature", view, variants.index[which[signs == 0]], "other alleles than in the fit")
    if not signs.any():
        raise InputError(f"{genotypes.label} has none of the SNPs, with their alleles, of the fit.")
    found = _measurements(genotypes, which[signs != 0])
    _swap(found, signs[signs != 0] < 0)
    if (signs < 0).any():
        ledger.note(
            f"In view '{view}', {(signs < 0).sum():,} SNPs counted the other allele than in the "
            "fit, and were turned round."
        )
    return found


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


def _tally(calls: np.ndarray) -> np.ndarray:
    """How many people have 0, 1 and 2 copies."""
    return np.stack([np.bitwise_count(np.packbits(calls == n, 1)).sum(1, int) for n in range(3)], 1)


def _measurements(genotypes: Genotypes, which: np.ndarray) -> Measurements:
    require_memory(8 * len(which) * len(genotypes.people), f"The SNPs of {genotypes.label}")
    values, start = np.empty((len(genotypes.people), len(which)), np.float32), 0
    for part, calls in genotypes.chunks(which):
        values[:, start : start + len(part)] = np.where(
            calls == NO_CALL, np.float32("nan"), calls
        ).T
        start += len(part)
    return Measurements(
        genotypes.label,
        genotypes.format,
        values,
        genotypes.people,
        genotypes.variants.iloc[which].copy(),
        other_spelling=genotypes.other_spelling,
        kind=ViewKind.GENOTYPE,
    )


def _counts_major(found: Measurements, excess: np.ndarray) -> np.ndarray:
    """Of two equally common alleles, the minor is the one that the first homozygote lacks."""
    rows = pd.Index(found.people).get_indexer(canonical_order(found.people))
    tied = np.rint(found.values[:, excess == 0][rows])
    first = ((tied == 0) | (tied == 2)).argmax(axis=0)
    major = excess > 0
    major[excess == 0] = tied[first, np.arange(len(first))] == 2
    return major


def _swap(found: Measurements, swapped: np.ndarray) -> None:
    np.subtract(2, found.values, out=found.values, where=swapped)
    alleles = found.features[_ALLELES].to_numpy()
    found.features[_ALLELES] = np.where(swapped[:, None], alleles[:, ::-1], alleles)


def _direction(counted: str, other: str, fit_counted: str, fit_other: str) -> int:
    """1 if the file counts the fit's allele, -1 if the other, 0 if it has other alleles."""
    ours, fitted = {counted, other} - {""}, {fit_counted, fit_other} - {""}
    if len(ours | fitted) > 2 and ours <= _COMPLEMENT.keys():  # perhaps the other strand
        counted, other = _COMPLEMENT[counted], _COMPLEMENT[other]
        ours = {counted, other} - {""}
    if not ours or not fitted or len(ours | fitted) > 2:
        return 0
    if ours & fitted:
        return 1 if counted == fit_counted != "" or other == fit_other != "" else -1
    # Each side names one allele, and not the same one.
    return -1 if bool(counted) == bool(fit_counted) else 1
