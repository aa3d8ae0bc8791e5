"""The F test for lack of fit: whether groups differ by more than a curve through them explains."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

_FEATURES = 200  # are plenty to judge by
_ALPHA = 1e-4  # over all features, since a false alarm spends degrees of freedom
_MIN_GROUP_MEAN = 4  # people


def lacks_smooth_fit(levels: np.ndarray, values: np.ndarray) -> bool:
    """Whether the means of some columns of `values`, by level, leave a quadratic in the level.

    The test is on ranks, with a Bonferroni correction, and its pure error is that within levels.
    """
    known = ~np.isnan(levels)
    distinct, groups = np.unique(levels[known], return_inverse=True)
    people, count = len(groups), len(distinct)
    if count < 4 or people < _MIN_GROUP_MEAN * count:
        return False
    ranks = pd.DataFrame(values[known, :: 1 + values.shape[1] // _FEATURES]).rank(pct=True)
    ranks = ranks.loc[:, (ranks.count() > people / 2) & (ranks.nunique() > count)].fillna(0.5)
    means = ranks.groupby(groups).transform("mean").to_numpy()
    curve = np.vander(levels[known] - distinct.mean(), 3)
    misfit = ((means - curve @ np.linalg.lstsq(curve, means)[0]) ** 2).sum(axis=0)
    error = ((ranks.to_numpy() - means) ** 2).sum(axis=0)
    p = fdtrc(count - 3, people - count, misfit / (count - 3) / (error / (people - count)))
    return bool((p < _ALPHA / max(len(p), 1)).any())
