"""Read counts under a negative binomial: their dispersion, and what depth does to their logs."""

import numpy as np
from scipy import special

_DISPERSION_RANGE = 0.01, 1.0  # squared biological coefficients of variation that are believed
_LOG_MEANS = np.linspace(-8, 6, 29)  # log2 of a feature's mean count at the typical depth
_LOG_DEPTHS = np.linspace(-7, 4, 23)  # log2 of a person's depth
_COUNTS = np.arange(8000)  # the support over which expectations are summed


def dispersion(scaled: np.ndarray, depths: np.ndarray) -> float:
    """The median moment estimate of phi in Var = mu + phi mu^2, from depth-scaled counts."""
    means = np.nanmean(scaled, axis=0)
    expressed = means >= min(10, np.quantile(means, 0.75))
    expressed &= means > 0
    excess = np.nanvar(scaled[:, expressed], axis=0) - means[expressed] * np.mean(1 / depths)
    return float(np.clip(np.median(excess / means[expressed] ** 2), *_DISPERSION_RANGE))


def pseudocount(dispersion: float) -> float:
    """The offset 1 / (4 phi), with which log(x + offset) nearly stabilises the variance."""
    return 1 / (4 * dispersion)


def depth_bias(means: np.ndarray, levels: np.ndarray, offset: float) -> np.ndarray:
    """People by features: how far a shifted log is expected to lie from that at typical depth.

    Dividing by depth equals the means of counts, but not of their logs: a shallow library has more
    zeros. Left in, that difference would tie any two count views of one sample together.
    """
    size = 4 * offset  # of the negative binomial: one over the dispersion
    log_coefficient = (
        special.gammaln(_COUNTS + size) - special.gammaln(_COUNTS + 1) - special.gammaln(size)
    )
    table = np.empty((len(_LOG_DEPTHS), len(_LOG_MEANS)))
    for row, level in zip(table, _LOG_DEPTHS, strict=True):
        mean = np.exp2(_LOG_MEANS + level)[:, None]
        probability = np.exp(
            log_coefficient - size * np.log1p(mean / size) - _COUNTS * np.log1p(size / mean)
        )
        row[:] = probability @ np.log2(_COUNTS / 2**level + offset) / probability.sum(axis=1)
    table -= table[_LOG_DEPTHS == 0]
    by_person = np.array([np.interp(levels, _LOG_DEPTHS, column) for column in table.T]).T
    logs = np.log2(np.maximum(means, 2.0 ** _LOG_MEANS[0]))
    # Past the table, counting noise and its bias fall as one over the mean.
    decay = np.exp2(np.minimum(_LOG_MEANS[-1] - logs, 0))
    bias = np.empty((len(levels), len(means)), np.float32)
    for person, person_bias in enumerate(by_person):
        bias[person] = np.interp(logs, _LOG_MEANS, person_bias) * decay
    return bias
