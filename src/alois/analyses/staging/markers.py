"""The peaks that tell the stages apart."""

from functools import partial

import numpy as np
import pandas as pd

from alois.analyses.staging.preprocessing.features import Features
from alois.analyses.staging.study import LabelledSpectra
from alois.core.parallel.runner import Runner
from alois.stats.ranks import mid_ranks
from alois.stats.significance import benjamini_hochberg
from alois.supervised.labels import mean_by
from alois.supervised.shuffles import shuffled_labels

_ROUNDS_A_PIECE = 1000
_ROUNDS_A_PEAK = 50  # so that a lone marker can still reach q = 0.02


def peaks_table(
    study: LabelledSpectra, mz: np.ndarray, features: Features, seed: int, runner: Runner
) -> pd.DataFrame:
    """A Kruskal-Wallis test of each reference peak on people's mean heights.

    Its usual chi-squared p-value is far too small for a peak that few people have, so stages are
    shuffled instead: among people of the same batches, lest a batch's peak pass for a stage's.
    """
    heights = study.by_person(features.heights)
    ranks = mid_ranks(heights) - (len(heights) + 1) / 2
    pieces = max(2, -(-_ROUNDS_A_PEAK * len(mz) // _ROUNDS_A_PIECE))
    spans = [range(n * _ROUNDS_A_PIECE, (n + 1) * _ROUNDS_A_PIECE) for n in range(pieces)]
    work = partial(_times_reached, ranks.astype(np.float32), study.stage, study.batch_pattern, seed)
    p = np.sum(runner.map("Testing peaks", work, spans), axis=0) / (pieces * _ROUNDS_A_PIECE)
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


def _times_reached(
    ranks: np.ndarray, stage: np.ndarray, blocks: np.ndarray, seed: int, rounds: range
) -> np.ndarray:
    """How many rounds separate the stages as well as the true ones do, which are round 0."""
    stages = np.vstack([stage, shuffled_labels(stage, blocks, rounds, seed)])
    sizes = enumerate(np.bincount(stage).tolist())
    between = np.sum([((stages == label) @ ranks) ** 2 / size for label, size in sizes], axis=0)
    return (between[1:] >= between[0] * (1 - 1e-5)).sum(axis=0)
