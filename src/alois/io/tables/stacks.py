"""Stacked headers: rows above and below a table's header that describe its columns."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from alois.core.data.headings import names_features, names_ids, names_summary, shape_of
from alois.io.tables.layout import Layout, Row
from alois.io.tables.numerals import MISSING

_SAMPLED_COLUMNS = 120  # show the kinds of a wide table's rows as well as all would
_VALUE = re.compile(r"(?i)[<>]?[-+\u2212]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?%?|true|false|-?inf")
_TAG = re.compile(r"#!\{(?:\w:)?([^}]*)\}(.*)")  # Perseus glues a row's label to its first cell
_BLANK = frozenset(MISSING)


def with_stack(layout: Layout) -> Layout:
    """The layout with the rows that describe its columns set apart from the data.

    Such a row holds words where the data hold numbers, or lies above one that does.
    """
    tags = {row.end: tag for row in layout.head if (tag := _TAG.fullmatch(row.cells[0]))}
    if tags:
        stack = {
            tags[r.end][1]: [tags[r.end][2], *r.cells[1:]] for r in layout.head if r.end in tags
        }
        return _below(layout, max(tags))._replace(stack=stack)
    width = len(layout.names)
    rows = [row for row in layout.head if row.end > layout.body and len(row.cells) == width]
    columns = sorted({*range(min(width, 50)), *range(0, width, 1 + width // _SAMPLED_COLUMNS)})
    numeric = [n for n in columns if _are_values([row.cells[n] for row in rows[len(rows) // 3 :]])]
    if len(numeric) < 2:
        return layout
    margin = [n for n in columns if n not in numeric]
    above, below = _rows_above(layout, numeric), _rows_below(layout.names, rows, numeric, margin)
    if not above and not below:
        return layout
    cells = [*above, layout.names, *(row.cells for row in below)]
    layout = _below(layout, below[-1].end) if below else layout
    return _named(layout._replace(titles=layout.titles - len(above)), cells, numeric, margin)


def distinct(names: Sequence[str], codes: Sequence[str]) -> list[str]:
    """The names, each followed by its code if it repeats, as a protein on two panels does."""
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else code if name in code else f"{name} {code}"
        for name, code in zip(names, codes, strict=True)
    ]


def described_by(stack: pd.DataFrame) -> dict[str, dict[str, str]]:
    """What a stack says of the people in its columns: by label and then by person, the value."""
    rows = {str(label): dict(cells[cells != ""]) for label, cells in stack.iterrows()}
    return {label: row for label, row in rows.items() if list(row) != list(row.values())}


def _are_values(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell not in _BLANK]
    return 2 * sum(_VALUE.fullmatch(cell) is not None for cell in filled) > len(filled)


def _names_ids(corner: str) -> bool:
    return not re.search(r"\d", corner) and (names_ids(corner) or names_features(corner))


def _filled(cells: Sequence[str], columns: Sequence[int]) -> list[int]:
    return [n for n in columns if cells[n]]


def _below(layout: Layout, end: int) -> Layout:
    width = len(layout.names)
    sample = [row.cells for row in layout.head if row.end > end and len(row.cells) == width]
    return layout._replace(body=end, sample=sample)


def _rows_above(layout: Layout, numeric: list[int]) -> list[list[str]]:
    """Titles that are none: they touch the header and span its columns, as names of groups do."""
    *titles, below = [row for row in layout.head if row.end <= layout.body][-layout.titles - 1 :]
    rows: list[list[str]] = []
    for row in reversed(titles):
        spans = len(row.cells) == len(layout.names) and len(_filled(row.cells, numeric)) > 1
        if not (spans and row.end == below.start and row.cells[numeric[0]]):
            break
        rows, below = [row.cells, *rows], row
    return rows


def _rows_below(
    header: list[str], rows: list[Row], numeric: list[int], margin: list[int]
) -> list[Row]:
    """The rows down to the last of words, before the first of numbers with a usual margin."""
    data = [row.cells for row in rows if _are_values([row.cells[n] for n in numeric])]
    usual = np.median([len(_filled(cells, margin)) for cells in data[len(data) // 2 :]] or [0])
    known = {(n, cells[n]) for cells in data for n in margin if cells[n]}
    shapes = Counter(shape_of(cells[0]) for cells in data if re.search(r"\d", cells[0]))
    fullest, count = len(_filled(header, margin)), 0
    is_unnamed = 2 * len({header[n] for n in numeric}) <= len(numeric)
    for place, (cells, _, _) in enumerate(rows, 1):
        labels, entries = _filled(cells, margin), {cells[n] for n in numeric} - _BLANK
        words = [cell for cell in entries if not _VALUE.fullmatch(cell)]
        # One word, such as `Filtered`, is a gap beside numbers, or if it repeats by a full margin.
        repeats = len(_filled(cells, numeric)) > 1 and len(labels) >= max(usual, 2)
        is_gap = len(words) == 1 and (len(entries) > 1 or repeats)
        if _are_values([cells[n] for n in numeric]):
            # Ids may be numbers, in a header below the names of groups.
            is_header = is_unnamed and len(entries) == len(numeric) and _names_ids(cells[0])
            is_unnamed &= not is_header
            if is_header or any(names_summary(cells[n]) for n in labels):
                count = place
            elif len(labels) >= usual:
                break
        elif (
            is_gap
            or shapes[shape_of(cells[0])] > len(data) / 2
            or known & {(n, cells[n]) for n in labels}
        ):
            break  # one of the data, with words or gaps in place of its numbers
        elif len(labels) > fullest or words:
            count = place
        fullest = max(fullest, len(labels))
    return rows[:count] if data else []


def _named(layout: Layout, rows: list[list[str]], numeric: list[int], margin: list[int]) -> Layout:
    """Name each column by the row that tells most of them apart, and label the rows."""
    header = max(
        rows, key=lambda row: (len(_filled(row, margin)), len({row[n] for n in numeric} - {""}))
    )
    starts = [
        filled[0] for cells in rows if cells is not header and (filled := _filled(cells, numeric))
    ]
    start = max(starts, key=starts.count, default=numeric[0])
    # Columns to the left of the rows' labels describe the rows, even if they hold numbers.
    is_labelled = start > 0 and any(cells[start - 1] for cells in rows if cells is not header)
    start = start if is_labelled else numeric[0]
    stack = {}
    for place, cells in enumerate(rows):
        label = next((cell for cell in reversed(cells[:start]) if cell), f"header {place + 1}")
        if cells is header and is_labelled and any(cells[: start - 1]):
            label = label.split()[0]  # a corner such as `Group HMDB` serves both ways
        stack[label if label not in stack else f"{label} {place + 1}"] = _spread(cells, start)
    measured = [n for n in numeric if n >= start]
    by_priority = sorted(stack.values(), key=lambda cells: cells != _spread(header, start))
    names = max(by_priority, key=lambda cells: len({cells[n] for n in measured} - {""}))
    joined = [
        " ".join(dict.fromkeys(filter(None, one))) for one in zip(*stack.values(), strict=True)
    ]
    uses = Counter(names[n] for n in measured)
    if 2 * sum(count for count in uses.values() if count > 1) > len(
        measured
    ):  # as `S1` over `Area` and `Height`
        names = joined
    left = [header[n] or next((cells[n] for cells in rows if cells[n]), "") for n in range(start)]
    right = [names[n] or header[n] * (n in margin) or joined[n] for n in range(start, len(names))]
    return layout._replace(names=left + right, stack=stack, margin=start * is_labelled)


def _spread(cells: list[str], start: int) -> list[str]:
    """A row from `start` on. In a sparse one, each cell holds until the next, as if merged."""
    spread = [""] * start + cells[start:]
    if cells[start] and 2 * sum(map(bool, spread)) <= len(cells) - start:
        for n in range(start + 1, len(spread)):
            spread[n] = spread[n] or spread[n - 1]
    return spread
