"""From a cohort to scaled panels: covariates out, features on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from alois.analyses.modules.options import ModulesOptions
from alois.core.data.kinds import ViewKind
from alois.core.data.views import Cohort, View, require_column
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.design.covariate_design import Covariate, design_matrix
from alois.prepare.scaled_view import ScaledView
from alois.prepare.scaling import ViewScaling, exact_totals
from alois.sparse_fa.linkage import linkage_whitener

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
    cohort: Cohort, options: ModulesOptions, ledger: Ledger, ancestry: pd.DataFrame
) -> list[PreparedView]:
    """Regress `ancestry` and the covariates of `--adjust` out of each view, and scale it."""
    if len(cohort.people) < MIN_FITTED_PEOPLE:
        raise InputError(
            f"Modules need {MIN_FITTED_PEOPLE} people, and there are {len(cohort.people)}."
        )
    columns = {n: c | set(ancestry) for n, c in _adjusted_columns(cohort, options).items()}
    for view, adjusted in columns.items():
        if named := sorted(adjusted - set(ancestry)):
            ledger.step("adjustment", view, covariates=named)
    ledger.step("unit_range" if options.preset == "paper" else "standardising")
    cohort = Cohort(cohort.views, cohort.samples.join(ancestry))
    names = sorted({name for view in columns.values() for name in view})
    covariates = {name: Covariate.learn(cohort.samples[name], ledger) for name in names}
    return [
        _prepare(
            name,
            cohort,
            [covariates[c] for c in sorted(columns[name])],
            options.preset == "paper",
            ledger,
        )
        for name in cohort.views
    ]


def feature_names(views: Sequence[PreparedView]) -> pd.DataFrame:
    """The columns `view` and `feature`, for the features of these views in turn."""
    return pd.concat(
        [pd.DataFrame({"view": view.name, "feature": view.features.index}) for view in views],
        ignore_index=True,
    )


def joint_design(views: Sequence[PreparedView]) -> np.ndarray:
    """The design matrix of the covariates of any view."""
    return np.unique(np.hstack([view.design for view in views]), axis=1)


def _adjusted_columns(cohort: Cohort, options: ModulesOptions) -> dict[str, set[str]]:
    columns: dict[str, set[str]] = {name: set() for name in cohort.views}
    for entry in options.adjust:
        view, _, column = entry.partition(":")
        for_one = entry not in cohort.samples and view in columns and column
        require_column(cohort.samples, column if for_one else entry, "--adjust")
        for name in [view] if for_one else columns:
            columns[name].add(column if for_one else entry)
    return columns


def _prepare(
    name: str, cohort: Cohort, covariates: list[Covariate], unit_range: bool, ledger: Ledger
) -> PreparedView:
    view = cohort.views[name]
    values, design = view.values.to_numpy(), design_matrix(covariates, cohort.samples, ledger)
    people = int((~np.isnan(values).all(axis=1)).sum())
    if people < MIN_FITTED_PEOPLE:
        raise InputError(
            f"Only {people} fitted people have '{name}'; a view needs {MIN_FITTED_PEOPLE}."
        )
    if design.shape[1] > people / 2:
        raise InputError(
            f"--adjust asks for {design.shape[1] - 1} effects from {people} people in '{name}'. "
            "Adjust for fewer covariates, or merge their rare levels."
        )
    scaling = ViewScaling.learn(values, design, unit_range)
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
