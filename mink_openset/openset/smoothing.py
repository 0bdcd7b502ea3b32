"""Scores shared among neighbours, since a thing is unknown as a whole."""

import numpy as np
from torch import Tensor

from mink_openset.data.floors import touching
from mink_openset.data.voxels import Voxels

LEVEL, ROUNDS = 2, 6  # So a score reaches 28 voxels at most, which is inside a tile's margin.
SOFTNESS = 3  # τ, in log-odds


def smoothed(scores: Tensor, voxels: Voxels) -> Tensor:
    """The mean of each point's score and a soft maximum of the scores around it.

    That is τ log(mean of exp(score / τ)), with the mean taken ROUNDS times over cells that touch.
    A plain mean would let the flat side of a thing outvote its telling corners.
    """
    cells, around = touching(voxels, LEVEL)
    rows = cells.take(voxels.tensor(voxels.grid.point_rows[LEVEL]).numpy(force=True))
    heat = (scores.double() / SOFTNESS).exp().numpy(force=True)
    means, neighbours = np.bincount(rows, heat) / np.bincount(rows), np.bincount(around.target)
    for _ in range(ROUNDS):
        means = np.bincount(around.target, means.take(around.source)) / neighbours
    return (scores + scores.new_tensor((SOFTNESS * np.log(means)).take(rows))) / 2
