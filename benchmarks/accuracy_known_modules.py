"""Modules that the literature knows, sought in real cohorts with default settings."""

import pandas as pd
from sklearn.metrics import roc_auc_score

import alois
from alois.interpret.flags import is_finding
from benchmarks.measure import Figure, real_data
from benchmarks.real_cohorts import AS_FRAMES, real_views

SEEDS = range(101, 111)


def figures():
    yield from alzheimer_csf()
    yield from cell_types()
    yield labour()


def alzheimer_csf(seeds=SEEDS):
    """The module is the one in which YWHAZ, PKM and ALDOA load most."""
    folder, aucs, verdicts = real_data() / "csf_proteomics", [], []
    diagnosis = pd.read_csv(folder / "samples.csv", index_col=0)["diagnosis"].dropna()
    for seed in seeds:
        result = alois.modules(
            {"csf": folder / "proteins.csv.gz"},
            samples=folder / "samples.csv",
            adjust="site,age,sex",
            seed=seed,
        )
        markers = result.members[result.members["feature"].isin(["P63104", "P14618", "P04075"])]
        module = markers["loading"].abs().groupby(markers["module"]).sum().idxmax()
        score = result.scores.set_index("sample")[module].reindex(diagnosis.index).dropna()
        aucs.append(abs(roc_auc_score(diagnosis[score.index] == "AD", score) - 0.5) + 0.5)
        verdicts.append(result.replication.set_index("module")["verdict"][module])
    name = f"csf_proteomics, the Alzheimer's module at {len(aucs)} seeds"
    yield Figure(f"{name}: lowest AUC", min(aucs), detail=f"highest {max(aucs):.3f}")
    yield Figure(f"{name}: replicated", verdicts.count("replicated"))


def cell_types(seed=SEEDS[0]):
    """A module belongs to a cell type whose markers hold over half of its squared loadings."""
    cell = pd.read_csv(real_data() / "allen_expression" / "gene_cell_types.csv", index_col=0)[
        "cell"
    ]
    result = alois.modules(real_views("allen_expression"), seed=seed, **AS_FRAMES)
    members, verdicts = result.members, result.replication.set_index("module")["verdict"]
    squares = members["loading"] ** 2
    shares = squares / squares.groupby(members["module"]).transform("sum")
    for code, name in ("mic", "microglial"), ("end", "endothelial"):
        marked = shares[members["feature"].map(cell) == code].groupby(members["module"]).sum()
        modules = marked.index[marked > 0.5]
        findings = is_finding(result.modules.set_index("module"))[modules].sum()
        detail = f"of {len(modules)}; {findings} are findings across regions"
        replicated = (verdicts[modules] == "replicated").sum()
        yield Figure(f"allen_expression: {name} modules that replicate", replicated, detail)


def labour(seed=SEEDS[0]):
    folder = real_data() / "labour"
    views = {name: folder / f"{name}.csv.gz" for name in ("cytof", "proteins")}
    result = alois.modules(views, samples=folder / "samples.csv", seed=seed)
    days = pd.read_csv(folder / "samples.csv", index_col=0)["days_to_labour"]
    scores = result.scores.set_index("sample")[result.modules["module"][is_finding(result.modules)]]
    r = scores.corrwith(days, method="spearman").abs().max()
    name = "labour: largest Spearman's r of a finding with the days to labour"
    return Figure(name, r, detail=f"{scores.shape[1]} findings")
