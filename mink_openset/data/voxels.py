"""A batch's voxels, and the geometry of the points in and around each."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numba import prange

from mink_openset.jit import parallel, serial
from mink_openset.sparse.grid import Grid, sum_rows
from mink_openset.sparse.maps import KernelMaps

DEPTH = 4


class Voxels:
    """Lengths here are in finest voxels."""

    def __init__(self, xyz: np.ndarray, sizes: Sequence[int], voxel_size: float) -> None:
        self.positions = xyz / np.float32(voxel_size)
        self.grid = Grid(self.positions, sizes, DEPTH)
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
        """The count, the mean z and the covariance (xx, yy, zz, xy, xz, yz) of the points in the
        3×3×3 voxels around each voxel of `level`."""
        own, pairs = self._moments, self.maps.get(level, 3)
        if level:
            own = sum_rows(own, self.rows(level), pairs.rows)
        found = _neighbourhoods(own, pairs.source, pairs.target, pairs.spans, pairs.target_tiles)
        return found[0], found[1], found[2:]

    @cached_property
    def _moments(self) -> np.ndarray:
        return _moments(self.positions, self.grid.point_rows[0], self.grid.size(0))


@serial
def _moments(xyz: np.ndarray, rows: np.ndarray, voxels: int) -> np.ndarray:
    sums = np.zeros((voxels, 10))
    for i, row in enumerate(rows):
        x, y, z = np.float64(xyz[i, 0]), np.float64(xyz[i, 1]), np.float64(xyz[i, 2])
        for c, value in enumerate((1.0, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z)):
            sums[row, c] += value
    return sums


@parallel
def _neighbourhoods(
    own: np.ndarray, source: np.ndarray, target: np.ndarray, spans: np.ndarray, tiles: np.ndarray
) -> np.ndarray:
    found = np.empty((8, len(own)), np.float32)
    for tile in prange(len(tiles) - 1):
        top = tiles[tile]
        sums = np.zeros((tiles[tile + 1] - top, 10))
        for offset in range(len(spans)):
            for pair in range(spans[offset, tile], spans[offset, tile + 1]):
                here, there = np.uint32(target[pair] - top), np.uint32(source[pair])
                for c in range(10):
                    sums[here, c] += own[there, c]
        for row in range(len(sums)):
            share = 1 / sums[row, 0]
            x, y, z = sums[row, 1] * share, sums[row, 2] * share, sums[row, 3] * share
            found[0, top + row], found[1, top + row] = sums[row, 0], z
            for c, product in enumerate((x * x, y * y, z * z, x * y, x * z, y * z)):
                found[2 + c, top + row] = sums[row, 4 + c] * share - product
    return found
