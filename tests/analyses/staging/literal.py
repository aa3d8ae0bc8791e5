"""Peak votes as the method is described: slowly, and in arithmetic that cannot overflow."""

from decimal import MAX_EMAX, Decimal, localcontext

import numpy as np


def distance(peak, other, metric):
    dm, di = (abs(Decimal(float(a)) - Decimal(float(b))) for a, b in zip(peak, other, strict=True))
    if metric == "manhattan":
        return dm + di, 0
    # No precision can hold a small intensity beside a huge exponential, so it also breaks ties.
    return ((dm * dm).exp() - 1) ** 2 + di * di, di


def literal_votes(training, labels, spectra, metric, k):
    """Spectra by classes, for classes of one size and peaks at distinct distances."""
    pool = [(peak, label) for peaks, label in zip(training, labels, strict=True) for peak in peaks]
    n_classes = max(labels) + 1
    votes = np.zeros((len(spectra), n_classes))
    with localcontext(Emax=MAX_EMAX):
        for row, peaks in enumerate(spectra):
            for peak in peaks:
                nearest = sorted(pool, key=lambda entry: distance(peak, entry[0], metric))[:k]
                counts = np.bincount([label for _, label in nearest], minlength=n_classes)
                leaders = np.flatnonzero(counts == counts.max())
                if len(leaders) < n_classes:
                    votes[row, leaders] += 1 / len(leaders)
    return votes
