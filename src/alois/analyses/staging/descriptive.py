"""The tables behind the descriptive figures: mean spectra, projections and Frobenius distances."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import cdist

from alois.analyses.staging.classifiers.eigenmatrix import EigenmatrixClassifier
from alois.analyses.staging.preprocessing.features import Features
from alois.analyses.staging.preprocessing.peak_grid import PeakGrid
from alois.analyses.staging.study import LabelledSpectra
from alois.analyses.staging.validation import Split
from alois.supervised.labels import mean_by

MOST_COMPARED = 400  # people; distances between all pairs grow with the square
_CURVES_A_STAGE = 6
_POINTS_A_MEAN = 3000


def descriptive_tables(
    study: LabelledSpectra, grid: PeakGrid, features: Features, sides: Split
) -> dict[str, pd.DataFrame]:
    """`grid` and `features` are of everyone; `sides` is one fold."""
    return {
        "mean_spectra": _mean_spectra(study, grid, features),
        "projections": _projections(sides),
        "distances": _distance_curves(sides),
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
        width = -(-means.shape[1] // _POINTS_A_MEAN)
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


def _projections(sides: Split) -> pd.DataFrame:
    """Everyone's place on each stage's eigenmatrix, which only training people shaped."""
    train = sides.train
    model = EigenmatrixClassifier().fit(sides.known.scaled, train.stage[train.person])
    tables = []
    for study, features in ((train, sides.known), (sides.test, sides.new)):
        places = model.project(study.by_person(features.scaled))
        people = {
            "subject": study.subjects,
            "stage": study.stage_names,
            "held_out": study is not train,
        }
        tables += [
            pd.DataFrame(people).assign(eigenmatrix=name, first=place[:, 0], second=place[:, 1])
            for name, place in zip(train.stages, places.swapaxes(0, 1), strict=True)
        ]
    return pd.concat(tables)


def _dendrogram(study: LabelledSpectra, features: Features) -> dict[str, pd.DataFrame]:
    """Average linkage of Frobenius distances. On one grid of masses, only intensities differ."""
    people = _spread_over_stages(study, MOST_COMPARED)
    merges = linkage(study.by_person(features.heights)[people], "average")
    order = leaves_list(merges)
    leaves = {"subject": study.subjects, "stage": study.stage_names}
    table = pd.DataFrame(merges, columns=["left", "right", "distance", "people"])
    return {
        "dendrogram": table.astype({"left": int, "right": int, "people": int}),
        "dendrogram_leaves": pd.DataFrame(leaves).iloc[people[order]].assign(leaf=order),
    }


def _distance_curves(sides: Split) -> pd.DataFrame:
    """From a few held-out people of each stage to the training people, in order of stage."""
    train, test = sides.train, sides.test
    known = _spread_over_stages(train, MOST_COMPARED)
    new = _spread_over_stages(test, _CURVES_A_STAGE * len(test.stages))
    distances = cdist(
        test.by_person(sides.new.heights)[new], train.by_person(sides.known.heights)[known]
    )
    return pd.DataFrame(
        {
            "subject": np.repeat(test.subjects[new], len(known)),
            "stage": np.repeat(test.stage_names[new], len(known)),
            "training_subject": np.tile(train.subjects[known], len(new)),
            "training_stage": np.tile(train.stage_names[known], len(new)),
            "distance": distances.ravel(),
        }
    )


def _spread_over_stages(study: LabelledSpectra, most: int) -> np.ndarray:
    """Up to `most` people, taken from each stage in turn, and then put in order of stage."""
    turn = pd.Series(study.stage).groupby(study.stage).cumcount().to_numpy()
    people = np.sort(np.argsort(turn, kind="stable")[:most])
    return people[np.argsort(study.stage[people], kind="stable")]
