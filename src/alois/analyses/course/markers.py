"""The markers as z-scores, and which of them differ from the controls."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from alois.analyses.course import schema
from alois.analyses.course.norms import (
    Norm,
    difference,
)
from alois.core.data.kinds import DISCRETE, ViewKind
from alois.core.data.views import Cohort
from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.io.options import ReadingOptions
from alois.stats.significance import ALPHA, benjamini_hochberg

MAX_MARKERS = 60  # up to 180 events, which is more than a cohort can put in order
_REVERSED_P = 0.001  # a marker that merely does not differ in a new cohort must not be refused
MAX_Z = 6  # beyond it, one wild value would decide a person's stage


def without_scored_genotypes(cohort: Cohort, options: ReadingOptions) -> Cohort:
    """Genotypes that were given for a polygenic score have served their purpose."""
    views = {name: one for name, one in cohort.views.items() if one.kind != ViewKind.GENOTYPE}
    is_spent = options.polygenic_score and views
    return replace(cohort, views=views).of_measured() if is_spent else cohort


def require_markers(cohort: Cohort) -> None:
    """Refuse views that cannot change by degrees, or that have too many markers to order."""
    if discrete := [name for name, view in cohort.views.items() if view.kind in DISCRETE]:
        raise InputError(
            f"{a_few(discrete)} holds genotypes or values of yes and no, which cannot change by "
            "degrees. Put them in the sample table, to test them against the subtypes."
        )
    if (count := sum(table.shape[1] for table in cohort.tables.values())) > MAX_MARKERS:
        raise InputError(
            f"These views have {count:,} markers, and a course can order at most {MAX_MARKERS}. "
            "Choose 5 to 25, or run `alois modules` on these views and give its scores: "
            "--view modules=RESULT/tables/scores.tsv."
        )


def z_scores(
    norms: Mapping[str, Norm], cohort: Cohort, is_control: np.ndarray, ledger: Ledger
) -> pd.DataFrame:
    """Samples by view and feature. A view that is absent has gaps."""
    absent = pd.DataFrame(index=cohort.people)
    parts = {
        name: norm.z_scores(cohort.tables[name], cohort.samples, is_control, ledger)
        if name in cohort.views
        else absent.reindex(columns=norm.features)
        for name, norm in norms.items()
    }
    return pd.concat(parts, axis=1)


def marker_table(
    norms: Mapping[str, Norm],
    z: pd.DataFrame,
    cohort: Cohort,
    is_case: np.ndarray,
    without_norm: np.ndarray,
    rows: np.ndarray,
) -> pd.DataFrame:
    """Each marker's difference between cases and controls in these `rows`, and if it is used."""
    found = []
    for view, norm in norms.items():
        design = norm.design(cohort.samples, Ledger())[rows]
        for feature, offset in zip(norm.features, norm.offsets, strict=True):
            values = z[view, feature].clip(-MAX_Z, MAX_Z).to_numpy()[rows]
            effect, p = difference(values, is_case[rows], design, without_norm[rows])
            direction = "down" if effect < 0 else "up"
            found.append((view, feature, direction, abs(effect), p, p, not np.isnan(offset), False))
    table = schema.MARKERS.from_rows(found)
    q = benjamini_hochberg(table["p"])
    return table.assign(q=q, used=q < ALPHA)


def refuse_reversed(
    fitted: pd.DataFrame,
    norms: Mapping[str, Norm],
    z: pd.DataFrame,
    cohort: Cohort,
    is_case: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Refuse markers whose cases clearly lie on the other side of the controls than in the fit."""
    given = {name: norms[name] for name in cohort.views}
    new = marker_table(given, z, cohort, is_case, np.full(len(z), ""), rows)
    both = new.merge(fitted.query("used"), on=["view", "feature"], suffixes=("", "_in_fit"))
    is_reversed = (both["direction"] != both["direction_in_fit"]) & (both["p"] < _REVERSED_P)
    if is_reversed.any():
        raise InputError(
            f"In {a_few(both['feature'][is_reversed])}, these cases differ from their controls in "
            "the direction opposite to the fit's. Score such a marker as in the fit, or leave it "
            "out."
        )


def oriented(result: ResultData, z: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Add `z_scores`, and return those that the model uses, of the samples that have any."""
    markers = result[schema.MARKERS]
    z = z[list(zip(markers["view"], markers["feature"], strict=True))]
    z = z * np.where(markers["direction"] == "up", 1, -1)
    is_shared = markers["feature"].duplicated(keep=False) | (markers["feature"] == "sample")
    z.columns = list(markers["feature"].mask(is_shared, markers["view"] + ":" + markers["feature"]))
    result[schema.Z_SCORES] = z.rename_axis("sample").reset_index()
    used = z.loc[:, markers["used"].to_numpy(bool)].clip(-MAX_Z, MAX_Z)
    result.summary["absent_markers"] = list(used.columns[used.isna().all()])
    if used.shape[1]:
        ledger.drop(
            "person", "views", used.index[used.isna().all(axis=1)], "has no marker of the model"
        )
    return used.dropna(how="all")
