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
_MATRIX_REGION = 1000.0  # m/z below which ions of the MALDI matrix swamp the signal
_PROTEIN_RANGE = 5000.0  # m/z; a profile that ends sooner is kept whole, as one of small molecules
_MIN_PROFILE_POINTS = 100  # fewer leave no baseline to estimate
_MIN_SIGNAL_TO_NOISE = 6.0  # which noise alone hardly ever reaches
_SPECTRA_PER_TASK = 16  # one is too quick to be worth sending to a worker


@dataclass(frozen=True)
class CleaningSettings:
    """How spectra are cleaned, as saved in `model.json`. `tolerance` is a share of the mass."""

    is_profile: bool
    tolerance: float
    mass_range: tuple[float, float] | None = None
    checks_kind: bool = True


class CleanedSpectrum(NamedTuple):
    """A spectrum's peaks, and any `fault` that sets it aside. A featureless one has both."""

    peaks: Peaks | None
    fault: str = ""
    points: int = 0
    trimmed: int = 0
    signal_to_noise: float = np.nan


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
    """Refuse peak lists of logarithms or z-scores, whose negative half would be trimmed."""
    negative = sum(int((one.intensity < 0).sum()) for one in spectra)
    total = sum(np.count_nonzero(one.intensity) for one in spectra)
    if negative > 0.1 * total:
        raise InputError(
            f"{negative / total:.0%} of the peaks have a negative intensity, as logarithms or "
            "z-scores do. Give the intensities as they were measured."
        )


def clean_all(
    spectra: list[Spectrum], cleaning: CleaningSettings, ledger: Ledger, runner: Runner
) -> list[CleanedSpectrum]:
    """Clean every spectrum, and note what was trimmed or cannot be resolved."""
    if not cleaning.is_profile:
        refuse_transformed(spectra)
    starts = range(0, len(spectra), _SPECTRA_PER_TASK)
    pieces = runner.map("Cleaning spectra", partial(_clean_chunk, spectra, cleaning), starts)
    cleaned = [one for piece in pieces for one in piece]
    rule = _trimming_rule(
        cleaning, sum(_has_matrix_region(one, cleaning) for one in spectra), len(spectra)
    )
    ledger.step("cleaning", is_profile=cleaning.is_profile, trimmed=rule)
    if trimmed := sum(one.trimmed for one in cleaned):
        ledger.note(f"Trimmed {trimmed:,} points in all: {rule}.")
    lists = [one.peaks.position for one in cleaned if one.peaks and not cleaning.is_profile]
    gaps = np.concatenate([np.empty(0), *map(np.diff, lists)])
    if (crowded := np.sum(gaps < cleaning.tolerance / 2)) > 0.1 * len(gaps):
        ledger.note(
            f"{crowded / len(gaps):.0%} of peaks lie too close to a neighbour to be told apart, "
            "and are summed with it. If the instrument resolves them, lower --tolerance."
        )
    return cleaned


def clean(spectrum: Spectrum, cleaning: CleaningSettings) -> CleanedSpectrum:
    """Trim one spectrum, divide it by its total ion current and, if it is a profile, pick peaks."""
    low, high = cleaning.mass_range or (0, np.inf)
    if _has_matrix_region(spectrum, cleaning):
        low = _MATRIX_REGION
    kept = (spectrum.mz > 0) & (spectrum.mz >= low) & (spectrum.mz <= high)
    # In a peak list a zero only says that there is no peak.
    present = np.ones(len(kept), bool) if cleaning.is_profile else spectrum.intensity != 0
    if not cleaning.is_profile:
        kept &= spectrum.intensity > 0
    order = np.lexsort((spectrum.intensity[kept], spectrum.mz[kept]))
    mz, intensity = spectrum.mz[kept][order], spectrum.intensity[kept][order]
    if not len(mz):
        fault = "nothing is left after trimming" if present.any() else "empty"
        cleaned = CleanedSpectrum(None, fault)
    elif len(mz) > 2 and np.ptp(intensity) == 0:
        equal = None if cleaning.is_profile else Peaks(np.log(mz), intensity / intensity.sum())
        cleaned = CleanedSpectrum(equal, "flat")
    elif cleaning.checks_kind and _is_profile(spectrum) != cleaning.is_profile:
        cleaned = CleanedSpectrum(None, _OTHER_KIND[cleaning.is_profile])
    elif cleaning.is_profile:
        cleaned = _clean_profile(mz, intensity, cleaning.tolerance / STEPS_PER_TOLERANCE)
    else:
        cleaned = CleanedSpectrum(Peaks(np.log(mz), intensity / intensity.sum()))
    return cleaned._replace(points=int(present.sum()), trimmed=int((present & ~kept).sum()))


