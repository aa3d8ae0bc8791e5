"""A study whose modules, pathways, networks and links to covariates are known without a fit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from alois.core.data.views import Cohort, View
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import make_plan
from alois.design.study_design import Design
from alois.interpret.annotations import read_annotations
from alois.interpret.interpreter import Interpreter
from alois.interpret.options import InterpretationOptions
from alois.io.annotations.regions import built_in_regions
from alois.io.results.folder import as_saved


@dataclass
class Study:
    cohort: Cohort
    result: ResultData
    options: dict

    def with_tables(self, **tables):
        return replace(self, result=ResultData("modules", self.result.tables | tables))

    def interpreted(self, *, jobs=1, seed=0, fitted=None, **changes):
        options, ledger = InterpretationOptions(**self.options | changes), Ledger()
        interpreter = Interpreter(self.cohort, read_annotations(options, ledger), options, ledger)
        result = ResultData("modules", dict(self.result.tables), settings=options.settings())
        design = make_plan(Design((fitted or self.cohort).samples), options, ledger)
        interpreter.interpret(result, design, Runner(jobs), seed=seed, cohort=fitted)
        result.tables["dropped"], result.notes = ledger.dropped(), ledger.notes
        result.public_notes, result.steps = ledger.public_notes, ledger.steps
        return as_saved(result)


def plant(modules=3, people=120, genes=600, snps=200, seed=0, rename=str):
    """Module i has the pathway `process i`, a dense network, and goes with `marker i` (mod 6)."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"PERSON{i:04d}" for i in range(people)], name="sample")
    scores = pd.DataFrame(rng.gamma(2, size=(people, modules)), ids)
    scores.columns = [f"M{i + 1}" for i in range(modules)]
    regions = built_in_regions()["region"]
    features = {
        "expr": [f"GENE{i}" for i in range(genes)],
        "mri": [f"{name}_volume" for name in regions[~regions.str.contains("Vent|Cereb|CC_")]],
        "snp": [f"rs{7412 + 104729 * i}" for i in range(snps)],
    }
    views, loadings = {}, []
    for view, names in features.items():
        names, weights = [rename(name) for name in names], _weights(len(names), modules, rng)
        values = scores.to_numpy() @ weights.T + rng.normal(size=(people, len(names)))
        if view == "snp":
            values = (values > np.quantile(values, [[0.5], [0.9]], axis=0)).sum(axis=0)
        views[rename(view)] = View.of(pd.DataFrame(values, ids, names))
        keys = pd.DataFrame({"view": rename(view), "feature": names})
        loadings.append(keys.join(pd.DataFrame(weights, columns=scores.columns)))
    tables = _tables(scores, pd.concat(loadings, ignore_index=True), rng)
    symbols = views[rename("expr")].values.columns.to_numpy()
    own = tables["members"].groupby("module", sort=False)["feature"]
    lists = [features[features.isin(symbols)].to_numpy() for _, features in own]
    options = _annotations(lists, symbols, rng, rename)
    samples = _samples(scores, rng, rename).rename(columns=rename)
    options["survival"] = (rename("years"), rename("died"))
    return Study(Cohort(views, samples), ResultData("modules", tables), options)


def _weights(width, modules, rng):
    weights, count = rng.normal(0, 0.03, (width, modules)), max(6, width // 20)
    for column in weights.T:
        signs = rng.choice([1, -1], count, p=[0.7, 0.3])
        column[rng.choice(width, count, replace=False)] = signs * rng.uniform(0.4, 1, count)
    return weights


def _tables(scores, loadings, rng):
    long = loadings.melt(["view", "feature"], var_name="module", value_name="loading")
    members = long[long["loading"].abs() > 0.3].reset_index(drop=True)
    members = members.assign(direction=np.where(members["loading"] > 0, "up", "down"))
    variance = long.assign(explained=long["loading"] ** 2).groupby(["module", "view"])["explained"]
    p = np.sort(rng.uniform(0.001, 0.01, scores.shape[1]))
    return {
        "scores": scores.reset_index(),
        "loadings": loadings,
        "modules": pd.DataFrame({"module": scores.columns, "p": p, "q": 2 * p, "stability": 0.9}),
        "members": members[["module", "view", "feature", "direction", "loading"]],
        "variance": variance.mean().reset_index(),
    }


def _annotations(lists, symbols, rng, rename):
    sets = {f"random set {i}": rng.choice(symbols, 30, replace=False) for i in range(60)}
    edges = [rng.choice(symbols, (3 * len(symbols), 2))]
    for i, genes in enumerate(lists, 1):
        sets[f"process {i}"] = [*genes[: len(genes) // 2], *rng.choice(symbols, 10)]
        for j in range(4):
            name = f"positive regulation of the cellular response to a stimulus, kind {i}.{j}"
            sets[name] = [*rng.choice(genes, len(genes) // 3), *rng.choice(symbols, 5 + 5 * j)]
        edges += [rng.choice(part, (4 * len(part), 2)) for part in np.array_split(genes, 3)[:2]]
    return {
        "gene_sets": [{rename(name): genes for name, genes in sets.items()}],
        "network": pd.DataFrame(np.vstack(edges), columns=["gene_a", "gene_b"]),
    }


def _samples(scores, rng, rename):
    def driven_by(first):
        signal = scores.iloc[:, first::6].sum(axis=1)
        return signal + rng.normal(0, 0.8, len(scores))

    death = rng.exponential(10 * np.exp(1.5 - 0.7 * driven_by(1)))
    stages = [rename(stage) for stage in ("control", "MCI", "dementia")]
    columns = {
        "diagnosis": pd.qcut(driven_by(0), 3, stages).astype(object),
        "carrier": np.where(driven_by(0).rank(pct=True) > 0.6, "yes", "no"),
        "years": np.minimum(death, 12),
        "died": (death < 12).astype(float),
        "sex": rng.choice(["F", "M"], len(scores)),
        "hospital number": [f"HOSP{9000 - i}" for i in range(len(scores))],
        **{f"marker {i + 1}": driven_by(i) for i in range(6)},
    }
    return pd.DataFrame(columns, scores.index)
