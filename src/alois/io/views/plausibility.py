"""What in a matrix of people by features cannot be a person, or cannot be a measurement."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from alois.core.data import headings
from alois.core.errors import InputError, a_few
from alois.io.views.families import names_quantity

CONTROL = "a control of the assay"
_SUMMARY = re.compile(r"(?i)\b(mean|average|median|total|sd|sem?|min|max|n|count)\b")
_SITE_CODE = re.compile(r"(?<![A-Za-z])[A-Za-z]{2,3}(?![A-Za-z])")
_MIN_CASES = 5  # of people or features: fewer show no range to stand apart from
_SAMPLED = 400  # people or features are plenty to judge by
_MIN_PARTS = 3  # two features and their sum, such as left, right and both, are often all wanted
_MIN_COUNTED = 16  # people; among fewer, the scores of a sorted table may count up too
_CHANCE = 1e-5  # of a measurement's passing for a counter


def not_people(
    values: np.ndarray,
    names: Sequence[str],
    is_listed: Callable[[str], bool] | None,
    label: str,
    other_names: Sequence[Sequence[str]] = (),
) -> dict[int, str]:
    """The rows that are no people, with the reason. Nobody in a sample table is among them.

    Such a row is named unlike the others, and has values that no person could have. Beside
    ids that are numbers, the `other_names` of the rows may be what shows it.
    """
    quantities = [
        name for name in names[:20] if names_quantity(name) and not (is_listed and is_listed(name))
    ]
    if quantities and len(names) - len(quantities) < 3:
        raise InputError(
            f"{label} seems to hold one sample: {a_few(quantities, 3)} are quantities, not "
            "people. Give a table of the whole cohort, with a column for each sample."
        )
    unlisted = np.array([not (is_listed and is_listed(name)) for name in names], bool)
    names = other_names[0] if other_names and all(map(str.isdigit, names)) else names
    shapes = [headings.shape_of(name) for name in names]
    common = Counter(shape for shape in shapes if "9" in shape)
    usual = tuple(shape for shape, count in common.items() if count >= max(3, len(names) / 10))
    odd = unlisted & ~np.array([shape.startswith(usual) for shape in shapes], bool)
    found = dict.fromkeys(_controls(names, unlisted, is_listed is not None), CONTROL)
    if usual and odd.sum() < len(names) / 2:
        # A sample table that has all the usual names would have had these too, if they were people.
        is_complete = unlisted[~odd].sum() <= len(found)
        strays = (
            n for n in map(int, np.flatnonzero(odd)) if is_complete or _SUMMARY.search(names[n])
        )
        found = dict.fromkeys(strays, "named unlike the people, and in no sample table") | found
    odd[list(found)] = True
    values = values[:, :: 1 + values.shape[1] // _SAMPLED]
    if min((~odd).sum(), values.shape[1]) < _MIN_CASES or not unlisted.any():
        return found
    _refuse_two_kinds(values[~odd], np.array(names)[~odd], unlisted[~odd], label)
    if not odd.any():
        return found
    people, suspects = values[~odd], values[odd]
    with warnings.catch_warnings(action="ignore"):  # of features without a value
        centre = np.nanmean(people, axis=0)
        distance = np.nanmedian(np.abs(suspects - centre) / np.nanstd(people, axis=0), axis=1)
    # A person's median distance from the mean is about 0.67 SD.
    is_average = (distance < 0.2) & (len(people) >= 2 * _MIN_CASES)
    for row in np.flatnonzero(odd)[(_share_outside(suspects, people) > 0.5) | is_average]:
        found.setdefault(int(row), "unlike the people in both name and values")
    return found


def _controls(names: Sequence[str], unlisted: np.ndarray, has_table: bool) -> list[int]:
    """The rows that are named as blanks or pools. `QC-001` beside `ON-001` may be from Quebec."""
    is_control = [headings.names_control(name) for name in names]
    forms = [
        _SITE_CODE.sub(lambda code: "A" * len(code[0]), re.sub(r"\d", "9", name)) for name in names
    ]
    of_people = (
        set() if has_table else {f for f, one in zip(forms, is_control, strict=True) if not one}
    )
    rows = [
        n for n, one in enumerate(is_control) if one and unlisted[n] and forms[n] not in of_people
    ]
    return rows if len(rows) < len(names) / 2 else []


def _share_outside(suspects: np.ndarray, people: np.ndarray) -> np.ndarray:
    """For each suspect, the share of its values that lie beyond those of all the people."""
    low, high = np.fmin.reduce(people, axis=0), np.fmax.reduce(people, axis=0)
    known = ~np.isnan(suspects) & (low < high)
    return np.asarray(
        (((suspects < low) | (suspects > high)) & known).sum(1) / known.sum(1).clip(1)
    )


def _refuse_two_kinds(
    values: np.ndarray, names: np.ndarray, unlisted: np.ndarray, label: str
) -> None:
    """Whole numbers in some rows, and fractions of another size in the rest, are two measures."""
    whole = ~(np.nan_to_num(values) % 1).any(axis=1) & (np.nan_to_num(values) != 0).any(axis=1)
    many = max(3, len(values) / 5)
    if min(whole.sum(), (~whole).sum()) < many or not any(
        unlisted[k].all() for k in (whole, ~whole)
    ):
        return
    if np.median(_share_outside(values[whole], values[~whole])) > 0.8:
        raise InputError(
            f"In {label}, {a_few(names[whole], 2)} hold whole numbers, and "
            f"{a_few(names[~whole], 2)} fractions of another size, so they cannot all be people. "
            "Choose the columns with --measure TEXT, where TEXT starts or ends their headings, or "
            "leave the others out."
        )


def not_measurements(values: np.ndarray, names: Sequence[str]) -> dict[int, str]:
    """The columns that only describe the run, or add others up, with the reason."""
    if len(values) < 2 * _MIN_CASES - 2:
        return {}
    found = dict.fromkeys(_totals(values), "the total of other features")
    some = values[:_SAMPLED]
    whole = np.flatnonzero(~(np.nan_to_num(some[:20]) % 1).any(axis=0))
    ordered = np.sort(some[:, whole], axis=0)
    steps, count = np.diff(some[:, whole], axis=0), len(some)
    span = ordered[-1] - ordered[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        # Values drawn from this span would hardly all differ. This is the birthday problem.
        crowded = (np.diff(ordered, axis=0) > 0).all(axis=0)
        crowded &= count * (count - 1) / (2 * span) > -np.log(_CHANCE)
        step = np.median(steps, axis=0)
        counts_up = (step > 0) & ((steps == step).mean(axis=0) > 0.75)
        is_bar_code = (ordered[0] >= 1e5) & (span > 0) & (span < ordered[0] / 100)
    # A counter starts near 1, or is far too large for a score.
    is_counter = (crowded | counts_up) & ((ordered[0] <= count / 2) | (ordered[0] >= 1000))
    is_counter &= count >= _MIN_COUNTED or len(whole) < len(names) / 2
    serial = whole[is_counter | is_bar_code]
    if len(serial) <= max(3, len(names) / 4):  # or else the view holds ranks
        found |= dict.fromkeys(map(int, serial), "a counter or a bar code")
    # A gene may be called `LOT` or `RUN`.
    runs = (n for n in map(int, whole) if not re.fullmatch(r"[A-Z\d]{1,4}", names[n]))
    return {n: "describes the run" for n in runs if headings.names_run(names[n])} | found


def _totals(values: np.ndarray) -> list[int]:
    """The columns that equal the sum of those just before them, or just after."""
    values = np.nan_to_num(values[:: 1 + len(values) // 40].astype(float))
    width, totals = values.shape[1], []
    for order in np.arange(width), np.arange(width)[::-1]:
        columns = values[:, order]
        sums = np.c_[np.zeros(len(values)), np.abs(columns).cumsum(axis=1)]
        means, wanted = sums.mean(axis=0), columns.mean(axis=0)
        start = np.searchsorted(means, means[:-1] - 1.001 * wanted).clip(max=width)
        near = np.abs(means[:-1] - means[start] - wanted) < 0.001 * wanted
        for n in np.flatnonzero(near & (np.arange(width) - start >= _MIN_PARTS)):
            parts, total = columns[:, start[n] : n], columns[:, n]
            # Rounding leaves a little. A part that is nearly the whole would fit as a copy does.
            error, spreads = np.std(total - parts.sum(axis=1)), np.sort(parts.std(axis=0))
            if len(np.unique(total)) > _MIN_CASES and error < spreads[-_MIN_PARTS] / 10:
                totals.append(int(order[n]))
    return totals
