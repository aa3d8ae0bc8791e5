"""What the analysis hands to the genetics stage."""

from collections.abc import Sequence

import numpy as np

from alois.analyses.modules.fitting import FactorModules
from alois.analyses.modules.genetic_design import GeneticDesign
from alois.analyses.modules.preparation import PreparedView, feature_names, joint_design
from alois.analyses.modules.saved_model import joint_equations
from alois.core.parallel.runner import Runner
from alois.genetics.scan_modules import ScanModel
from alois.genetics.stage import ScanResult, Traits, scan_traits

# Members outside the genotypes. A module with fewer, and with more SNPs, is a module of SNPs.
MIN_TRAIT_MEMBERS = 3


def scan_genotypes(
    factors: FactorModules, views: Sequence[PreparedView], design: GeneticDesign, runner: Runner
) -> ScanResult:
    """Scan the genotypes against the other views and their modules, if there are both."""
    fitted = [view for view in views if view.is_fitted]
    traits = {index: view for index, view in enumerate(fitted) if not view.is_genotype}
    projection, sizes = factors.projection, [len(view.features) for view in fitted]
    if not (design.genetics and traits and projection):
        return ScanResult([], [])

    def score(scan: ScanModel) -> np.ndarray:
        order = np.arange(len(factors.stable) + len(scan.weights))
        panels = {index: view.panel for index, view in traits.items()}
        return joint_equations(projection, scan, order).scores(panels, sizes)

    is_snp = np.repeat([view.is_genotype for view in fitted], sizes)
    snps, others = (factors.fit.members[:, side].sum(axis=1) for side in (is_snp, ~is_snp))
    inputs = Traits(
        people=design.cohort.people,
        design=joint_design(views),
        panels={view.name: view.panel for view in traits.values()},
        loadings=projection.loadings,
        features=feature_names(fitted),
        module_scores=factors.fit.scores,
        testable=others >= np.minimum(snps, MIN_TRAIT_MEMBERS),
        score=score,
    )
    return scan_traits(design.genetics, inputs, runner)
