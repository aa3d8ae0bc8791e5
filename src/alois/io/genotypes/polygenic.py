"""Polygenic scores, from the PGS Catalog's scoring files or a plain table of weights."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.core.data.annotations import chromosome_names
from alois.core.data.genotypes import NO_CALL
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.design.polygenic_table import WITHOUT_APOE
from alois.io.genotypes.checks import allele_direction
from alois.io.genotypes.reading import Genotypes
from alois.io.tables.headings import find_column, names_in
from alois.io.tables.reading import label_of, numbers, read_table
from alois.io.tables.text import read_text

# A megabase on each side of APOE, on GRCh37 and GRCh38 alike.
_APOE_REGION = "19", 43_900_000, 46_500_000
_APOE_SNPS = ("rs429358", "rs7412")
_HEADINGS = {
    "id": ("hmrsid", "rsid", "snp", "id", "variantid", "variant", "markername"),
    "effect": ("effectallele", "a1", "ea", "allele", "riskallele"),
    "other": ("otherallele", "hminferotherallele", "a2", "oa", "nea", "noneffectallele"),
    "chromosome": ("hmchr", "chrname", "chr", "chrom", "chromosome"),
    "weight": ("effectweight", "weight", "beta", "effect", "logor"),
    "ratio": ("or", "oddsratio", "hr"),
}
_POSITIONS = ("hmpos", "chrposition", "pos", "position", "bp", "basepairlocation")
_RATIOS = re.compile(r"(?im)^#weight_type=(OR|HR|odds|hazard)\b")
_MIN_COVERAGE = 0.25  # of the weight; less is another score than the one that was asked for


class _Match(NamedTuple):
    """The weights' rows that the genotypes have, their places there, and +1 or -1 for each."""

    rows: np.ndarray
    variants: np.ndarray
    direction: np.ndarray


def polygenic_scores(
    name: str, source: Source, genotypes: Genotypes, ledger: Ledger
) -> pd.DataFrame:
    """The sums of weights times copies of the effect allele, with and without APOE's region.

    A missing call counts as the mean of the others, as in PLINK's `--score`.
    """
    weights, positions = _read_weights(source, ledger)
    # The file may give places on two builds, of which the genotypes have one.
    match = max(
        (_match(weights, at, genotypes.variants) for at in positions), key=lambda one: len(one.rows)
    )
    sizes = weights["weight"].abs().to_numpy()
    coverage = sizes[match.rows].sum() / sizes.sum()
    if coverage < _MIN_COVERAGE:
        raise InputError(
            f"{genotypes.label} has {len(match.rows):,} of the {len(weights):,} variants of "
            f"{label_of(source)}, with {coverage:.0%} of their weight. Check that both use the "
            "same rsIDs or the same genome build."
        )
    weight, used = weights["weight"].to_numpy()[match.rows], genotypes.variants.iloc[match.variants]
    at_apoe = _at_apoe(used) | _at_apoe(
        weights.assign(position=positions[0]).set_index("id").iloc[match.rows]
    )
    both = np.array([weight, weight * ~at_apoe])
    scores, start = np.zeros((2, len(genotypes.people))), 0
    for calls in genotypes.chunks(match.variants):
        part, start = slice(start, start + len(calls)), start + len(calls)
        known = calls != NO_CALL
        means = calls.sum(axis=1, where=known, dtype=float) / known.sum(axis=1).clip(1)
        counts = np.where(known, calls, means[:, None])
        scores += both[:, part] @ np.where(match.direction[part, None] > 0, counts, 2 - counts)
    facts = {
        "variants": len(weights),
        "found": len(weight),
        "coverage": float(coverage),
        "at_apoe": int(at_apoe.sum()),
    }
    ledger.step("polygenic_score", name=name, **facts)
    ledger.note(
        f"The polygenic score '{name}' has {len(weight):,} of its {len(weights):,} variants, with "
        f"{coverage:.0%} of the weight. '{name}{WITHOUT_APOE}' leaves out those near APOE "
        f"({at_apoe.sum():,})."
    )
    return pd.DataFrame(scores.T, genotypes.people, [name, name + WITHOUT_APOE])


