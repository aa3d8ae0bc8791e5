"""Mixed models of many features beside a loop over lme4, and a biobank with two visits."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from alois.core.parallel.runner import Runner
from alois.stats.mixed import fit_mixed
from benchmarks.lme4 import lmer
from benchmarks.measure import Figure, run_command, seconds, speedup

FEATURES, TIMED_IN_R = 5000, 100


def figures():
    rng = np.random.default_rng(0)
    person = np.sort(np.r_[np.arange(500), rng.integers(500, size=1500)])
    time = pd.Series(person).groupby(person).cumcount().to_numpy() + rng.normal(0, 0.1, 2000)
    level = np.c_[np.ones(2000), rng.normal(size=(500, 3))[person]]
    effects = rng.standard_normal((2, 500, FEATURES))[:, person]
    values = (
        effects[0] + 0.2 * effects[1] * time[:, None] + 0.5 * rng.standard_normal((2000, FEATURES))
    )
    given = np.c_[level, level * time[:, None]], person, time
    _, bare, tested = lmer(values[:, :TIMED_IN_R], *given)
    for threads in 1, 2:
        ours = seconds(lambda: fit_mixed(values, *given, runner=Runner(threads)), 2)  # noqa: B023
        for name, peer in ("lme4", bare), ("lmerTest", tested):
            yield speedup(
                f"5,000 features on {threads} thread{'s' * (threads > 1)}, against {name}",
                ours,
                peer * FEATURES / TIMED_IN_R,
            )
    yield _biobank(rng)


def _biobank(rng, people=40_000):
    who, visit = np.divmod(np.arange(2 * people), 2)
    keys = pd.DataFrame(
        {"eid": 10**6 + who, "years": (visit * rng.uniform(2, 6, len(who))).round(2)}
    )
    factors = (
        rng.standard_normal((people, 4))[who]
        + 0.1 * rng.standard_normal((people, 4))[who] * keys[["years"]].to_numpy()
    )
    with TemporaryDirectory() as folder:
        for name, width in ("mri", 150), ("blood", 100):
            loadings = 0.5 * (rng.random((4, width)) < 0.15)
            values = (
                factors @ loadings
                + rng.standard_normal((people, width))[who]
                + 0.5 * rng.standard_normal((len(who), width))
            )
            keys.join(pd.DataFrame(values.round(3)).add_prefix(name)).to_csv(
                Path(folder, f"{name}.csv"), index=False
            )
        group = np.where(factors[::2, 0] > 1, "AD", "CN")[who]
        keys.assign(
            diagnosis=group, age=(rng.normal(60, 7, people)[who] + keys["years"]).round(1)
        ).to_csv(Path(folder, "s.csv"), index=False)
        views = [f"--view={name}={folder}/{name}.csv" for name in ("mri", "blood")]
        cost = run_command(
            "modules",
            *views,
            f"--samples={folder}/s.csv",
            "--subject=eid",
            "--time=years",
            f"-o{folder}/out",
        )
    return Figure(
        "40,000 people, two visits, 250 features: peak GB",
        cost.gigabytes,
        f"{cost.seconds:.0f} s, files to report",
    )
