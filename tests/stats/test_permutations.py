from collections import Counter

import numpy as np
import pytest
from scipy import stats

from alois.stats.permutations import PermutationScheme


@pytest.mark.parametrize(
    ("blocks", "clusters", "ways"),
    [
        (None, None, 120),
        ([0, 1, 0, 1, 1], None, 2 * 6),
        (None, [0, 1, 2, 0, 1], 2 * 2 * 2),
        ([0, 0, 1, 1, 1], [0, 1, 2, 0, 1], 2),
    ],
)
def test_every_allowed_order_is_equally_likely_and_no_other_occurs(blocks, clusters, ways):
    blocks, clusters = (None if part is None else np.array(part) for part in (blocks, clusters))
    orders = PermutationScheme(5, blocks, clusters).null(
        lambda o: o, 3000, np.random.default_rng(0), 700
    )
    assert (np.sort(orders) == np.arange(5)).all()
    counts = Counter(map(tuple, orders))
    assert (len(counts), len(orders)) == (ways, 3000)
    assert stats.chisquare(list(counts.values())).pvalue > 0.001
    if blocks is not None:
        assert (blocks[orders] == blocks).all()
    if clusters is not None:
        assert (clusters[orders[:, 0]] == clusters[orders[:, 3]]).all()
