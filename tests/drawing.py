"""What a sheet shows, and what is wrong with its layout."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.report import render
from alois.report.drawing.labels import text_width
from alois.report.drawing.marks import Shape, Text

WIDTHS = (None, 89, 183)  # the page, and a journal's columns


def sheet_of(result, content, name, width=None):
    return render.find_plot(content, name).draw(render.layout_for(content, width))


def texts_of(sheet):
    return [mark.text for mark in sheet.marks if isinstance(mark, Text)]


class Part(NamedTuple):
    """A line or an outline. `points` has a row a vertex: x and y in the units of the axes."""

    points: np.ndarray
    color: str
    width: float


def dots_in(sheet, panel=0):
    """A table of the dots in a panel: x, y, color and size. Panels count in the order drawn."""
    rows = [(*p.points[0], p.color, p.width) for p, is_dot in _parts_in(sheet, panel) if is_dot]
    return pd.DataFrame(rows, columns=["x", "y", "color", "size"])


def lines_in(sheet, panel=0):
    """The lines that lie in a panel, with its grid and the two lines of its axes."""
    return [part for part, is_dot in _parts_in(sheet, panel) if part.width and not is_dot]


def areas_in(sheet, panel=0):
    """The filled boxes, bars and bands that lie in a panel."""
    return [part for part, _ in _parts_in(sheet, panel) if not part.width]


def color_beside(sheet, label, step=-1):
    """The colour of the shape that is drawn just before a label, as in a legend, or after it."""
    at = next(n for n, m in enumerate(sheet.marks) if isinstance(m, Text) and m.text == label)
    return sheet.marks[at + step].color


def assert_same_points(drawn, expected, atol=1e-6):
    """Both hold the same rows of numbers, in any order."""
    drawn, expected = (np.asarray(rows, float) for rows in (drawn, expected))
    assert drawn.shape == expected.shape
    assert drawn.size
    drawn, expected = (rows[np.lexsort(rows.round(7).T)] for rows in (drawn, expected))
    np.testing.assert_allclose(drawn, expected, atol=atol)


def _parts_in(sheet, panel):
    box, x, y, log_x, *_ = sheet.frames[panel]
    corner, size = np.array([box.left, box.bottom]), np.array([box.width, -box.height])
    low, high = np.column_stack([np.log(x) if log_x else x, y])
    for mark in (mark for mark in sheet.marks if isinstance(mark, Shape)):
        for inches in mark.parts:
            is_dot = mark.rounded and len(inches) == 2 and np.ptp(inches, axis=0).max() < 0.002
            shares = (inches[: 1 if is_dot else None] - corner) / size
            if (np.abs(shares - 0.5) <= 0.5 + 1e-9).all():
                points = low + shares * (high - low)
                if log_x:
                    points[:, 0] = np.exp(points[:, 0])
                yield Part(points, mark.color, mark.width), is_dot


def corners(mark):
    """From a little under the baseline to the top of the capitals."""
    width, em = text_width(mark.text, mark.size, mark.bold), mark.size / 72
    left = -width * {"left": 0, "center": 0.5, "right": 1}[mark.align]
    flat = np.array([(x, y) for x in (left, left + width) for y in (-0.74 * em, 0.15 * em)])
    sine, cosine = np.sin(np.radians(mark.turn)), np.cos(np.radians(mark.turn))
    return flat @ [[cosine, -sine], [sine, cosine]] + (mark.x, mark.y)


def faults_of(sheet, layout):
    """Marks that leave the sheet, and labels that cover each other."""
    size, faults = np.array([sheet.width, sheet.height]), []
    if sheet.width > layout.width + 1e-6:
        faults.append(f"{sheet.width:.2f} inches wide")
    for mark in sheet.marks:
        if isinstance(mark, Text | Shape) and not getattr(mark, "clip", None):
            points = corners(mark) if isinstance(mark, Text) else np.concatenate(list(mark.parts))
            if not ((points > -0.005) & (points < size + 0.005)).all():
                faults.append(f"outside: {getattr(mark, 'text', mark.color)}")
    # The box around a slanted label is mostly empty.
    square = [mark for mark in sheet.marks if isinstance(mark, Text) and mark.turn % 90 == 0]
    boxes = np.reshape([corners(mark) for mark in square], (-1, 4, 2))
    low, high = boxes.min(axis=1), boxes.max(axis=1)
    covered = np.triu(((low[:, None] < high) & (high[:, None] > low)).all(axis=2), 1)
    return faults + [f"{square[i].text} on {square[j].text}" for i, j in np.argwhere(covered)]


def layout_faults(result, content, names=None):
    plots = render.plots(content)
    return {
        (name, width): faults
        for width in WIDTHS
        for layout in [render.layout_for(content, width)]
        for name in names or plots
        if (faults := faults_of(plots[name].draw(layout), layout))
    }
