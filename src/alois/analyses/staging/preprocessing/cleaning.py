"""From each spectrum's points to its own peaks, and the checks that set a bad one aside.

A spectrum is cleaned alone, so nothing here can carry information from one person to another.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from alois.analyses.staging.preprocessing.profiles import (
    STEPS_PER_TOLERANCE,
    above_baseline,
    pick_peaks,
    resample,
)
from alois.core.data.spectra import Peaks, Spectrum, Trace
from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.core.parallel.runner import Runner

KINDS = {True: "raw profiles", False: "peak lists"}
_OTHER_KIND = {True: "a peak list, not a raw profile", False: "a raw profile, not a peak list"}
_FEATURELESS = "no peak stands out"
_MATRIX_REGION, _PROTEIN_RANGE = 1000.0, 5000.0
_FEWEST_POINTS = 100  # of a profile
_CLEAR_PEAK = 6.0  # times the noise, which noise alone hardly ever reaches
_SPECTRA_A_PIECE = 16


@dataclass(frozen=True)
class Recipe:
    """`tolerance` is a share of the mass, not a percentage."""

    is_profile: bool
    tolerance: float
    mass_range: tuple[float, float] | None = None
    checks_kind: bool = True


class Cleaned(NamedTuple):
    """`fault` says why the spectrum should be set aside. A featureless one still has peaks."""

    peaks: Peaks | None
    fault: str = ""
    points: int = 0
    trimmed: int = 0
    clarity: float = np.nan


def are_profiles(spectra: list[Spectrum]) -> bool:
    """Whether these are raw profiles. A mixture of profiles and peak lists is refused."""
    kinds = [_is_profile(one) for one in spectra if len(one.mz) and np.ptp(one.intensity) > 0]
    if min(kinds.count(True), kinds.count(False)) > 0.2 * len(kinds):
        raise InputError(
            f"{kinds.count(True):,} spectra look like raw profiles and {kinds.count(False):,} like "
            "peak lists, and the two cannot be compared. Export all in one form, or, if they are "
            "of one kind, name it with --kind."
        )
    return kinds.count(True) > kinds.count(False)


def refuse_transformed(spectra: list[Spectrum]) -> None:
    """Peak lists of logarithms or z-scores would lose their negative half without a word."""
    negative = sum(int((one.intensity < 0).sum()) for one in spectra)
    total = sum(np.count_nonzero(one.intensity) for one in spectra)
    if negative > 0.1 * total:
        raise InputError(
            f"{negative / total:.0%} of the peaks have a negative intensity, as logarithms or "
            "z-scores do. Give the intensities as they were measured."
        )


def clean_all(
    spectra: list[Spectrum], recipe: Recipe, ledger: Ledger, runner: Runner
) -> list[Cleaned]:
    if not recipe.is_profile:
        refuse_transformed(spectra)
    starts = range(0, len(spectra), _SPECTRA_A_PIECE)
    pieces = runner.map("Cleaning spectra", partial(_clean_from, spectra, recipe), starts)
    cleaned = [one for piece in pieces for one in piece]
    ledger.step("cleaning", is_profile=recipe.is_profile, trimmed=_trimming_rule(recipe))
    if trimmed := sum(one.trimmed for one in cleaned):
        ledger.note(f"Trimmed {trimmed:,} points in all: {_trimming_rule(recipe)}.")
    lists = [one.peaks.position for one in cleaned if one.peaks and not recipe.is_profile]
    gaps = np.concatenate([np.empty(0), *map(np.diff, lists)])
    if (crowded := np.sum(gaps < recipe.tolerance / 2)) > 0.1 * len(gaps):
        ledger.note(
            f"{crowded / len(gaps):.0%} of peaks lie too close to a neighbour to be told apart, "
            "and are summed with it. If the instrument resolves them, lower --tolerance."
        )
    return cleaned


def clean(spectrum: Spectrum, recipe: Recipe) -> Cleaned:
    low, high = recipe.mass_range or (0, np.inf)
    if recipe.is_profile and not recipe.mass_range and np.any(spectrum.mz > _PROTEIN_RANGE):
        low = _MATRIX_REGION
    kept = (spectrum.mz > 0) & (spectrum.mz >= low) & (spectrum.mz <= high)
    # In a peak list a zero only says that there is no peak.
    present = np.ones(len(kept), bool) if recipe.is_profile else spectrum.intensity != 0
    if not recipe.is_profile:
        kept &= spectrum.intensity > 0
    order = np.lexsort((spectrum.intensity[kept], spectrum.mz[kept]))
    mz, intensity = spectrum.mz[kept][order], spectrum.intensity[kept][order]
    if not len(mz):
        found = Cleaned(None, "nothing is left after trimming" if present.any() else "empty")
    elif len(mz) > 2 and np.ptp(intensity) == 0:
        equal = None if recipe.is_profile else Peaks(np.log(mz), intensity / intensity.sum())
        found = Cleaned(equal, "flat")
    elif recipe.checks_kind and _is_profile(spectrum) != recipe.is_profile:
        found = Cleaned(None, _OTHER_KIND[recipe.is_profile])
    elif recipe.is_profile:
        found = _clean_profile(mz, intensity, recipe.tolerance / STEPS_PER_TOLERANCE)
    else:
        found = Cleaned(Peaks(np.log(mz), intensity / intensity.sum()))
    return found._replace(points=int(present.sum()), trimmed=int((present & ~kept).sum()))


def excuse_featureless(cleaned: list[Cleaned]) -> list[Cleaned]:
    return [one._replace(fault="") if one.peaks else one for one in cleaned]


def trace_bytes(spectrum: Spectrum, recipe: Recipe) -> int:
    """At most what `clean` keeps of a profile."""
    mz = spectrum.mz[spectrum.mz > 0]
    if not (recipe.is_profile and len(mz)):
        return 0
    return int(4 * np.log(mz.max() / mz.min()) * STEPS_PER_TOLERANCE / recipe.tolerance)


def quality_table(table: pd.DataFrame, cleaned: list[Cleaned]) -> pd.DataFrame:
    return table[["sample", "subject"]].assign(
        points=[one.points for one in cleaned],
        peaks=[len(one.peaks.position) if one.peaks else 0 for one in cleaned],
        signal_to_noise=[one.clarity for one in cleaned],
        fault=[one.fault for one in cleaned],
    )


def _clean_from(spectra: list[Spectrum], recipe: Recipe, first: int) -> list[Cleaned]:
    return [clean(one, recipe) for one in spectra[first : first + _SPECTRA_A_PIECE]]


def _clean_profile(mz: np.ndarray, intensity: np.ndarray, step: float) -> Cleaned:
    if len(mz) < _FEWEST_POINTS or np.log(mz[-1] / mz[0]) < _FEWEST_POINTS * step:
        return Cleaned(None, "too short for a raw profile")
    start, values = resample(mz, intensity, step)
    values = above_baseline(values)
    steps, clarity = pick_peaks(values, at_least=1)
    if not len(steps) or values[steps].max() <= 1e-6 * np.abs(intensity).max():
        return Cleaned(None, "flat")
    values /= np.maximum(values, 0).sum()  # the total ion current
    trace = Trace(start, step, values.astype(np.float32))
    peaks = Peaks(start + step * steps, np.maximum(values[steps], 0), trace)
    return Cleaned(
        peaks, "" if clarity.max() >= _CLEAR_PEAK else _FEATURELESS, clarity=clarity.max()
    )


def _is_profile(spectrum: Spectrum) -> bool:
    """A profile is sampled evenly, and so densely that neighbouring points are alike."""
    if spectrum.is_profile is not None:
        return spectrum.is_profile
    positive = spectrum.mz > 0
    mz, first = np.unique(spectrum.mz[positive], return_index=True)
    if len(mz) < _FEWEST_POINTS or not _evenly_spaced(mz):
        return False
    ranks = pd.Series(spectrum.intensity[positive][first]).rank()
    is_dense = np.median(np.diff(np.log(mz))) < 0.001
    return bool(is_dense or (ranks.nunique() > 1 and ranks.autocorr() > 0.5))


def _evenly_spaced(mz: np.ndarray) -> bool:
    """Masses that were rounded on export leave gaps that differ a little."""
    gaps = np.diff(mz)
    return bool(np.mean(np.abs(np.diff(gaps)) <= 0.55 * np.maximum(gaps[1:], gaps[:-1])) > 0.9)


def _trimming_rule(recipe: Recipe) -> str:
    if recipe.mass_range:
        masses = "masses outside {:,g} to {:,g}".format(*recipe.mass_range)
    elif recipe.is_profile:
        masses = (
            f"masses below {_MATRIX_REGION:,g} in profiles that reach past {_PROTEIN_RANGE:,g}, "
            "and otherwise those of zero or less"
        )
    else:
        masses = "masses of zero or less"
    return masses if recipe.is_profile else f"{masses}, and peaks of negative intensity"
