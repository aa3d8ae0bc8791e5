"""Modules planted in real views: how many alois and MOFA recover from the same tables."""

import numpy as np
import pandas as pd

import alois
from alois.stats.correlation import match_components
from benchmarks.accuracy_spike_in import PAIRS, spiked
from benchmarks.measure import Figure
from benchmarks.mofa import mofa_scores

SIGNAL, SEED, MOFA_RANK, RECOVERED = 0.3, 601, 30, 0.8


def figures():
    runs = (_recovered(pair, SEED + number) for number, pair in enumerate(PAIRS))
    counts = pd.DataFrame(runs).sum()
    name = f"Signal {SIGNAL}: planted modules recovered, of {4 * len(PAIRS)}"
    yield Figure(name, counts["ours"], f"MOFA {counts['peer']}")


def _recovered(pair, seed):
    views, truth, _ = spiked(pair, SIGNAL, seed)
    result = alois.modules(views, orientation="people-in-rows")
    scores = {
        "ours": result.scores.set_index("sample").reindex(truth.index).to_numpy(),
        "peer": mofa_scores(views, MOFA_RANK),
    }
    return {
        name: (np.abs(match_components(truth.T.to_numpy(), own.T)[1]) >= RECOVERED).sum()
        for name, own in scores.items()
    }
