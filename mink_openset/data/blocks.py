"""The papers' blocks: upright square columns of a scene, each with a fixed number of points."""

from collections.abc import Iterator

import numpy as np

from mink_openset.data.cells import group, members


def column(xyz: np.ndarray, centre: int, width: float) -> np.ndarray:
    """The rows in the one around a point."""
    x, y, _ = xyz[centre]
    return np.flatnonzero((abs(xyz[:, 0] - x) <= width / 2) & (abs(xyz[:, 1] - y) <= width / 2))


def blocks(xyz: np.ndarray, width: float, points: int) -> Iterator[tuple[np.ndarray, int]]:
    """The rows of each, and how many of those are its own; every point is one block's own.

    A crowded column is dealt out at random. Its last block is filled up from its first, so that
    all are as dense as those of training.
    """
    shuffled = np.random.default_rng(0).permutation(len(xyz))
    cells = group(np.ascontiguousarray(xyz[shuffled].T * [[1.0], [1], [0]]), width)[0]
    for rows in map(shuffled.take, members(cells)):
        for start in range(0, len(rows), points):
            places = np.arange(start, start + min(points, len(rows)))
            yield rows.take(places, mode="wrap"), min(points, len(rows) - start)
