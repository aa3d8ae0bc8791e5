"""The analyses, one package each. They do not import each other."""

from importlib import import_module

from alois.core.analysis import Analysis

_PACKAGES = ("modules", "signatures", "predict", "staging", "progression", "course")

ANALYSES: dict[str, Analysis] = {
    name: import_module(f"{__name__}.{name}").ANALYSIS for name in _PACKAGES
}
