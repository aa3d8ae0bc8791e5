"""The default model with all that precedes it, as `apply` needs it."""

from dataclasses import dataclass

import numpy as np

from alois.analyses.staging.default_model import DefaultModel
from alois.analyses.staging.likeness import typical_spectra
from alois.analyses.staging.preprocessing.features import Features, Featuriser
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import Hyperparameters


@dataclass(frozen=True)
class SavedModel:
    """It holds no training spectrum: `typical` are means of several people."""

    featuriser: Featuriser
    default: DefaultModel
    typical: np.ndarray

    @classmethod
    def fit(cls, study: LabelledSpectra, tuning: Hyperparameters) -> tuple["SavedModel", Features]:
        featuriser, features = Featuriser.learn(study.peaks, tuning.tolerance)
        default = DefaultModel.fit(study, features.scaled, trees=tuning.trees, seed=tuning.seed)
        return cls(featuriser, default, typical_spectra(study, features.measured)), features
