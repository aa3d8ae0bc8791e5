"""The scan's part in the modules: their loci, the modules of single loci, and their p-values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from alois.analyses.modules.fitting import Found
from alois.analyses.modules.preparation import PreparedView, joint_design
from alois.analyses.modules.tables import feature_names
from alois.core.data.views import view_slices
from alois.core.parallel.runner import Runner
from alois.genetics import feature_loci
from alois.genetics.design import GeneticDesign
from alois.genetics.feature_loci import Locus
from alois.genetics.loci import Scanned, Scanner
from alois.sparse_fa.sampler.projection import Projection
from alois.stats.correlation import unit_columns
from alois.stats.significance import ALPHA, benjamini_hochberg

SAME_TRAIT = 0.7  # the correlation of a module's score with that from its other views


@dataclass(frozen=True)
class ViewScan:
    """One view of genotypes against every module, in the order of the modules."""

    scanner: Scanner
    modules: list[Scanned]
    threshold: float
    feature_views: list[str]  # whose single features were scanned too
    feature_variants: pd.DataFrame


def scan_modules(
    found: Found, views: Sequence[PreparedView], design: GeneticDesign, runner: Runner
) -> tuple[Found, list[ViewScan]]:
    """Scores come from the other views alone, so the scan's p-values are valid."""
    genetics, others = design.genetics, [i for i, view in enumerate(views) if not view.is_genotype]
    if genetics is None or not others:
        return found, []
    present = np.any([views[i].panel.present for i in others], axis=0)
    people = design.cohort.people
    scanners = [
        Scanner.of(genetics, name, people, joint_design(views), present)
        for name in genetics.sources
    ]
    usable = [scanner for scanner in scanners if scanner]
    if not usable:
        return found, []
    snps, count = sum(scanner.snps for scanner in usable), len(found.stable)
    # Half of the error rate goes to the scan, and half to the test across the fitted views.
    threshold, pieces = ALPHA / 2 / snps / max(count, 1), []
    for scanner in usable:
        panels = [views[i].panel for i in others]
        chosen = [others[i] for i in feature_loci.affordable(panels, scanner)]
        found, variants = _with_single_loci(found, views, chosen, scanner, threshold, runner)
        pieces.append(([views[i].name for i in chosen], variants))
    scores, scans = trait_scores(found, views)[: len(found.stable)], []
    # What the other views say of a module of SNPs may be only a trace of another module.
    alike = (unit_columns(scores.T) * unit_columns(found.fit.scores.T)).sum(axis=0) >= SAME_TRAIT
    is_snp = np.repeat([view.is_genotype for view in views], [len(v.features) for v in views])
    of_snps, of_rest = (found.fit.members[:, side].sum(axis=1) for side in (is_snp, ~is_snp))
    scores *= (alike & (of_rest >= np.minimum(of_snps, 3)))[:, None]
    for scanner, piece in zip(usable, pieces, strict=True):
        modules = scanner.loci(scores, threshold, runner) if len(scores) else []
        scans.append(ViewScan(scanner, modules, threshold, *piece))
    found = _tested(found, views, scans, count, snps)
    order = np.argsort(~(found.test.q < ALPHA), kind="stable")
    return found.arranged(order), [replace(s, modules=[s.modules[i] for i in order]) for s in scans]


def trait_scores(found: Found, views: Sequence[PreparedView]) -> np.ndarray:
    """The scores of all factors, listed or not, from the views that are not genotypes."""
    assert found.projection
    panels = {index: view.panel for index, view in enumerate(views) if not view.is_genotype}
    return found.projection.scores(panels, [len(view.features) for view in views])


def _with_single_loci(
    found: Found,
    views: Sequence[PreparedView],
    chosen: list[int],
    scanner: Scanner,
    threshold: float,
    runner: Runner,
) -> tuple[Found, pd.DataFrame]:
    if not chosen or not found.projection:
        return found, pd.DataFrame()
    slices = view_slices([len(view.features) for view in views])
    columns = np.concatenate([np.arange(slices[i].start, slices[i].stop) for i in chosen])
    values = np.hstack([views[i].panel.with_gaps() for i in chosen])
    scores = trait_scores(found, views).astype(np.float32)
    residuals = values - scores.T @ found.projection.loadings[:, columns]
    loci, hits = feature_loci.find_loci(
        scanner, values, residuals, scores.T, len(found.stable), threshold, runner
    )
    for locus in loci:
        features = locus._replace(features=columns[locus.features])
        measured = (values if locus.whole else residuals)[:, locus.features]
        found = _with_locus(found, features, measured, slices)
    traits = feature_names(views).iloc[columns[hits["column"].to_numpy(int)]].reset_index(drop=True)
    table = scanner.describe(hits["snp"].to_numpy(int)).join(traits.add_prefix("trait_"))
    return found, table.assign(r=hits["r"].to_numpy(), p=hits["p"].to_numpy())


