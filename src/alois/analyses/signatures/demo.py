"""Expression studies with planted signatures, one of which is tied to disease."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class SimulatedStudy:
    """A simulated study and its truth. The first signature is higher in the group `AD`."""

    values: pd.DataFrame  # people x probes, on a linear scale
    samples: pd.DataFrame  # one row a person
    gene_map: pd.Series  # probe to gene
    scores: pd.DataFrame  # people x signatures
    loadings: pd.DataFrame  # probes x signatures, in log2 units; zero outside the members


def simulate_expression(
    people: int = 60,
    genes: int = 2000,
    signatures: int = 4,
    *,
    members: int = 60,
    effect: float = 2.0,
    noise: float = 0.3,
    platform: str = "A",
    seed: int = 0,
) -> SimulatedStudy:
    """Simulate log2 expression as a baseline, plus scores times sparse loadings, plus noise.

    `effect` is the difference between the groups in the first score, in standard deviations. `seed`
    fixes the loadings. Each `platform` has its own people, probe names, affinities and noise.
    """
    biology_rng = np.random.default_rng(seed)
    rng = np.random.default_rng([seed, *platform.encode()])
    loadings = np.zeros((signatures, genes))
    for row in loadings:
        signs = biology_rng.choice([-1, 1], members, p=[0.35, 0.65])
        sizes = biology_rng.uniform(0.3, 0.8, members)
        row[biology_rng.choice(genes, members, replace=False)] = signs * sizes
    baseline = biology_rng.normal(8, 1.2, genes) + rng.normal(0, 0.8, genes)
    is_case = rng.permutation(people) < people // 2
    scores = rng.standard_normal((people, signatures))
    scores[:, :1] += effect * (is_case[:, None] - 0.5)
    residuals = noise * rng.lognormal(0, 0.2, genes) * rng.standard_normal((people, genes))
    brightness = rng.normal(0, 0.2, (people, 1))
    values = np.exp2(baseline + scores @ loadings + residuals + brightness)

    ids = pd.Index([f"{platform}{i + 1:04}" for i in range(people)], name="sample")
    probes = pd.Index([f"{platform}_{i + 1:05}_at" for i in rng.permutation(genes)], name="probe")
    names = [f"signature{i + 1}" for i in range(signatures)]
    return SimulatedStudy(
        pd.DataFrame(values, ids, probes),
        _samples(is_case, scores, ids, rng),
        pd.Series([f"SIM{i + 1:05}" for i in range(genes)], probes, name="gene"),
        pd.DataFrame(scores, ids, names),
        pd.DataFrame(loadings.T, probes, names),
    )


def _samples(
    is_case: np.ndarray, scores: np.ndarray, ids: pd.Index, rng: np.random.Generator
) -> pd.DataFrame:
    people = len(ids)
    ageing = scores[:, 1] if scores.shape[1] > 1 else 0
    columns = {
        "group": np.where(is_case, "AD", "Control"),
        "age": np.round(80 + 5 * ageing + rng.normal(0, 4, people)),
        "sex": rng.choice(["F", "M"], people),
        "mmse": np.round(np.where(is_case, 16, 28) + rng.normal(0, 2, people)).clip(0, 30),
    }
    return pd.DataFrame(columns, ids)


def write_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write a study, gene sets, a network and a second study, and return the demo's options."""
    study = simulate_expression(40, seed=seed)
    _write_study(study, folder, "")
    _write_study(simulate_expression(30, platform="B", seed=seed), folder, "second_")
    rng, genes = np.random.default_rng(seed), study.gene_map.to_numpy(str)
    planted = [genes[study.loadings[name] != 0] for name in study.loadings]
    sets = [[*rng.choice(members, 25, False), *rng.choice(genes, 15)] for members in planted]
    sets += [list(rng.choice(genes, size, False)) for size in rng.integers(10, 80, 60)]
    lines = [f"Simulated pathway {i + 1}\t\t" + "\t".join(row) for i, row in enumerate(sets)]
    (folder / "simulated_sets.gmt").write_text("\n".join(lines) + "\n", "utf-8")
    edges = [rng.choice(members, (70, 2)) for members in planted] + [rng.choice(genes, (4000, 2))]
    network = pd.DataFrame(np.concatenate(edges), columns=["gene1", "gene2"]).drop_duplicates()
    network.query("gene1 != gene2").to_csv(folder / "simulated_network.csv", index=False)
    return {
        "data": folder / "expression.csv",
        "samples": folder / "samples.csv",
        "group": "group",
        "contrast": "AD:Control",
        "gene_map": folder / "probes.csv",
        "gene_sets": [folder / "simulated_sets.gmt"],
        "network": folder / "simulated_network.csv",
    }


def _write_study(study: SimulatedStudy, folder: Path, prefix: str) -> None:
    study.values.T.sort_index().round(1).to_csv(folder / f"{prefix}expression.csv")
    study.samples.to_csv(folder / f"{prefix}samples.csv")
    study.gene_map.sort_index().to_csv(folder / f"{prefix}probes.csv")
