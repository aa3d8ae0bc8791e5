"""The tables behind the descriptive figures: mean spectra, projections and Frobenius distances."""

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
from alois.supervised.labels import mean_by

_MAX_COMPARED = 400  # people; distances between all pairs grow with the square
_CURVES_PER_STAGE = 6  # more could not be told apart
_MAX_MEAN_POINTS = 3000  # more than a printed figure resolves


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
    if study.peaks[0].trace is None:
        mz, means = grid.mz, mean_by(study.stage, study.by_person(features.heights))
    else:
        weight, stage = study.labels.weight, study.stage[study.person]
        labels = range(len(study.stages))
        traces = [grid.mean_trace(study.peaks, weight * (stage == label)) for label in labels]
        means = np.array([trace.values for trace in traces])
        width = -(-means.shape[1] // _MAX_MEAN_POINTS)
        starts = np.arange(0, means.shape[1], width)
        means = np.maximum.reduceat(means, starts, axis=1)  # the maximum keeps narrow peaks tall
        mz = np.exp(traces[0].start + traces[0].step * (starts + (width - 1) / 2))
    return pd.DataFrame(
        {
            "stage": np.repeat(study.stages, len(mz)),
            "mz": np.tile(mz, len(study.stages)),
            "intensity": 100 * means.ravel() / (means.max() or 1),
        }
    )


def _projections(fold_data: FoldData) -> pd.DataFrame:
    """Everyone's coordinates on each stage's eigenmatrix, which is fitted to training people."""
    train = fold_data.train
    model = EigenmatrixClassifier().fit(fold_data.train_features.scaled, train.stage[train.person])
    tables = []
    for study, features in (
        (train, fold_data.train_features),
        (fold_data.test, fold_data.test_features),
    ):
        coordinates = model.project(study.by_person(features.scaled))
        people = {
            "subject": study.subjects,
            "stage": study.stage_names,
            "held_out": study is not train,
        }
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
