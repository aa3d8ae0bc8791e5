"""Options of the interpretation that modules and signatures share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from alois.core import parsers
from alois.core.options import Source, file_option, option
from alois.design.options import InferenceOptions


@dataclass(kw_only=True)
class InterpretationOptions(InferenceOptions):
    """The annotations that members are tested against, and the settings of those tests."""

    gene_sets: Sequence[Source] = file_option(
        (),
        "Gene sets to test members against.",
        parsers.sources,
        metavar="GMT",
        repeat=True,
        private=False,
    )
    min_set_size: int = option(
        5,
        "Test only gene sets with at least this many measured genes.",
        parsers.whole(1, 10**6),
        metavar="N",
    )
    max_set_size: int = option(
        500,
        "Test only gene sets with at most this many measured genes.",
        parsers.whole(1, 10**6),
        metavar="N",
    )
    gene_scores: Source | None = file_option(
        None,
        "Genetic risk by gene, such as MAGMA's output, or a list of risk genes.",
        private=False,
    )
    gene_map: Source | None = file_option(
        None, "Table that gives each probe's gene, or a GEO platform file.", private=False
    )
    gene_positions: Source | None = file_option(
        None, "Gene ranges on the genotypes' genome build, to take SNPs to genes.", private=False
    )
    gene_window: float = option(
        20.0,
        "A SNP belongs to the nearest gene within this many kilobases.",
        parsers.number(0, 5000),
        metavar="KB",
    )
    network: Source | None = file_option(
        None, "Protein interactions, one edge a row.", private=False
    )
    min_edge_score: float = option(
        0.4,
        "Keep the STRING interactions with at least this combined score.",
        parsers.number(0, 1),
        metavar="X",
    )
    regions: Source | None = file_option(
        None,
        "Atlas: a table of MNI coordinates or a label image. FreeSurfer's names need none.",
        private=False,
    )
    region_names: Source | None = file_option(
        None, "Number and name of each label in the image.", private=False
    )


def pool_option() -> Any:
    """Declare `--pool`."""
    return file_option(
        {},
        "An earlier result of apply with this model, to pool and to show beside this cohort.",
        parsers.named_sources,
        metavar="NAME=DIR",
        repeat=True,
    )
