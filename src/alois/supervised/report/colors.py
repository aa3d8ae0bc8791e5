"""The colours of the classes and models in a report of predictions."""

from collections.abc import Mapping, Sequence

from alois.core.data.levels import control_level
from alois.report.drawing.colors import group_colors
from alois.report.style import INK

# For the model that is quoted, the one that it is mainly compared with, and two others.
_MODELS = (INK, "#CC6677", "#C2A93F", "#88CCEE")


def stage_colors(stages: Sequence[str]) -> dict[str, str]:
    """A colour for each class. The control takes the first."""
    control = control_level(stages)
    return group_colors(sorted(stages, key=lambda stage: stage != control))


def model_colors(*others: str) -> Mapping[str, str]:
    """The colours of the default model and of up to three others."""
    return dict(zip(("default", *others), _MODELS, strict=False))
