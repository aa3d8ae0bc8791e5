"""The part that genotypes play in a run: in the joint fit, in the scan of its scores, or both."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.modules.fitting import FactorModules
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.preparation import (
    PreparedView,
    feature_names,
    joint_design,
    prepare_views,
)
from alois.analyses.modules.saved_model import joint_equations
from alois.analyses.modules.view_association import ViewTest
from alois.core.data.genotypes import SnpSource
from alois.core.data.kinds import ViewKind
from alois.core.data.views import Cohort, View, view_slices
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.design.study_design import Design
from alois.genetics.loci import Scanner
from alois.genetics.panels import is_panel, is_polygenic
from alois.genetics.people import (
    MAX_MARKERS,
    Genetics,
    ancestry_scores,
    check_people,
    without_failed_calls,
)
from alois.genetics.scan_modules import ScanModel
from alois.genetics.stage import ScanResult, Traits, scan_traits
from alois.sparse_fa.discovery import SparseFactorModel
from alois.stats.clusters import cluster_codes
from alois.stats.regression.estimates import covariate_basis, residuals

MAX_RELATED_SHARE = 0.1  # of the people; with more, a joint fit would find families
# Members outside the genotypes. A module with fewer, and with more SNPs, is a module of SNPs.
MIN_TRAIT_MEMBERS = 3
WITHIN_GROUPS_ROUNDS = 9999  # rotations, which cost little, for p-values down to 0.0002


class GeneticDesign(NamedTuple):
    """The cohort to fit. The views that are `scanned_alone` stay out of the factor model."""

    cohort: Cohort
    genetics: Genetics | None
    ancestry: pd.DataFrame
    scanned_alone: list[str]

    @property
    def families(self) -> np.ndarray | None:
        """Each person's family number, if the genotypes show families."""
        return self.genetics.family_numbers(self.cohort.people) if self.genetics else None


def plan_genetics(
    cohort: Cohort,
    design: Design,
    sources: Mapping[str, SnpSource],
    options: ModulesOptions,
    ledger: Ledger,
    runner: Runner,
) -> GeneticDesign:
    """Check the genotyped people, and choose the views of genotypes that are scanned alone."""
    sources = {name: source for name, source in sources.items() if len(source.variants)}
    if not sources or options.preset == "paper":
        return GeneticDesign(cohort, None, cohort.samples[[]], [])
    cohort = without_failed_calls(cohort, list(sources), ledger)
    components = options.ancestry if isinstance(options.ancestry, int) else None
    clusters = design.of_people(cohort.people).clusters
    genetics = check_people(cohort, sources, components, ledger, runner, clusters)
    ancestry = ancestry_scores(genetics.ancestry, genetics.view, cohort)
    ledger.step("ancestry", components=ancestry.shape[1], markers=len(genetics.ancestry.snps))
    ledger.step("kinship", related=genetics.has_relative.sum())
    traits = {name: view for name, view in cohort.views.items() if view.kind != ViewKind.GENOTYPE}
    if not traits:
        return GeneticDesign(cohort, genetics, ancestry, [])
    measured = Cohort(traits, cohort.samples).of_measured()
    panels = _polygenic_panels(measured, design, genetics, ancestry, options, runner)
    in_graphs = {name for key in options.graph for name in [key, *key.split(":")]}
    alone = [name for name in sources if name not in {*panels, *in_graphs}]
    views = dict(cohort.views)
    for name in alone:
        ledger.step("scanned_alone", name)
        views[name] = _thinned(views[name], name, genetics, options)
    kept = Cohort({n: view for n, view in views.items() if n not in alone}, cohort.samples).measured
    ledger.drop("person", "views", cohort.people[~kept], "has genotypes only")
    cohort = Cohort(views, cohort.samples)
    cohort = cohort if kept.all() else cohort.of_people(kept)
    return GeneticDesign(cohort, genetics, ancestry[kept], alone)


def _polygenic_panels(
    traits: Cohort,
    design: Design,
    genetics: Genetics,
    ancestry: pd.DataFrame,
    options: ModulesOptions,
    runner: Runner,
) -> list[str]:
    """The panels in which many SNPs follow some score of a quick fit to the other views."""
    if genetics.has_relative.mean() > MAX_RELATED_SHARE:
        return []
    panels = [
        n for n, source in genetics.sources.items() if is_panel(source, genetics.genotyped[n])
    ]
    if not panels:
        return []
    with runner.step("Looking for modules of many SNPs"):
        design, ancestry = design.of_people(traits.people), ancestry.loc[traits.people]
        views = prepare_views(traits, design, ancestry, False, Ledger())
        model = SparseFactorModel([view.panel for view in views], {})
        scores = model.quick_fit(None, (options.seed, 13)).scores
        rng = np.random.default_rng((options.seed, 14))
        scanners = (Scanner.of(genetics, n, traits.people, joint_design(views)) for n in panels)
        return [s.view for s in scanners if s and len(scores) and is_polygenic(s, scores, rng)]


def _thinned(view: View, name: str, genetics: Genetics, options: ModulesOptions) -> View:
    """At most about `MAX_MARKERS` of the view's SNPs. The scan reads them all from the file."""
    snps = view.values.columns
    if len(snps) <= MAX_MARKERS:
        return view
    if name == genetics.view:
        return view.of_features(snps.isin([*genetics.ancestry.snps, *options.keep_features]))
    return view.of_features(np.arange(len(snps)) < MAX_MARKERS)


def scan_genotypes(
    factors: FactorModules,
    views: Sequence[PreparedView],
    design: GeneticDesign,
    runner: Runner,
    groups: np.ndarray | None = None,
    seed: int = 0,
) -> ScanResult:
    """Scan the genotypes against the other views and their modules, if there are both.

    `groups` holds a code for each person's diagnosis, or -1. Associations must hold within them.
    """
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
        groups=groups,
    )
    result = scan_traits(design.genetics, inputs, runner)
    columns = dict(zip([view.name for view in fitted], view_slices(sizes), strict=True))
    for index, scan in enumerate(result.views):
        name, grouped = scan.scanner.view, scan.scanner.within_groups
        if grouped and name in columns and len(factors.stable):
            scores = score(ScanModel.of([], *projection.loadings.shape))[: len(factors.stable)]
            values = next(view.panel.values for view in fitted if view.name == name)
            loadings = factors.fit.loadings[:, columns[name]]
            p = _within_groups_p(grouped, values, loadings, scores, design.families, seed)
            result.views[index] = scan._replace(within_groups_p=p)
    return result


def _within_groups_p(
    grouped: Scanner,
    genotypes: np.ndarray,
    loadings: np.ndarray,
    scores: np.ndarray,
    families: np.ndarray | None,
    seed: int,
) -> np.ndarray:
    """Test a fitted view of SNPs against the scores from the other views, given the diagnosis.

    Among cases, independent causes go against each other. So p is 1 unless the SNPs go with the
    score in the direction of their `loadings`.
    """
    rows, rng = grouped.rows, np.random.default_rng((seed, 15))
    genotypes, scores, design = genotypes[rows], scores[:, rows].T, grouped.design[rows]
    clusters = None if families is None else cluster_codes(families[rows])
    p = ViewTest(genotypes, design, clusters, WITHIN_GROUPS_ROUNDS, rng).p(scores)
    adjusted = residuals(scores, covariate_basis(design))
    return np.where(np.vecdot(loadings @ genotypes.T, adjusted.T) > 0, p, 1)
