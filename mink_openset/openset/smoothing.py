"""Scores shared among neighbours, since a thing is unknown as a whole."""

import numpy as np
from torch import Tensor

from mink_openset.data.voxels import Voxels
from mink_openset.jit import serial
from mink_openset.sparse.cpu.maps import KernelMaps
from mink_openset.sparse.grid import Grid

LEVEL, ROUNDS = 1, 12
ACROSS = 0.2  # the weight of a neighbour that is of another predicted class


def smoothed(scores: Tensor, classes: Tensor, voxels: Voxels) -> Tensor:
    """Each point's score rises to the mean around it, or falls half of the way.

    That mean spreads over cells two voxels wide, and reaches no farther than a tile's margin.
    """
    count, maps = voxels.grid.size(LEVEL), voxels.maps
    if isinstance(maps, KernelMaps):
        pairs, rows = maps.get(LEVEL, 3), voxels.grid.point_rows[LEVEL]
    else:
        cells = voxels.grid.coordinates(LEVEL)
        grid = Grid(cells[:, 1:], np.bincount(cells[:, 0]).tolist(), depth=0)
        pairs, rows = KernelMaps(grid).get(0, 3), voxels.tensor(voxels.grid.point_rows[LEVEL])
        rows = grid.point_rows[0][rows.numpy(force=True)]
    values, kinds = scores.numpy(force=True), classes.numpy(force=True)
    return scores.new_tensor(_spread(values, kinds, rows, count, pairs.source, pairs.target))


@serial
def _spread(
    scores: np.ndarray,
    classes: np.ndarray,
    rows: np.ndarray,
    cells: int,
    source: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    means, counts, kinds = (
        np.zeros(cells, np.float32),
        np.zeros(cells, np.float32),
        np.zeros(cells, np.int64),
    )
    for i, row in enumerate(rows):
        means[row] += scores[i]
        counts[row] += 1
        kinds[row] = max(kinds[row], classes[i])  # Whatever the order of the points.
    means /= counts
    weights, totals = np.empty(len(source), np.float32), np.zeros(cells, np.float32)
    for pair, here in enumerate(target):
        weights[pair] = 1 if kinds[here] == kinds[source[pair]] else ACROSS
        totals[here] += weights[pair]
    for _ in range(ROUNDS):
        sums = np.zeros(cells, np.float32)
        for pair in range(len(source)):
            sums[np.uint32(target[pair])] += weights[pair] * means[np.uint32(source[pair])]
        means = sums / totals
    found = np.empty_like(scores)
    for i, row in enumerate(rows):
        found[i] = max(means[row], (means[row] + scores[i]) / 2)
    return found
