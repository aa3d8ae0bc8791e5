"""What `apply` needs of a fit, and its place in a result folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from alois.analyses.modules.preparation import PreparedView
from alois.core.data.views import Cohort, view_slices
from alois.core.ledger import Ledger
from alois.core.result import ResultData
from alois.design.covariate_design import Covariate, batches_in, design_matrix
from alois.genetics.scan_modules import ScanModel
from alois.prepare.scaled_view import ScaledView
from alois.prepare.scaling import ViewScaling
from alois.sparse_fa.projection import Projection

Arrays = TypeVar("Arrays", ViewScaling, Projection, ScanModel)


class SavedView(NamedTuple):
    """How a view is matched and scaled. One that is not fitted has no columns in the model."""

    name: str
    features: pd.Index
    alleles: dict[str, list[str]]
    covariates: list[Covariate]
    scaling: ViewScaling
    is_fitted: bool

    @classmethod
    def of(cls, view: PreparedView) -> "SavedView":
        """The view without its people's values."""
        alleles: Any = view.features.filter(like="_allele").to_dict("list")
        features = view.features.index
        return cls(view.name, features, alleles, view.covariates, view.scaling, view.is_fitted)

    def scaling_in(self, cohort: Cohort, ledger: Ledger) -> tuple[ViewScaling, np.ndarray]:
        """The scaling and the design matrix for a cohort that has this view."""
        design = design_matrix(self.covariates, cohort.samples, ledger, cohort.arrays)
        values = cohort.views[self.name].values.reindex(columns=self.features).to_numpy()
        batches = batches_in(self.covariates, cohort.samples)
        return self.scaling.with_new_batches(values, design, batches)


class FactorModel(NamedTuple):
    """The factor model as it was fitted. `loadings` are those of the factors that are modules.

    Without a `projection`, scores are non-negative least squares with this `ridge`.
    """

    loadings: np.ndarray
    projection: Projection | None
    ridge: float


@dataclass(frozen=True)
class SavedModel:
    """The factor model and the scan's modules, apart. Their features are the fitted views'.

    `source_rows` gives each module's position among those of `factors` followed by those of `scan`.
    """

    modules: list[str]
    source_rows: np.ndarray
    views: Sequence[SavedView]
    factors: FactorModel
    scan: ScanModel
    imputers: Sequence[Projection] = ()

    def save_in(self, result: ResultData) -> None:
        """Write the model into the result's `model` and `arrays`."""
        result.model |= {
            "modules": self.modules,
            "ridge": self.factors.ridge,
            "imputers": len(self.imputers),
            "views": [
                {
                    "name": view.name,
                    "features": list(view.features),
                    "alleles": view.alleles,
                    "covariates": [covariate.save_in(result) for covariate in view.covariates],
                    "fitted": view.is_fitted,
                }
                for view in self.views
            ],
        }
        parts: dict[str, Any] = {"projection": self.factors.projection, "scan": self.scan}
        parts |= {f"scaling_{index}": view.scaling for index, view in enumerate(self.views)}
        parts |= {f"imputer_{index}": imputer for index, imputer in enumerate(self.imputers)}
        result.arrays |= {"loadings": self.factors.loadings, "source_rows": self.source_rows}
        for prefix, part in parts.items():
            if part is not None:
                result.arrays |= {f"{prefix}.{name}": a for name, a in part._asdict().items()}

    @classmethod
    def saved_in(cls, result: ResultData) -> Self:
        """The model that `save_in` wrote."""
        model, arrays = result.model, result.arrays

        def read(kind: type[Arrays], prefix: str) -> Arrays:
            return kind(*(arrays[f"{prefix}.{name}"] for name in kind._fields))

        views = [
            SavedView(
                view["name"],
                pd.Index(view["features"]),
                view["alleles"],
                [Covariate.saved_in(result, covariate) for covariate in view["covariates"]],
                read(ViewScaling, f"scaling_{index}"),
                view["fitted"],
            )
            for index, view in enumerate(model["views"])
        ]
        projection = read(Projection, "projection") if "projection.prior" in arrays else None
        return cls(
            model["modules"],
            arrays["source_rows"],
            views,
            FactorModel(arrays["loadings"], projection, model["ridge"]),
            read(ScanModel, "scan"),
            [read(Projection, f"imputer_{index}") for index in range(model["imputers"])],
        )

    @property
    def known_features(self) -> dict[str, pd.DataFrame]:
        """Each view's features, with their alleles if they are SNPs."""
        return {view.name: pd.DataFrame(view.alleles, view.features) for view in self.views}

    @property
    def loadings(self) -> np.ndarray:
        """The loadings of both kinds of module, in the order of `modules`."""
        return np.vstack([self.factors.loadings, self.scan.loadings])[self.source_rows]

    def equations(self) -> Projection:
        """The equations for the scores of `modules`, and then of the unlisted factors."""
        assert self.factors.projection
        return joint_equations(self.factors.projection, self.scan, self.source_rows)

    def project(self, projection: Projection, panels: Mapping[str, ScaledView]) -> np.ndarray:
        """Scores by people, from those of the `panels` that are fitted views, or else zeros."""
        fitted = [view for view in self.views if view.is_fitted]
        given = {i: panels[view.name] for i, view in enumerate(fitted) if view.name in panels}
        if not given:
            return np.zeros((len(projection.prior), len(next(iter(panels.values())).values)))
        return projection.scores(given, [len(view.features) for view in fitted])

    def by_view(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Split the last axis of one of the model's arrays. A view that is not fitted has zeros."""
        slices = view_slices([len(view.features) * view.is_fitted for view in self.views])
        return {
            view.name: values[..., columns]
            if view.is_fitted
            else np.zeros((*values.shape[:-1], len(view.features)), values.dtype)
            for view, columns in zip(self.views, slices, strict=True)
        }


def joint_equations(factors: Projection, scan: ScanModel, source_rows: np.ndarray) -> Projection:
    """One linear system for both kinds of score, so that the data are read once.

    It is block triangular: the factors' equations are as fitted, and below them stand those of
    `ScanModel`, s - factor_weights z = weights e. The modules come first, in the order of
    `source_rows`, and then the unlisted factors.
    """
    added, rank = scan.factor_weights.shape
    listed, below = len(source_rows) - added, ((0, added), (0, 0))
    coefficients = np.eye(rank + added, dtype=factors.prior.dtype)
    coefficients[:, :rank] = np.vstack([factors.prior, -scan.factor_weights])
    stacked = Projection(
        np.pad(factors.loadings, below),
        np.vstack([factors.weights, scan.weights]),
        np.pad(factors.uncertainty, below),
        coefficients,
        factors.intercept,
    )
    rows = np.append(np.r_[:listed, rank : rank + added][source_rows], np.arange(listed, rank))
    return stacked.arranged(rows, np.ones(len(rows)))
