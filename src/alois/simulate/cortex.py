"""Cortex expression and genotypes in two cohorts, with a module for each brain cell type."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bed_reader import to_bed

from alois.core.data.annotations import GeneSets

# How far each cell type's markers move in the disease, in SDs of their module.
_SHIFTS = {"Microglia": 0.9, "Neurons": -0.7, "Astrocytes": 0.0, "Oligodendrocytes": 0.0}
_MARKERS, _OTHER_GENES, _SNPS, _PEOPLE, _SECOND_COHORT = 50, 500, 60, 300, 90


def write_cortex(folder: Path, markers: GeneSets, known: pd.Index, seed: int) -> dict[str, Any]:
    """Write a study of three sites, and return its options. Only the genes' names are real.

    Microglial genes carry the genetic risk. Files named `new_...` hold a cohort on another scale.
    """
    rng = np.random.default_rng((seed, 41))
    people = pd.Index([f"B{1001 + n}" for n in range(_PEOPLE)], name="id")
    calls = rng.binomial(2, rng.uniform(0.1, 0.5, _SNPS), (_PEOPLE, _SNPS))
    weights = rng.normal(0, 0.15, _SNPS)
    is_ill = (calls - calls.mean(axis=0)) @ weights + rng.logistic(size=_PEOPLE) > 0
    site = rng.integers(3, size=_PEOPLE)
    names = [
        gene
        for row in markers.names.get_indexer(list(_SHIFTS))
        for gene in rng.choice(
            known.intersection(markers.genes[markers.membership[[row]].indices]), _MARKERS, False
        )
    ]
    names += list(rng.choice(known.difference(markers.genes), _OTHER_GENES, False))
    values = rng.standard_normal((_PEOPLE, len(names))) + rng.normal(0, 0.4, (3, len(names)))[site]
    cells = rng.standard_normal((_PEOPLE, len(_SHIFTS))) + np.outer(is_ill, list(_SHIFTS.values()))
    marked = cells.repeat(_MARKERS, axis=1)
    values[:, : marked.shape[1]] += marked * rng.uniform(0.5, 1.2, marked.shape[1])
    genes = pd.DataFrame(0.4 * values + rng.uniform(6, 11, len(names)), people, names)
    samples = pd.DataFrame(
        {
            "diagnosis": np.where(is_ill, "AD", "control"),
            "age": rng.normal(82, 6, _PEOPLE).round(),
            "sex": rng.choice(["F", "M"], _PEOPLE),
            "site": np.array(["Aspen", "Birch", "Cedar"])[site],
        },
        people,
    )
    first, second = slice(-_SECOND_COHORT), slice(-_SECOND_COHORT, None)
    other_platform = genes[second] * rng.uniform(0.5, 1.5, len(names))
    risk = rng.standard_normal(len(names)) + 0.9 * (np.arange(len(names)) < _MARKERS)
    variants = pd.Index([f"sim{n + 1}" for n in range(_SNPS)], name="rsID")
    tables = {
        "genes": genes[first],
        "samples": samples[first],
        "new_genes": other_platform,
        "new_samples": samples[second].drop(columns="site"),
        "gene_scores": pd.DataFrame({"ZSTAT": risk}, pd.Index(names, name="GENE")),
        "weights": pd.DataFrame(
            {"effect_allele": "G", "other_allele": "A", "effect_weight": weights}, variants
        ),
    }
    for name, table in tables.items():
        table.round(3).to_csv(folder / f"{name}.csv")
    described = {
        "iid": people[first],
        "sid": variants,
        "chromosome": ["1"] * _SNPS,
        "bp_position": 10**6 * np.arange(1, _SNPS + 1),
        "allele_1": ["G"] * _SNPS,
        "allele_2": ["A"] * _SNPS,
    }
    to_bed(folder / "snps.bed", calls[first].astype(np.int8), properties=described)
    return {
        "view": {"genes": folder / "genes.csv", "snps": folder / "snps.bed"},
        "samples": folder / "samples.csv",
        "gene_scores": folder / "gene_scores.csv",
        "polygenic_score": {"PRS": folder / "weights.csv"},
    }
