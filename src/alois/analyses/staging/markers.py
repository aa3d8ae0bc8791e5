"""The peaks that tell the stages apart."""

import numpy as np
import pandas as pd

from alois.analyses.staging.preprocessing.features import Features
from alois.analyses.staging.study import LabelledSpectra
from alois.core.parallel.runner import Runner
from alois.stats.group_test import stratified_p
from alois.stats.ranks import centred_ranks
from alois.stats.significance import benjamini_hochberg
from alois.supervised.labels import mean_by

_MIN_PERMUTATIONS = 2000  # so that p can reach 0.0005 however few the peaks
_PERMUTATIONS_PER_PEAK = 50  # so that a lone marker can still reach q = 0.02


def peaks_table(
    study: LabelledSpectra, mz: np.ndarray, features: Features, seed: int, runner: Runner
) -> pd.DataFrame:
    """A Kruskal-Wallis test of each reference peak on people's mean heights.

    Its usual chi-squared p-value is far too small for a peak that few people have, so stages are
    shuffled instead: among people of the same batches, lest a batch's peak pass for a stage's.
    """
    heights = study.by_person(features.heights)
    ranks, rounds = centred_ranks(heights), max(_MIN_PERMUTATIONS, _PERMUTATIONS_PER_PEAK * len(mz))
    p = stratified_p(
        ranks,
        study.stage,
        study.batch_strata,
        rounds=rounds,
        seed=seed,
        runner=runner,
        label="Testing peaks",
    )
    mean_ranks, means = mean_by(study.stage, ranks), mean_by(study.stage, heights)
    top, bottom, peak = mean_ranks.argmax(axis=0), mean_ranks.argmin(axis=0), np.arange(len(mz))
    between, total = study.stage_sizes @ mean_ranks**2, (ranks**2).sum(axis=0)
    names = np.array(study.stages, object)
    table = pd.DataFrame(
        {
            "mz": mz,
            "highest_in": names[top],
            "lowest_in": names[bottom],
            "ratio": means[top, peak] / np.where(means[bottom, peak], means[bottom, peak], np.nan),
            "explained": between / np.maximum(total, 1e-12),
            "p": p,
            "q": benjamini_hochberg(p),
            "present": (heights > 0).mean(axis=0),
            **{f"mean_{name}": row for name, row in zip(names, means, strict=True)},
        }
    )
    return table.sort_values(["p", "explained"], ascending=[True, False], kind="stable")
