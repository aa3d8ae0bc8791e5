"""Whether modules of real cohorts return: with another seed, in other people, and not by chance."""

from itertools import permutations

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import alois
from alois.interpret.flags import is_finding
from benchmarks.measure import Figure, real_data
from benchmarks.real_cohorts import (
    AS_FRAMES,
    SEVERAL_VIEWS,
    log_counts_per_million,
    of_people,
    people_of,
    real_views,
)

SEEDS, SHUFFLES = range(101, 105), 5


def figures():
    for name in SEVERAL_VIEWS:
        yield returning(name)
    for name in [*SEVERAL_VIEWS, "csf_proteomics"]:
        yield directions(name)
    yield from shuffled()
    yield from sexes()


def findings(result):
    return result.modules["module"][is_finding(result.modules)]


def returning(name):
    views, found = real_views(name), []
    for seed in SEEDS:
        kept = np.random.default_rng(seed).permutation(people_of(views))[2 * (seed > SEEDS[0]) :]
        result = alois.modules(of_people(views, kept), seed=seed, **AS_FRAMES)
        found.append(result.scores.set_index("sample")[findings(result)])
    best = [
        other.corrwith(score).abs().max()
        for one, other in permutations(found, 2)
        for _, score in one.items()
    ]
    counts = [one.shape[1] for one in found]
    detail = f"{min(counts)} to {max(counts)} findings a run"
    return Figure(f"{name}: findings that return", np.mean(np.array(best) >= 0.8), detail=detail)


def directions(name):
    """Each member is set against the score that other features give in other people."""
    views, rng = real_views(name), np.random.default_rng(0)
    halves, agree = np.array_split(rng.permutation(people_of(views)), 2), []
    for fitted, others in permutations(halves):
        result, new = alois.modules(of_people(views, fitted), **AS_FRAMES), of_people(views, others)
        for half in 0, 1:
            given = {name: view.iloc[:, half::2] for name, view in new.items()}
            scores = alois.apply(result, view=given, **AS_FRAMES).scores.set_index("sample")
            for view, members in result.members.groupby("view"):
                members = members[~members["feature"].isin(given[view].columns)]
                r = _rank_correlations(new[view][members["feature"].unique()], scores)
                cells = (
                    r.index.get_indexer(members["feature"]),
                    r.columns.get_indexer(members["module"]),
                )
                agree += list((r.to_numpy()[cells] > 0) == (members["direction"] == "up"))
    detail = f"of {len(agree):,} members"
    return Figure(f"{name}: directions that hold in the other half", np.mean(agree), detail=detail)


def _rank_correlations(values, scores):
    shared = values.index.intersection(scores.index)
    one, other = ((t.loc[shared].rank(pct=True) - 0.5).fillna(0) for t in (values, scores))
    return (one - one.mean()).T @ (other - other.mean())


def shuffled():
    """Each view keeps its own structure, and its people get one another's names."""
    tables = []
    for name in SEVERAL_VIEWS:
        for seed in range(SHUFFLES):
            rng = np.random.default_rng(seed)
            views = {n: v.set_axis(rng.permutation(v.index)) for n, v in real_views(name).items()}
            tables.append(alois.modules(views, **AS_FRAMES).modules)
    claims = sum(is_finding(table).any() for table in tables)
    share = (pd.concat(tables)["p"] < 0.05).mean()
    yield Figure("Shuffled views: share of p < 0.05", share)
    yield Figure(f"Shuffled views: runs of {len(tables)} with a finding", claims)


def sexes():
    folder, counts = real_data() / "lcl_counts", real_views("lcl_counts")["counts"]
    genes = pd.read_csv(folder / "genes.csv", index_col=0)
    male = pd.read_csv(folder / "samples.csv", index_col=0)["sex"] == "male"
    for scale, values in (
        ("counts", counts),
        ("log counts per million", log_counts_per_million(counts)),
    ):
        result = alois.modules(values, **AS_FRAMES)
        on_y = result.members["feature"].isin(genes.index[genes["male_specific_Y"]])
        module = result.members["module"][on_y].mode()[0]
        own, score = result.members["module"] == module, result.scores.set_index("sample")[module]
        auc = abs(roc_auc_score(male[score.index], score) - 0.5) + 0.5
        detail = f"{(own & on_y).sum()} of its {own.sum()} members are on Y"
        yield Figure(f"lcl_counts, {scale}: AUC for sex of the Y module", auc, detail=detail)
