"""A batch's voxels, and the geometry of the points in and around each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from mink_openset.jit import parallel, serial
from mink_openset.sparse import select
from mink_openset.sparse.cpu.maps import KernelMaps
from mink_openset.sparse.grid import Grid, Octree
from mink_openset.sparse.maps import Maps

DEPTH = 4


class Voxels(ABC):
    """Lengths here are in finest voxels."""

    grid: Octree[Any]
    maps: Maps[Any]
    device: torch.device

    def tensor(self, values: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(values).to(self.device, non_blocking=True)

    def mean(self, values: np.ndarray) -> Tensor:
        """Averages (N, C) values of the points over each finest voxel."""
        return (self._sum_points(self.tensor(values)) / self._counts).float()

    @cached_property
    def _counts(self) -> Tensor:
        return self._sum_points(torch.ones(len(self.grid.point_rows[0]), 1, device=self.device))

    def _sum_points(self, values: Tensor) -> Tensor:
        return self._sum_rows(values, self.tensor(self.grid.point_rows[0]), self.grid.size(0))

    @cached_property
    def centroids(self) -> Tensor:
        """(finest voxels, 3)."""
        return self._moments[:, 1:4] / self._moments[:, :1]

    def rows(self, level: int) -> Tensor:
        """The voxel of `level` that holds each finest voxel."""
        rows = torch.arange(self.grid.size(0), device=self.device)
        for grouping in self.grid.levels[1 : level + 1]:
            rows = self.tensor(grouping.parent).index_select(0, rows)
        return rows

    def neighbourhoods(self, level: int) -> tuple[Tensor, Tensor, Tensor]:
        """The count, the mean z and the covariance (xx, yy, zz, xy, xz, yz) of the points in the
        3×3×3 voxels around each voxel of `level`."""
        own = self._moments
        if level:
            own = self._sum_rows(own, self.rows(level), self.grid.size(level))
        found = self._neighbourhoods(own, level)
        return found[0], found[1], found[2:]

    @cached_property
    def _moments(self) -> Tensor:
        return self._measure()

    @abstractmethod
    def _measure(self) -> Tensor:
        """(finest voxels, 10) float64 sums of 1, x, y, z, xx, yy, zz, xy, xz and yz."""

    @abstractmethod
    def _neighbourhoods(self, moments: Tensor, level: int) -> Tensor:
        """(8, voxels) float32."""

    @abstractmethod
    def _sum_rows(self, values: Tensor, rows: Tensor, count: int) -> Tensor:
        """(count, C) the float64 sum of the values that `rows` sends to each row."""


Voxelizer = Callable[[np.ndarray, Sequence[int]], Voxels]
"""Takes (N, 3) positions, in finest voxels, and the number of points in each cloud."""


class HostVoxels(Voxels):
    device = torch.device("cpu")

    def __init__(self, positions: np.ndarray, sizes: Sequence[int]) -> None:
        self._positions, self.grid = positions, Grid(positions, sizes, DEPTH)
        self.maps = KernelMaps(self.grid)

    def _measure(self) -> Tensor:
        return self.tensor(_moments(self._positions, self.grid.point_rows[0], self.grid.size(0)))

    def _neighbourhoods(self, moments: Tensor, level: int) -> Tensor:
        own, pairs = moments.numpy(), self.maps.get(level, 3)
        found = _neighbourhoods(own, pairs.source, pairs.target, pairs.spans, pairs.target_tiles)
        return self.tensor(found)

    def _sum_rows(self, values: Tensor, rows: Tensor, count: int) -> Tensor:
        return self.tensor(_sum_rows(values.numpy(), rows.numpy(), count))


def select_voxelizer(engine: str, device: torch.device) -> Voxelizer:
    """The one whose maps that engine takes."""
    if select.resolve_engine(engine, device) != "triton":
        return HostVoxels
    from mink_openset.data.device_voxels import DeviceVoxels

    return partial(DeviceVoxels, device=device)


@serial
def _sum_rows(values: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, values.shape[1]))
    for i, row in enumerate(rows):
        for channel in range(values.shape[1]):
            sums[row, channel] += values[i, channel]
    return sums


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
