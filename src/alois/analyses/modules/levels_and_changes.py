"""With repeated visits, one fit to people's levels and one to their changes.

A feature's noise is mostly the person's own, so their samples are far from independent, and a fit
to them would take each person for evidence several times. Their mean is one row. What is left are
Helmert contrasts, each visit against the earlier ones, in which that noise cancels.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from alois.analyses.modules.fitting import FactorModules, fit_and_test
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.modules.preparation import PreparedView, feature_names
from alois.analyses.modules.significance import across_views
from alois.core.parallel.runner import Runner
from alois.interpret.inference.held_out import Refit, training_sets
from alois.sparse_fa.module_model import ModuleFit, ModuleModel
from alois.sparse_fa.projection import Projection
from alois.stats.clusters import cluster_codes, cluster_means
from alois.stats.regression.estimates import covariate_basis, residuals
from alois.stats.repeated_measures import MIN_REPEATED_UNITS, helmert_contrasts
from alois.stats.significance import ALPHA

_STREAM = 31  # of the run's seed
_NO_CHANGE = 1e-3  # in SDs of the feature: all that rounding leaves of a value that was repeated
_SAME_FACTOR = 0.5  # the share of a factor's loadings that the other fit's factors explain


class Stratum(NamedTuple):
    """The rows of one fit, with each feature divided by its SD among them."""

    model: ModuleModel
    views: list[PreparedView]
    samples: np.ndarray  # for each row, one sample of its person
    positions: list[int]  # of its views among all
    columns: np.ndarray  # of its features among all
    scale: np.ndarray


class JointFactors(NamedTuple):
    """The factors of both fits, scored on every sample."""

    factors: FactorModules
    from_changes: np.ndarray  # a mask of the listed ones
    levels: ModuleModel


def fit_levels_and_changes(
    model: ModuleModel,
    views: Sequence[PreparedView],
    person: np.ndarray,
    time: np.ndarray,
    options: ModulesOptions,
    runner: Runner,
) -> JointFactors:
    """Fit both, and keep each factor that the other fit does not hold with better evidence."""
    first = np.unique(person, return_index=True)[1]
    everything = list(range(len(views)))
    # Means over different visits would differ by the person's change, and that would be a factor.
    count = pd.Series(sum(panel.present * 1 for panel in model.panels))
    is_fullest = (count == count.groupby(person).transform("max")).to_numpy()
    levels, designs = [], []
    for view, panel in zip(views, model.panels, strict=True):
        has_it_then = np.bincount(person, is_fullest & panel.present)[person] > 0
        used = np.where(has_it_then, is_fullest & panel.present, True)
        levels.append(cluster_means(panel.with_gaps()[used], person[used]))
        designs.append(cluster_means(view.design[used], person[used]))
    strata = [_stratum(model, views, everything, levels, designs, first)]
    if changes := _changes(model, views, person, time, options.seed):
        strata.append(changes)
    splits, fits = training_sets(model.people, model.clusters, options.seed), []
    for stratum in strata:
        rows = [np.flatnonzero(np.isin(stratum.samples, split)) for split in splits]
        fits.append(
            fit_and_test(stratum.model, stratum.model, stratum.views, options, runner, rows)
        )
    factors, from_changes = _joined(model, strata, fits, options.given_rank)
    refits = [
        _refit(
            model,
            views,
            split,
            [(s, fit.refits[n]) for s, fit in zip(strata, fits, strict=True) if fit.refits],
        )
        for n, split in enumerate(splits if any(fit.refits for fit in fits) else ())
    ]
    return JointFactors(replace(factors, refits=refits), from_changes, strata[0].model)


def _changes(
    model: ModuleModel,
    views: Sequence[PreparedView],
    person: np.ndarray,
    time: np.ndarray,
    seed: int,
) -> Stratum | None:
    # Random signs keep a change that everyone shares, which centring would remove.
    signs = np.random.default_rng((seed, _STREAM)).choice(
        np.array([-1, 1], np.float32), (len(person), 1)
    )
    tables, designs = {}, {}
    for position, (view, panel) in enumerate(zip(views, model.panels, strict=True)):
        contrasts = signs * helmert_contrasts(panel.with_gaps(), person, time)
        rows = ~np.isnan(contrasts).all(axis=1)
        if view.is_genotype or len(np.unique(person[rows])) < MIN_REPEATED_UNITS:
            continue
        # A new scanner's effect is known far better within people than the scaling knew it.
        design = np.where(panel.present[:, None], view.design, np.nan)
        design = np.nan_to_num(signs * helmert_contrasts(design, person, time)).round(6)
        known = ~np.isnan(contrasts[rows])
        left = residuals(np.nan_to_num(contrasts[rows]), covariate_basis(design[rows]))
        if np.median(np.abs(left[known])) > _NO_CHANGE or left[known].std() > 0.1:
            contrasts[rows] = np.where(known, left, np.nan)
            tables[position], designs[position] = (
                contrasts,
                np.c_[np.ones(len(design)), design[:, design.any(axis=0)]],
            )
    if not tables:
        return None
    rows = np.flatnonzero(np.any([~np.isnan(one).all(axis=1) for one in tables.values()], axis=0))
    parts = ([one[rows] for one in part.values()] for part in (tables, designs))
    return _stratum(model, views, list(tables), next(parts), next(parts), rows)


def _stratum(
    model: ModuleModel,
    views: Sequence[PreparedView],
    positions: list[int],
    tables: Sequence[np.ndarray],
    designs: Sequence[np.ndarray],
    samples: np.ndarray,
) -> Stratum:
    part, scaled, scales = model.of_views(positions), [], []
    for position, panel, values, design in zip(
        positions, part.panels, tables, designs, strict=True
    ):
        frame = pd.DataFrame(values, copy=False)
        scale = frame.std(ddof=0).fillna(0).to_numpy(np.float32)
        varies = scale > _NO_CHANGE
        scale, missing = np.where(varies, scale, np.float32(1)), np.isnan(values) | ~varies
        standard = np.where(missing, 0, (values - frame.mean().to_numpy()) / scale)
        limits = views[position].scaling.limits
        standard = np.ascontiguousarray(standard.clip(limits.min(), limits.max()), np.float32)
        lost = np.maximum(1 - (standard**2).sum(axis=0) / (~missing).sum(axis=0).clip(1), 0)
        panel = replace(
            panel,
            values=standard,
            missing=np.ascontiguousarray(missing),
            clipped=lost.astype(np.float32),
            design_df=design.shape[1],
        )
        scaled.append(replace(views[position], panel=panel, design=design))
        scales.append(scale)
    clusters = None if model.clusters is None else cluster_codes(model.clusters[samples])
    part = replace(part, panels=[view.panel for view in scaled], clusters=clusters)
    columns = np.concatenate([np.arange(sum(model.sizes))[model.views[n]] for n in positions])
    return Stratum(part, scaled, samples, positions, columns, np.concatenate(scales))


def _joined(
    model: ModuleModel, strata: Sequence[Stratum], fits: Sequence[FactorModules], rank: int | None
) -> tuple[FactorModules, np.ndarray]:
    def stacked(parts: Sequence[np.ndarray], by_view: bool = False, fill: float = 0) -> np.ndarray:
        """The fits' arrays one above the other, over all the features or all the views."""
        blocks = []
        for stratum, part in zip(strata, parts, strict=True):
            width = len(model.panels) if by_view else sum(model.sizes)
            blocks.append(np.full((len(part), width), fill, part.dtype))
            blocks[-1][:, stratum.positions if by_view else stratum.columns] = part
        return np.vstack(blocks)

    projections = [fit.projection for fit in fits if fit.projection]
    scaled = list(zip(projections, (stratum.scale for stratum in strata), strict=True))
    whole = Projection(
        stacked([one.loadings * scale for one, scale in scaled]),
        stacked([one.weights / scale for one, scale in scaled]),
        stacked([one.uncertainty for one in projections], by_view=True),
        block_diag(*(one.prior for one in projections if len(one.prior)), np.zeros((0, 0))),
        projections[0].intercept * strata[0].scale,
    )
    origin = np.concatenate([np.full(len(one.prior), n) for n, one in enumerate(projections)])
    is_listed = np.concatenate([np.arange(fit.rank) < len(fit.stable) for fit in fits])
    is_shared = np.zeros(len(origin), bool)
    is_shared[is_listed] = np.concatenate([fit.test.q < ALPHA for fit in fits])
    kept: list[int] = []
    # A factor of change cannot extend to a view that was measured once.
    within = [whole.loadings[:, stratum.columns] for stratum in strata]
    for factor in np.lexsort([origin, ~is_shared, ~is_listed]):
        loadings = within[origin[factor]]
        others, own = loadings[[n for n in kept if origin[n] != origin[factor]]].T, loadings[factor]
        explained = others @ np.linalg.lstsq(others, own)[0]
        kept += [factor] * bool(explained @ explained <= _SAME_FACTOR * (own @ own))
    projection = whole.arranged(np.array(kept, int), np.ones(len(kept)))
    scores = projection.scores(dict(enumerate(model.panels)), model.sizes).astype(np.float32)
    # Scores of unit variance, as those of any other fit have.
    sd = scores.std(axis=1).clip(1e-6)
    projection = projection.arranged(np.arange(len(kept)), sd)
    projection = projection._replace(uncertainty=projection.uncertainty * sd[:, None] ** 2)

    count = min(int(is_listed[kept].sum()), rank or len(kept))
    rows = (np.cumsum(is_listed) - 1)[kept[:count]]

    def listed(parts: Sequence[np.ndarray], by_view: bool = False, fill: float = 0) -> np.ndarray:
        return stacked(parts, by_view, fill)[rows]

    fit = ModuleFit(
        scores[:count] / sd[:count, None],
        projection.loadings[:count],
        listed([one.fit.probability for one in fits]),
        listed([one.fit.members for one in fits]),
        np.concatenate([one.fit.r_hat for one in fits])[rows],
        projection.arranged(np.arange(count), np.ones(count)),
        fits[0].fit.objectives,
        all(one.fit.converged for one in fits),
    )
    by_views = (
        listed([getattr(one.test, name) for one in fits], True, np.nan)
        for name in ("view_p", "view_match")
    )
    test = across_views(next(by_views), next(by_views), [], fit.weight_by_view(model.views))
    stability, stable = (
        np.concatenate([getattr(one, name) for one in fits])[rows]
        for name in ("stability", "stable")
    )
    frequency = listed([one.frequency for one in fits])
    return FactorModules(fit, projection, stability, stable, frequency, test, []), origin[
        kept[:count]
    ] == 1


def _refit(
    model: ModuleModel,
    views: Sequence[PreparedView],
    rows: np.ndarray,
    parts: Sequence[tuple[Stratum, Refit]],
) -> Refit:
    """Both fits to one training set as one, with least-squares scores of its samples."""
    values = np.hstack([panel.values[rows] for panel in model.panels])
    loadings, scores = [], []
    for stratum, refit in parts:
        block = np.zeros((values.shape[1], refit.loadings.shape[1]), np.float32)
        block[stratum.columns] = refit.loadings.to_numpy() * stratum.scale[:, None]
        loadings.append(block)
        scores.append(np.linalg.pinv(block) @ values.T)
    features = pd.MultiIndex.from_frame(feature_names(views))
    return Refit(rows, np.vstack(scores), pd.DataFrame(np.hstack(loadings), features))
