"""The versioned format of a result folder."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alois.core.errors import InputError
from alois.core.result import ResultData
from alois.core.schema import ResultSchema
from alois.io.results.fingerprints import hash_file
from alois.io.results.formulas import guarded, unguarded
from alois.io.results.withheld import restore_originals, with_originals

FORMAT = "alois-result"
FORMAT_VERSION = 3
MANIFEST = "run.json"
_RECORDED = ("analysis", "applied", "settings", "inputs", "versions", "notes", "summary")


def write_result(result: ResultData, shared: ResultData, folder: Path) -> None:
    """Write tables and model into a folder, and a manifest of every file that is then in it.

    `run.json` and `model/` are written from `shared`, the copy of the result that may be passed on.
    """
    result = with_originals(_as_json(result), _as_json(shared))
    for part, tables in ("tables", result.tables), ("model", shared.tables):
        (folder / part).mkdir()
        for name, table in tables.items():
            path = folder / part / f"{name}.tsv"
            guarded(table).to_csv(path, sep="\t", index=False, lineterminator="\n")
    for name, text in result.texts.items():
        (folder / name).write_text(text, "utf-8", newline="\n")
    _write_json(folder / "model" / "model.json", shared.model)
    np.savez(folder / "model" / "arrays.npz", allow_pickle=False, **result.arrays)
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "seed": result.settings.get("seed"),
        **{key: getattr(shared, key) for key in _RECORDED},
        "public_notes": result.public_notes,
        "steps": shared.steps,
        "tables": {name: _column_types(table) for name, table in result.tables.items()},
        "texts": list(result.texts),
        "files": hash_folder(folder),
    }
    write_manifest(folder, manifest)


def read_result(folder: Path, manifest: dict[str, Any]) -> ResultData:
    """Everything in a result folder, as it was saved."""
    return _read(folder, manifest, {name: f"tables/{name}.tsv" for name in manifest["tables"]})


def read_model(folder: Path, manifest: dict[str, Any], schema: ResultSchema) -> ResultData:
    """What `apply` needs, from `run.json`, `model/` and those tables it can use that are there."""
    if manifest["format_version"] == 1:
        return read_result(folder, manifest)
    files = {name: f"model/{name}.tsv" for name in manifest["tables"]}
    optional = {one.name: f"tables/{one.name}.tsv" for one in schema.tables if one.read_by_apply}
    hashes = manifest["files"]
    for name, copy in files.items():  # the model's copy of a table may have numbered its levels
        if copy in hashes and hashes[copy] != hashes[f"tables/{name}.tsv"]:
            optional[name] = f"tables/{name}.tsv"
    files |= {name: file for name, file in optional.items() if (folder / file).exists()}
    files = {name: file for name, file in files.items() if file in hashes}
    return _read(folder, manifest | {"texts": []}, files)


def _read(folder: Path, manifest: dict[str, Any], tables: dict[str, str]) -> ResultData:
    def intact(name: str) -> Path:
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()) or not path.is_file():
            raise InputError(f"The result in '{folder}' is incomplete: {name} is missing.")
        if hash_file(path) != manifest["files"].get(name):
            raise InputError(
                f"'{path}' is damaged or was changed after the run. Restore it, or run again."
            )
        return path

    with np.load(intact("model/arrays.npz"), allow_pickle=False) as arrays:
        result = ResultData(
            tables={n: _read_table(intact(f), manifest["tables"][n]) for n, f in tables.items()},
            model=json.loads(intact("model/model.json").read_text("utf-8")),
            arrays=dict(arrays),
            texts={name: intact(name).read_text("utf-8") for name in manifest["texts"]},
            public_notes=manifest.get("public_notes", manifest["notes"]),  # new in format 3
            steps=manifest.get("steps", []),  # format 1 has none
            **{key: manifest[key] for key in _RECORDED},
        )
    if manifest["format_version"] > 1:
        result.tables = {name: unguarded(table) for name, table in result.tables.items()}
    restore_originals(result)
    return result


def read_manifest(folder: Path) -> dict[str, Any]:
    """The content of `run.json`, once its format, version and checksum have been checked."""
    path = folder / MANIFEST
    if not path.is_file():
        cause = f"holds no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise InputError(f"'{folder}' is not an alois result: it {cause}.")
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, OSError) as error:
        raise InputError(f"'{path}' is damaged or unreadable: {error}.") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(
            f"'{folder}' is not an alois result: another program wrote its {MANIFEST}."
        )
    version = manifest.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"'{folder}' was written by a newer alois (format version {version}; this one reads "
            f"up to {FORMAT_VERSION}). Upgrade alois to open it."
        )
    if manifest.pop("checksum", None) != _checksum(manifest):
        raise InputError(f"'{path}' is damaged or was changed after the run.")
    return manifest


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Write `run.json`, with its checksum."""
    plain = _plain(manifest)
    _write_json(folder / MANIFEST, plain | {"checksum": _checksum(plain)})


def hash_folder(folder: Path) -> dict[str, str]:
    """The SHA-256 of every file in a folder, by its relative path."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): hash_file(path) for path in files}


def _checksum(manifest: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _write_json(path: Path, value: Any) -> None:
    text = json.dumps(_plain(value), indent=1, allow_nan=False)
    path.write_text(text + "\n", "utf-8", newline="\n")


def _plain(value: Any) -> Any:
    """JSON has no NumPy types, and no NaN: that becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _column_types(table: pd.DataFrame) -> list[str]:
    """Recorded so that the id `001` and the gene `NA` come back as text."""
    return [str(dtype) if dtype.kind in "biuf" else "str" for dtype in table.dtypes]


def _read_table(path: Path, types: list[str]) -> pd.DataFrame:
    if not types:
        return pd.DataFrame()
    # pandas' own parser may miss the last digit, so Python converts the floats.
    floats = {index: kind for index, kind in enumerate(types) if kind.lower().startswith("float")}
    table = pd.read_csv(
        path,
        sep="\t",
        dtype=dict(enumerate(types)) | dict.fromkeys(floats, object),
        keep_default_na=False,
        na_values={index: [""] for index, kind in enumerate(types) if kind != "str"},
        skip_blank_lines=False,
    )
    for index, kind in floats.items():
        table.isetitem(index, table.iloc[:, index].astype(float).astype(kind))
    return table.copy()  # one block of memory again


def as_saved(result: ResultData) -> ResultData:
    """The result as it will read back, so that a fresh and a loaded one behave alike."""
    tables = {}
    for name, table in result.tables.items():
        text = [c for c, t in zip(table, _column_types(table), strict=True) if t == "str"]
        filled = {column: _as_text(table[column]) for column in text}
        tables[name] = table.assign(**filled).reset_index(drop=True)
    return replace(_as_json(result), tables=tables)


def _as_json(result: ResultData) -> ResultData:
    records = ("settings", "summary", "model", "steps")
    return replace(result, **{key: _plain(getattr(result, key)) for key in records})


def _as_text(column: pd.Series) -> pd.Series:
    """A missing cell becomes empty. The writer would leave a lone carriage return unquoted."""
    cells = column.to_numpy(object, na_value="")
    return pd.Series([str(cell).replace("\r", "\n") for cell in cells], column.index, "str")
