"""Results of `predict` that earlier releases saved."""

from alois.core.result import ResultData
from alois.prepare.scaling import add_unused_parts


def migrate(result: ResultData, version: int) -> None:
    """Bring a result of this format version up to date, in place."""
    if version < 3:
        add_unused_parts(result.arrays)
