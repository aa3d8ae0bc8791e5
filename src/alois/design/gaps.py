"""Missing values that go with an outcome. A learner can read a gap from the value that fills it."""

from typing import NamedTuple

import numpy as np

from alois.stats.correlation import correlation_t_test_p, unit_columns
from alois.stats.significance import ALPHA

GAPS = "which values are missing"  # the name of the confounder
# Of the outcome's variance. With more, too few people are left to compare once it is allowed for.
_MAX_R_SQUARED = 0.5
_MAX_PATTERNS = 10  # the share of a person's gaps stands for the rest


class Gaps(NamedTuple):
    """The patterns of gaps that go with an outcome beyond chance."""

    terms: np.ndarray  # standardised, as samples by patterns
    giveaways: np.ndarray  # a mask of the features whose gaps nearly tell the outcome


def gaps_that_follow(outcome: np.ndarray, missing: np.ndarray) -> Gaps:
    """Test each feature's gaps, and each sample's share of gaps, with Bonferroni's correction.

    `outcome` is samples by outputs, and `missing` is a mask of samples by features.
    """
    gapped, giveaways = missing.any(axis=0), np.zeros(missing.shape[1], bool)
    if not gapped.any() or len(missing) < 3:
        return Gaps(np.zeros((len(missing), 0)), giveaways)
    patterns = np.c_[missing[:, gapped], missing[:, gapped].mean(axis=1, dtype=np.float32)]
    r = np.abs(unit_columns(outcome).T @ unit_columns(patterns)).max(axis=0)
    follows = correlation_t_test_p(r, np.array(len(missing) - 2)) < ALPHA / len(r)
    giveaways[gapped] = (follows & (r**2 > _MAX_R_SQUARED))[:-1]
    chosen = [n for n in np.argsort(-r[:-1])[:_MAX_PATTERNS] if follows[n]]
    chosen += [-1] * bool(follows[-1])
    return Gaps(unit_columns(patterns[:, chosen]) * np.sqrt(len(missing)), giveaways)
