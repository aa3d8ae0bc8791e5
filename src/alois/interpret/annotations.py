"""Read every annotation that the options name."""

from alois.core.data.annotations import Annotations
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.interpret.options import InterpretationOptions
from alois.io.annotations.gene_scores import read_gene_scores
from alois.io.annotations.gene_sets import read_gene_sets
from alois.io.annotations.genes import read_gene_map, read_gene_positions
from alois.io.annotations.network import read_network
from alois.io.annotations.regions import built_in_regions, read_regions


def read_annotations(options: InterpretationOptions, ledger: Ledger) -> Annotations:
    """Read the gene sets, gene map, gene positions, network and atlas that the options name."""
    gene_map = None if options.gene_map is None else read_gene_map(options.gene_map, ledger)
    sets, by_file = read_gene_sets(options.gene_sets, ledger) if options.gene_sets else (None, ())
    positions, network, renamed = None, None, False
    if options.gene_positions is not None:
        positions = read_gene_positions(options.gene_positions, ledger)
        # Ranges often go by transcript, which the gene map can take to a symbol.
        if gene_map is not None and (symbols := positions["gene"].map(gene_map)).count():
            positions = positions.assign(gene=symbols.where(symbols.notna(), positions["gene"]))
            renamed = True
    if options.network is not None:
        network = read_network(options.network, ledger, options.min_edge_score, gene_map)
        renamed |= network.renamed
    if options.regions is not None:
        regions = read_regions(options.regions, options.region_names)
    elif options.region_names is None:
        regions = built_in_regions()
    else:
        raise InputError("--region-names needs the label image too. Give it with --regions.")
    risk = None if options.gene_scores is None else read_gene_scores(options.gene_scores, ledger)
    return Annotations(sets, by_file, gene_map, renamed, positions, network, regions, risk)
