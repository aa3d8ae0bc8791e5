"""Read counts under a negative binomial: their dispersion, and what depth does to their logs."""

import numpy as np
from scipy import special

_DISPERSIONS = 0.01, 1.0  # squared biological coefficients of variation that are believed
_LOG_MEANS = np.linspace(-8, 6, 29)  # log2 of a feature's mean count at the typical depth
_LEVELS = np.linspace(-7, 4, 23)  # log2 of a person's depth
_COUNTS = np.arange(8000)


def dispersion(scaled: np.ndarray, depths: np.ndarray) -> float:
    """The median of the features' moment estimates, from counts that were divided by depth."""
    means = np.nanmean(scaled, axis=0)
    seen = means >= min(10, np.quantile(means, 0.75))
    seen &= means > 0
    excess = np.nanvar(scaled[:, seen], axis=0) - means[seen] * np.mean(1 / depths)
    return float(np.clip(np.median(excess / means[seen] ** 2), *_DISPERSIONS))


def pseudocount(dispersion: float) -> float:
    """log(x + 1/(4 dispersion)) is close to the exact stabilising transform of the variance."""
    return 1 / (4 * dispersion)


def depth_bias(means: np.ndarray, levels: np.ndarray, offset: float) -> np.ndarray:
    """People by features: how far a shifted log is expected to lie from that at typical depth.

    Dividing by depth equals the means of counts, but not of their logs: a shallow library has more
    zeros. Left in, that difference would tie any two count views of one sample together.
    """
    size = 4 * offset  # of the negative binomial: one over the dispersion
    ways = special.gammaln(_COUNTS + size) - special.gammaln(_COUNTS + 1) - special.gammaln(size)
    table = np.empty((len(_LEVELS), len(_LOG_MEANS)))
    for row, level in zip(table, _LEVELS, strict=True):
        mean = np.exp2(_LOG_MEANS + level)[:, None]
        chance = np.exp(ways - size * np.log1p(mean / size) - _COUNTS * np.log1p(size / mean))
        row[:] = chance @ np.log2(_COUNTS / 2**level + offset) / chance.sum(axis=1)
    table -= table[_LEVELS == 0]
    by_person = np.array([np.interp(levels, _LEVELS, column) for column in table.T]).T
    logs = np.log2(np.maximum(means, 2.0 ** _LOG_MEANS[0]))
    # Past the table, counting noise and its bias fall as one over the mean.
    fading = np.exp2(np.minimum(_LOG_MEANS[-1] - logs, 0))
    bias = np.empty((len(levels), len(means)), np.float32)
    for person, own in enumerate(by_person):
        bias[person] = np.interp(logs, _LOG_MEANS, own) * fading
    return bias
