"""Decision trees on features that were cut into bins once, so that no node sorts anything."""

import numpy as np

from alois.core.parallel.kernels import kernel

BINS = 64
_BLOCK = 2048  # features


def binned(features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features x rows of bin numbers, with each feature's lowest value and its width of a bin."""
    low = features.min(axis=0)
    width = np.maximum((features.max(axis=0) - low) / (BINS - 1), 1e-12)
    bins = np.empty(features.shape[::-1], np.uint8)
    for part in (slice(start, start + _BLOCK) for start in range(0, len(bins), _BLOCK)):
        bins[part] = np.rint((features[:, part] - low[part]) / width[part]).T
    return bins, low, width


@kernel
def grow_tree(
    bins: np.ndarray,
    rows: np.ndarray,
    output: np.ndarray,
    value: np.ndarray,
    n_outputs: int,
    pool: np.ndarray,
    tries: int,
    smallest_split: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each node's feature, cut (in bins), two children and mean. A leaf is its own children.

    A row's target is `value` in its `output` and zero in the others, so that least squares is
    Gini's rule for classes. A node tries features drawn from `pool`. `rows` is reordered.
    """
    np.random.seed(seed)  # Numba keeps one state for each thread
    most = 2 * len(rows)
    feature, cut = np.zeros(most, np.int32), np.zeros(most, np.float32)
    children, means = np.zeros((most, 2), np.int32), np.zeros((most, n_outputs), np.float32)
    first, last = np.zeros(most, np.int64), np.zeros(most, np.int64)
    sums, counts = np.zeros((BINS, n_outputs)), np.zeros(BINS, np.int64)
    total, left = np.zeros(n_outputs), np.zeros(n_outputs)
    node, nodes, last[0] = 0, 1, len(rows)
    while node < nodes:
        own, pure = rows[first[node] : last[node]], True
        total[:] = 0
        for row in own:
            total[output[row]] += value[row]
            pure &= output[row] == output[own[0]] and value[row] == value[own[0]]
        for k in range(n_outputs):
            means[node, k] = total[k] / len(own)
        children[node, 0] = children[node, 1] = node
        best = -1.0
        for attempt in range(0 if pure or len(own) < smallest_split else 4 * tries + 8):
            if attempt >= tries and best >= 0:
                break
            candidate = pool[np.random.randint(len(pool))]
            column, lowest, highest = bins[candidate], BINS, 0
            for row in own:
                place = int(column[row])
                sums[place, output[row]] += value[row]
                counts[place] += 1
                lowest, highest = min(lowest, place), max(highest, place)
            left[:] = 0
            below, previous = 0, 0
            for place in range(lowest, highest + 1):
                if not counts[place]:
                    continue
                near, far = 0.0, 0.0
                for k in range(n_outputs):
                    near += left[k] ** 2
                    far += (total[k] - left[k]) ** 2
                    left[k] += sums[place, k]
                    sums[place, k] = 0
                fit = near / max(below, 1) + far / (len(own) - below)
                if below > 0 and fit > best:
                    best, feature[node], cut[node] = fit, candidate, (previous + place) / 2
                below, previous = below + counts[place], place
                counts[place] = 0
        if best >= 0:
            middle = 0
            for i in range(len(own)):
                if bins[feature[node], own[i]] <= cut[node]:
                    own[i], own[middle] = own[middle], own[i]
                    middle += 1
            children[node, 0], children[node, 1] = nodes, nodes + 1
            first[nodes], last[nodes + 1] = first[node], last[node]
            last[nodes] = first[nodes + 1] = first[node] + middle
            nodes += 2
        node += 1
    return feature[:nodes], cut[:nodes], children[:nodes], means[:nodes]
