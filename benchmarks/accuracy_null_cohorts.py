"""How often each kind of test finds something in cohorts in which there is nothing to find."""

from collections import defaultdict

import numpy as np
import pandas as pd

from alois.analyses.modules.view_association import ViewTest
from alois.core.data.views import View
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner
from alois.design.analysis_plan import make_plan
from alois.design.options import InferenceOptions
from alois.design.study_design import Design
from alois.design.subjects import find_clusters
from alois.interpret.associations import association_table
from alois.interpret.inference.differences import difference_table
from alois.interpret.inference.models import model_table
from alois.interpret.inference.replication import ReplicationSample
from alois.stats.group_test import kruskal_wallis_test
from alois.stats.subtypes import partition
from benchmarks.measure import false_rate

KINDS = ("skewed", "heavy-tailed", "adjusted", "repeated", "related")
COHORTS, SCORES, FEATURES = 100, 10, 40


def figures():
    for kind in KINDS:
        found = defaultdict(list)
        for seed in range(COHORTS):
            for test, p in p_values(kind, seed):
                found[test].extend(p)
        for test, p in found.items():
            yield false_rate(f"{kind}: {test}", np.array(p) < 0.05)


def null_cohort(kind, rng):
    """A sample table, and a way to draw columns that have nothing to do with its outcomes.

    Repeated: 30 people with 1 to 7 samples. Related: 40 families of 1 to 5, in which outcomes run.
    Adjusted: skewed values with age and sex regressed out, and outcomes that follow age.
    """
    count, most = {"repeated": (30, 7), "related": (40, 5)}.get(kind, (100, 1))
    unit = np.repeat(np.arange(count), rng.integers(1, most + 1, count))

    def normal(width, shared):
        own = rng.normal(size=(len(unit), width))
        return shared**0.5 * rng.normal(size=(count, width))[unit] + (1 - shared) ** 0.5 * own

    def measured(width):
        values = normal(width, 0.8 if kind == "repeated" else 0.5)
        if kind == "heavy-tailed":
            return values / np.sqrt(rng.chisquare(3, values.shape) / 3)
        return values if most > 1 else np.exp(values * (2 if kind == "adjusted" else 1))

    age, sex, *latent = normal(7, 1 if kind == "repeated" else 0.5).T
    ill, site, stage, level, hazard = (0.8 * part + 0.6 * age for part in latent)
    time = -np.log(1 - pd.Series(hazard).rank(pct=True).to_numpy() * 0.99)
    columns = {
        "age": 75 + 7 * age,
        "sex": pd.Categorical(np.where(sex > 0, "F", "M")),
        "diagnosis": pd.Categorical(np.where(ill > 0.25, "AD", "control")),
        "site": pd.Categorical(np.array(list("ABC"))[np.digitize(site, [-0.4, 0.4])]),
        "stage": np.digitize(stage, [-0.7, 0, 0.7]).astype(float),
        "level": np.exp(level) if kind == "skewed" else level,
        "years": time.clip(max=1),
        "died": time < 1,
        "family" if kind == "related" else "donor": pd.array(unit.astype(str), "string[python]"),
    }
    return pd.DataFrame(columns), measured


def p_values(kind, seed):
    rng, ledger = np.random.default_rng((seed, KINDS.index(kind))), Ledger()
    samples, measured = null_cohort(kind, rng)
    clusters, adjusted = find_clusters(samples, None, ledger), ["age", "sex"] * (kind == "adjusted")
    options = InferenceOptions(outcome="diagnosis,stage,level", survival="years,died")
    design = make_plan(Design(samples, clusters, adjust={"": adjusted}), options, ledger)
    fixed = np.column_stack([np.ones(len(samples)), design.adjustment()])
    scores, held = (v - fixed @ np.linalg.lstsq(fixed, v)[0] for v in map(measured, (SCORES, 20)))
    table, view = pd.DataFrame(scores).add_prefix("M"), pd.DataFrame(measured(FEATURES))

    skip = ["age", "sex", "stage", design.survival[0].name]
    links = association_table(table, design, Runner(), seed, skip).groupby("covariate")["p"]
    for name, test in {
        "diagnosis": "two groups",
        "site": "three groups",
        "level": "number",
    }.items():
        yield f"ranks, {test}", links.get_group(name)
    for model, rows in model_table(table, design, Runner()).groupby("model"):
        yield f"{model} model", rows["p"].dropna()
    yield "moderated t", difference_table({"v": View(view, pd.DataFrame())}, design, ledger)["p"]
    if not adjusted:  # signatures have no --adjust
        codes = samples["diagnosis"].cat.codes.to_numpy(int)
        test = kruskal_wallis_test(
            scores, codes, rounds=999, seed=seed, runner=Runner(), clusters=clusters
        )
        yield "signatures against groups", test.p_alone
    yield "across views", ViewTest(held, fixed, clusters, 999, rng).p(scores)
    members = pd.DataFrame({"view": "v", "feature": view.columns, "loading": 1.0})
    members["module"] = np.resize(list("ABCDE"), len(members))
    new = ReplicationSample(
        {"v": view}, members, list("ABCDE"), design, np.ones(len(view), bool), rng
    )
    yield "replicated structure", new.structures()["p"]
    people = scores if clusters is None else scores[np.unique(clusters, return_index=True)[1]]
    points = (people[:, :3] / people[:, :3].std(axis=0)).clip(-3, 3) * [1, 0.6, 0.3]
    yield "subtypes", [float(partition(points, rng).chosen is None)]
