"""The principal components from which factors start."""

import numpy as np
import pytest

from alois.sparse_fa.proposals import Spectrum


@pytest.mark.parametrize("shape", [(450, 12_000), (300, 2000)])
@pytest.mark.parametrize("planted", [0, 5])
def test_weak_factors_rise_above_the_noise_of_many_features(shape, planted):
    rng = np.random.default_rng(0)
    matrix, (people, features) = rng.standard_normal(shape, np.float32), shape
    # Below a variance of sqrt(features / people), no component can show a factor.
    loadings = np.eye(planted, 40) * np.sqrt(2.5 * np.sqrt(features / people))
    matrix[:, :40] += rng.standard_normal((people, planted)) @ loadings @ rotation(40, rng)
    assert Spectrum.of(matrix, 40).above_noise == planted


def rotation(size, rng):
    return np.linalg.qr(rng.standard_normal((size, size)))[0]
