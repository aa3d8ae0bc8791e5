"""Signatures on the Alzheimer's arrays, the leukaemias, planted sources and shuffled labels."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.stats import hypergeom

import alois
from alois.analyses.signatures.demo import simulate_expression
from alois.core.parallel.runner import Runner
from alois.stats.group_test import kruskal_wallis_test
from benchmarks.measure import Figure, real_data

# The symbols in the Discussion of Kong, Mou and Hu (2011), BMC Bioinformatics 12(Suppl 5), S7.
PAPER_GENES = """
    AMIGO2 BTG1 CD24 CD44 CDC42EP4 IFITM1 IFITM2 IRF7 IFI44L IL4R IRAK1 NFKBIA CD22 MAG CAMK2B
    CALM1 CAPZA2 CHGB LTF MPPE1 MT1F MT1M MBP SCGN SLC24A3 SLC7A11 ZIC1 ZBTB20 ZNF500 ZNF580 ZNF652
    ZNF710 CABP1 CACNG3 CAMK1G CAPZB MET ZNF365 TFRC
"""


def figures():
    yield from _planted()
    yield _claims_on_simulated_studies()
    yield from _leukaemias(real_data() / "golub")
    yield from _alzheimers(real_data() / "gse1297")


def recovery(truth, found):
    """The mean |r| between each true column and its own match among the found ones."""
    count = truth.shape[1]
    likeness = np.abs(np.corrcoef(truth.T, found.T)[:count, count:])
    return likeness[linear_sum_assignment(likeness, maximize=True)].sum() / count


def misplaced(clusters, classes):
    counts = pd.crosstab(np.asarray(clusters), np.asarray(classes)).to_numpy()
    return counts.sum() - counts[linear_sum_assignment(counts, maximize=True)].sum()


def _planted():
    scores, loadings, ceilings, moved, ranks = [], [], [], [], []
    for seed in range(100, 110):
        study = simulate_expression(40, 3000, 5, seed=seed)
        second = simulate_expression(30, 3000, 5, platform="B", seed=seed)
        fit = alois.signatures(study.values, gene_map=study.gene_map.reset_index(), method="ica")
        found = fit.loadings.set_index("feature").drop(columns="view").loc[study.loadings.index]
        loadings.append(recovery(study.loadings, found))
        logs = np.log2(study.values).apply(lambda row: row - row.mean(), axis=1)
        known = np.linalg.lstsq(study.scores - study.scores.mean(), logs - logs.mean())[0]
        ceilings.append(recovery(study.loadings, known.T))
        scores.append(recovery(study.scores, fit.scores.set_index("sample")))
        applied = alois.apply(fit, second.values, gene_map=second.gene_map.reset_index())
        moved.append(recovery(second.scores, applied.scores.set_index("sample")))
        ranks.append(len(fit.modules))
    detail = f"5 planted in 40 x 3,000, 10 seeds; ranks chosen: {min(ranks)} to {max(ranks)}"
    yield Figure("Planted sources, ICA: r of the scores", np.mean(scores), detail=detail)
    detail = f"a regression on the true scores gives {np.mean(ceilings):.3f}"
    yield Figure("Planted sources, ICA: r of the loadings", np.mean(loadings), detail=detail)
    yield Figure("Planted sources, ICA: r of the scores on another platform", np.mean(moved))
    detail = "4 planted in 40 x 1,500, Poisson noise, 5 seeds"
    metagenes = np.mean([_planted_metagenes(seed) for seed in range(100, 105)])
    yield Figure("Planted sources, nsNMF: r of the loadings", metagenes, detail=detail)


def _planted_metagenes(seed):
    random = np.random.default_rng(seed)
    metagenes = random.gamma(0.5, 200, (4, 1500))
    counts = random.poisson(random.dirichlet(np.full(4, 0.5), 40) @ metagenes)
    return recovery(metagenes.T, alois.NonSmoothNMF(4, n_restarts=5).fit(counts).components_.T)


def _claims_on_simulated_studies():
    claims = 0
    for seed in range(100):
        study = simulate_expression(20, 400, 3, members=30, seed=seed)
        shuffled = np.random.default_rng(seed).permutation(study.samples["group"].to_numpy())
        samples = pd.DataFrame({"sample": study.values.index, "group": shuffled})
        quick = {"restarts": 4, "permutations": 999, "seed": seed, "jobs": 1}
        fit = alois.signatures(study.values, samples=samples, group="group", **quick)
        claims += (fit.modules["p"] < 0.05).any()
    name = "Whole analyses of 100 that claim a component, labels shuffled"
    return Figure(name, claims, detail="a new simulated study each time, both methods")


def _leukaemias(folder):
    classes = pd.read_csv(folder / "labels.csv", index_col=0)["label"]
    for rank, truth in ((2, classes.str[:3]), (3, classes)):
        given = {"samples": folder / "labels.csv", "method": "nsnmf", "rank": rank}
        clusters = alois.signatures(folder / "expression.csv.gz", **given).clusters
        wrong = misplaced(clusters["cluster"], truth[clusters["sample"]])
        yield Figure(f"Golub: samples of 38 misplaced at rank {rank}", wrong)


def _alzheimers(folder):
    given = {
        "data": folder / "expression_mas5.csv.gz",
        "samples": folder / "samples.csv",
        "group": "group",
        "contrast": "Severe:Control",
        "gene_map": folder / "probe_to_gene.csv",
    }
    fit = alois.signatures(**given)
    yield from _separation("GSE1297", fit)
    yield from _separation("GSE1297, preset paper", alois.signatures(**given, preset="paper"))
    best = [_best(alois.signatures(**given, method="ica", seed=seed)) for seed in range(1, 4)]
    detail = f"p from {min(b['p'] for b in best):.2g} to {max(b['p'] for b in best):.2g}"
    lowest = min(row["auc"] for row in best)
    yield Figure("GSE1297: lowest best AUC of ICA over three more seeds", lowest, detail=detail)
    fixed = {k: _best(alois.signatures(**given, method="ica", rank=k)) for k in (4, 7, 10, 13)}
    detail = "; ".join(f"{k}: AUC {b['auc']:.2f}, p {b['p']:.2g}" for k, b in fixed.items())
    passed = sum(row["p"] < 0.05 for row in fixed.values())
    yield Figure("GSE1297: fixed ICA ranks, of four, with p < 0.05", passed, detail=detail)
    scores, random = fit.scores.set_index("sample").to_numpy(), np.random.default_rng(0)
    labels = (fit.groups["group"] == "Severe").to_numpy(int)
    tests = [
        kruskal_wallis_test(
            scores, random.permutation(labels), rounds=999, seed=seed, runner=Runner()
        )
        for seed in range(100)
    ]
    reached = sum(np.abs(test.auc - 0.5).max() >= 0.35 for test in tests)
    claims, detail = sum(t.p.min() < 0.05 for t in tests), f"{reached} reach an AUC of 0.85"
    yield Figure("GSE1297: shuffles of 100 that claim a component", claims, detail=detail)


def _best(fit):
    return fit.modules.sort_values(["p", "effect"], ascending=[True, False]).iloc[0]


def _separation(name, fit):
    best, chance = _best(fit), fit.summary["groups"]["chance_auc"]
    detail = f"{best['module']}, of {len(fit.modules)}; shuffled groups typically give {chance:.2f}"
    yield Figure(f"{name}: best AUC", max(best["auc"], 1 - best["auc"]), detail=detail)
    yield Figure(f"{name}: its permutation p", best["p"], detail="exact, over all components")
    measured = set(fit.arrays["genes"]) - {""}
    named = measured.intersection(PAPER_GENES.split())
    ica = fit.genes[fit.genes["found_by"] != "nsnmf"]
    for which, listed in (("ICA's", set(ica["gene"])), ("both methods'", set(fit.genes["gene"]))):
        found, draw = len(named & listed), hypergeom(len(measured), len(named), len(listed))
        detail = (
            f"of {len(PAPER_GENES.split())} named, {len(named)} analysed; "
            f"{len(listed):,} listed, so chance gives {draw.mean():.1f} "
            f"(p = {draw.sf(found - 1):.1g})"
        )
        yield Figure(f"{name}: the paper's genes in {which} list", found, detail=detail)
