"""Options of the interpretation that modules and signatures share."""

from collections.abc import Sequence
from dataclasses import dataclass

from alois.options import parsers
from alois.options.base import Options, Source, file_option


@dataclass(kw_only=True)
class InterpretationOptions(Options):
    gene_sets: Sequence[Source] = file_option(
        (), "Gene sets to test members against.", parsers.sources, metavar="GMT", repeat=True
    )
    gene_map: Source | None = file_option(None, "Table that gives each probe's gene.")
    gene_positions: Source | None = file_option(None, "Gene ranges, to take SNPs to genes.")
    network: Source | None = file_option(None, "Protein interactions, one edge a row.")
    regions: Source | None = file_option(None, "Atlas: a table of coordinates or a label image.")
