"""The default model with all that precedes it, as `apply` needs it."""

from dataclasses import dataclass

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
