"""Clusters of people by their scores, and the clusters' associations with the sample table."""

import numpy as np
import pandas as pd

from alois.core.data.headings import names_diagnosis, names_nuisance, names_severity
from alois.core.data.levels import control_level
from alois.core.parallel.runner import Runner
from alois.core.result import ResultData
from alois.design.analysis_plan import AnalysisPlan
from alois.design.covariates import classify, is_groups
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
from alois.stats.severity import FOLLOWS_R2, adjusted_r2, differ_in_pattern
from alois.stats.subtypes import MIN_SUBTYPE_SIZE, nearest_centre, partition

_MAX_CLUSTERED = 500  # who decide the groups; everyone is then placed in one
_CLIP_SD = 3.0  # standard deviations, so that a few extreme people make no group
_VARIANCE_FLOOR = 1e-3  # of a view's variance; added to each share, so that its logarithm is finite
_STREAM = 22  # keeps these random draws apart from others of the same seed


def find_subtypes(result: ResultData, design: AnalysisPlan, seed: int) -> None:
    """Add `subtype_counts`, and keep the rule that places people in the model.

    Scores that follow a batch or sex are left out, and degrees of severity are no subtypes.
    """
    scores, rng = result[SCORES].set_index("sample"), np.random.default_rng((seed, _STREAM))
    weights, nuisance = _weights(result), _nuisance_groups(design)
    for column in nuisance:
        weights = weights[adjusted_r2(scores[weights.index].to_numpy(float), column) < FOLLOWS_R2]
    rows = rng.permutation(len(scores))
    if design.clusters is not None:
        rows = rows[first_rows(design.clusters[rows])]
    if weights.empty or len(rows) < 4 * MIN_SUBTYPE_SIZE:
        return
    scores = scores[weights.index].astype(float)
    scaling = np.array([scores.mean(), scores.std().clip(1e-30), weights])
    rows = rng.permutation(rows)[:_MAX_CLUSTERED]
    points = _points(scores.to_numpy(), scaling)[rows]
    splits = partition(points, rng)
    severity, nuisance = ([c[rows] for c in kind] for kind in (_severity_columns(design), nuisance))
    clustering = splits._replace(passed=differ_in_pattern(points, splits, severity, nuisance, rng))
    result[SUBTYPE_COUNTS] = pd.DataFrame(
        {
            "subtypes": clustering.counts,
            "stability": clustering.stability,
            "smallest": clustering.smallest,
            "p": clustering.p,
            "chosen": np.arange(len(clustering.counts)) == clustering.chosen,
        }
    )
    result.summary["subtypes"] = {
        "modules": list(weights.index),
        "people": len(points),
        "only_degrees": splits.chosen is not None and clustering.chosen is None,
    }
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


def _nuisance_groups(design: AnalysisPlan) -> list[np.ndarray]:
    """Indicators for each column of groups that is no disease, such as a batch or sex."""
    usable = classify(design.samples).usable
    return [
        _coded(column)
        for name, column in usable.items()
        if is_groups(column) and name not in design.leading
        if name in design.adjusted or names_nuisance(name)
    ]


def _severity_columns(design: AnalysisPlan) -> list[np.ndarray]:
    """A matrix for each column that says how ill people are.

    That is a stage, a clinical score, or a diagnosis as controls against the rest. A diagnosis that
    everyone shares counts too, as it shows that there are no controls.
    """
    matrices = [
        np.ones((len(column), 1))
        for name, column in design.samples.items()
        if names_diagnosis(str(name)) and column.nunique() == 1
    ]
    for name, column in design.columns.items():
        is_outcome = name in design.leading or names_diagnosis(name)
        if name in design.ordered or names_severity(name) or (is_outcome and not is_groups(column)):
            matrices.append(_coded(column))
        elif is_outcome and (control := control_level(list(column.cat.categories))):
            matrices.append(np.where(column.isna(), np.nan, column != control)[:, None])
    return matrices


def _coded(column: pd.Series) -> np.ndarray:
    """A column as numbers or indicators, with a row of NaN for a missing cell."""
    table = pd.get_dummies(column) if is_groups(column) else column.to_frame()
    return table.astype(float).where(column.notna(), axis=0).to_numpy()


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
