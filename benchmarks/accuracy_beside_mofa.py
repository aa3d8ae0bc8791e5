"""Modules planted in real views: how many alois and MOFA recover from the same tables."""

import numpy as np
import pandas as pd

import alois
from alois.stats.correlation import match_components
from benchmarks.accuracy_spike_in import PAIRS, spiked
from benchmarks.measure import Figure
from benchmarks.mofa import mofa_scores

SEED, MOFA_RANK, RECOVERED = 601, 30, 0.8


def figures():
    for signal in 0.3, 0.24:
        runs = (_recovered(pair, signal, SEED + number) for number, pair in enumerate(PAIRS))
        counts = pd.DataFrame(runs).sum()
        name = f"Signal {signal}: planted modules recovered, of {4 * len(PAIRS)}"
        yield Figure(name, counts["ours"], f"MOFA {counts['peer']}")


def _recovered(pair, signal, seed):
    views, truth, _ = spiked(pair, signal, seed)
    result = alois.modules(views, orientation="people-in-rows")
    scores = {
        "ours": result.scores.set_index("sample").reindex(truth.index).to_numpy(),
        "peer": mofa_scores(views, MOFA_RANK),
    }
    return {
        name: (np.abs(match_components(truth.T.to_numpy(), own.T)[1]) >= RECOVERED).sum()
        for name, own in scores.items()
    }
