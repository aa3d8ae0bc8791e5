"""The default model with all that precedes it, as `apply` needs it."""

from dataclasses import dataclass

import numpy as np

from alois.analyses.staging.likeness import typical_spectra
from alois.analyses.staging.preprocessing.features import Features, Featuriser
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import Hyperparameters
from alois.supervised.default_model import DefaultModel, train_default


@dataclass(frozen=True)
class SavedModel:
    """It holds no training spectrum: `typical` are means of several people."""

    featuriser: Featuriser
    default: DefaultModel
    typical: np.ndarray

    @classmethod
    def fit(cls, study: LabelledSpectra, tuning: Hyperparameters) -> tuple["SavedModel", Features]:
        featuriser, features = Featuriser.learn(study.peaks, tuning.tolerance)
        training = train_default(
            features.scaled, study.labels, trees=tuning.trees, seed=tuning.seed
        )
        return cls(featuriser, training.model, typical_spectra(study, features.measured)), features
