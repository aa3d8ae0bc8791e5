"""Decision trees on features that were cut into bins once, so that no node sorts anything."""

import numpy as np

from alois.core.parallel.kernels import kernel

BINS = 64  # few enough for a byte, and for a quick scan of every cut
_BLOCK = 2048  # features that are binned at once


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
    mtry: int,
    min_split: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each node's feature, cut (in bins), two children and mean. A leaf is its own children.

    A row's target is `value` in its `output` and zero in the others, so that least squares is
    Gini's rule for classes. A node tries features drawn from `pool`. `rows` is reordered.
    """
    np.random.seed(seed)  # Numba keeps one state for each thread
    max_nodes = 2 * len(rows)
    feature, cut = np.zeros(max_nodes, np.int32), np.zeros(max_nodes, np.float32)
    children, means = (
        np.zeros((max_nodes, 2), np.int32),
        np.zeros((max_nodes, n_outputs), np.float32),
    )
    first, last = np.zeros(max_nodes, np.int64), np.zeros(max_nodes, np.int64)
    sums, counts = np.zeros((BINS, n_outputs)), np.zeros(BINS, np.int64)
    total, left = np.zeros(n_outputs), np.zeros(n_outputs)
    node, nodes, last[0] = 0, 1, len(rows)
    while node < nodes:
        node_rows, pure = rows[first[node] : last[node]], True
        total[:] = 0
        for row in node_rows:
            total[output[row]] += value[row]
            pure &= output[row] == output[node_rows[0]] and value[row] == value[node_rows[0]]
        for k in range(n_outputs):
            means[node, k] = total[k] / len(node_rows)
        children[node, 0] = children[node, 1] = node
        best = -1.0
        for attempt in range(0 if pure or len(node_rows) < min_split else 4 * mtry + 8):
            if attempt >= mtry and best >= 0:
                break
            candidate = pool[np.random.randint(len(pool))]
            column, lowest, highest = bins[candidate], BINS, 0
            for row in node_rows:
                level = int(column[row])
                sums[level, output[row]] += value[row]
                counts[level] += 1
                lowest, highest = min(lowest, level), max(highest, level)
            left[:] = 0
            below, previous = 0, 0
            for level in range(lowest, highest + 1):
                if not counts[level]:
                    continue
                left_squares, right_squares = 0.0, 0.0
                for k in range(n_outputs):
                    left_squares += left[k] ** 2
                    right_squares += (total[k] - left[k]) ** 2
                    left[k] += sums[level, k]
                    sums[level, k] = 0
                criterion = left_squares / max(below, 1) + right_squares / (len(node_rows) - below)
                if below > 0 and criterion > best:
                    best, feature[node], cut[node] = criterion, candidate, (previous + level) / 2
                below, previous = below + counts[level], level
                counts[level] = 0
        if best >= 0:
            middle = 0
            for i in range(len(node_rows)):
                if bins[feature[node], node_rows[i]] <= cut[node]:
                    node_rows[i], node_rows[middle] = node_rows[middle], node_rows[i]
                    middle += 1
            children[node, 0], children[node, 1] = nodes, nodes + 1
            first[nodes], last[nodes + 1] = first[node], last[node]
            last[nodes] = first[nodes + 1] = first[node] + middle
            nodes += 2
        node += 1
    return feature[:nodes], cut[:nodes], children[:nodes], means[:nodes]
