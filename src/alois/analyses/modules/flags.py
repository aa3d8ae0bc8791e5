"""Modules that are less than they seem: a covariate, a few people, one LD block, or nothing."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy import spatial

from alois.analyses.modules.module_list import ModuleList
from alois.analyses.modules.preparation import PreparedView
from alois.core.data.headings import names_nuisance
from alois.core.data.views import view_slices
from alois.design.covariates import classify, is_groups
from alois.interpret.flags import Flag, Flagged
from alois.stats.correlation import unit_columns
from alois.stats.significance import ALPHA

DOMINANT_SHARE = 0.8  # of a sum of squares: a view, block or few people with more are the module
COVARIATE_R2 = 0.6  # adjusted; covariates that explain more leave little else in the score
COVARIATE_R2_GAIN = 0.2  # what each of several covariates must add, so that few are named
FEW_PEOPLE = 3  # as many as a swap or one family could account for
ANCESTRY_NEIGHBOURS = 15  # enough to average out the noise of their scores
MAX_ANCESTRY_PEOPLE = 5000  # bounds the time of the search for neighbours
MIN_ANCESTRY_R, MIN_ANCESTRY_Z = 0.2, 5  # an effect of some size, and far beyond chance
# With a feature of another view. A large cohort makes a mere trace of a score there significant.
MIN_OTHER_VIEW_R = 0.4
LD_BLOCK_R = 0.3  # with the SNP of the largest loading: r squared of about 0.1, as in clumping
MAX_BLOCK_SNPS = 200  # more SNPs in linkage are population structure, and no block


def flag_modules(
    modules: ModuleList,
    views: Sequence[PreparedView],
    samples: pd.DataFrame,
    ancestry: pd.DataFrame,
    outcomes: Collection[str],
    nuisance: Collection[str] = (),
) -> list[list[Flagged]]:
    """Each module's flags.

    To follow a column raises one only if that is none of the `outcomes`, and is a nuisance by its
    heading or is named in `nuisance`. Any other column may be a measure of the disease.
    """
    significant = modules.test.q < ALPHA
    slices = view_slices([len(view.features) for view in views])
    known = [name for name in samples if name in nuisance or names_nuisance(name)]
    covariates = _covariate_columns(samples[[name for name in known if name not in outcomes]])
    has_locus = modules.test.tied @ np.array([view.is_genotype for view in views])
    is_ancestry = _follows_ancestry(modules.scores, ancestry) & significant & ~has_locus

    def flags_of(module: int) -> list[Flagged]:
        score, members = modules.scores[module], modules.members[module]
        if not members.any():
            return [Flagged(Flag.NO_MEMBERS if modules.stable[module] else Flag.NO_SIGNAL)]
        flags = [] if modules.stable[module] else [Flagged(Flag.UNSTABLE)]
        if _rests_on_few_people(score):
            flags.append(Flagged(Flag.FEW_PEOPLE))
        flags += [Flagged(Flag.COVARIATE, name) for name in _forward_selection(score, covariates)]
        if is_ancestry[module]:
            flags.append(Flagged(Flag.COVARIATE, "ancestry"))
        squares = np.square(modules.loadings[module] * members, dtype=float)
        by_view = np.array([squares[columns].sum() for columns in slices])
        main = int(by_view.argmax())
        if by_view[main] > DOMINANT_SHARE * by_view.sum():
            if views[main].is_genotype and _is_one_block(views[main], squares[slices[main]]):
                flags.append(Flagged(Flag.ONE_LD_BLOCK))
            others = (view for index, view in enumerate(views) if index != main)
            spans_views = (
                np.count_nonzero(by_view) > 1
                or has_locus[module]
                or any(_largest_r(score, view) >= MIN_OTHER_VIEW_R for view in others)
            )
            if len(views) > 1 and not (significant[module] and spans_views):
                flags.append(Flagged(Flag.ONE_VIEW, views[main].name))
        return flags

    return [flags_of(module) for module in range(len(significant))]


def _largest_r(score: np.ndarray, view: PreparedView) -> float:
    unit = unit_columns(np.where(view.panel.present, score, np.nan)[:, None])[:, 0]
    return float(np.abs(unit @ view.panel.values).max() / max(view.panel.present.sum(), 1) ** 0.5)


def _rests_on_few_people(score: np.ndarray) -> bool:
    if len(score) < 10 * FEW_PEOPLE:
        return False
    squares = np.sort(np.square(score - np.median(score)))
    return bool(squares[-FEW_PEOPLE:].sum() > DOMINANT_SHARE * squares.sum())


def _follows_ancestry(scores: np.ndarray, ancestry: pd.DataFrame) -> np.ndarray:
    """Whether each score correlates with its mean among a person's nearest neighbours in ancestry.

    That shows differences between populations that are not linear in the components.
    """
    if ancestry.empty or not len(scores):
        return np.zeros(len(scores), bool)
    genotyped = np.flatnonzero(ancestry.any(axis=1))[:MAX_ANCESTRY_PEOPLE]
    points, scores = ancestry.to_numpy()[genotyped], scores[:, genotyped]
    neighbours = spatial.KDTree(points).query(points, min(ANCESTRY_NEIGHBOURS + 1, len(points)))[1]
    neighbour_means = scores[:, neighbours[:, 1:]].mean(axis=2)
    r = np.vecdot(unit_columns(scores.T).T, unit_columns(neighbour_means.T).T)
    return r > max(MIN_ANCESTRY_R, MIN_ANCESTRY_Z / len(points) ** 0.5)


def _is_one_block(view: PreparedView, squared_loadings: np.ndarray) -> bool:
    members = np.flatnonzero(squared_loadings)
    unit = unit_columns(view.panel.values[:, members])
    linked = np.abs(unit.T @ unit[:, squared_loadings[members].argmax()]) >= LD_BLOCK_R
    in_block = squared_loadings[members[linked]].sum()
    return linked.sum() <= MAX_BLOCK_SNPS and in_block > DOMINANT_SHARE * squared_loadings.sum()


def _covariate_columns(samples: pd.DataFrame) -> dict[str, np.ndarray]:
    """Centred columns for each covariate, with zero where it is missing."""
    columns = {}
    for name, values in classify(samples).usable.items():
        table = pd.get_dummies(values, drop_first=True) if is_groups(values) else values.to_frame()
        known = table.astype(float).where(values.notna(), axis=0)
        columns[name] = (known - known.mean()).fillna(0).to_numpy()
    return columns


def _forward_selection(score: np.ndarray, covariates: dict[str, np.ndarray]) -> list[str]:
    """The few covariates that account for a score, if any do. Age and site often come mixed."""
    centred = score - score.mean(dtype=float)

    def adjusted_r2(names: list[str]) -> float:
        design = np.hstack([covariates[name] for name in names])
        degrees_of_freedom = len(score) - design.shape[1] - 1
        if degrees_of_freedom < max(5, len(score) / 2) or not centred.any():
            return 0.0
        residuals = centred - design @ np.linalg.lstsq(design, centred)[0]
        return float(1 - residuals @ residuals / degrees_of_freedom / centred.var(ddof=1))

    chosen, r2 = list[str](), 0.0
    while trials := {n: adjusted_r2([*chosen, n]) for n in covariates if n not in chosen}:
        best = max(trials, key=trials.__getitem__)
        if trials[best] < r2 + COVARIATE_R2_GAIN:
            break
        chosen, r2 = [*chosen, best], trials[best]
    return chosen if r2 >= COVARIATE_R2 else []
