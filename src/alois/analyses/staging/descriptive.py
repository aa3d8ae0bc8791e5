"""The tables that describe the stages: marker peaks, mean spectra, projections and distances."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import cdist

from alois.analyses.staging.classifiers.eigenmatrix import EigenmatrixClassifier
from alois.analyses.staging.preprocessing.features import Features
from alois.analyses.staging.preprocessing.peak_grid import PeakGrid
from alois.analyses.staging.schema import (
    DENDROGRAM,
    DENDROGRAM_LEAVES,
    DISTANCES,
    MEAN_SPECTRA,
    PROJECTIONS,
)
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import FoldData
from alois.core.parallel.runner import Runner
from alois.stats.group_test import stratified_p
from alois.stats.ranks import centred_ranks
from alois.stats.significance import benjamini_hochberg
from alois.supervised.labels import mean_by

_MAX_COMPARED = 400  # people; distances between all pairs grow with the square
_CURVES_PER_STAGE = 6  # more could not be told apart
_MAX_MEAN_POINTS = 3000  # more than a printed figure resolves
_MIN_PERMUTATIONS = 2000  # so that p can reach 0.0005 however few the peaks
_PERMUTATIONS_PER_PEAK = 50  # so that a lone marker can still reach q = 0.02


def descriptive_tables(
    study: LabelledSpectra, grid: PeakGrid, features: Features, fold_data: FoldData
) -> dict[str, pd.DataFrame]:
    """The descriptive tables by name. `grid` and `features` were learned from everyone."""
    return {
        MEAN_SPECTRA.name: _mean_spectra(study, grid, features),
        PROJECTIONS.name: _projections(fold_data),
        DISTANCES.name: _distance_curves(fold_data),
        **_dendrogram(study, features),
    }


def _mean_spectra(study: LabelledSpectra, grid: PeakGrid, features: Features) -> pd.DataFrame:
    """Each stage's mean over people, as a percentage of the tallest point of any."""
    weight = study.labels.weight * study.overlap_weights[study.person]
    stage = study.stage[study.person]
    if study.peaks[0].trace is None:
        mz, means = grid.mz, _weighted_means(stage, features.heights, weight)
    else:
        labels = range(len(study.stages))
        traces = [grid.mean_trace(study.peaks, weight * (stage == label)) for label in labels]
        means = np.array([trace.values for trace in traces])
        width = -(-means.shape[1] // _MAX_MEAN_POINTS)
        starts = np.arange(0, means.shape[1], width)
        means = np.maximum.reduceat(means, starts, axis=1)  # the maximum keeps narrow peaks tall
        mz = np.exp(traces[0].start + traces[0].step * (starts + (width - 1) / 2))
    stages, masses = np.repeat(study.stages, len(mz)), np.tile(mz, len(study.stages))
    intensity = 100 * means.ravel() / (means.max() or 1)
    return pd.DataFrame({"stage": stages, "mz": masses, "intensity": intensity})


def _weighted_means(stage: np.ndarray, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return mean_by(stage, values * weight[:, None]) / mean_by(stage, weight[:, None])


def _projections(fold_data: FoldData) -> pd.DataFrame:
    """Everyone's coordinates on each stage's eigenmatrix, which is fitted to training people."""
    train, test, _, train_features, test_features = fold_data
    model = EigenmatrixClassifier().fit(train_features.scaled, train.stage[train.person])
    tables = []
    for study, features in (train, train_features), (test, test_features):
        coordinates = model.project(study.by_person(features.scaled))
        people = {"subject": study.subjects, "stage": study.stage_names, "held_out": study is test}
        tables += [
            pd.DataFrame(people).assign(eigenmatrix=name, first=plane[:, 0], second=plane[:, 1])
            for name, plane in zip(train.stages, coordinates.swapaxes(0, 1), strict=True)
        ]
    return pd.concat(tables)


def _dendrogram(study: LabelledSpectra, features: Features) -> dict[str, pd.DataFrame]:
    """Average linkage of Frobenius distances. On one grid of masses, only intensities differ."""
    people = _stratified_subset(study, _MAX_COMPARED)
    merges = linkage(study.by_person(features.heights)[people], "average")
    order = leaves_list(merges)
    leaves = {"subject": study.subjects, "stage": study.stage_names}
    table = DENDROGRAM.from_rows(merges)
    return {
        DENDROGRAM.name: table.astype({"left": int, "right": int, "people": int}),
        DENDROGRAM_LEAVES.name: pd.DataFrame(leaves).iloc[people[order]].assign(leaf=order),
    }


def _distance_curves(fold_data: FoldData) -> pd.DataFrame:
    """From a few held-out people of each stage to the training people, in order of stage."""
    train, test = fold_data.train, fold_data.test
    train_rows = _stratified_subset(train, _MAX_COMPARED)
    test_rows = _stratified_subset(test, _CURVES_PER_STAGE * len(test.stages))
    distances = cdist(
        test.by_person(fold_data.test_features.heights)[test_rows],
        train.by_person(fold_data.train_features.heights)[train_rows],
    )
    return pd.DataFrame(
        {
            "subject": np.repeat(test.subjects[test_rows], len(train_rows)),
            "stage": np.repeat(test.stage_names[test_rows], len(train_rows)),
            "training_subject": np.tile(train.subjects[train_rows], len(test_rows)),
            "training_stage": np.tile(train.stage_names[train_rows], len(test_rows)),
            "distance": distances.ravel(),
        }
    )


def _stratified_subset(study: LabelledSpectra, limit: int) -> np.ndarray:
    """Up to `limit` people, taken from each stage in turn, and then put in order of stage."""
    turn = pd.Series(study.stage).groupby(study.stage).cumcount().to_numpy()
    people = np.sort(np.argsort(turn, kind="stable")[:limit])
    return people[np.argsort(study.stage[people], kind="stable")]


def peaks_table(
    study: LabelledSpectra, mz: np.ndarray, features: Features, seed: int, runner: Runner
) -> pd.DataFrame:
    """A Kruskal-Wallis test of each reference peak on people's mean heights.

    Its usual chi-squared p-value is far too small for a peak that few people have, so stages are
    shuffled instead: among people of the same batches, lest a batch's peak pass for a stage's.
    The means have overlap weights, so that they too compare stages within batches.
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
    weight = study.overlap_weights
    ranks = ranks - np.average(ranks, axis=0, weights=weight)
    mean_ranks, means = (_weighted_means(study.stage, one, weight) for one in (ranks, heights))
    top, bottom, peak = mean_ranks.argmax(axis=0), mean_ranks.argmin(axis=0), np.arange(len(mz))
    between, total = study.stage_sizes @ mean_ranks**2, weight @ ranks**2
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