def _read_weights(source: Source, ledger: Ledger) -> tuple[pd.DataFrame, list[pd.Series]]:
    table, label = (
        read_table(source, ledger, text=["CHROM", "chr_name", "hm_chr"]),
        label_of(source),
    )
    column = {key: find_column(table, headings) for key, headings in _HEADINGS.items()}
    positions = [table[name] for heading in _POSITIONS if (name := find_column(table, [heading]))]
    if not (
        column["effect"]
        and (column["weight"] or column["ratio"])
        and (column["id"] or (column["chromosome"] and positions))
    ):
        raise InputError(
            f"{label} needs the columns effect_allele, effect_weight (or OR), and rsID or chr_name "
            f"and chr_position. It has {a_few(table, 12)}."
        )
    for heading in "isdominant", "isrecessive", "ishaplotype", "isdiplotype", "isinteraction":
        if (flag := find_column(table, [heading])) and table[flag].map(str).str.lower().eq(
            "true"
        ).any():
            raise InputError(
                f"{label} has rows marked '{flag}'. Only additive scores can be computed."
            )
    given = numbers(table, column["weight"] or column["ratio"] or "", label)
    is_declared = (
        isinstance(source, Path)
        and source.suffix in (".txt", ".tsv", ".csv", ".gz")
        and _RATIOS.search(read_text(source))
    )
    # A file may declare ratios and hold their logarithms, which lie near 0.
    are_ratios = not column["weight"] or (is_declared and given.min() > 0 and given.median() > 0.6)
    if are_ratios and (given <= 0).any():
        raise InputError(
            f"In {label}, '{column['ratio']}' holds values that are no ratios. Name it 'beta'."
        )
    texts = {
        key: names_in(table[name]).fillna("") if (name := column[key]) else ""
        for key in ("id", "effect", "other", "chromosome")
    }
    weights = pd.DataFrame({"weight": np.log(given) if are_ratios else given, **texts})
    weights["chromosome"] = chromosome_names(weights["chromosome"])
    weights[["effect", "other"]] = weights[["effect", "other"]].map(str.upper)
    if weights["weight"].isna().any():
        raise InputError(
            f"In {label}, row {weights['weight'].isna().argmax() + 1:,} has no weight."
        )
    if not weights["weight"].any():
        raise InputError(f"{label} has no variant with a weight.")
    return weights, [pd.to_numeric(one, errors="coerce") for one in positions] or [given * np.nan]


def _match(weights: pd.DataFrame, positions: pd.Series, variants: pd.DataFrame) -> _Match:
    """By id or else by place, and only where the alleles agree."""
    ours = weights.assign(row=range(len(weights)), position=positions.astype(float))
    theirs = variants.assign(id=variants.index, place=range(len(variants))).reset_index(drop=True)
    pairs = [ours[["row", "id", "effect", "other"]].merge(theirs, on="id")]
    if {"chromosome", "position"} <= set(theirs):
        theirs = theirs.assign(
            chromosome=chromosome_names(theirs["chromosome"]),
            position=theirs["position"].astype(float),
        )
        pairs.append(
            ours.dropna(subset="position")
            .drop(columns="id")
            .merge(theirs, on=["chromosome", "position"])
        )
    found = pd.concat(pairs)
    alleles = found[["counted_allele", "other_allele", "effect", "other"]].fillna("").to_numpy()
    found["direction"] = [allele_direction(*row) for row in alleles]
    found = (
        found[found["direction"] != 0]
        .drop_duplicates("row")
        .drop_duplicates("place")
        .sort_values("place")
    )
    return _Match(*(found[name].to_numpy(int) for name in ("row", "place", "direction")))


def _at_apoe(variants: pd.DataFrame) -> np.ndarray:
    places = variants.reindex(columns=["chromosome", "position"])
    is_near = (chromosome_names(places["chromosome"]) == _APOE_REGION[0]) & places[
        "position"
    ].between(*_APOE_REGION[1:])
    return np.asarray(is_near | variants.index.isin(_APOE_SNPS))
