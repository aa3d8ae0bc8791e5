"""Modules that are less than they seem: a covariate, one LD block, one view, or nothing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alois.analyses.modules.fitting import Found
from alois.analyses.modules.preparation import PreparedView
from alois.analyses.modules.significance import SIGNIFICANT
from alois.analyses.modules.stability import SAME_MODULE
from alois.solvers.graphs import unit_columns
from alois.solvers.tiles import view_slices
from alois.stats.covariates import classify, is_groups

MOSTLY = 0.8  # of a module's squared loadings
COVARIATE_SHARE = 0.6  # of a score's variance
LINKED = 0.3  # correlation with the leading SNP
LONGEST_BLOCK = 200  # SNPs


def flag_modules(found: Found, views: Sequence[PreparedView], samples: pd.DataFrame) -> list[str]:
    fit, significant = found.fit, found.test.q < SIGNIFICANT
    is_noise = fit.faded & ~significant & (found.stability.modules < SAME_MODULE)
    columns = view_slices([len(view.features) for view in views])
    shares = _covariate_shares(fit.scores, samples)
    flags = []
    for module, loadings in enumerate(fit.loadings):
        doubts = []
        members = fit.members[module]
        energy = np.square(loadings * members if members.any() else loadings, dtype=float)
        by_view = np.array([energy[part].sum() for part in columns])
        main = int(by_view.argmax())
        if shares.shape[1] and shares.iloc[module].max() >= COVARIATE_SHARE:
            doubts.append(f"covariate: {shares.iloc[module].idxmax()}")
        if by_view[main] > MOSTLY * by_view.sum():
            if views[main].is_genotype and _is_one_block(views[main], energy[columns[main]]):
                doubts.append("one LD block")
            if len(views) > 1 and not significant[module]:
                doubts.append(f"one view: {views[main].name}")
        flags.append("no signal" if is_noise[module] else "; ".join(doubts))
    return flags


def _is_one_block(view: PreparedView, energy: np.ndarray) -> bool:
    members = np.flatnonzero(energy)
    unit = unit_columns(view.panel.values[:, members])
    linked = np.abs(unit.T @ unit[:, energy[members].argmax()]) >= LINKED
    return linked.sum() <= LONGEST_BLOCK and energy[members[linked]].sum() > MOSTLY * energy.sum()


def _covariate_shares(scores: np.ndarray, samples: pd.DataFrame) -> pd.DataFrame:
    """Adjusted R squared of each score on each covariate."""
    shares = {}
    for name, values in classify(samples).usable.items():
        known = values.notna().to_numpy()
        design = (
            pd.get_dummies(values[known], drop_first=True)
            if is_groups(values)
            else values[known].to_frame()
        ).to_numpy(float)
        freedom = known.sum() - design.shape[1] - 1
        if freedom >= max(5, len(known) / 3):
            design, centred = (
                part - part.mean(axis=0) for part in (design, scores.T[known].astype(float))
            )
            left = centred - design @ np.linalg.lstsq(design, centred)[0]
            shares[name] = 1 - (left**2).sum(axis=0) / freedom / (
                centred.var(axis=0, ddof=1) + 1e-300
            )
    return pd.DataFrame(shares)
