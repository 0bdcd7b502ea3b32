"""Voxels seen from above: their columns, and the surface that the lowest of them form."""

import numpy as np

from mink_openset.data.voxels import Voxels
from mink_openset.jit import serial
from mink_openset.sparse.cpu.maps import KernelMap, KernelMaps
from mink_openset.sparse.grid import Grid

TOLERANCES = 1.0, 0.3, 0.1  # For each round of the fit, in column widths.


def touching(voxels: Voxels, level: int, flat: bool = False) -> tuple[np.ndarray, KernelMap]:
    """The cell of each voxel of `level`, and the pairs of cells that touch, on the CPU. Flat cells
    are columns."""
    cells = voxels.grid.coordinates(level)
    grid = Grid(cells[:, 1:] * (1, 1, not flat), np.bincount(cells[:, 0]).tolist(), depth=0)
    return grid.point_rows[0], KernelMaps(grid).get(0, 3)


@serial
def over_the_floor(
    xyz: np.ndarray, columns: np.ndarray, source: np.ndarray, target: np.ndarray, width: int
) -> np.ndarray:
    """Each position's height over a plane through the lowest ones of the 3×3 columns around it.

    A column may end in a treetop. So the plane starts level with the lowest of all, and each round
    of least squares gives less weight to what lies above it.
    """
    lowest = np.full((columns.max() + 1, 3), np.inf)
    for i, column in enumerate(columns):
        if xyz[i, 2] < lowest[column, 2]:
            for axis in range(3):
                lowest[column, axis] = xyz[i, axis]
    planes = np.zeros((len(lowest), 3))  # slope in x, slope in y, height; about the lowest position
    for pair, here in enumerate(target):
        planes[here, 2] = min(planes[here, 2], lowest[source[pair], 2] - lowest[here, 2])

    for tolerance in TOLERANCES:
        sums = np.zeros((len(lowest), 9))
        for pair, here in enumerate(target):
            there = source[pair]
            x, y = lowest[there, 0] - lowest[here, 0], lowest[there, 1] - lowest[here, 1]
            z = lowest[there, 2] - lowest[here, 2]
            above = max(z - planes[here, 0] * x - planes[here, 1] * y - planes[here, 2], 0)
            weight = 1 / (1 + (above / (tolerance * width)) ** 2) ** 2
            for k, term in enumerate((1.0, x, y, z, x * x, y * y, x * y, x * z, y * z)):
                sums[here, k] += weight * term
        for here in range(len(lowest)):
            s, share, ridge = sums[here], 1 / sums[here, 0], 0.01 * width**2
            x, y, z = s[1] * share, s[2] * share, s[3] * share
            xx, yy = s[4] * share - x * x + ridge, s[5] * share - y * y + ridge
            xy, xz, yz = s[6] * share - x * y, s[7] * share - x * z, s[8] * share - y * z
            determinant = xx * yy - xy * xy
            a, b = (xz * yy - yz * xy) / determinant, (yz * xx - xz * xy) / determinant
            planes[here, 0], planes[here, 1], planes[here, 2] = a, b, z - a * x - b * y

    heights = np.empty(len(xyz), np.float32)
    for i, here in enumerate(columns):
        x, y = xyz[i, 0] - lowest[here, 0], xyz[i, 1] - lowest[here, 1]
        floor = lowest[here, 2] + planes[here, 0] * x + planes[here, 1] * y + planes[here, 2]
        heights[i] = xyz[i, 2] - floor
    return heights
