import numpy as np
import pytest

from alois import InputError
from alois.analyses.staging.preprocessing.cleaning import CleaningSettings, are_profiles, clean
from alois.analyses.staging.preprocessing.features import Featuriser
from alois.analyses.staging.preprocessing.peak_grid import PeakGrid
from alois.analyses.staging.preprocessing.profiles import resample
from alois.core.data.spectra import Peaks, Spectrum
from alois.simulate.spectra import simulate_spectra

TOLERANCE = 0.002
MZ = np.linspace(40, 120, 9000) ** 2


def bumps(masses, heights):
    return np.exp(-0.5 * ((MZ[:, None] / masses - 1) / 0.0012) ** 2) @ heights


def cleaned(cohort, is_profile):
    recipe = CleaningSettings(is_profile, TOLERANCE)
    return [clean(Spectrum(*points.T), recipe).peaks for points in cohort.spectra.values()]


@pytest.mark.parametrize("points", [300, 30_000])
def test_resampling_keeps_a_line(points):
    mz = np.linspace(1000, 3000, points)
    start, values = resample(mz, 5 + 2 * np.log(mz), 0.001)
    assert values == pytest.approx(5 + 2 * (start + 0.001 * np.arange(len(values))))


def test_a_profile_gives_its_peaks_whatever_the_baseline_scale_or_order():
    masses, heights = np.array([2500.0, 4000, 7000, 11_000]), np.array([10.0, 20, 5, 40])
    raw = bumps(masses, heights) + np.random.default_rng(0).normal(0, 0.1, len(MZ))
    lifted = 1000 * (raw + 50 * np.exp(-MZ / 5000))
    for spectrum in (Spectrum(MZ, raw), Spectrum(MZ[::-1], lifted[::-1])):
        peaks = clean(spectrum, CleaningSettings(True, TOLERANCE)).peaks
        tallest = np.sort(np.argsort(-peaks.height)[:4])
        assert np.exp(peaks.position[tallest]) == pytest.approx(masses, rel=3e-4)
        assert peaks.height[tallest] / peaks.height.max() == pytest.approx(heights / 40, rel=0.06)
        assert len(peaks.position) < 12


def test_negative_masses_and_the_matrix_region_are_trimmed():
    mz = np.append(np.linspace(-10, 999, 1000), MZ)
    spectrum = Spectrum(mz, np.append(np.full(1000, 500), bumps([3000], [5])))
    found = clean(spectrum, CleaningSettings(True, TOLERANCE))
    assert (found.trimmed, found.fault) == (1000, "")
    assert np.exp(found.peaks.position) == pytest.approx([3000], rel=3e-4)
    narrow = clean(spectrum, CleaningSettings(True, TOLERANCE, (2000, 4000))).peaks.trace
    assert np.exp([narrow.start, narrow.end]) == pytest.approx([2000, 4000], rel=2e-3)


@pytest.mark.parametrize(
    ("spectrum", "fault"),
    [
        (Spectrum(MZ, np.full(len(MZ), 3.0)), "flat"),
        (Spectrum(MZ, np.zeros(len(MZ))), "flat"),
        (Spectrum(np.empty(0), np.empty(0)), "empty"),
        (Spectrum(-MZ, MZ), "nothing is left after trimming"),
        (Spectrum(MZ, np.random.default_rng(0).normal(9, 1, len(MZ))), "no peak stands out"),
        (Spectrum(MZ[[5, 90, 700]], MZ[:3]), "a peak list, not a raw profile"),
    ],
)
def test_bad_profiles_are_set_aside_with_the_reason(spectrum, fault):
    assert clean(spectrum, CleaningSettings(True, TOLERANCE)).fault == fault


def test_profiles_are_told_from_peak_lists():
    random = np.random.default_rng(0)
    profile = Spectrum(MZ, bumps([3000], [5]) + random.normal(size=len(MZ)))
    rounded = Spectrum(MZ.round(), profile.intensity)
    long_list = Spectrum(np.sort(random.uniform(2000, 4000, 3000)), random.lognormal(size=3000))
    even_list = Spectrum(np.linspace(2000, 20_000, 300), random.lognormal(size=300))
    kinds = [are_profiles([one]) for one in (profile, rounded, long_list, even_list)]
    assert kinds == [True, True, False, False]
    with pytest.raises(InputError, match="--kind"):
        are_profiles([profile, long_list])


@pytest.mark.parametrize("is_profile", [False, True])
def test_the_grid_finds_the_planted_masses_through_drift(is_profile):
    cohort = simulate_spectra({"a": 15}, profiles=is_profile, drift=0.001)
    grid = PeakGrid.learn(cleaned(cohort, is_profile), TOLERANCE)
    misses = np.abs(np.log(cohort.masses)[:, None] - grid.position)
    assert np.mean(misses.min(axis=1) < 0.0007) > 0.9
    assert np.mean(misses.min(axis=0) < 0.0007) > 0.85


@pytest.mark.parametrize(("shift", "tilt"), [(0.001, 0), (-0.003, 0), (0.001, 0.0008)])
def test_a_miscalibrated_list_gives_the_same_heights(shift, tilt):
    spectra = cleaned(simulate_spectra({"a": 15}), False)
    grid, one = PeakGrid.learn(spectra[1:], TOLERANCE), spectra[0]
    moved = Peaks(one.position + shift + tilt * (one.position - 8.5), one.height)
    measured = grid.measure([one, moved])
    assert measured.heights[1] == pytest.approx(measured.heights[0])
    assert np.diff(measured.calibration.shift) == pytest.approx(-shift, abs=2e-4)


@pytest.mark.parametrize("is_profile", [False, True])
def test_a_new_spectrum_is_measured_alike_alone_and_in_company(is_profile):
    spectra = cleaned(simulate_spectra({"a": 8}, profiles=is_profile), is_profile)
    featuriser, _ = Featuriser.learn(spectra[:10], TOLERANCE)
    together = featuriser.transform(spectra[10:]).scaled
    assert featuriser.transform(spectra[10:11]).scaled[0] == pytest.approx(together[0])


def test_one_peak_that_soars_does_not_lower_the_others():
    spectra = cleaned(simulate_spectra({"a": 10}), False)
    featuriser, features = Featuriser.learn(spectra, TOLERANCE)
    height = spectra[0].height * np.where(spectra[0].height == spectra[0].height.max(), 20, 1)
    changed = featuriser.transform([Peaks(spectra[0].position, height / height.sum())]).heights[0]
    present = changed > 0
    assert np.median(changed[present] / features.heights[0, present]) == pytest.approx(1, abs=0.05)