def _with_locus(found: Found, locus: Locus, measured: np.ndarray, slices: list[slice]) -> Found:
    """A further module, whose score is a weighted sum of its features."""
    assert found.projection
    fit, old, place = found.fit, found.projection, len(found.stable)
    filled = np.nan_to_num(measured - np.nanmean(measured, axis=0))
    weights = locus.r / np.nanstd(measured, axis=0)
    weights /= (filled @ weights).std() * np.copysign(1, locus.r.sum())
    score = filled @ weights

    def row(values: np.ndarray | float) -> np.ndarray:
        whole = np.zeros(fit.loadings.shape[1], np.float32)
        whole[locus.features] = values
        return whole

    def added(array: np.ndarray, value: np.ndarray | float) -> np.ndarray:
        return np.insert(array, place, value, axis=0)

    # Without loadings of its own in the projection, it changes no other score.
    given_back = -old.loadings[:, locus.features] @ weights * locus.whole
    prior = np.insert(added(old.prior, given_back), place, 0, axis=1)
    prior[place, place] = 1
    projection = Projection(
        added(old.loadings, 0),
        added(old.weights, row(weights)),
        added(old.uncertainty, 0),
        prior,
        old.intercept,
    )
    members, test = row(1) > 0, found.test
    p = locus.p * ALPHA / feature_loci.SHARE_OF_ALPHA
    return replace(
        found,
        fit=fit._replace(
            scores=added(fit.scores, score),
            loadings=added(fit.loadings, row(score @ filled / len(score))),
            probability=added(fit.probability, row(locus.probability)),
            members=added(fit.members, members),
            projection=None,
        ),
        projection=projection,
        stability=added(found.stability, np.nan),
        stable=added(found.stable, True),
        frequency=added(found.frequency, np.nan),
        test=test._replace(
            p=added(test.p, p),
            q=added(test.q, p),
            view_p=added(test.view_p, np.nan),
            view_match=added(test.view_match, np.nan),
            tied=added(test.tied, np.array([members[view].any() for view in slices])),
        ),
    )


def _tested(
    found: Found, views: Sequence[PreparedView], scans: list[ViewScan], fitted: int, snps: int
) -> Found:
    """Each of the `fitted` modules takes the better of its two tests, doubled."""
    fit, names = found.fit, [view.name for view in views]
    p, q, view_p, view_match, tied = (part.copy() for part in found.test)
    weight = fit.weight_by_view(view_slices([len(view.features) for view in views]))
    weight[:, [view.is_genotype for view in views]] = 0
    eligible, scan_p = found.stable & weight.any(axis=1), np.ones((len(p), len(scans)))
    for column, scan in enumerate(scans):
        for module, scanned in enumerate(scan.modules):
            signals = scanned.variants["p_conditional"].dropna()
            # A lead is significant alone or, with a second beside it, given that one.
            scan_p[module, column] = min(1, snps * signals.to_numpy().min(initial=scanned.least_p))
            if eligible[module] and len(signals):
                tied[module, [names.index(scan.scanner.view), weight[module].argmax()]] = True
        place = names.index(scan.scanner.view)
        view_p[:, place] = np.fmin(view_p[:, place], scan_p[:, column])
    best = np.fmin(p, np.where(eligible, scan_p.min(axis=1), 1))
    p[:fitted] = np.minimum(2 * best, 1)[:fitted]
    q[:fitted] = benjamini_hochberg(p[:fitted])
    tied &= (q < ALPHA)[:, None]
    for module in np.flatnonzero((q < ALPHA) & ~tied.any(axis=1)).tolist():
        tied[
            module,
            [names.index(scans[scan_p[module].argmin()].scanner.view), weight[module].argmax()],
        ] = True
    return replace(found, test=type(found.test)(p, q, view_p, view_match, tied))
