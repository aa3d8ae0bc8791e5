"""Modules, signatures, staging and progression for Alzheimer's cohorts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from alois.api.catalogue import ANALYSES

__version__ = "0.1.0"

# Names load on first use, so that `import alois` and `alois --help` stay instant.
_HOMES = {
    "InputError": "errors",
    "NumericalError": "errors",
    "Result": "api.result",
    "load": "api.result",
    "apply": "api.apply",
    "check": "api.check",
    "demo": "api.demo",
    "SparseFA": "models.modules.sparse_fa",
    "JointNMF": "models.modules.joint_nmf",
    "NonSmoothNMF": "models.signatures.nonsmooth_nmf",
    "StableICA": "models.signatures.stable_ica",
    "PeakVoteClassifier": "models.staging.peak_vote",
    "EigenmatrixClassifier": "models.staging.eigenmatrix",
    "MultimodalGRU": "models.progression.multimodal_gru",
}
__all__ = [*ANALYSES, *_HOMES]

if TYPE_CHECKING:
    from alois.api.apply import apply as apply
    from alois.api.catalogue import *  # noqa: F403
    from alois.api.check import check as check
    from alois.api.demo import demo as demo
    from alois.api.result import Result as Result
    from alois.api.result import load as load
    from alois.errors import InputError as InputError
    from alois.errors import NumericalError as NumericalError
    from alois.models.modules.joint_nmf import JointNMF as JointNMF
    from alois.models.modules.sparse_fa import SparseFA as SparseFA
    from alois.models.progression.multimodal_gru import MultimodalGRU as MultimodalGRU
    from alois.models.signatures.nonsmooth_nmf import NonSmoothNMF as NonSmoothNMF
    from alois.models.signatures.stable_ica import StableICA as StableICA
    from alois.models.staging.eigenmatrix import EigenmatrixClassifier as EigenmatrixClassifier
    from alois.models.staging.peak_vote import PeakVoteClassifier as PeakVoteClassifier


def __getattr__(name: str) -> Any:
    if name in ANALYSES:
        return ANALYSES[name].function.load()
    if name not in _HOMES:
        raise AttributeError(f"module 'alois' has no attribute {name!r}")
    return getattr(import_module(f"alois.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
