"""A module's loadings on the brain, with one map for each view and measure.

Regions of the built-in atlas are coloured on its surfaces. Those of another atlas, of which only
the centres are known, are dots on a transparent brain.
"""

import json
import re
from base64 import b64decode
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from alois.interpret.report.module_result import ModuleResult
from alois.interpret.schema import LOADINGS, MEMBERS, REGIONS
from alois.report.drawing.layout import Layout
from alois.report.drawing.marks import Box, Image
from alois.report.drawing.sheet import KEY_WIDTH, Key, Sheet
from alois.report.style import INK, MUTED, SMALL, TINY, WHITE, as_hex, as_rgb, ink_on, signed_shades
from alois.report.wording import number_text

_UNMEASURED, _BORDER = "#B5B5B5", "#7C848C"
_DARKEST = 0.86  # of the ramp; beyond it, shade would not show
_STEPS = 12  # shades of each sign. Regions of one shade share a path, which keeps a page small.
_DEEP_SCALE = 0.016  # inches to the millimetre, at most
_NUMBERED_REGIONS = 12  # that the legend of a transparent brain names
_MIDLINE = 3  # millimetres within which a region is seen from both sides
# Title, outline, the axes that run right and up, whether it is mirrored, and its origin in mm.
_GLASS_VIEWS = (
    ("Left", "side", "y", "z", -1, (84, 100)),
    ("From above", "top", "x", "y", 1, (278, 78)),
    ("Right", "side", "y", "z", 1, (472, 100)),
)
_GLASS_SIZE = (556, 190)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPELLED_OUT = {"Inf-Lat-Vent": "inferior horn", "VentralDC": "ventral diencephalon"}
_NO_MEASURE = {"l", "lh", "left", "r", "rh", "right", "ctx", "proper"}

Map = tuple[str, str, pd.DataFrame]  # a view, a title, and each region once, the largest first


class Surface(NamedTuple):
    """One face of one side, in millimetres to the right and down."""

    title: str
    box: Box
    outline: list[np.ndarray]
    regions: dict[str, list[np.ndarray]]
    centres: dict[str, np.ndarray]  # of the regions that are numbered
    shading: bytes


def brain_maps(result: ModuleResult, module: str, layout: Layout) -> Sheet:
    """Draw a module's maps. They share one scale, so that a weak view does not look strong."""
    members = result.rows_of(MEMBERS, module)
    loadings = result[LOADINGS][["view", "feature", module]].rename(columns={module: "loading"})
    table = result[REGIONS].merge(loadings).dropna(subset="loading")
    member_keys = set(zip(members["view"], members["feature"], strict=True))
    table["member"] = [
        key in member_keys for key in zip(table["view"], table["feature"], strict=True)
    ]
    # Members that have no place count too, or a lesser one would be painted as the strongest.
    largest = loadings["loading"][loadings["view"].isin(table["view"])].abs().max()
    words = f"Loading on {module}", "Outline of a member"
    return draw_maps(list(maps_of(table)), *words, layout, largest)


def draw_maps(
    maps: list[Map], quantity: str, outlined: str, layout: Layout, largest: float = 0
) -> Sheet:
    """Colour each map's regions by `loading`, and outline each `member`. Keys bear the words."""
    sheet = Sheet(layout.wide(9))
    mapped = {name for part in surfaces().values() for view in part for name in view.regions}
    largest = max([1e-30, largest, *(regions["loading"].abs().max() for _, _, regions in maps)])
    keys: list[Key] = []
    for view, title, regions in maps:
        sheet.title(0.04, sheet.height + 0.14, title, sheet.width - 0.1, layout.colors.views[view])
        sheet.height += 0.27
        colors = signed_shades(_DARKEST * (_STEPS * regions["loading"] / largest).round() / _STEPS)
        regions = regions.assign(color=as_hex(colors))
        if mapped.issuperset(regions["region"]):
            keys += [Key(outlined, INK, "line"), *_on_surfaces(sheet, regions)]
        else:
            _on_glass(sheet, regions.assign(ink=list(map(ink_on, colors)))[regions["member"]])
    ends = [number_text(end, 2) for end in (-largest, largest)]
    ramp = signed_shades(np.linspace(-_DARKEST, _DARKEST, 2 * _STEPS + 1))
    sheet.color_key(0.1, sheet.height + 0.08, ramp, quantity, ends)
    sheet.legend(KEY_WIDTH + 0.45, sheet.height + 0.13, dict.fromkeys(keys))
    sheet.height += 0.47
    return sheet


