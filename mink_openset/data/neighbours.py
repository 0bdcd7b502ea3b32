"""Which points of a cloud are near each other, and which are far apart."""

import numpy as np
import scipy

from mink_openset.jit import serial


def k_nearest(points: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """(queries, k) rows of `points`, the nearest first. Too few points repeat the farthest."""
    tree = scipy.spatial.KDTree(points, balanced_tree=False, compact_nodes=False)
    return tree.query(queries, np.arange(1, k + 1).clip(max=len(points)))[1]


@serial
def farthest(points: np.ndarray, count: int) -> np.ndarray:
    """Farthest-point sampling, from the first point."""
    chosen, gaps = np.zeros(count, np.int64), np.full(len(points), np.inf, np.float32)
    x, y, z = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    for number in range(1, count):
        u, v, w = x[chosen[number - 1]], y[chosen[number - 1]], z[chosen[number - 1]]
        for i in range(len(points)):
            gaps[i] = min(gaps[i], (x[i] - u) ** 2 + (y[i] - v) ** 2 + (z[i] - w) ** 2)
        chosen[number] = gaps.argmax()
    return chosen
