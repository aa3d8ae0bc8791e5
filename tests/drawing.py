"""What a sheet shows, and what is wrong with its layout."""

import numpy as np

from alois.report import render
from alois.report.drawing.labels import text_width
from alois.report.drawing.marks import Shape, Text

WIDTHS = (None, 89, 183)  # the page, and a journal's columns


def sheet_of(result, content, name, width=None):
    return render.find_plot(content, name).draw(render.layout_for(content, width))


def texts_of(sheet):
    return [mark.text for mark in sheet.marks if isinstance(mark, Text)]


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