def maps_of(table: pd.DataFrame, *, with_members_only: bool = True) -> Iterator[Map]:
    """Part rows of `regions`, which have a `loading` and `member`, by view and measure."""
    table = table.iloc[np.lexsort((-table["loading"].abs(), ~table["member"]))]
    for view, rows in table.groupby("view"):
        measures = np.full(len(rows), "")
        if rows["region"].duplicated().any():
            measures = np.array(list(map(_measure, rows["feature"], rows["region"])))
        for measure in np.unique(measures[rows["member"] | (not with_members_only)]):
            title = f"{view}: {measure}" if measure else view
            yield view, title, rows[measures == measure].drop_duplicates("region")


def _measure(feature: str, region: str) -> str:
    """A name without its region: `area` of `lh_insula_area`, and `TA` of ADNI's `ST24TA`."""
    words = _WORD.findall(re.sub(r"^ST\d+", "", feature))
    region_letters = re.sub(r"[\W_]", "", region).lower()
    return " ".join(
        w
        for w in words
        if w.lower() not in _NO_MEASURE and (len(w) < 3 or w.lower() not in region_letters)
    )


def _on_surfaces(sheet: Sheet, regions: pd.DataFrame) -> list[Key]:
    colors = dict(zip(regions["region"], regions["color"], strict=True))
    members, has_unmeasured = set(regions["region"][regions["member"]]), False
    for part, views in surfaces().items():
        names = {name for view in views for name in view.regions}
        if names.isdisjoint(colors):
            continue
        has_unmeasured |= not names.issubset(colors)
        # Two rows keep the brain large in a narrow column: the outer faces over the inner ones.
        in_line = sheet.width > 5.5
        rows = [views] if in_line else [[views[0], views[3]], [views[1], views[2]]]
        cell = sheet.width / len(rows[0])
        scale = (cell - 0.08) / max(view.box.width for view in views)
        if part != "cortex":
            scale = min(scale, _DEEP_SCALE)
        numbered = sorted({_structure(name) for view in views for name in view.centres})
        for row in rows:
            for number, view in enumerate(row):
                centre = cell * (number + 0.5)
                sheet.text(centre, sheet.height + 0.06, view.title, cell, SMALL, align="center")
                corner = centre - scale * view.box.width / 2, sheet.height + 0.14
                _surface(sheet, view, corner, scale, colors, members, numbered)
            sheet.height += 0.2 + scale * max(view.box.height for view in row)
        keys = [Key(f"{number} {name}", WHITE, "none") for number, name in enumerate(numbered, 1)]
        sheet.height = sheet.legend(0.1, sheet.height, keys) + 0.08 * bool(keys)
    return [Key("Not measured", _UNMEASURED)] * has_unmeasured


def _surface(
    sheet: Sheet,
    view: Surface,
    corner: tuple[float, float],
    scale: float,
    colors: dict[str, str],
    members: set[str],
    numbered: list[str],
) -> None:
    origin = np.array(corner) - scale * np.array([view.box.left, view.box.top])
    sheet.shapes([origin + scale * c for c in view.outline], _BORDER, 0.35, inside=_UNMEASURED)
    by_style: dict[tuple[bool, str], list[np.ndarray]] = {}
    for name, curves in view.regions.items():
        look = name in members, colors.get(name, _UNMEASURED)
        by_style.setdefault(look, []).extend(origin + scale * curve for curve in curves)
    for member, color in sorted(by_style):
        pen = (INK, 0.8) if member else (_BORDER, 0.35)
        sheet.shapes(by_style[member, color], *pen, inside=color)
    (left, top), width, height = corner, scale * view.box.width, scale * view.box.height
    sheet.marks.append(Image(Box(left, left + width, top, top + height), view.shading, smooth=True))
    for name, centre in view.centres.items():
        number, ink = numbered.index(_structure(name)) + 1, colors.get(name, _UNMEASURED)
        x, y = origin + scale * centre
        sheet.text(x, y, number, 1, TINY, align="center", color=ink_on(as_rgb([ink])[0]))


