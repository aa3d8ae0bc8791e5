"""Gene-set enrichment beside GSEApy's `enrich`, and the cost of a large report."""

from pathlib import Path
from tempfile import TemporaryDirectory

import gseapy
import numpy as np
import pandas as pd

from alois.core.data.annotations import GeneSets
from alois.interpret.enrichment import enrich
from alois.interpret.genes import GeneLists
from benchmarks.measure import Figure, real_data, seconds, speedup
from tests.interpret.planted import plant
from tests.reports import write_shared_report

LISTS, LIST_SIZE = 40, 300


def figures():
    yield from _report(20)
    yield from _report(40)
    yield from _enrichment()


def _enrichment():
    """Both start from the same dictionary and lists of names, and end with a table."""
    sets = gseapy.read_gmt(str(real_data() / "gene_sets/GO_Biological_Process_2021.enrichr.gmt"))
    background = sorted({gene for genes in sets.values() for gene in genes})
    rng = np.random.default_rng(0)
    lists = {f"M{i}": rng.choice(background, LIST_SIZE, False).tolist() for i in range(LISTS)}
    tables = {}

    def ours():
        rows = [(name, "genes", gene) for name, genes in lists.items() for gene in genes]
        members = pd.DataFrame(rows, columns=["module", "view", "feature"])
        view = GeneLists.of("genes", pd.Series(background, background, object), members)
        tables["ours"] = enrich(view, GeneSets.of(sets), 1, len(background))

    def peer():
        found = {
            name: gseapy.enrich(genes, sets, background=background) for name, genes in lists.items()
        }
        tables["peer"] = pd.concat({name: run.res2d for name, run in found.items()})

    name = f"{LISTS} lists against {len(sets):,} gene sets: speed-up over GSEApy"
    yield speedup(name, seconds(ours, 7), seconds(peer, 2))
    theirs = tables["peer"].droplevel(1).set_index("Term", append=True)["P-value"]
    mine = tables["ours"].set_index(["module", "gene_set"])["p"].loc[theirs.index]
    gap = np.abs(mine.to_numpy() / theirs.to_numpy() - 1).max()
    yield Figure("Largest relative gap to GSEApy's p-values", gap)


def _report(modules):
    """Every module has every kind of figure, which is more than a real study draws."""
    result = plant(modules, people=273, genes=4026, snps=2956).interpreted()
    with TemporaryDirectory() as name:
        folder = Path(name)
        taken = seconds(lambda: write_shared_report(result, folder), 1)
        drawn = f"{len(list(folder.glob('figures/*')))} figures"
        size = (folder / "report.html").stat().st_size / 1e6
    yield Figure(f"Page, figures and workbook of {modules} modules, seconds", taken, detail=drawn)
    yield Figure(f"Page of {modules} modules, MB", size)
