"""Results of `modules` that earlier releases saved."""

import numpy as np

from alois.core.result import ResultData
from alois.genetics.schema import Origin, is_from_scan
from alois.interpret.schema import FITTED_MODULES, MODULES
from alois.prepare.scaling import add_unused_parts


def migrate(result: ResultData, version: int) -> None:
    """Bring a result of this format version up to date, in place."""
    if version < 2 and not result.applied:
        _nest_arrays(result)
    if version < 3:
        _add_origin(result)
        if not result.applied:
            _remove_unfitted_views(result)
            _split_off_scan(result)
            add_unused_parts(result.arrays)


def _nest_arrays(result: ResultData) -> None:
    """Format 1 had flat array names, uncorrelated scores and no imputers."""
    arrays, views = result.arrays, result.model["views"]
    result.model["imputers"] = 0
    for index in range(len(views)):
        for name in "effects", "scale", "limits":
            arrays[f"scaling_{index}.{name}"] = arrays.pop(f"{name}_{index}")
    if "weights" in arrays:
        loadings, sizes = arrays["loadings"], [len(view["features"]) for view in views]
        centres = np.repeat(arrays.pop("centre"), sizes, axis=1)
        arrays |= {
            "projection.loadings": loadings,
            "projection.weights": arrays.pop("weights"),
            "projection.uncertainty": arrays.pop("doubt"),
            "projection.prior": np.eye(len(loadings)),
            "projection.intercept": -(centres * loadings).sum(axis=0),
        }


def _add_origin(result: ResultData) -> None:
    """Format 2 marked a module of the scan only by leaving its stability empty."""
    for table in MODULES, FITTED_MODULES:
        if table in result:
            modules = result[table]
            origin = np.where(modules["stability"].isna(), Origin.SCAN, Origin.FACTOR)
            place = list(modules).index("views" if "views" in modules else "flag") + 1
            modules.insert(place, "origin", origin.astype(object))


def _remove_unfitted_views(result: ResultData) -> None:
    """Format 2 gave the model columns of zeros for each view that was scanned alone."""
    arrays, views = result.arrays, result.model["views"]
    scanned_alone = result.summary.get("genetics", {}).get("scanned_alone", ())
    for view in views:
        view["fitted"] = view["name"] not in scanned_alone
    fitted = np.array([view["fitted"] for view in views])
    features = np.repeat(fitted, [len(view["features"]) for view in views])
    columns = dict.fromkeys(["loadings", "weights", "intercept"], features)
    columns["uncertainty"] = fitted
    arrays["loadings"] = arrays["loadings"].compress(features, axis=-1)
    for prefix in ["projection", *(f"imputer_{i}" for i in range(result.model["imputers"]))]:
        for part, kept in columns.items():
            if (name := f"{prefix}.{part}") in arrays:
                arrays[name] = arrays[name].compress(kept, axis=-1)


def _split_off_scan(result: ResultData) -> None:
    """Format 2 held the scan's modules as rows of the factor model."""
    arrays, is_scan = result.arrays, is_from_scan(result[MODULES]).to_numpy()
    scan, loadings = np.flatnonzero(is_scan), arrays["loadings"]
    prior = arrays.get("projection.prior", np.eye(len(loadings)))
    factors = np.setdiff1d(np.arange(len(prior)), scan)
    arrays |= {
        "source_rows": np.argsort(np.argsort(is_scan, kind="stable")),
        "loadings": loadings[~is_scan],
        "scan.loadings": loadings[scan],
        "scan.weights": arrays.get("projection.weights", loadings)[scan],
        "scan.factor_weights": -prior[np.ix_(scan, factors)],
    }
    if "projection.prior" in arrays:
        arrays["projection.prior"] = prior[np.ix_(factors, factors)]
        for name in "projection.loadings", "projection.weights", "projection.uncertainty":
            arrays[name] = arrays[name][factors]
