"""The default model with all that precedes it, as `apply` needs it."""

from dataclasses import dataclass

import numpy as np

from alois.analyses.staging.preprocessing.features import Features, Featuriser
from alois.analyses.staging.similarity import typical_spectra
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import Hyperparameters, learn_features
from alois.prepare.adjustment import Adjustment
from alois.supervised.default_model import DefaultModel


@dataclass(frozen=True)
class SavedModel:
    """The saved model. It holds no training spectrum: `typical` are means of several people.

    Its field names, and those of its parts, are the names of the saved arrays.
    """

    featuriser: Featuriser
    default: DefaultModel
    typical: np.ndarray

    @classmethod
    def fit(
        cls, study: LabelledSpectra, hyperparameters: Hyperparameters
    ) -> tuple["SavedModel", Adjustment, Features]:
        """The model trained on the whole study, its batch effects, and the study's features."""
        featuriser, correction, features = learn_features(study, hyperparameters.tolerance)
        default = hyperparameters.train(features, study)
        return (
            cls(featuriser, default, typical_spectra(study, features.measured)),
            correction,
            features,
        )
