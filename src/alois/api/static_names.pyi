"""The names of `alois` as editors and type checkers see them. One that is missing here is `Any`."""

from typing import Any

from alois.analyses.course.options import CourseOptions
from alois.analyses.modules.nmf.estimator import JointNMF as JointNMF
from alois.analyses.modules.options import ModulesOptions
from alois.analyses.predict.options import PredictOptions
from alois.analyses.progression.models.multimodal_gru import MultimodalGRU as MultimodalGRU
from alois.analyses.progression.options import ProgressionOptions
from alois.analyses.signatures.ica.estimator import StableICA as StableICA
from alois.analyses.signatures.nsnmf.estimator import NonSmoothNMF as NonSmoothNMF
from alois.analyses.signatures.options import SignaturesOptions
from alois.analyses.staging.classifiers.eigenmatrix import (
    EigenmatrixClassifier as EigenmatrixClassifier,
)
from alois.analyses.staging.classifiers.peak_vote import PeakVoteClassifier as PeakVoteClassifier
from alois.analyses.staging.options import StagingOptions
from alois.api.apply import apply as apply
from alois.api.check import check as check
from alois.api.demo import demo as demo
from alois.api.result import Result as Result
from alois.api.result import load as load
from alois.api.run import Analyse, analysis_function
from alois.core.errors import InputError as InputError
from alois.core.errors import NumericalError as NumericalError
from alois.sparse_fa.estimator import SparseFA as SparseFA

_analyse: Analyse[Any]
modules = analysis_function("modules", ModulesOptions, _analyse)
signatures = analysis_function("signatures", SignaturesOptions, _analyse)
predict = analysis_function("predict", PredictOptions, _analyse)
staging = analysis_function("staging", StagingOptions, _analyse)
progression = analysis_function("progression", ProgressionOptions, _analyse)
course = analysis_function("course", CourseOptions, _analyse)
