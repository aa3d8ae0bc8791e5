"""What `apply` needs of a fit, and its place in a result folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from alois.analyses.modules.preparation import PreparedView
from alois.core.result import ResultData
from alois.design.covariate_design import Covariate
from alois.prepare.scaled_view import Panel
from alois.prepare.scaling import ViewScaling
from alois.sparse_fa.sampler.projection import Projection

Arrays = TypeVar("Arrays", ViewScaling, Projection)


class SavedView(NamedTuple):
    name: str
    features: pd.Index
    alleles: dict[str, list[str]]
    covariates: list[Covariate]
    scaling: ViewScaling

    @classmethod
    def of(cls, view: PreparedView) -> "SavedView":
        alleles: Any = view.features.filter(like="_allele").to_dict("list")
        return cls(view.name, view.features.index, alleles, view.covariates, view.scaling)


@dataclass(frozen=True)
class SavedModel:
    """Without a `projection`, scores are non-negative least squares with this `ridge`."""

    modules: list[str]
    views: Sequence[SavedView]
    loadings: np.ndarray
    projection: Projection | None
    ridge: float = 0.0
    imputers: Sequence[Projection] = ()

    def save_in(self, result: ResultData) -> None:
        result.model |= {
            "modules": self.modules,
            "ridge": self.ridge,
            "imputers": len(self.imputers),
            "views": [
                {
                    "name": view.name,
                    "features": list(view.features),
                    "alleles": view.alleles,
                    "covariates": [covariate.save_in(result) for covariate in view.covariates],
                }
                for view in self.views
            ],
        }
        parts: dict[str, Any] = {"projection": self.projection} if self.projection else {}
        parts |= {f"scaling_{index}": view.scaling for index, view in enumerate(self.views)}
        parts |= {f"imputer_{index}": imputer for index, imputer in enumerate(self.imputers)}
        result.arrays["loadings"] = self.loadings
        for prefix, arrays in parts.items():
            result.arrays |= {f"{prefix}.{name}": part for name, part in arrays._asdict().items()}

    @classmethod
    def saved_in(cls, result: ResultData) -> Self:
        def arrays(kind: type[Arrays], prefix: str) -> Arrays:
            return kind(*(result.arrays[f"{prefix}.{name}"] for name in kind._fields))

        model = result.model
        views = [
            SavedView(
                view["name"],
                pd.Index(view["features"]),
                view["alleles"],
                [Covariate.saved_in(result, covariate) for covariate in view["covariates"]],
                arrays(ViewScaling, f"scaling_{index}"),
            )
            for index, view in enumerate(model["views"])
        ]
        return cls(
            model["modules"],
            views,
            result.arrays["loadings"],
            arrays(Projection, "projection") if "projection.prior" in result.arrays else None,
            model["ridge"],
            [arrays(Projection, f"imputer_{index}") for index in range(model["imputers"])],
        )

    def by_position(self, panels: Mapping[str, Panel]) -> dict[int, Panel]:
        """The views that are there, as a projection takes them."""
        return {i: panels[view.name] for i, view in enumerate(self.views) if view.name in panels}

    @property
    def known_features(self) -> dict[str, pd.DataFrame]:
        return {view.name: pd.DataFrame(view.alleles, view.features) for view in self.views}
