"""Which features are brain regions, and where they lie."""

import re
from collections.abc import Mapping

import pandas as pd

from alois.core.data.kinds import ViewKind
from alois.core.data.views import View

_SIDES = {"l": "left", "lh": "left", "left": "left", "r": "right", "rh": "right", "right": "right"}
# Words for the measure, and others that say nothing about which region is meant.
_FILLERS = re.compile(
    r"ctx|aparc|aseg|area|proper|vol|volume|mm3?|gr[ae]y|thick(ness)?(avg|std)?|avg|std|surf(avg)?"
    r"|(gaus|mean)?curv(ind)?|mean|foldind|suvr?|fs"
)
# ENIGMA's and ADNI's abbreviations.
_ABBREVIATIONS = {
    "accumb": "accumbens",
    "amyg": "amygdala",
    "caud": "caudate",
    "cerebellumwm": "cerebellumwhitematter",
    "fourthventricle": "4thventricle",
    "hippo": "hippocampus",
    "inferiorlateralventricle": "inflatvent",
    "latvent": "lateralventricle",
    "midtemp": "middletemporal",
    "pal": "pallidum",
    "put": "putamen",
    "thal": "thalamus",
    "thirdventricle": "3rdventricle",
    "ventricles": "lateralventricle",
}
_LONGEST_SYMBOL = 6  # letters; without a side, "PAL" or "PUT" is more likely a gene
_JOINED_SIDE = re.compile(rf"^([LR])(?=(?:LatVent|{'|'.join(_ABBREVIATIONS)})$)")
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+|[^\W_]")


def place_features(views: Mapping[str, View], atlas: pd.DataFrame) -> pd.DataFrame:
    """One row for each feature and region. A name without a side is placed on both sides."""
    exact: dict[str, list[int]] = {}
    sided: dict[str, dict[str, list[int]]] = {}
    for row, region in enumerate(atlas["region"]):
        exact.setdefault(_alphanumeric(region), []).append(row)
        side, core = _side_and_core(region)
        sided.setdefault(core, {}).setdefault(side, []).append(row)

    def rows_of(feature: str) -> list[int]:
        side, core = _side_and_core(feature)
        sides = sided.get(core, {}) if core else {}
        both = [] if side else sides.get("left", []) + sides.get("right", [])
        return exact.get(_alphanumeric(feature)) or sides.get(side) or both

    named = {
        name: dict(view.features.get("region", pd.Series()).dropna())
        for name, view in views.items()
    }
    matches = [
        (name, feature, row)
        for name, view in views.items()
        if view.kind != ViewKind.GENOTYPE
        for feature in view.values.columns
        for row in rows_of(named[name].get(feature, feature))
    ]
    table = pd.DataFrame(matches, columns=["view", "feature", "row"]).astype({"row": int})
    return table.join(atlas.reset_index(drop=True), on="row").drop(columns="row")


def _alphanumeric(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower() or name


def _side_and_core(name: str) -> tuple[str, str]:
    """`lh_entorhinal_thickness`, `ctx-lh-entorhinal` and `Entorhinal_L` give the same."""
    words = [word.lower() for word in _WORD.findall(_JOINED_SIDE.sub(r"\1_", name))]
    side = next((_SIDES[word] for word in words if word in _SIDES), "")
    core = "".join(w for w in words if w not in _SIDES and not _FILLERS.fullmatch(w))
    core = core.replace("corpuscallosum", "cc")
    return side, _ABBREVIATIONS.get(core, core) if side or len(core) > _LONGEST_SYMBOL else core
