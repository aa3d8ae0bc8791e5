"""The cohort of the modules demo: brain regions, SNPs and genes with four planted modules."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from alois.analyses.modules.simulation import PlantedViews, Planting
from alois.io.annotations.built_in import brain_cell_types, human_genes
from alois.simulate.cortex import write_cortex
from alois.simulate.course import simulate_course

# FreeSurfer's names, so that the report can draw them. Each module takes one row, on both sides.
_CORTEX = (
    "entorhinal parahippocampal fusiform inferiortemporal temporalpole",
    "precuneus posteriorcingulate isthmuscingulate inferiorparietal supramarginal",
    "superiorfrontal rostralmiddlefrontal caudalmiddlefrontal parsopercularis lateralorbitofrontal",
    "lingual cuneus pericalcarine lateraloccipital superiorparietal",
    "precentral postcentral paracentral insula superiortemporal",
    "middletemporal bankssts frontalpole parsorbitalis transversetemporal",
)
_REGIONS = [
    f"{side}_{name}_thickness" for row in _CORTEX for name in row.split() for side in ("lh", "rh")
]
_PEOPLE, _MODULES, _SECOND_COHORT = 360, 4, 60


def demo_cohort(seed: int) -> PlantedViews:
    """Ids are in ADNI's form. The first module thins the temporal lobe, and drives the disease."""
    plan = Planting(
        _PEOPLE, {"snp": 600, "expr": 1000}, _MODULES, member_share=0.05, private_factors=1
    )
    planted, rng = plan.draw(seed), np.random.default_rng((seed, 1))
    people = pd.Index([f"{10 + n % 12:03d}_S_{9000 + n}" for n in range(_PEOPLE)], name="PTID")
    thinning = -0.6 * np.repeat(
        np.eye(_MODULES, len(_CORTEX)), len(_REGIONS) // len(_CORTEX), axis=1
    )
    thickness = planted.activity.to_numpy() @ thinning + rng.standard_normal(
        (_PEOPLE, len(_REGIONS))
    )
    views = {
        "mri": pd.DataFrame(2.5 + 0.15 * thickness, columns=_REGIONS),
        "snp": _with_locus(planted, rng),
        "expr": planted.views["expr"].rename(columns=lambda name: f"SIM{name[-4:]}"),
    }
    loadings = np.hstack([thinning, planted.loadings])
    return replace(
        planted,
        views={name: view.set_axis(people) for name, view in views.items()},
        activity=planted.activity.set_axis(people),
        loadings=pd.DataFrame(loadings, columns=pd.concat(views, axis=1).columns),
    )


def _with_locus(planted: PlantedViews, rng: np.random.Generator) -> pd.DataFrame:
    """SNPs placed on six chromosomes. One acts on the first module as APOE does on atrophy."""
    snps = planted.views["snp"].astype(int)
    liability = 0.45 * planted.activity[[0]].to_numpy() + rng.standard_normal((_PEOPLE, 2))
    snps.iloc[:, 440] = (liability > 0.7).sum(axis=1)
    return snps.set_axis(
        [f"sim_chr{n // 100 + 1}_{(n % 100 + 1) * 50_000}" for n in range(600)], axis=1
    )


def write_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write the demo's inputs. Files named `new_...` hold a second cohort, for `alois apply`."""
    cohort, rng = demo_cohort(seed), np.random.default_rng((seed, 2))
    samples = _samples(cohort.activity[0], rng)
    tables = cohort.views | {"samples": samples}
    tables["mri"] = tables["mri"].sub(0.01 * (samples["age"] - 73), axis=0)
    for name, table in tables.items():
        table.iloc[:-_SECOND_COHORT].round(3).to_csv(folder / f"{name}.csv")
        table.iloc[-_SECOND_COHORT:].round(3).to_csv(folder / f"new_{name}.csv")
    genes = cohort.loadings["expr"]
    members = [list(row.index[row != 0]) for _, row in genes.iterrows()]
    _write_gene_sets(folder / "simulated_pathways.gmt", members, list(genes.columns), rng)
    _network(members, list(genes.columns), seed).to_csv(
        folder / "simulated_network.tsv", sep="\t", index=False
    )
    return {
        "view": {name: folder / f"{name}.csv" for name in cohort.views},
        "samples": folder / "samples.csv",
        "adjust": "age,sex",
        "gene_sets": folder / "simulated_pathways.gmt",
        "network": folder / "simulated_network.tsv",
    }


def write_visits_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write the inputs of a study with yearly visits."""
    return simulate_course(250, seed=seed).write(folder)


def write_cortex_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write the inputs of a study of cell types and genetic risk."""
    return write_cortex(folder, brain_cell_types(), human_genes().index, seed)


def _samples(severity: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    risk = severity + 0.7 * rng.standard_normal(_PEOPLE)
    return pd.DataFrame(
        {
            "diagnosis": np.select([risk > 1, risk > -0.6], ["AD", "MCI"], "CN"),
            "age": rng.normal(73, 7, _PEOPLE).round(1),
            "sex": rng.choice(["F", "M"], _PEOPLE),
            "MMSE": (26.5 - 2 * risk + rng.standard_normal(_PEOPLE)).clip(10, 30).round(),
        }
    )


def _write_gene_sets(
    path: Path, members: list[list[str]], genes: list[str], rng: np.random.Generator
) -> None:
    sets = [
        {*rng.choice(module_genes, size), *rng.choice(genes, 25)}
        for module_genes in members
        for size in (25, 16, 10)
    ]
    sets += [set(rng.choice(genes, rng.integers(15, 80))) for _ in range(60)]
    lines = (
        "\t".join([f"Simulated pathway {number}", "simulated", *sorted(sets[index])])
        for number, index in enumerate(rng.permutation(len(sets)), 1)
    )
    path.write_text("\n".join(lines) + "\n", "utf-8")


def _network(members: list[list[str]], genes: list[str], seed: int) -> pd.DataFrame:
    """Hubs throughout, and denser ties among each module's genes."""
    edges = [
        (names[a], names[b])
        for index, names in enumerate([genes, *(module_genes[:25] for module_genes in members)])
        for a, b in nx.barabasi_albert_graph(len(names), 2, seed + index).edges
    ]
    return pd.DataFrame(edges, columns=["gene1", "gene2"])
