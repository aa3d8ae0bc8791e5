"""Mixed models of change: false claims, true ones found, and agreement with lmerTest."""

import numpy as np
import pandas as pd

import alois
from alois.simulate.course import simulate_course
from alois.stats.mixed import fit_mixed
from benchmarks.lme4 import lmer
from benchmarks.measure import Figure, false_rate, real_data

REAL = (
    ("ms_dti", "callosum", "day"),
    ("infant_gut", "metabolites", "month"),
    ("labour", "proteins", "days_to_labour"),
)


def figures():
    for study in REAL:
        yield _agreement(*study)
    null = pd.concat({seed: _changes(0, seed) for seed in range(200, 230)})
    for question, rows in null.groupby("question"):
        yield false_rate(f"Nobody is ill: p < 0.05 for a {question}", rows["p"] < 0.05)
    of_modules = (null["q"] < 0.05) & (null["module"] != "")
    yield false_rate(
        "Nobody is ill: cohorts with a claim about a module", of_modules.groupby(level=0).any()
    )
    ill = pd.concat({seed: _changes(2, seed) for seed in range(200, 205)}).query(
        "module != '' and covariate != ''"
    )
    yield Figure(
        "Cohorts in which the ill's faster change is found",
        (ill["q"] < 0.05).groupby(level=0).any().sum(),
        "of 5",
    )


def _changes(subtypes, seed):
    return alois.modules(**simulate_course(300, subtypes, seed).inputs).changes


def _agreement(study, view, clock):
    samples = pd.read_csv(real_data() / study / "samples.csv", index_col=0)
    values = pd.read_csv(real_data() / study / f"{view}.csv.gz", index_col=0).reindex(samples.index)
    values = np.log1p(values.iloc[:, :: values.shape[1] // 40].to_numpy())
    time = (samples[clock] / samples[clock].std()).to_numpy()
    given = values, np.c_[np.ones(len(time)), time], pd.factorize(samples["subject"])[0], time
    ours, theirs = np.stack(fit_mixed(*given)[:3], axis=-1), lmer(*given)[0]
    gaps = np.abs(ours - theirs) / theirs[..., [1, 1, 2]]
    gaps = gaps[converged := np.isfinite(theirs).all(axis=(1, 2))]
    return Figure(
        f"{study}: share of fits within 1% of lmerTest's estimates, errors and df",
        (gaps.max(axis=(1, 2)) < 0.01).mean(),
        f"of {len(gaps)}; largest gap {gaps.max():.2%}; lmerTest warned of {(~converged).sum()} "
        "more",
    )
