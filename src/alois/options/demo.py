"""Options of `alois demo`."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from alois.options import parsers
from alois.options.base import ANALYSES, RunOptions, option


@dataclass
class DemoOptions(RunOptions):
    """Run all four analyses on a simulated cohort, or one of them."""

    analysis: str | None = option(
        None,
        f"One of {', '.join(ANALYSES)}.",
        choices=ANALYSES,
        metavar="ANALYSIS",
        positional=True,
    )
    _: KW_ONLY
    output: Path | str = option(
        "alois-demo",
        "Folder for the inputs and results.",
        parsers.source,
        metavar="DIR",
        short="-o",
    )
