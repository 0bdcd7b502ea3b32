"""A batch's voxels, and the geometry of the points in and around each."""

from collections.abc import Sequence
from functools import cached_property

import numba
import numpy as np

from mink_openset.sparse.grid import Grid
from mink_openset.sparse.maps import KernelMaps

DEPTH = 4


class Voxels:
    """Lengths here are in finest voxels."""

    def __init__(self, xyz: np.ndarray, sizes: Sequence[int], voxel_size: float) -> None:
        self.positions = xyz / np.float32(voxel_size)
        self.grid = Grid(np.floor(self.positions), sizes, DEPTH)
        self.maps = KernelMaps(self.grid)

    @cached_property
    def centroids(self) -> np.ndarray:
        """(finest voxels, 3)."""
        return self._moments[:, 1:4] / self._moments[:, :1]

    def rows(self, level: int) -> np.ndarray:
        """The voxel of `level` that holds each finest voxel."""
        rows = np.arange(self.grid.size(0))
        for grouping in self.grid.levels[1 : level + 1]:
            rows = grouping.parent[rows]
        return rows

    def neighbourhoods(self, level: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The count, the mean and the covariance (xx, yy, zz, xy, xz, yz) of the points in the
        3×3×3 voxels around each voxel of `level`."""
        own, pairs = self._moments, self.maps.get(level, 3)
        if level:
            own = _sum_rows(own, np.arange(len(own)), self.rows(level), pairs.rows)
        sums = _sum_rows(own, pairs.source, pairs.target, pairs.rows).T.copy()
        means = sums[1:4] / sums[0]
        return (
            sums[0],
            means,
            sums[4:] / sums[0] - means[[0, 1, 2, 0, 0, 1]] * means[[0, 1, 2, 1, 2, 2]],
        )

    @cached_property
    def _moments(self) -> np.ndarray:
        return _moments(self.positions, self.grid.point_rows[0], self.grid.size(0))


@numba.njit(cache=True)
def _moments(xyz: np.ndarray, rows: np.ndarray, voxels: int) -> np.ndarray:
    sums = np.zeros((voxels, 10))
    for i, row in enumerate(rows):
        x, y, z = np.float64(xyz[i, 0]), np.float64(xyz[i, 1]), np.float64(xyz[i, 2])
        for c, value in enumerate((1.0, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z)):
            sums[row, c] += value
    return sums


@numba.njit(cache=True)
def _sum_rows(values: np.ndarray, source: np.ndarray, target: np.ndarray, rows: int) -> np.ndarray:
    sums = np.zeros((rows, 10))
    for pair in range(len(source)):
        for c in range(10):
            sums[target[pair], c] += values[source[pair], c]
    return sums
