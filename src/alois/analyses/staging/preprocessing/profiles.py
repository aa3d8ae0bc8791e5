"""Signal processing of one raw profile, on even steps of log m/z.

A time-of-flight peak's width grows about in proportion to its mass, so on this axis one window
suits the whole spectrum. Every window is a multiple of the mass tolerance.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

import alois.core.parallel.kernels  # noqa: F401  (pybaselines needs the cache that this provides)

STEPS_PER_TOLERANCE = 8  # so that a peak spans several steps
_SMOOTHING = STEPS_PER_TOLERANCE / 4  # narrower than a peak, so that heights survive
_BASELINE_REACH = 15 * STEPS_PER_TOLERANCE  # wider than a cluster of overlapping peaks
_NOISE_BLOCK = 100 * STEPS_PER_TOLERANCE  # wide enough that peaks do not move its median
_MIN_SIGNAL_TO_NOISE = 4.0  # in robust standard deviations
_MAD_TO_SD = 1.4826  # for a normal distribution


def resample(mz: np.ndarray, intensity: np.ndarray, step: float) -> tuple[float, np.ndarray]:
    """The first log m/z, and the mean intensity in each step from there on."""
    position = np.log(mz)
    first, last = np.ceil(position[0] / step + 0.5), np.floor(position[-1] / step - 0.5)
    edges = (np.arange(first, last + 2) - 0.5) * step
    # With the edges among the points, the area is exact whether a step holds many points or none.
    points = np.union1d(position, edges)
    heights = np.interp(points, position, intensity)
    area = np.append(0, np.cumsum(np.diff(points) * (heights[1:] + heights[:-1]) / 2))
    return first * step, np.diff(area[np.searchsorted(points, edges)]) / step


def above_baseline(values: np.ndarray) -> np.ndarray:
    """Smooth, and take away the SNIP baseline."""
    from pybaselines import Baseline

    # SNIP follows the bottom of the noise, so it is shown a smoother copy.
    smoother = gaussian_filter1d(values, STEPS_PER_TOLERANCE, mode="nearest")
    reach = min(_BASELINE_REACH, (len(values) - 1) // 2)
    baseline, _ = Baseline(check_finite=False).snip(
        smoother, max_half_window=reach, decreasing=True
    )
    return gaussian_filter1d(values, _SMOOTHING, mode="nearest") - baseline


def _local_median(values: np.ndarray) -> np.ndarray:
    n_blocks = max(1, len(values) // _NOISE_BLOCK)
    blocks = values[: len(values) // n_blocks * n_blocks].reshape(n_blocks, -1)
    centres = (np.arange(n_blocks) + 0.5) * blocks.shape[1]
    return np.interp(np.arange(len(values)), centres, np.median(blocks, axis=1))


def _local_noise(values: np.ndarray) -> np.ndarray:
    """A robust standard deviation of the fine detail around each step."""
    detail = values - gaussian_filter1d(values, 2 * STEPS_PER_TOLERANCE, mode="nearest")
    noise = _MAD_TO_SD * _local_median(np.abs(detail - _local_median(detail)))
    # Exports that zero the background have no noise to measure.
    return np.maximum(noise, 1e-5 * np.abs(values).max())


def pick_peaks(values: np.ndarray, at_least: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The steps at which peaks stand out of the noise, and each one's ratio to it.

    If fewer than `at_least` do, the clearest of the other maxima make up the number.
    """
    steps, properties = find_peaks(
        values, distance=STEPS_PER_TOLERANCE, prominence=0, wlen=2 * _BASELINE_REACH + 1
    )
    # The baseline runs under the noise, so heights count from the middle of the noise.
    heights = (values - _local_median(values))[steps]
    signal_to_noise = np.minimum(properties["prominences"], heights) / _local_noise(values)[steps]
    kept = signal_to_noise >= _MIN_SIGNAL_TO_NOISE
    kept[np.argsort(-signal_to_noise, kind="stable")[:at_least]] = True
    return steps[kept], signal_to_noise[kept]
