"""The default model with all that precedes it, as the plain arrays that `apply` reads."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, get_type_hints

import numpy as np

from alois.analyses.staging.default_model import DefaultModel
from alois.analyses.staging.features import Features, Featuriser
from alois.analyses.staging.likeness import typical_spectra
from alois.analyses.staging.study import Study
from alois.analyses.staging.validation import Plan


@dataclass(frozen=True)
class SavedModel:
    """It holds no training spectrum: `typical` are means of several people."""

    featuriser: Featuriser
    default: DefaultModel
    typical: np.ndarray

    @classmethod
    def fit(cls, study: Study, plan: Plan) -> tuple["SavedModel", Features]:
        featuriser, features = Featuriser.learn(study.peaks, plan.tolerance)
        default = DefaultModel.fit(study, features.scaled, trees=plan.trees, seed=plan.seed)
        return cls(featuriser, default, typical_spectra(study, features.measured)), features

    def arrays(self) -> dict[str, np.ndarray]:
        """Under names such as `default.forest.threshold`."""
        return _flatten(self, "")

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "SavedModel":
        model: SavedModel = _rebuild(cls, arrays, "")
        return model


def _flatten(part: Any, prefix: str) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for entry in fields(part):
        name, value = prefix + entry.name, getattr(part, entry.name)
        arrays |= _flatten(value, f"{name}.") if is_dataclass(value) else {name: np.asarray(value)}
    return arrays


def _rebuild(kind: Any, arrays: Mapping[str, np.ndarray], prefix: str) -> Any:
    """The classes come from this code's own annotations, never from the file."""
    values = {
        name: _rebuild(inner, arrays, f"{prefix}{name}.")
        if is_dataclass(inner)
        else arrays[prefix + name][()]
        for name, inner in get_type_hints(kind).items()
    }
    return kind(**values)
