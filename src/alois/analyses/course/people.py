"""Who the controls are, and whose samples shape the model."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from alois.analyses.course.norms import (
    MIN_CASES,
    MIN_CONTROLS,
)
from alois.core.data import headings
from alois.core.data.columns import as_quantity
from alois.core.data.levels import control_level, find_level, fold_levels, require_level
from alois.core.data.views import Cohort, require_column
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.plurals import count_text
from alois.design.covariates import MIN_GROUP, classify
from alois.design.study_design import Design
from alois.design.subjects import NONE

Controls = Mapping[str, Sequence[str]]
LARGE_BATCH = 0.05  # of the people; a smaller one gains a subtype too little likelihood


def require_people(controls: int, cases: int, column: str) -> None:
    """Refuse a study with too few controls or too few others."""
    if controls < MIN_CONTROLS or cases < MIN_CASES:
        raise InputError(
            f"By '{column}' there are {count_text(controls, 'control')} and "
            f"{count_text(cases, 'other person')}. A course needs at least {MIN_CONTROLS} and "
            f"{MIN_CASES}, since every marker is scored by the controls' mean and SD."
        )


def find_controls(samples: pd.DataFrame, named: Controls, *, required: bool = True) -> np.ndarray:
    """A mask of the samples that `--controls` names."""
    ((column, wanted),) = named.items()
    if not required and column not in samples:
        return np.zeros(len(samples), bool)
    require_column(samples, column, "--controls")
    groups = fold_levels(samples[column])
    levels = sorted(groups.dropna().unique())
    for name in wanted if required else ():
        require_level(name, levels, column, "--controls")
    return np.asarray(groups.isin([find_level(name, levels) or "" for name in wanted]))


def new_controls(samples: pd.DataFrame, fitted: Controls) -> Controls:
    """The fit's controls or, if a new cohort has no such level, the one whose name says so."""
    column = next(iter(fitted))
    if column not in samples or find_controls(samples, fitted, required=False).any():
        return fitted
    level = control_level(sorted(fold_levels(samples[column]).dropna().unique()))
    return {column: [level]} if level else fitted


def choose_covariates(
    samples: pd.DataFrame, is_control: np.ndarray, named: Sequence[str], ledger: Ledger
) -> list[str]:
    """Those of `--adjust`, or else the usual ones that enough controls have."""
    if named:
        return [name for name in named if name != NONE or name in samples]
    counts = samples[list(classify(samples).usable)][is_control].count()
    known = counts.sort_values(ascending=False, kind="stable").index
    ages, sexes = ([n for n in known if headings.names_covariate(n, k)] for k in ("age", "sex"))
    usual = [*ages[:1], *sexes[:1], *list(filter(headings.names_head_size, known))[:1]]
    for name in (rare := [name for name in usual if counts[name] < MIN_CONTROLS]):
        ledger.note(f"Under {MIN_CONTROLS} controls have '{name}', so it was not adjusted for.")
    return [name for name in usual if name not in rare]


def one_of_each(cohort: Cohort, design: Design) -> np.ndarray:
    """A mask of each person's first sample among those with the most markers."""
    markers = sum(table.count(axis=1).to_numpy() for table in cohort.tables.values())
    time = design.timeline.times[cohort.people] if design.timeline else np.zeros(len(cohort.people))
    ranked = design.subjects.iloc[np.lexsort([time, -np.asarray(markers)])]
    return np.asarray(~ranked.duplicated().reindex(cohort.people))


def unlike_controls(design: Design, is_control: np.ndarray, ledger: Ledger) -> np.ndarray:
    """A mask of the samples whose z-scores would be extrapolated. If most are, that is an error.

    They have a level of a covariate that no control has, or a number more than one of the controls'
    SDs outside their range.
    """
    found = np.zeros(len(is_control), bool)
    for name in sorted(set(design.adjusted) - set(design.batches)):
        numbers = as_quantity(design.samples[name])
        if numbers is None or numbers.nunique() <= 2:
            levels = fold_levels(design.samples[name])
            is_outside = (levels.notna() & ~levels.isin(levels[is_control])).to_numpy()
        else:
            low, high, margin = numbers[is_control].agg(["min", "max", "std"])
            is_outside = ((numbers < low - margin) | (numbers > high + margin)).to_numpy()
        if is_outside.sum() > (~is_control).sum() / 2:
            raise InputError(
                f"Most of the other people lie outside the controls' range of '{name}', so its "
                "effect cannot be told from that of the disease. Give controls who match them. If "
                "the markers do not depend on it, name other covariates in --adjust, or 'none'."
            )
        if count := int(is_outside.sum()):
            ledger.step("extrapolated", covariate=name, samples=count)
            ledger.note(
                f"The '{name}' of {count_text(count, 'sample')} lies outside the controls' range. "
                "Such stages are less certain, and enter neither the fit nor the tests."
            )
        found |= is_outside
    return found


def batches_without_norm(design: Design, is_control: np.ndarray) -> np.ndarray:
    """For each sample whose batch has too few controls to be harmonised, its name. Else ""."""
    found = np.full(len(is_control), "", object)
    for name in reversed(design.batches):
        batch = fold_levels(design.samples[name]).astype(object).fillna("")
        controls = design.subjects[is_control].groupby(batch[is_control]).nunique()
        is_known = batch.map(controls).ge(MIN_GROUP).to_numpy()
        found = np.where(is_known, found, f"{name}=" + batch.to_numpy(object))
    return found


def fitted_samples(is_first: np.ndarray, without_norm: np.ndarray, ledger: Ledger) -> np.ndarray:
    """A mask of the first samples, but for batches without a norm that could pass for a subtype.

    The shifts of many small sites only add to the noise, and those sites may hold most of a study.
    """
    sizes = pd.Series(without_norm[is_first]).value_counts().drop("", errors="ignore")
    large = sizes.index[sizes >= max(MIN_CASES, LARGE_BATCH * is_first.sum())]
    is_left_out = np.isin(without_norm, large)
    if small := int(((without_norm != "") & ~is_left_out).sum()):
        ledger.step("unharmonised", samples=small)
    if count := int(is_left_out.sum()):
        ledger.step("unfitted", samples=count)
        ledger.note(
            f"{count_text(count, 'sample')} came from large batches with under {MIN_GROUP} "
            "controls. They were staged as if of the average batch, and did not shape the model."
        )
    return is_first & ~is_left_out