def accept_featureless(cleaned: list[CleanedSpectrum]) -> list[CleanedSpectrum]:
    """The spectra, with the fault cleared from each one that still has peaks."""
    return [one._replace(fault="") if one.peaks else one for one in cleaned]


def trace_bytes(spectrum: Spectrum, cleaning: CleaningSettings) -> int:
    """An upper bound on the bytes that `clean` keeps of a profile."""
    mz = spectrum.mz[spectrum.mz > 0]
    if not (cleaning.is_profile and len(mz)):
        return 0
    return int(4 * np.log(mz.max() / mz.min()) * STEPS_PER_TOLERANCE / cleaning.tolerance)


def quality_table(table: pd.DataFrame, cleaned: list[CleanedSpectrum]) -> pd.DataFrame:
    """The leading columns of the table `quality`."""
    return table[["sample", "subject"]].assign(
        points=[one.points for one in cleaned],
        peaks=[len(one.peaks.position) if one.peaks else 0 for one in cleaned],
        signal_to_noise=[one.signal_to_noise for one in cleaned],
        fault=[one.fault for one in cleaned],
    )


def _clean_chunk(
    spectra: list[Spectrum], cleaning: CleaningSettings, first: int
) -> list[CleanedSpectrum]:
    return [clean(one, cleaning) for one in spectra[first : first + _SPECTRA_PER_TASK]]


def _clean_profile(mz: np.ndarray, intensity: np.ndarray, step: float) -> CleanedSpectrum:
    if len(mz) < _MIN_PROFILE_POINTS or np.log(mz[-1] / mz[0]) < _MIN_PROFILE_POINTS * step:
        return CleanedSpectrum(None, "too short for a raw profile")
    start, values = resample(mz, intensity, step)
    values = above_baseline(values)
    steps, signal_to_noise = pick_peaks(values, at_least=1)
    if not len(steps) or values[steps].max() <= 1e-6 * np.abs(intensity).max():
        return CleanedSpectrum(None, "flat")
    values /= np.maximum(values, 0).sum()  # the total ion current
    trace = Trace(start, step, values.astype(np.float32))
    peaks = Peaks(start + step * steps, np.maximum(values[steps], 0), trace)
    fault = "" if signal_to_noise.max() >= _MIN_SIGNAL_TO_NOISE else _FEATURELESS
    return CleanedSpectrum(peaks, fault, signal_to_noise=signal_to_noise.max())


def _is_profile(spectrum: Spectrum) -> bool:
    """A profile is sampled evenly, and so densely that neighbouring points are alike."""
    if spectrum.is_profile is not None:
        return spectrum.is_profile
    positive = spectrum.mz > 0
    mz, first = np.unique(spectrum.mz[positive], return_index=True)
    if len(mz) < _MIN_PROFILE_POINTS or not _evenly_spaced(mz):
        return False
    ranks = pd.Series(spectrum.intensity[positive][first]).rank()
    is_dense = np.median(np.diff(np.log(mz))) < 0.001
    return bool(is_dense or (ranks.nunique() > 1 and ranks.autocorr() > 0.5))


def _evenly_spaced(mz: np.ndarray) -> bool:
    """Masses that were rounded on export leave gaps that differ a little."""
    gaps = np.diff(mz)
    return bool(np.mean(np.abs(np.diff(gaps)) <= 0.55 * np.maximum(gaps[1:], gaps[:-1])) > 0.9)


def _has_matrix_region(spectrum: Spectrum, cleaning: CleaningSettings) -> bool:
    is_default = cleaning.is_profile and not cleaning.mass_range
    return bool(is_default and np.any(spectrum.mz > _PROTEIN_RANGE))


def _trimming_rule(cleaning: CleaningSettings, with_matrix: int, spectra: int) -> str:
    if cleaning.mass_range:
        masses = "masses outside {:,g} to {:,g}".format(*cleaning.mass_range)
    elif with_matrix:
        some = f" in the {with_matrix:,} profiles that reached past {_PROTEIN_RANGE:,g}"
        masses = f"masses below {_MATRIX_REGION:,g}{some * (with_matrix < spectra)}"
    else:
        masses = "masses of zero or less"
    return masses if cleaning.is_profile else f"{masses}, and peaks of negative intensity"
