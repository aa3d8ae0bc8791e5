"""Atlases: the built-in one, a table of coordinates, or a label image with its names."""

import zlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alois.core.errors import InputError, a_few
from alois.core.options import Source
from alois.io.limits import require_memory
from alois.io.tables.headings import find_column, names_in, read_annotation
from alois.io.tables.reading import label_of, numbers

_IMAGE_ENDINGS = (".nii", ".nii.gz", ".mgz", ".mgh")
_NAME = ("region", "name", "regionname", "roiname", "labelname", "structname", "label", "roi")
_NUMBER = ("index", "id", "value", "number", "no", "roilabel", "label")
_AXES = {a: (a, f"mni{a}", f"{a}mni", f"{a}mm", ras) for a, ras in zip("xyz", "ras", strict=True)}
# Wider than any brain in MNI space, in millimetres.
_LOW, _HIGH = np.array([-85, -120, -85]), np.array([85, 85, 95])


def built_in_regions() -> pd.DataFrame:
    """Desikan-Killiany and subcortical regions under FreeSurfer's names: region, x, y, z."""
    with (files("alois.io.annotations") / "atlas" / "desikan_killiany.tsv").open("rb") as file:
        return pd.read_csv(file, sep="\t")


def read_regions(source: Source, names: Source | None = None) -> pd.DataFrame:
    """Read an atlas as region, x, y and z in MNI millimetres. A label image needs `names`."""
    label = label_of(source)
    is_file = isinstance(source, Path) and source.name.lower().endswith(_IMAGE_ENDINGS)
    if is_file or hasattr(source, "affine"):
        if names is None:
            raise InputError(
                f"{label} is a label image. Give its labels' numbers and names with --region-names."
            )
        atlas = _named_labels(_label_centroids(source, label), names)
    elif names is not None:
        raise InputError(f"--region-names goes with a NIfTI or MGZ image, and {label} is none.")
    else:
        atlas = _coordinates(source, label)
    coordinates = atlas[["x", "y", "z"]]
    if len(outside := atlas["region"][((coordinates < _LOW) | (coordinates > _HIGH)).any(axis=1)]):
        raise InputError(
            f"In {label}, {a_few(outside, 3)} would lie outside the brain. Coordinates must be "
            "millimetres in MNI space, not voxel numbers or one person's own space."
        )
    return atlas.sort_values(list(atlas.columns), ignore_index=True)


def _label_centroids(source: Any, label: str) -> pd.DataFrame:
    """The centre of each label's voxels in millimetres, indexed by label."""
    import nibabel  # slow to import, and only images need it

    try:
        image: Any = nibabel.load(source) if isinstance(source, Path) else source
        require_memory(64 * int(np.prod(image.shape)), f"reading {label}")
        labels = np.asanyarray(image.dataobj).squeeze()
    except (nibabel.filebasedimages.ImageFileError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"{label} cannot be read as an image: {error}") from error
    voxels = np.nonzero(labels > 0)
    if labels.ndim != 3 or not np.allclose(labels[voxels], labels[voxels].round(), 0, 0.01):
        raise InputError(
            f"{label} is not a label image: that has three dimensions, and a whole number for "
            "each region. For a probabilistic atlas, give its maximum-probability version."
        )
    number = labels[voxels].round().astype(int)
    centres = pd.DataFrame(np.column_stack(voxels)).groupby(number).mean()
    coordinates = nibabel.affines.apply_affine(image.affine, centres.to_numpy())
    return pd.DataFrame(coordinates, centres.index, ["x", "y", "z"])


def _named_labels(centroids: pd.DataFrame, source: Source) -> pd.DataFrame:
    label = label_of(source)
    needs = "a column of label numbers and one of names"
    table = read_annotation(source, _NAME + _NUMBER, needs, 2)
    name = _name_column(table, label)
    others = table.drop(columns=name)
    number = numbers(table, find_column(others, _NUMBER) or others.columns[0], label)
    named = pd.DataFrame({"region": table[name], "number": number}).dropna()
    atlas = named.astype({"number": int}).join(centroids, "number", "inner").drop(columns="number")
    if len(atlas) < len(centroids) / 2 or atlas.empty:
        raise InputError(
            f"{label} names few of the image's labels. It has {a_few(names_in(number), 4)}, while "
            f"the image has {a_few(centroids.index, 4)}. Put the image's numbers first."
        )
    return atlas


def _coordinates(source: Source, label: str) -> pd.DataFrame:
    table = read_annotation(source, _NAME + _AXES["x"], "the columns region, x, y and z", 4)
    axes = [name for headings in _AXES.values() if (name := find_column(table, headings))]
    if len(axes) < 3 and table.shape[1] == 4:
        axes = list(table.columns.drop(_name_column(table, label)))
    if len(axes) < 3:
        raise InputError(
            f"{label} needs the columns x, y and z. It has {a_few(table.columns, 12)}."
        )
    rest = table.drop(columns=axes)
    names = names_in(table[rest.columns[0] if rest.shape[1] == 1 else _name_column(rest, label)])
    x, y, z = (numbers(table, name, label) for name in axes)
    return pd.DataFrame({"region": names, "x": x, "y": y, "z": z}).dropna()


def _name_column(table: pd.DataFrame, label: str) -> str:
    words = table.loc[:, [pd.to_numeric(table[c], errors="coerce").isna().any() for c in table]]
    if words.empty:
        raise InputError(f"{label} has no column of region names. It has {a_few(table.columns)}.")
    return find_column(words, _NAME) or words.columns[0]
