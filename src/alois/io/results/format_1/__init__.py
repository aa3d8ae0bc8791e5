"""Results of format version 1, brought to today's format as they are opened."""

from collections.abc import Callable

from alois.data.result import ResultData
from alois.io.results.format_1 import modules, progression, signatures, staging

# Each changes a result in place.
UPGRADES: dict[str, Callable[[ResultData], None]] = {
    "modules": modules.upgrade,
    "progression": progression.upgrade,
    "signatures": signatures.upgrade,
    "staging": staging.upgrade,
}
