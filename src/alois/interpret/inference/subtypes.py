"""Clusters of people by their scores, and the clusters' associations with the sample table."""

import numpy as np
import pandas as pd

from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import AnalysisPlan
from alois.design.covariates import is_groups
from alois.genetics.schema import is_from_scan
from alois.interpret.associations import association_table
from alois.interpret.flags import read_flags
from alois.interpret.schema import (
    MODULES,
    SCORES,
    SUBTYPE_ASSOCIATIONS,
    SUBTYPE_COUNTS,
    SUBTYPE_LEVELS,
    SUBTYPES,
    VARIANCE,
)
from alois.stats.clusters import first_rows
from alois.stats.subtypes import MIN_SUBTYPE_SIZE, nearest_centre, partition

_MAX_CLUSTERED = 500  # who decide the groups; everyone is then placed in one
_CLIP_SD = 3.0  # standard deviations, so that a few extreme people make no group
_VARIANCE_FLOOR = 1e-3  # of a view's variance; added to each share, so that its logarithm is finite
_STREAM = 22  # keeps these random draws apart from others of the same seed


def find_subtypes(result: ResultData, design: AnalysisPlan, seed: int) -> None:
    """Add `subtype_counts`, and keep the rule that places people in the model."""
    scores, rng = result[SCORES].set_index("sample"), np.random.default_rng((seed, _STREAM))
    weights = _weights(result)
    rows = rng.permutation(len(scores))
    if design.clusters is not None:
        rows = rows[first_rows(design.clusters[rows])]
    if weights.empty or len(rows) < 4 * MIN_SUBTYPE_SIZE:
        return
    scores = scores[weights.index].astype(float)
    scaling = np.array([scores.mean(), scores.std().clip(1e-30), weights])
    points = _points(scores.to_numpy(), scaling)[rng.permutation(rows)[:_MAX_CLUSTERED]]
    clustering = partition(points, rng)
    result[SUBTYPE_COUNTS] = pd.DataFrame(
        {
            "subtypes": clustering.counts,
            "stability": clustering.stability,
            "smallest": clustering.smallest,
            "p": clustering.p,
            "chosen": np.arange(len(clustering.counts)) == clustering.chosen,
        }
    )
    result.summary["subtypes"] = {"modules": list(weights.index), "people": len(points)}
    centres = clustering.centres[
        clustering.stability.argmax() if clustering.chosen is None else clustering.chosen
    ]
    largest_first = np.argsort(-np.bincount(nearest_centre(points, centres)), kind="stable")
    result.model["subtypes"] = {
        "modules": list(weights.index),
        "found": clustering.chosen is not None,
    }
    result.arrays |= {"subtypes.scaling": scaling, "subtypes.centres": centres[largest_first]}


def assign_subtypes(
    result: ResultData, saved: ResultData, design: AnalysisPlan, runner: Runner, seed: int
) -> None:
    """Add `subtypes`, and their `subtype_associations` and `subtype_levels`.

    Where a fit has no subtypes, the last two describe the parts of its most stable split.
    """
    rule = saved.model.get("subtypes")
    if not (rule and (rule["found"] or saved is result)):
        return
    scores = result[SCORES].set_index("sample")[rule["modules"]]
    centres = saved.arrays["subtypes.centres"]
    codes = nearest_centre(
        _points(scores.to_numpy(float), saved.arrays["subtypes.scaling"]), centres
    )
    noun = "subtype" if rule["found"] else "part"
    names = np.array([f"{noun} {number + 1}" for number in range(len(centres))], object)
    if rule["found"]:
        result[SUBTYPES] = pd.DataFrame({"sample": scores.index, "subtype": names[codes]})
    indicators = pd.DataFrame(np.eye(len(names))[codes], scores.index, names)
    indicators = indicators.loc[:, indicators.nunique() > 1]
    # Of two subtypes, the second says all that the first would.
    table = association_table(
        indicators.iloc[:, int(indicators.shape[1] == 2) :], design, runner, seed
    )
    if len(table):
        grouped = {name: column for name, column in design.columns.items() if is_groups(column)}
        counts = {name: pd.crosstab(names[codes], column) for name, column in grouped.items()}
        agreement = {name: _adjusted_rand(count.to_numpy()) for name, count in counts.items()}
        table = table.rename(columns={"module": "subtype"})
        table["agreement"] = table["covariate"].map(agreement).astype(float)
        result[SUBTYPE_ASSOCIATIONS] = table
        cells = [
            (name, level, subtype, people)
            for name, count in counts.items()
            for (subtype, level), people in count.stack().items()
        ]
        result[SUBTYPE_LEVELS] = SUBTYPE_LEVELS.from_rows(cells)


def _weights(result: ResultData) -> pd.Series:
    """Each suitable module's weight in the distance between people: the variance it explains.

    The mean over views is geometric, so that what one view alone holds does not dominate.
    """
    modules = result[MODULES].set_index("module")
    modules = modules[~is_from_scan(modules)]
    if "flag" in modules:
        modules = modules.loc[[_suits_clustering(cell) for cell in modules["flag"]]]
    if "method" in modules and len(modules):  # two methods describe the same variation twice
        modules = modules[modules["method"] == modules["method"].iloc[0]]
    if modules.empty:
        return pd.Series()
    variance = result[VARIANCE]
    logs = (
        np.log(variance["explained"].clip(0) + _VARIANCE_FLOOR).groupby(variance["module"]).mean()
    )
    return np.exp(logs[modules.index] - logs[modules.index].max()).dropna()


def _suits_clustering(flags: str) -> bool:
    return not any(flagged.flag.bars_clustering for flagged in read_flags(flags))


def _points(scores: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip((scores - scaling[0]) / scaling[1], -_CLIP_SD, _CLIP_SD) * scaling[2])


def _adjusted_rand(counts: np.ndarray) -> float:
    """Hubert and Arabie's index: 1 where two groupings agree, and about 0 by chance."""
    cells, rows, columns, total = (
        float(np.sum(n * (n - 1.0))) for n in (counts, counts.sum(1), counts.sum(0), counts.sum())
    )
    expected = rows * columns / total
    return (cells - expected) / max((rows + columns) / 2 - expected, 1e-12)
