"""The rows of the tables: the factor model's modules and the scan's, in one list."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from alois.analyses.modules.fitting import FactorModules
from alois.analyses.modules.preparation import PreparedView
from alois.analyses.modules.significance import CrossViewTest
from alois.core.data.views import view_slices
from alois.genetics.scan_modules import ScanModule
from alois.genetics.schema import Origin
from alois.genetics.stage import ScanResult, ViewScan
from alois.stats.significance import ALPHA, benjamini_hochberg


@dataclass(frozen=True)
class ModuleList:
    """Each array has one row a module. Features and views run over all views, fitted or not.

    `source_row` is a module's position among the factor model's modules followed by the scan's.
    """

    source_row: np.ndarray
    origin: np.ndarray
    scores: np.ndarray
    loadings: np.ndarray
    probability: np.ndarray
    members: np.ndarray
    frequency: np.ndarray
    stability: np.ndarray
    stable: np.ndarray
    r_hat: np.ndarray
    test: CrossViewTest

    @property
    def names(self) -> list[str]:
        """The modules' names, which are their positions in the list."""
        return [f"M{number}" for number in range(1, len(self.origin) + 1)]

    @property
    def factor_names(self) -> list[str]:
        """The names of the factor model's modules, in that model's order."""
        rows = np.argsort(self.source_row)
        return [self.names[row] for row in rows if self.origin[row] == Origin.FACTOR]

    def arranged(self, order: np.ndarray) -> "ModuleList":
        """The same modules in another order."""
        arrays = {f.name: getattr(self, f.name)[order] for f in fields(self) if f.name != "test"}
        return ModuleList(**arrays, test=self.test.arranged(order))


def list_modules(
    factors: FactorModules, scan: ScanResult, views: Sequence[PreparedView]
) -> ModuleList:
    """Join the two kinds of module, test them on both kinds of evidence, and sort them."""
    modules = _joined(factors, scan.modules, views)
    for view_scan in scan.views:
        modules = _within_groups(modules, view_scan, views)
    if scan.views:
        modules = replace(modules, test=_test_with_scans(modules, scan.views, views))
    return modules.arranged(modules.test.significant_first())


def _joined(
    factors: FactorModules, added: Sequence[ScanModule], views: Sequence[PreparedView]
) -> ModuleList:
    fit, test, first_added = factors.fit, factors.test, len(factors.stable)
    rows, sizes = first_added + len(added), [len(view.features) for view in views]
    fitted_views = np.array([view.is_fitted for view in views])
    fitted_features = np.repeat(fitted_views, sizes)

    def table(values: np.ndarray, columns: np.ndarray, blank: float = 0) -> np.ndarray:
        cells = np.full((rows, len(columns)), blank, values.dtype)
        cells[:first_added, columns] = values
        return cells

    loadings, probability, members = (
        table(values, fitted_features) for values in (fit.loadings, fit.probability, fit.members)
    )
    tied = table(test.tied, fitted_views)
    for row, module in enumerate(added, first_added):
        columns = np.flatnonzero(fitted_features)[module.locus.features]
        loadings[row, columns], members[row, columns] = module.loadings, True
        probability[row, columns] = module.locus.probability.astype(np.float32)
        tied[row] = [members[row, view].any() for view in view_slices(sizes)]
    p = [module.locus.p for module in added]
    return ModuleList(
        source_row=np.arange(rows),
        origin=np.repeat([Origin.FACTOR, Origin.SCAN], [first_added, len(added)]).astype(object),
        scores=np.vstack([fit.scores, *(module.scores for module in added)]),
        loadings=loadings,
        probability=probability,
        members=members,
        frequency=table(factors.frequency, fitted_features, np.nan),
        stability=np.pad(factors.stability, (0, len(added)), constant_values=np.nan),
        stable=np.pad(factors.stable, (0, len(added)), constant_values=True),
        r_hat=np.pad(fit.r_hat, (0, len(added)), constant_values=np.nan),
        test=CrossViewTest(
            np.append(test.p, p),
            np.append(test.q, p),
            table(test.view_p, fitted_views, np.nan),
            table(test.view_match, fitted_views, np.nan),
            tied,
        ),
    )


def _within_groups(
    modules: ModuleList, scan: ViewScan, views: Sequence[PreparedView]
) -> ModuleList:
    """Let no association with a fitted view of SNPs be stronger than it is within the diagnoses.

    Where it fails there, the SNPs are no members. A module of two other views stands on those.
    """
    if scan.within_groups_p is None:
        return modules
    p, q, view_p, view_match, tied = (part.copy() for part in modules.test)
    within = np.pad(scan.within_groups_p, (0, len(p) - len(scan.within_groups_p)))
    view = [view.name for view in views].index(scan.scanner.view)
    columns = view_slices([len(view.features) for view in views])[view]
    needs_snps = tied[:, [not view.is_genotype for view in views]].sum(axis=1) < 2
    p[needs_snps] = np.maximum(p, within)[needs_snps]
    view_p[needs_snps] = np.maximum(view_p, within[:, None])[needs_snps]
    view_p[:, view] = np.maximum(view_p[:, view], within)
    fails, members = tied[:, view] & (within >= ALPHA), modules.members.copy()
    members[fails, columns], tied[fails, view], tied[fails & needs_snps] = False, False, False
    return replace(modules, members=members, test=CrossViewTest(p, q, view_p, view_match, tied))


def _test_with_scans(
    modules: ModuleList, scans: Sequence[ViewScan], views: Sequence[PreparedView]
) -> CrossViewTest:
    """Give each factor twice the smaller of its p across views and its best SNP's Bonferroni p.

    A module of the scan keeps its p-value, which is corrected already.
    """
    p, q, view_p, view_match, tied = (part.copy() for part in modules.test)
    squares = np.square(modules.loadings) * modules.members
    slices = view_slices([len(view.features) for view in views])
    weight = np.column_stack([squares[:, columns].sum(axis=1) for columns in slices])
    weight[:, [view.is_genotype for view in views]] = 0
    eligible, main_view = modules.stable & weight.any(axis=1), weight.argmax(axis=1)
    scanned_views = [[view.name for view in views].index(scan.scanner.view) for scan in scans]
    snps, scan_p = sum(scan.scanner.snps for scan in scans), np.ones((len(p), len(scans)))
    for column, (view, scan) in enumerate(zip(scanned_views, scans, strict=True)):
        for module, trait in enumerate(scan.modules):
            signals = trait.variants["p_conditional"].dropna()
            # A lead is significant alone or, with a second beside it, given that one.
            scan_p[module, column] = min(1, snps * signals.to_numpy().min(initial=trait.min_p))
            if eligible[module] and len(signals):
                tied[module, [view, main_view[module]]] = True
        view_p[:, view] = np.fmin(view_p[:, view], scan_p[:, column])
    smaller = np.fmin(p, np.where(eligible, scan_p.min(axis=1), 1))
    is_factor = modules.origin == Origin.FACTOR
    p[is_factor] = np.minimum(2 * smaller, 1)[is_factor]
    q[is_factor] = benjamini_hochberg(p[is_factor])
    tied &= (q < ALPHA)[:, None]
    for module in np.flatnonzero((q < ALPHA) & ~tied.any(axis=1)).tolist():
        tied[module, [scanned_views[scan_p[module].argmin()], main_view[module]]] = True
    return CrossViewTest(p, q, view_p, view_match, tied)
