"""Hidden cells of real views, beside the better of MOFA and flashier."""

from functools import partial

import numpy as np
import pandas as pd

import alois
from benchmarks.measure import Figure, real_data
from benchmarks.mofa import mofa_predictions
from benchmarks.real_cohorts import AS_FRAMES, log_counts_per_million, real_views

# On record for the same protocol: mofapy2 at the better of ranks 15 and 30, and flashier 1.0.7.
BEST_PEER = {
    "breast_tcga": 0.479,
    "coread": 0.455,
    "abide": 0.518,
    "allen_expression": 0.423,
    "csf_proteomics": 0.543,
    "acc_tcga": 0.354,
}
SEEDS = range(101, 104)
LOGGED = {"FWM", "HIP", "PCx", "TCx", "proteins", "rna", "mirna_counts"}


def figures():
    for name, peer in BEST_PEER.items():
        found = [explained(name, seed) for seed in SEEDS]
        detail = f"three draws: {min(found):.3f} to {max(found):.3f}; best peer {peer}"
        yield Figure(f"{name}: R² of hidden cells", np.mean(found), detail=detail)
    for name in "ba11", "labour", "lcl_counts":
        ours, peer = np.mean([few_people(name, seed) for seed in SEEDS], axis=0)
        yield Figure(
            f"{name}, 60 people, a wide view and ten features: R²", ours, f"MOFA {peer:.3f}"
        )


def explained(name, seed):
    views = {v: _standard(v, table) for v, table in real_views(name).items() if v != "mutations"}
    return r_squared(views, seed, _imputed)


def few_people(name, seed):
    """Thousands of features beside ten others of the same people. MOFA has its better rank."""
    rng, (wide, narrow) = np.random.default_rng(seed), _wide_and_narrow(name)
    people = rng.permutation(wide.index)[:60]
    narrow = narrow.loc[people, rng.permutation(narrow.columns)[:10]]
    wide = wide.loc[people, rng.permutation(wide.columns.difference(narrow.columns))[:3000]]
    views = {"wide": _standard("", wide), "narrow": _standard("", narrow)}
    peer = max(r_squared(views, seed, partial(mofa_predictions, rank=rank)) for rank in (15, 30))
    return r_squared(views, seed, _imputed), peer


def r_squared(views, seed, predict):
    rng = np.random.default_rng(seed)
    hidden = {v: (rng.random(table.shape) < 0.1) & table.notna() for v, table in views.items()}
    guesses, shares = predict({view: table.mask(hidden[view]) for view, table in views.items()}), []
    for view, table in views.items():
        guess = guesses[view].reindex_like(table).fillna(0)
        errors, squares = (np.nansum(t.where(hidden[view]) ** 2) for t in (table - guess, table))
        shares.append(1 - errors / squares)
    return np.mean(shares)


def _imputed(views):
    result = alois.modules(views, impute=True, restarts=1, **AS_FRAMES)
    return {view: result[f"imputed_{view}"].set_index("sample") for view in views}


def _wide_and_narrow(name):
    def read(file):
        return pd.read_csv(real_data() / file, index_col=0).rename(index=str)

    if name == "labour":
        return read("labour/proteins.csv.gz"), read("labour/cytof.csv.gz")
    if name == "ba11":
        return 2 * [read("brain_ageing/ba11/genes.csv.gz")]
    return 2 * [log_counts_per_million(real_views(name)["counts"])]


def _standard(view, table):
    if view == "proteins":
        table = table.loc[:, table.notna().mean() > 0.7]
    table = np.log2(table + 1) if view in LOGGED else table
    table = table.loc[:, table.std() > 0]
    return ((table - table.mean()) / table.std()).clip(-4, 4)
