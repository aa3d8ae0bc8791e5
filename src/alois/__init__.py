"""Modules, signatures, prediction, staging and progression for Alzheimer's cohorts."""

from typing import TYPE_CHECKING, Any

from alois.analyses import ANALYSES
from alois.core.analysis import Lazy

__version__ = "0.3.0"

# Names load on first use, so that `import alois` and `alois --help` stay instant.
_PUBLIC = {
    "InputError": Lazy("alois.core.errors:InputError"),
    "NumericalError": Lazy("alois.core.errors:NumericalError"),
    "Result": Lazy("alois.api.result:Result"),
    "load": Lazy("alois.api.result:load"),
    "apply": Lazy("alois.api.apply:apply"),
    "check": Lazy("alois.api.check:check"),
    "demo": Lazy("alois.api.demo:demo"),
    **{name: home for one in ANALYSES.values() for name, home in one.estimators.items()},
}
__all__ = [*ANALYSES, *_PUBLIC]

if TYPE_CHECKING:
    from alois.api.static_names import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name in ANALYSES:
        from alois.api.run import analysis_function

        found = analysis_function(name, ANALYSES[name].options, ANALYSES[name].fit.load())
    elif name in _PUBLIC:
        found = _PUBLIC[name].load()
    else:
        raise AttributeError(f"module 'alois' has no attribute {name!r}")
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return sorted(__all__)
