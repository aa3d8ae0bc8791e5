"""Modules that are less than they seem: a covariate, a few people, one LD block, or nothing."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy import spatial

from alois.analyses.modules.fitting import Found
from alois.analyses.modules.preparation import PreparedView
from alois.core.data.headings import describes_disease
from alois.core.data.views import view_slices
from alois.design.covariates import classify, is_groups
from alois.stats.correlation import unit_columns
from alois.stats.significance import ALPHA

MOSTLY = 0.8  # of a module's squared loadings
COVARIATE_SHARE = 0.6  # of a score's variance
COVARIATE_STEP = 0.2  # what each of several covariates must add to that
FEW_PEOPLE = 3
NEIGHBOURS, MOST_NEIGHBOURED = 15, 5000  # people
LINKED = 0.3  # correlation with the leading SNP
LONGEST_BLOCK = 200  # SNPs


def flag_modules(
    found: Found,
    views: Sequence[PreparedView],
    samples: pd.DataFrame,
    ancestry: pd.DataFrame,
    outcomes: Collection[str],
) -> list[str]:
    """To follow an outcome, or the disease, is a finding. To follow any other column is a doubt."""
    fit, significant = found.fit, found.test.q < ALPHA
    columns = view_slices([len(view.features) for view in views])
    sought = [name for name in samples if name in outcomes or describes_disease(name)]
    covariates = _covariate_columns(samples.drop(columns=sought))
    has_locus = found.test.tied[:, [view.is_genotype for view in views]].any(axis=1)
    flags, of_ancestry = [], _follow_ancestry(fit.scores, ancestry) & significant & ~has_locus
    for module, loadings in enumerate(fit.loadings):
        if not (members := fit.members[module]).any():
            flags.append("no members" if found.stable[module] else "no signal")
            continue
        doubts = ["unstable"] * (not found.stable[module])
        doubts += ["few people"] * _is_a_few_people(fit.scores[module])
        energy = np.square(loadings * members, dtype=float)
        by_view = np.array([energy[part].sum() for part in columns])
        main = int(by_view.argmax())
        explaining = _explaining(fit.scores[module], covariates)
        explaining += ["ancestry"] * bool(of_ancestry[module])
        doubts += [f"covariate: {name}" for name in explaining]
        if by_view[main] > MOSTLY * by_view.sum():
            if views[main].is_genotype and _is_one_block(views[main], energy[columns[main]]):
                doubts.append("one LD block")
            if len(views) > 1 and not significant[module]:
                doubts.append(f"one view: {views[main].name}")
        flags.append("; ".join(doubts))
    return flags


def _is_a_few_people(score: np.ndarray) -> bool:
    squares = np.sort(np.square(score - np.median(score)))
    return len(score) >= 10 * FEW_PEOPLE and bool(
        squares[-FEW_PEOPLE:].sum() > MOSTLY * squares.sum()
    )


def _follow_ancestry(scores: np.ndarray, ancestry: pd.DataFrame) -> np.ndarray:
    """Populations differ in ways that are not linear in the components, but neighbours show it."""
    if ancestry.empty or not len(scores):
        return np.zeros(len(scores), bool)
    genotyped = np.flatnonzero(ancestry.any(axis=1))[:MOST_NEIGHBOURED]
    places, own = ancestry.to_numpy()[genotyped], scores[:, genotyped]
    nearest = spatial.KDTree(places).query(places, min(NEIGHBOURS + 1, len(places)))[1][:, 1:]
    r = np.vecdot(unit_columns(own.T).T, unit_columns(own[:, nearest].mean(axis=2).T).T)
    return r > max(0.2, 5 / len(places) ** 0.5)


def _is_one_block(view: PreparedView, energy: np.ndarray) -> bool:
    members = np.flatnonzero(energy)
    unit = unit_columns(view.panel.values[:, members])
    linked = np.abs(unit.T @ unit[:, energy[members].argmax()]) >= LINKED
    return linked.sum() <= LONGEST_BLOCK and energy[members[linked]].sum() > MOSTLY * energy.sum()


def _covariate_columns(samples: pd.DataFrame) -> dict[str, np.ndarray]:
    """Centred columns for each covariate, with zero where it is missing."""
    columns = {}
    for name, values in classify(samples).usable.items():
        table = pd.get_dummies(values, drop_first=True) if is_groups(values) else values.to_frame()
        known = table.astype(float).where(values.notna(), axis=0)
        columns[name] = (known - known.mean()).fillna(0).to_numpy()
    return columns


def _explaining(score: np.ndarray, covariates: dict[str, np.ndarray]) -> list[str]:
    """The few covariates that account for a score, if any do. Age and site often come mixed."""
    centred = score - score.mean(dtype=float)

    def explained(names: list[str]) -> float:
        design = np.hstack([covariates[name] for name in names])
        freedom = len(score) - design.shape[1] - 1
        if freedom < max(5, len(score) / 2) or not centred.any():
            return 0.0
        left = centred - design @ np.linalg.lstsq(design, centred)[0]
        return float(1 - left @ left / freedom / centred.var(ddof=1))

    chosen: list[str] = []
    share = 0.0
    while rest := {name: explained([*chosen, name]) for name in covariates if name not in chosen}:
        best = max(rest, key=rest.__getitem__)
        if rest[best] < share + COVARIATE_STEP:
            break
        chosen, share = [*chosen, best], rest[best]
    return chosen if share >= COVARIATE_SHARE else []
