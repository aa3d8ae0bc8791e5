"""From a cohort to scaled panels: covariates out, features on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from alois.core.data.kinds import ViewKind
from alois.core.data.views import Cohort, View
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.design.covariate_design import (
    Covariate,
    batches_in,
    design_matrix,
    record_adjustment,
    require_enough_people,
)
from alois.design.study_design import Design
from alois.prepare.scaled_view import ScaledView
from alois.prepare.scaling import ViewScaling, exact_totals
from alois.sparse_fa.linkage import linkage_whitener
from alois.stats.regression.estimates import covariate_basis

MIN_FITTED_PEOPLE = 6  # the fewest with which a view can be tested against another


@dataclass(frozen=True)
class PreparedView:
    """One view with its covariates regressed out and its features scaled."""

    name: str
    features: pd.DataFrame
    covariates: list[Covariate]
    design: np.ndarray
    scaling: ViewScaling
    panel: ScaledView
    is_genotype: bool
    is_fitted: bool = True  # False for genotypes that are scanned alone

    def unlinked_panel(self) -> ScaledView:
        """The panel, with its linkage if it holds SNPs, and otherwise with its exact totals."""
        if self.is_genotype:
            return replace(self.panel, whitener=linkage_whitener(self.panel.values))
        return replace(self.panel, totals=exact_totals(self.panel))

    def as_view(self, people: pd.Index) -> View:
        """The scaled values as a view, with NaN where they are missing."""
        values = pd.DataFrame(self.panel.with_gaps(), people, self.features.index, copy=False)
        return View(values, self.features)


def prepare_views(
    cohort: Cohort, design: Design, ancestry: pd.DataFrame, unit_range: bool, ledger: Ledger
) -> list[PreparedView]:
    """Take the covariates, the batches and `ancestry` out of each view, and scale it."""
    if len(cohort.people) < MIN_FITTED_PEOPLE:
        raise InputError(
            f"Modules need {MIN_FITTED_PEOPLE} people, and there are {len(cohort.people)}."
        )
    components = [Covariate.learn(ancestry[name], ledger, curved=False) for name in ancestry]
    joined, views = Cohort(cohort.views, cohort.samples.join(ancestry)), []
    for name, view in cohort.views.items():
        measured = ~np.isnan(view.values.to_numpy()).all(axis=1)
        covariates = design.covariates_of(name, ledger, measured)
        record_adjustment(name, covariates, cohort.samples, ledger)
        views.append(_prepare(name, joined, covariates + components, measured, unit_range, ledger))
    ledger.step("unit_range" if unit_range else "standardising")
    return views


def feature_names(views: Sequence[PreparedView]) -> pd.DataFrame:
    """The columns `view` and `feature`, for the features of these views in turn."""
    return pd.concat(
        [pd.DataFrame({"view": view.name, "feature": view.features.index}) for view in views],
        ignore_index=True,
    )


def joint_design(views: Sequence[PreparedView]) -> np.ndarray:
    """The design matrix of the covariates of any view."""
    basis = covariate_basis(np.hstack([view.design for view in views]))
    return np.c_[np.ones(len(basis)), basis * np.sqrt(len(basis))]


def _prepare(
    name: str,
    cohort: Cohort,
    covariates: list[Covariate],
    measured: np.ndarray,
    unit_range: bool,
    ledger: Ledger,
) -> PreparedView:
    view, people = cohort.views[name], int(measured.sum())
    values = view.values.to_numpy()
    design = design_matrix(covariates, cohort.samples, ledger, cohort.arrays)
    if people < MIN_FITTED_PEOPLE:
        raise InputError(
            f"Only {people} fitted people have '{name}'; a view needs {MIN_FITTED_PEOPLE}."
        )
    require_enough_people(design, people, name)
    scaling = ViewScaling.learn(values, design, unit_range, batches_in(covariates, cohort.samples))
    keep = scaling.scale > 0
    if not keep.any():
        raise InputError(f"No feature of '{name}' varies among the fitted people.")
    if not keep.all():
        reason = "too few values, or no variation among the fitted people"
        ledger.drop("feature", name, view.values.columns[~keep], reason)
        values, scaling = values[:, keep], scaling.of_features(keep)
    is_genotype = view.kind == ViewKind.GENOTYPE
    panel = scaling.panel(values, design)
    return PreparedView(name, view.features[keep], covariates, design, scaling, panel, is_genotype)
