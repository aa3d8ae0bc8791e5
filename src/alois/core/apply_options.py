"""What `alois apply` takes for every analysis. Each adds its own in a subclass."""

from dataclasses import dataclass
from typing import ClassVar

from alois.core import parsers
from alois.core.options import REQUIRED, RunOptions, Source, file_option


@dataclass
class ApplyOptions(RunOptions):
    """The saved result that is to be applied."""

    USAGE: ClassVar[str] = ""  # how to give the new data, for a message

    result: Source = file_option(
        REQUIRED,
        "The earlier result.",
        parsers.source,
        metavar="DIR",
        positional=True,
        private=False,
    )
