"""A model of nested dataclasses or named tuples, as the flat arrays that a result holds."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any, TypeVar, get_type_hints

import numpy as np

Model = TypeVar("Model")


def as_arrays(model: object, prefix: str = "") -> dict[str, np.ndarray]:
    """The model's arrays, under names such as `default.forest.threshold`."""
    arrays: dict[str, np.ndarray] = {}
    for name, kind in get_type_hints(type(model)).items():
        part = getattr(model, name)
        if _has_parts(kind):
            arrays |= as_arrays(part, f"{prefix}{name}.")
        else:
            arrays[prefix + name] = np.asarray(part)
    return arrays


def from_arrays(model: type[Model], arrays: Mapping[str, np.ndarray], prefix: str = "") -> Model:
    """Rebuild a model. Its classes come from this code's annotations, never from the file."""
    parts = {
        name: from_arrays(kind, arrays, f"{prefix}{name}.")
        if _has_parts(kind)
        else arrays[prefix + name][()]
        for name, kind in get_type_hints(model).items()
    }
    return model(**parts)


def _has_parts(kind: Any) -> bool:
    return is_dataclass(kind) or hasattr(kind, "_fields")
