"""What a fit learned, as it is saved and as it scores people."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from alois.analyses.signatures.ica.estimator import ica_scores
from alois.analyses.signatures.nsnmf.solver import fit_scores
from alois.analyses.signatures.preparation import Normaliser
from alois.core.result import ResultData
from alois.prepare.transform import Preparation

PREFIXES = {"ica": "IC", "nsnmf": "NMF"}
_PREPARATION_PREFIX = "preparation."


@dataclass(frozen=True)
class Signatures:
    """The loadings of each method, and the normalisation that precedes them."""

    features: pd.Index
    genes: np.ndarray  # of each feature; "" where it has none
    normaliser: Normaliser
    loadings: dict[str, np.ndarray]  # by method: modules x features
    standardise: bool  # ICA scales each person, and leaves the features' means in
    theta: float
    unit: float  # the mean sum of a person's nsNMF scores in the fit

    def names(self, method: str) -> list[str]:
        """The names of one method's components, such as `IC1` and `IC2`."""
        return [f"{PREFIXES[method]}{i + 1}" for i in range(len(self.loadings.get(method, ())))]

    @property
    def modules(self) -> list[str]:
        """The names of all components."""
        return [name for method in self.loadings for name in self.names(method)]

    def all_loadings(self) -> pd.DataFrame:
        """The loadings of all components, as features x modules."""
        rows = np.concatenate(list(self.loadings.values()))
        return pd.DataFrame(rows.T, self.features, self.modules)

    def score(self, method: str, logs: np.ndarray) -> np.ndarray:
        """One method's scores (people x components), from normalised log2 values."""
        loadings = self.loadings[method]
        if method == "ica":
            return ica_scores(logs, loadings, None if self.standardise else self.normaliser.means)
        return fit_scores(self.normaliser.linear(logs), loadings, self.theta) / self.unit

    def of_features(self, features: np.ndarray) -> Self:
        """The same signatures on the features at these positions."""
        return replace(
            self,
            features=self.features[features],
            genes=self.genes[features],
            normaliser=self.normaliser.of_features(features),
            loadings={method: rows[:, features] for method, rows in self.loadings.items()},
        )

    def save_in(self, result: ResultData) -> None:
        """Put the model in the result's `arrays` and `model`."""
        result.arrays |= {"means": self.normaliser.means, "spreads": self.normaliser.spreads}
        result.arrays |= {"features": self.features.to_numpy(str), "genes": self.genes.astype(str)}
        result.arrays |= self.loadings
        self.normaliser.preparation.save_in(result, _PREPARATION_PREFIX)
        result.model |= {
            "kind": str(self.normaliser.preparation.kind),
            "stretch": self.normaliser.stretch,
            "standardise": self.standardise,
            "theta": self.theta,
            "unit": self.unit,
        }

    @classmethod
    def saved_in(cls, result: ResultData) -> Self:
        """The model that `save_in` put in a result."""
        arrays, model = result.arrays, result.model
        preparation = Preparation.saved_in(result, _PREPARATION_PREFIX, model["kind"])
        return cls(
            pd.Index(arrays["features"].tolist()),
            arrays["genes"],
            Normaliser(preparation, arrays["means"], arrays["spreads"], model["stretch"]),
            {method: arrays[method] for method in PREFIXES if method in arrays},
            model["standardise"],
            model["theta"],
            model["unit"],
        )
