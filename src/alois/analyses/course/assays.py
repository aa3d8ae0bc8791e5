"""Markers that a new cohort measured on another scale, as its own controls show."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import stdtr

from alois.analyses.course.norms import Norm, logged_values
from alois.core.data.views import Cohort
from alois.core.errors import a_few
from alois.core.ledger import Ledger
from alois.design.covariate_design import MIN_NEW_BATCH
from alois.design.study_design import Design
from alois.prepare.scaling import CLIP_SD, robust_scale

_SHIFT_P = 0.01  # over all markers and batches; a needless correction adds a little noise
_MAX_SD_RATIO = 3  # no population of controls varies so much more or less than another


def recalibrated(
    cohort: Cohort,
    norms: Mapping[str, Norm],
    design: Design,
    is_control: np.ndarray,
    fitted_controls: int,
    ledger: Ledger,
) -> Cohort:
    """Give a marker the norm's mean and SD among the new controls, wherever they differ from it.

    Another assay or scanner need not show in any column of the sample table.
    """
    if design.subjects[is_control].nunique() < MIN_NEW_BATCH:
        ledger.note(
            f"With under {MIN_NEW_BATCH} controls here, the assays were assumed to be those of the "
            "fit. If there are more, name them in --controls."
        )
    batch = np.zeros(len(is_control)) if design.batch is None else pd.factorize(design.batch)[0]
    # Batches with too few controls of their own are judged together.
    sizes = design.subjects.where(is_control).groupby(batch).transform("nunique").to_numpy()
    group = np.where(sizes >= MIN_NEW_BATCH, batch, -1)
    limit = _SHIFT_P / len(set(group)) / sum(len(norm.features) for norm in norms.values())
    views, person, moved = dict(cohort.views), design.subjects.to_numpy(), list[str]()
    for name, view in cohort.views.items():
        norm, table = norms[name], view.values.copy()
        values = logged_values(table.reindex(columns=norm.features), norm.offsets).to_numpy()
        expected = norm.design(cohort.samples, Ledger()) @ norm.scaling.effects
        for number, (place, feature) in product(sorted(set(group)), enumerate(norm.features)):
            rows, sd = group == number, norm.scaling.scale[place]
            known = np.flatnonzero(rows & is_control & ~np.isnan(values[:, place]))
            if len(known := known[~pd.Index(person[known]).duplicated()]) < MIN_NEW_BATCH:
                continue
            own, wanted = _winsorised(values[known, place]), expected[known, place]
            if own.std() > 0 and _differs((own - wanted) / sd, fitted_controls, limit):
                new = (values[rows, place] - own.mean()) / own.std(ddof=1)
                new = wanted.mean() + new * np.hypot(sd, wanted.std())
                offset = norm.offsets[place]
                new = new if np.isnan(offset) else np.exp(new) - offset
                table.loc[rows, feature] = new.astype(np.float32)
                moved.append(feature)
        views[name] = replace(view, values=table)
    if moved := list(dict.fromkeys(moved)):
        ledger.step("recalibration", markers=moved)
        ledger.note(
            f"The controls here differ from the fit's in {a_few(moved)}, as with another assay or "
            "scanner. Those markers were scored against the new controls."
        )
    return replace(cohort, views=views)


def _winsorised(values: np.ndarray) -> np.ndarray:
    middle, spread = robust_scale(values[:, None])
    reach = CLIP_SD * spread if spread.all() else np.inf
    return np.clip(values, middle - reach, middle + reach)


def _differs(z: np.ndarray, fitted_controls: int, limit: float) -> bool:
    """By a t-test that allows for the error of the fit's mean, or by a gross change of spread."""
    error = np.sqrt(max(z.var(ddof=1), 1) / len(z) + 1 / fitted_controls)
    p = 2 * stdtr(len(z) - 1, -abs(z.mean()) / error)
    return bool(p < limit or not 1 / _MAX_SD_RATIO < z.std(ddof=1) < _MAX_SD_RATIO)
