"""Scores shared among neighbours, since a thing is unknown as a whole."""

import numpy as np
from torch import Tensor

from mink_openset.data.floors import touching
from mink_openset.data.voxels import Voxels
from mink_openset.jit import serial
from mink_openset.sparse.cpu.maps import KernelMaps

LEVEL, ROUNDS = 2, 6  # So a score reaches 28 voxels at most, which is inside a tile's margin.
SOFTNESS = 3  # τ, in log-odds


def smoothed(scores: Tensor, voxels: Voxels) -> Tensor:
    """The mean of each point's score and a soft maximum of the scores around it.

    That is τ log(mean of exp(score / τ)), with the mean taken ROUNDS times over cells that touch.
    A plain mean would let the flat side of a thing outvote its telling corners.
    """
    rows = voxels.tensor(voxels.grid.point_rows[LEVEL]).numpy(force=True)
    if isinstance(voxels.maps, KernelMaps):
        around = voxels.maps.get(LEVEL, 3)
    else:
        cells, around = touching(voxels, LEVEL)
        rows = cells.take(rows)
    heat = (scores / SOFTNESS).clamp(-80, 70).exp().numpy(force=True)  # within float32
    means = _spread(heat, rows, voxels.grid.size(LEVEL), around.source, around.target)
    return (scores + scores.new_tensor((SOFTNESS * np.log(means)).take(rows))) / 2


@serial
def _spread(
    values: np.ndarray, rows: np.ndarray, cells: int, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    sums, counts, neighbours = np.zeros((3, cells))
    for i, row in enumerate(rows):
        sums[row] += values[i]
        counts[row] += 1
    for here in target:
        neighbours[here] += 1
    means = sums / counts
    for _ in range(ROUNDS):
        sums[:] = 0
        for pair in range(len(source)):
            sums[np.uint32(target[pair])] += means[np.uint32(source[pair])]
        means = sums / neighbours
    return means.astype(np.float32)
