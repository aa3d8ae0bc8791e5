"""AnnData and MuData, as files or objects: views and samples out, scores and loadings back in."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.options import Source
from alois.core.result import ResultData
from alois.io.ids import match_ids, no_shared_ids, refuse_duplicates
from alois.io.limits import require_memory
from alois.io.tables.reading import label_of, not_a_number
from alois.io.views.combining import Measurements, describe_features


def read_obs(source: Source) -> pd.DataFrame:
    """Read the sample table (`obs`) of an AnnData or MuData."""
    return _obs(_opened(source))


def read_views(
    name: str, source: Source, layer: str | None, ledger: Ledger
) -> dict[str, Measurements]:
    """Read an AnnData as one view, and a MuData as one a modality or the one called `name`."""
    data, label = _opened(source), label_of(source)
    parts = dict(data.mod) if _is_multimodal(data) else {name: data}
    if not parts:
        raise InputError(f"There are no modalities in {label}.")
    if name in parts and len(parts) > 1:
        ledger.note(f"Of a MuData's modalities, only '{name}' was read, as the view has its name.")
        parts = {name: parts[name]}
    elif len(parts) == 1:
        parts = {name: next(iter(parts.values()))}
    obs, format = _obs(data), "MuData" if _is_multimodal(data) else "AnnData"
    return {key: _measurements(part, layer, label, format, obs) for key, part in parts.items()}


def write_back(result: ResultData, data: Any) -> None:
    """Put scores in `obsm` and loadings in `varm`, with NaN for whatever the result lacks."""
    if not hasattr(type(data), "obs_names"):
        raise InputError(f"write_to takes an AnnData or MuData object, not {label_of(data)}.")
    if not {"scores", "loadings"} <= result.tables.keys():
        raise InputError(f"This result of {result.analysis} has no scores and loadings to write.")
    scores = result.tables["scores"].set_index("sample")
    loadings = result.tables["loadings"].set_index(["view", "feature"])[scores.columns]
    label, key = label_of(data), f"alois_{result.analysis}"
    people = match_ids(data.obs_names, scores.index, Ledger(), label)
    if not people:
        raise no_shared_ids(label, data.obs_names, "the result", scores.index)
    parts = dict(data.mod) if _is_multimodal(data) else {"": data}
    blocks = {name: _loadings_of(loadings, name, part.var_names) for name, part in parts.items()}
    if all(np.isnan(block).all() for block in blocks.values()):
        raise InputError(
            f"None of the features of {label} ({a_few(data.var_names, 3)}) has loadings."
        )
    data.obsm[f"X_{key}"] = scores.reindex([people.get(n) for n in data.obs_names]).to_numpy(float)
    for name, part in parts.items():
        part.varm[key] = blocks[name]
    if _is_multimodal(data):
        joint = np.full((data.n_vars, scores.shape[1]), np.nan)
        for name, block in blocks.items():
            places = np.ravel(data.varmap[name])  # counted from 1, with 0 for another's feature
            joint[places > 0] = block[places[places > 0] - 1]
        data.varm[key] = joint
    data.uns[key] = {"modules": list(scores.columns)}


def _loadings_of(loadings: pd.DataFrame, name: str, features: pd.Index) -> np.ndarray:
    """The loadings of the view with this name, else of the one that has most of the features."""
    views = {view: table.droplevel("view") for view, table in loadings.groupby(level="view")}
    if name not in views:
        shared = {view: int(features.isin(table.index).sum()) for view, table in views.items()}
        best = [view for view, count in shared.items() if count == max(shared.values())]
        if len(best) > 1 and max(shared.values()):
            raise InputError(
                f"The views {a_few(best)} have the same features. "
                "Write to a MuData whose modalities bear the views' names."
            )
        name = best[0]
    return np.array(views[name].reindex(features), float)


def _is_multimodal(data: Any) -> bool:
    return hasattr(data, "mod")


def _opened(source: Source) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source)
    if not path.is_file():
        raise InputError(f"'{path}' does not exist. Check the path.")
    try:
        import anndata
        import h5py
        import mudata
    except ImportError as error:
        raise InputError(f"To read '{path}', install alois with its 'anndata' extra.") from error
    try:
        with h5py.File(path) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of future defaults, and of ids that are checked here
            sizes: list[int] = []
            file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
            require_memory(sum(sizes), f"Reading '{path}'")
            return mudata.read_h5mu(path) if "mod" in file else anndata.read_h5ad(path)
    except InputError:
        raise
    except Exception as error:  # HDF5 and its readers raise most kinds of error for a bad file
        raise InputError(
            f"'{path}' is cut off, damaged or not AnnData or MuData ({error}). Write it again."
        ) from error


def _obs(data: Any) -> pd.DataFrame:
    obs: pd.DataFrame = data.obs
    refuse_duplicates(obs.index, f"the obs of {label_of(data)}")
    if not _is_multimodal(data):
        return obs
    # A modality's own columns count too, unless the MuData already has them.
    for name, part in sorted(data.mod.items()):
        added = part.obs.drop(columns=[c for c in part.obs if c in data.obs.columns])
        added = added[~added.index.duplicated()].reindex(obs.index).astype(object)
        obs = obs.drop(columns=[f"{name}:{c}" for c in added], errors="ignore").combine_first(added)
    return obs


def _measurements(
    data: Any, layer: str | None, label: str, format: str, obs: pd.DataFrame
) -> Measurements:
    matrix = data.layers.get(layer) if layer else data.X
    if matrix is None or not data.n_obs or not data.n_vars:
        raise InputError(
            f"There is no {f'layer {layer!r}' if layer else 'matrix X'} in {label}. Its layers are "
            f"{a_few(filter(None, data.layers))}: choose one with --measure LAYER."
        )
    people, names = list(map(str, data.obs_names)), list(map(str, data.var_names))
    refuse_duplicates(people, label)
    refuse_duplicates(names, label, "Call var_names_make_unique() first.")
    require_memory(8 * data.n_obs * data.n_vars, f"The dense matrix of {label}")
    matrix = matrix[:] if data.isbacked else matrix
    with np.errstate(over="ignore"):
        values = np.array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, np.float32)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise not_a_number(label, f"'{people[row]}'", names[column], values[row, column])
    features = describe_features(names, data.var)
    return Measurements(label, format, values, people, features, obs if obs.shape[1] else None)
