"""Peak votes against one scikit-learn neighbour search a peak."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

import alois
from alois.simulate.spectra import simulate_spectra
from benchmarks.measure import Figure, seconds, speedup

PEAKS = 299  # of the paper's high-energy spectra
TRAINING, TEST = 42, 18  # its 70/30 split of 60 people


def figures():
    random = np.random.default_rng(0)
    heights = random.lognormal(size=(TRAINING + TEST, PEAKS))
    masses = np.sort(random.uniform(2000, 20_000, PEAKS))
    labels = np.arange(TRAINING) % 3
    for name, metric, k in (("EE-kNN", "exponential", 5), ("Manhattan", "manhattan", 1)):
        yield from _votes(f"{name} on equal masses", masses, heights, labels, metric, k)
    yield from _unequal_lists()


def _votes(name, masses, heights, labels, metric, k):
    """The peer searches each mass once, for all test spectra together."""
    # Masses so far apart that both searches stay within one, and so must agree.
    lists = [np.column_stack([masses * 1e6, row]) for row in heights]

    def ours():
        model = alois.PeakVoteClassifier(metric, n_neighbors=k)
        return model.fit(lists[:TRAINING], labels).votes(lists[TRAINING:])

    def peer():
        votes = np.zeros((TEST, 3))
        for column in heights.T[:, :, None]:
            search = NearestNeighbors(n_neighbors=k).fit(column[:TRAINING])
            nearest = labels[search.kneighbors(column[TRAINING:], return_distance=False)]
            counts = (nearest[..., None] == np.arange(3)).sum(axis=1)
            leaders = counts == counts.max(axis=1, keepdims=True)
            votes += leaders / leaders.sum(axis=1, keepdims=True)
        return votes

    yield Figure(f"{name}: largest gap in votes", np.abs(ours() - peer()).max())
    yield speedup(name, seconds(ours, 7), seconds(peer))


def _unequal_lists():
    cohort = simulate_spectra(replicates=1, peaks=PEAKS)
    lists, labels = list(cohort.spectra.values()), np.arange(TRAINING) % 3
    pool, new = np.vstack(lists[:TRAINING]), np.vstack(lists[TRAINING:])

    def ours():
        alois.PeakVoteClassifier("manhattan").fit(lists[:TRAINING], labels).votes(lists[TRAINING:])

    def peer(queries):
        search = NearestNeighbors(n_neighbors=1, metric="manhattan").fit(pool)
        for query in queries:
            search.kneighbors(query)

    name, mine = "Manhattan on unequal lists, against", seconds(ours, 7)
    yield speedup(f"{name} a search a peak", mine, seconds(lambda: peer(new[:, None]), 1))
    yield speedup(f"{name} one search for all peaks", mine, seconds(lambda: peer([new])))
