"""The scan as a stage after a fit: it reads scores and features, and returns loci and modules."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.core.parallel.runner import Runner
from alois.genetics.feature_loci import affordable_views, find_loci
from alois.genetics.loci import Scanner, TraitScan
from alois.genetics.people import Genetics
from alois.genetics.scan_modules import ScanModel, ScanModule
from alois.prepare.scaled_view import ScaledView
from alois.stats.correlation import unit_columns
from alois.stats.significance import ALPHA

# Between a module's score and its score without genotypes. Below this, half of the variance is not
# shared, and the second may be only a trace of another module.
SAME_TRAIT_R = 0.7


@dataclass(frozen=True)
class Traits:
    """All that the scan knows of a fit.

    Given the scan's modules so far, `score` returns scores from `panels` alone, so that a SNP's
    p-value is valid. Its rows are the fit's modules, then the scan's, then the remaining factors.
    """

    people: pd.Index
    design: np.ndarray  # the covariates, with the intercept
    panels: Mapping[str, ScaledView]  # the views that are not genotypes
    loadings: np.ndarray  # factors by features; the first factors are modules
    features: pd.DataFrame  # the view and name of each
    module_scores: np.ndarray  # as they were fitted
    testable: np.ndarray  # whether each module has enough members in `panels`
    score: Callable[[ScanModel], np.ndarray]
    groups: np.ndarray | None = None  # each person's diagnosis, or -1 if it is unknown


class ViewScan(NamedTuple):
    """One view of genotypes against every module, and against the features of `feature_views`."""

    scanner: Scanner
    modules: list[TraitScan]
    threshold: float
    feature_views: list[str]
    feature_variants: pd.DataFrame
    # For a view in the joint fit: each fitted module's test with it, within the diagnostic groups.
    within_groups_p: np.ndarray | None = None


class ScanResult(NamedTuple):
    """The modules that the scan adds, and the scans of the fit's modules followed by those."""

    modules: list[ScanModule]
    views: list[ViewScan]


def scan_traits(genetics: Genetics, traits: Traits, runner: Runner) -> ScanResult:
    """Scan single features for loci that make new modules, and then scan every module's score."""
    present = np.any([panel.present for panel in traits.panels.values()], axis=0)
    possible = (
        Scanner.of(genetics, view, traits.people, traits.design, present, traits.groups)
        for view in genetics.sources
    )
    scanners = [scanner for scanner in possible if scanner]
    if not scanners:
        return ScanResult([], [])
    # Half of the error rate goes to the scan, and half to the test across the fitted views.
    snps = sum(scanner.snps for scanner in scanners)
    threshold = ALPHA / 2 / snps / max(len(traits.module_scores), 1)
    modules, scans = list[ScanModule](), []
    for scanner in scanners:
        views = affordable_views(traits.panels, scanner)
        variants = pd.DataFrame()
        if views:
            modules, variants = _scan_features(scanner, traits, views, modules, threshold, runner)
        scans.append(ViewScan(scanner, [], threshold, views, variants))
    if len(scores := _testable_scores(traits, modules)):
        scans = [s._replace(modules=s.scanner.loci(scores, threshold, runner)) for s in scans]
    return ScanResult(modules, scans)


def _scan_features(
    scanner: Scanner,
    traits: Traits,
    views: list[str],
    earlier: list[ScanModule],
    threshold: float,
    runner: Runner,
) -> tuple[list[ScanModule], pd.DataFrame]:
    """The `earlier` modules followed by this scanner's, and each feature's significant lead SNP."""
    fitted, modules = len(traits.module_scores), list(earlier)

    def loadings() -> np.ndarray:
        """One row for each row of `traits.score`. The scan's modules take nothing from the rest."""
        return np.insert(traits.loadings, [fitted] * len(modules), 0, axis=0)

    columns = np.flatnonzero(traits.features["view"].isin(views))
    values = np.hstack([traits.panels[view].with_gaps() for view in views])
    scores = traits.score(ScanModel.of(earlier, *traits.loadings.shape)).astype(np.float32).T
    residuals = values - scores @ loadings()[:, columns]
    n_modules = fitted + len(earlier)
    loci, hits = find_loci(scanner, values, residuals, scores, n_modules, threshold, runner)
    for locus in loci:
        members = (values if locus.is_marginal else residuals)[:, locus.features]
        locus = locus._replace(features=columns[locus.features])
        module = ScanModule.of(locus, members, loadings())
        on_factors = np.delete(module.factor_weights, slice(fitted, fitted + len(modules)))
        modules.append(module._replace(factor_weights=on_factors))
    features = traits.features.iloc[columns[hits["column"].to_numpy(int)]].reset_index(drop=True)
    variants = scanner.describe(hits["snp"].to_numpy(int)).join(features.add_prefix("trait_"))
    return modules, variants.assign(r=hits["r"].to_numpy(), p=hits["p"].to_numpy())


def _testable_scores(traits: Traits, modules: list[ScanModule]) -> np.ndarray:
    """Each module's score without genotypes, or zeros if that does not stand for the module."""
    in_sample = np.vstack([traits.module_scores, *(module.scores for module in modules)])
    scores = traits.score(ScanModel.of(modules, *traits.loadings.shape))[: len(in_sample)]
    r = (unit_columns(scores.T) * unit_columns(in_sample.T)).sum(axis=0)
    testable = np.append(traits.testable, np.ones(len(modules), bool))
    scores *= (testable & (r >= SAME_TRAIT_R))[:, None]
    return scores