def _structure(region: str) -> str:
    """FreeSurfer's name of a deep structure in words, without its side."""
    words = re.sub("^(Left|Right)-", "", region).replace("CC_", "callosum, ").replace("_", "-")
    return _SPELLED_OUT.get(words, words.replace("-", " ").lower())


def _on_glass(sheet: Sheet, regions: pd.DataFrame) -> None:
    size, per_mm = regions["loading"].abs(), sheet.width / _GLASS_SIZE[0]
    regions = regions.assign(
        points=(5 + 8 * size / max(size.max(), 1e-30)) * np.sqrt(per_mm / 0.0125),
        number=np.arange(1, len(regions) + 1),
    )
    for title, outline, across, up, mirror, place in _GLASS_VIEWS:
        scale = per_mm * np.array([mirror, -1])
        origin = per_mm * np.array(place) + (0, sheet.height + 0.14)
        for pen in _asset("brain_outlines.json")[outline]:
            lines = [origin + scale * np.reshape(line, (-1, 2)) / 10 for line in pen["lines"]]
            sheet.shapes(lines, pen["color"], pen["width"], rounded=True)
        seen = regions if outline == "top" else regions[mirror * regions["x"] >= -_MIDLINE]
        x, y = (origin + scale * seen[[across, up]].to_numpy()).T
        # The largest are drawn last, so that their numbers lie on their own dots.
        sheet.bubbles(x[::-1], y[::-1], seen["color"][::-1], seen["points"][::-1])
        for i, region in enumerate(seen[seen["number"] <= _NUMBERED_REGIONS].itertuples()):
            if region.points >= 7.5 and (np.hypot(x[:i] - x[i], y[:i] - y[i]) > 0.16).all():
                sheet.text(x[i], y[i], region.number, 1, TINY, align="center", color=region.ink)
        middle = origin[0] - (0 if outline == "top" else 17 * per_mm * mirror)
        sheet.text(middle, sheet.height + 0.06, title, size=SMALL, align="center")
        for name, side in (("L", -1), ("R", 1)) if outline == "top" else ():
            at = origin + per_mm * np.array([66 * side, -62])
            sheet.text(at[0], at[1], name, size=SMALL, align="center", color=MUTED)
    sheet.height += 0.2 + per_mm * _GLASS_SIZE[1]
    keys = [
        Key(f"{r.number} {r.region}", r.color) for r in regions.head(_NUMBERED_REGIONS).itertuples()
    ]
    keys += [Key(f"and {len(regions) - _NUMBERED_REGIONS} more", WHITE)] * (
        len(regions) > _NUMBERED_REGIONS
    )
    sheet.height = sheet.legend(0.1, sheet.height, keys) + 0.05


@cache
def surfaces() -> dict[str, list[Surface]]:
    """Each part of the brain: left lateral, left medial, right medial and right lateral."""

    def curves(lists: list[list[int]]) -> list[np.ndarray]:
        return [np.reshape(points, (-1, 2)) * (0.1, -0.1) for points in lists]

    def surface(view: dict[str, Any]) -> Surface:
        (left, low), (width, height) = view["corner"], view["size"]
        return Surface(
            f"{view['side'].title()}, {view['face']}",
            Box(left, left + width, -low - height, -low),
            curves(view["outline"]),
            {name: curves(lists) for name, lists in view["regions"].items()},
            {name: np.multiply(point, (1, -1)) for name, point in view["centres"].items()},
            b64decode(view["shading"]),
        )

    return {k: list(map(surface, views)) for k, views in _asset("brain_surfaces.json").items()}


@cache
def _asset(name: str) -> Any:
    """Written by tools/brain_surfaces.py and tools/brain_atlas.py."""
    return json.loads((files("alois.interpret.report") / "assets" / name).read_bytes())
