"""UCSF's FreeSurfer tables: the region of each ST code, and what a failed rating affects."""

import re
from collections.abc import Iterable

import pandas as pd

from alois.core.data.levels import fold_levels

# fmt: off
_LEFT_CORTEX = {
    13: "bankssts", 14: "caudalanteriorcingulate", 15: "caudalmiddlefrontal", 23: "cuneus",
    24: "entorhinal", 25: "frontalpole", 26: "fusiform", 31: "inferiorparietal",
    32: "inferiortemporal", 34: "isthmuscingulate", 35: "lateraloccipital",
    36: "lateralorbitofrontal", 38: "lingual", 39: "medialorbitofrontal", 40: "middletemporal",
    43: "paracentral", 44: "parahippocampal", 45: "parsopercularis", 46: "parsorbitalis",
    47: "parstriangularis", 48: "pericalcarine", 49: "postcentral", 50: "posteriorcingulate",
    51: "precentral", 52: "precuneus", 54: "rostralanteriorcingulate", 55: "rostralmiddlefrontal",
    56: "superiorfrontal", 57: "superiorparietal", 58: "superiortemporal", 59: "supramarginal",
    60: "temporalpole", 62: "transversetemporal",
}
_LEFT_SUBCORTEX = {
    11: "Accumbens-area", 12: "Amygdala", 16: "Caudate", 17: "Cerebellum-Cortex",
    18: "Cerebellum-White-Matter", 21: "choroid-plexus", 29: "Hippocampus", 30: "Inf-Lat-Vent",
    37: "Lateral-Ventricle", 42: "Pallidum", 53: "Putamen", 61: "Thalamus", 65: "VentralDC",
    66: "vessel",
}
_OTHERS = {
    1: "Brain-Stem", 2: "CC_Anterior", 3: "CC_Central", 4: "CC_Mid_Anterior",
    5: "CC_Mid_Posterior", 6: "CC_Posterior", 7: "CSF", 8: "5th-Ventricle", 9: "4th-Ventricle",
    68: "non-WM-hypointensities", 69: "Optic-Chiasm", 127: "3rd-Ventricle",
    128: "WM-hypointensities", 129: "lh_insula", 130: "rh_insula",
}
# fmt: on
_RIGHT = 59  # a right structure's number, less that of the left
_REGIONS = _OTHERS | {
    number + step: prefix + name
    for names, prefixes in ((_LEFT_CORTEX, ("lh_", "rh_")), (_LEFT_SUBCORTEX, ("Left-", "Right-")))
    for step, prefix in zip((0, _RIGHT), prefixes, strict=True)
    for number, name in names.items()
}
_CODE = re.compile(r"(?i)ST(\d+)(SV|CV|SA|TA|TS|HS)(_.*)?")
_HEAD_SIZE, _HIPPOCAMPUS = 10, 29  # the numbers in their ST codes


def _both(*left: int) -> set[int]:
    return {*left, *(number + _RIGHT for number in left)}


_RATED = {
    "TEMPQC": _both(26, 32, 40, 58, 60),
    "FRONTQC": _both(15, 25, 39, 51, 55, 56),
    "PARQC": _both(31, 43, 49, 57, 59),
    "INSULAQC": {129, 130},
    "OCCQC": _both(23, 35, 38, 48),
    "BGQC": _both(16, 42, 53),
    "CWMQC": _both(20, 28) | {150, 151, 152},
    "VENTQC": _both(21, 30, 37) | {8, 9, 127},
    "HIPPOQC": _both(12, 24, 26, _HIPPOCAMPUS, 44),
    "LHIPQC": set(range(131, 139)),  # the subfields of the hippocampus
    "RHIPQC": set(range(139, 147)),
}


def regions_of(features: Iterable[str]) -> dict[str, str]:
    """FreeSurfer's name for each feature that is an ST code."""
    return {name: _REGIONS[n] for name, n in _numbers(features).items() if n in _REGIONS}


def failed_scans(table: pd.DataFrame) -> pd.Series:
    """A mask of the scans that failed quality control (`qc_flag` in Berkeley's PET tables)."""
    return (_rating(table, "OVERALLQC") == "fail") | _rating(table, "qc_flag").isin(["0", "fail"])


def failed_regions(table: pd.DataFrame) -> pd.DataFrame:
    """A mask of the ST columns' cells that failed, in scans that passed in part."""
    failed = {rating: _rating(table, rating) == "fail" for rating in _RATED if rating in table}
    only = _rating(table, "OVERALLQC") == "hippocampus only"
    masks = {}
    for name, number in _numbers(table.columns).items():
        masks[name] = only & (number not in {_HEAD_SIZE, *_both(_HIPPOCAMPUS)})
        for rating, rows in failed.items():
            masks[name] |= rows & (number in _RATED[rating])
    return pd.DataFrame(masks, table.index)


def _numbers(names: Iterable[str]) -> dict[str, int]:
    return {match[0]: int(match[1]) for match in map(_CODE.fullmatch, names) if match}


def _rating(table: pd.DataFrame, column: str) -> pd.Series:
    return fold_levels(table[column]) if column in table else pd.Series("", table.index)
