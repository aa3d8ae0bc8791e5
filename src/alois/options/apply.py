"""Options of `alois apply`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from alois.options import parsers
from alois.options.base import REQUIRED, RunOptions, Source, file_option, option
from alois.options.reading import ReadingOptions
from alois.options.signatures import SCALES, parse_contrast


@dataclass
class ApplyOptions(RunOptions, ReadingOptions):
    """Use a saved model on new people. Give the inputs as you gave them to the analysis."""

    result: Source = file_option(
        REQUIRED, "The earlier result.", parsers.source, metavar="DIR", positional=True
    )
    data: Source | None = file_option(
        None, "Expression, spectra or visits, by the kind of result.", positional=True
    )
    _: KW_ONLY
    view: Mapping[str, Source] = file_option(
        {},
        "A view, under the name that it had in the fit (modules).",
        parsers.named_sources,
        metavar="NAME=FILE",
        repeat=True,
        plural="views",
    )
    samples: Source | None = file_option(None, "Table with one row a sample.")
    gene_map: Source | None = file_option(None, "Genes of the new study's probes (signatures).")
    group: str | None = option(
        None, "Column of the new study's groups, if not the fit's (signatures).", metavar="COL"
    )
    contrast: str | Sequence[str] | None = option(
        None,
        "The two groups to compare, if not the fit's (signatures).",
        parse_contrast,
        metavar="CASE:CONTROL",
    )
    scale: str = option("auto", "What the new study's values are (signatures).", choices=SCALES)
    baseline: Mapping[str, Source] = file_option(
        {},
        "A table with one row a person, under its name in the fit (progression).",
        parsers.named_sources,
        metavar="NAME=FILE",
        repeat=True,
    )
    join: Sequence[Source] = file_option(
        (), "A further table of visits (progression).", parsers.sources, repeat=True
    )
