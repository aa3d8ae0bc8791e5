"""The usual duration of each long step, from which the time left is estimated."""

import math
from collections.abc import Mapping

from alois.core.data.genotypes import SnpSource
from alois.core.data.views import Cohort
from alois.genetics import kinship
from alois.genetics.feature_loci import MAX_PRODUCTS


def step_times(cohort: Cohort, snps: Mapping[str, SnpSource], threads: int) -> dict[str, float]:
    """Each step's seconds, as measured on a large study. Only their proportions matter."""
    people, sizes = len(cohort.people), {n: view.values.size for n, view in cohort.views.items()}
    snp_cells = sum(sizes[name] for name in snps)
    cells = sum(sizes.values()) - snp_cells or snp_cells
    calls = people * sum(len(source.variants) for source in snps.values())
    fit = 2.5e-7 * cells  # about one search; the other fits are multiples of it
    return {
        "Finding ancestry": 8e-8 * snp_cells,
        "Finding relatives": 8e-12 * min(snp_cells * people, kinship.MAX_PRODUCTS) / threads,
        "Scaling": 4e-8 * (cells + snp_cells),
        "Starts": 1.3 * fit * math.ceil(8 / threads),
        "Sampling": 2.4 * fit / min(threads, 2),
        "Testing on held-out views": 2.2 * fit / min(threads, 1.4) * (len(sizes) > len(snps) + 1),
        "Fitting without some people": fit * math.ceil(6 / threads),
        "Scanning the features": 3e-11 * calls * _scanned_features(cohort, snps, calls) / threads,
        "Scanning the modules": 4e-9 * calls / threads,
        "Testing covariates": fit,
        "Testing on held-out people": 0.5 * fit,
        "Interpreting": 0.6 * fit,
    }


def _scanned_features(cohort: Cohort, snps: Mapping[str, SnpSource], calls: int) -> int:
    widths = (view.values.shape[1] for name, view in cohort.views.items() if name not in snps)
    return sum(width for width in widths if width * calls <= MAX_PRODUCTS)
