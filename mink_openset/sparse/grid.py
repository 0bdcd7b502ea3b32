"""Voxelization: the occupied cells of a batch of clouds, at every level of an octree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

BITS = 21  # per axis, in a 63-bit Morton key


@dataclass(frozen=True)
class Grouping:
    """How sorted items (points, or finer voxels) fall into the voxels of one level.

    Attributes:
        parent: (items,) the voxel of each item.
        starts: (voxels + 1,) voxel v holds the items starts[v]:starts[v + 1].
        keys: (voxels,) Morton keys; the low three bits are a voxel's octant in its own parent.
    """

    parent: np.ndarray
    starts: np.ndarray
    keys: np.ndarray


class Grid:
    """Voxels in Morton order, cloud after cloud. Level l has cells 2^l wide.

    That order keeps neighbours close in memory and siblings adjacent, so one sort gives all
    levels. They go on past `depth` until each cloud is a single voxel.
    """

    def __init__(self, cells: np.ndarray, sizes: Sequence[int], depth: int) -> None:
        """`cells` is (N, 3), whole numbers; `sizes` counts the points of each cloud."""
        self._cells = np.empty(cells.shape, np.int32)
        self._cloud = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        self._order = np.empty(len(cells), np.int64)
        keys = np.empty(len(cells), np.int64)
        for end, size in zip(np.cumsum(sizes), sizes, strict=True):
            if size:
                span = slice(end - size, end)
                self._cells[span] = _from_corner(cells[span], 2**depth)
                unsorted = morton(self._cells[span])
                order = np.argsort(unsorted)
                keys[span], self._order[span] = unsorted[order], order + span.start

        self.levels: list[Grouping] = []
        cloud, clouds = self._cloud, np.count_nonzero(sizes)
        while len(self.levels) < depth + 2 or len(cloud) > clouds:
            parent, starts = _group(keys, cloud)
            keys, cloud = keys[starts[:-1]], cloud[starts[:-1]]
            self.levels.append(Grouping(parent, starts, keys))
            keys = keys >> 3

        rows = np.empty(len(cells), np.int64)
        rows[self._order] = self.levels[0].parent
        self.point_rows = [rows]
        """The voxel-to-point maps: point i lies in voxel point_rows[l][i] of level l."""
        for level in self.levels[1 : depth + 1]:
            self.point_rows.append(level.parent[self.point_rows[-1]])

    def size(self, level: int) -> int:
        return len(self.levels[level].keys)

    def coordinates(self) -> np.ndarray:
        """(voxels, 4) the cloud and the cell of each finest voxel, from its cloud's corner."""
        points = self._order[self.levels[0].starts[:-1]]
        return np.column_stack([self._cloud[points], self._cells[points]])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Averages (N, C) values of the points over each finest voxel."""
        return _mean(values, self.point_rows[0], self.size(0))


def _from_corner(cells: np.ndarray, stride: int) -> np.ndarray:
    """Makes cells non-negative by a multiple of `stride`, which keeps each in its coarse voxel."""
    low, high = np.array([(axis.min(), axis.max()) for axis in cells.T], np.float64).T
    corner = low // stride * stride
    if (high - corner).max() >= 2**BITS:
        raise ValueError(f"a cloud may span at most {2**BITS:,} voxels")
    return cells - corner.astype(cells.dtype)


@numba.njit(cache=True)
def _spread(value: int) -> int:
    """Puts two zeros between the bits of a 21-bit number."""
    value = (value | value << 32) & 0x001F00000000FFFF
    value = (value | value << 16) & 0x001F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


@numba.njit(cache=True)
def morton(cells: np.ndarray) -> np.ndarray:
    """Interleaves the bits of non-negative (N, 3) cells, x lowest."""
    keys = np.empty(len(cells), np.int64)
    for i in range(len(cells)):
        keys[i] = _spread(cells[i, 0]) | _spread(cells[i, 1]) << 1 | _spread(cells[i, 2]) << 2
    return keys


@numba.njit(cache=True)
def _group(keys: np.ndarray, cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    parent = np.empty(len(keys), np.int64)
    starts = np.zeros(len(keys) + 1, np.int64)
    voxel = -1
    for i in range(len(keys)):
        voxel += (i == 0) | (keys[i] != keys[i - 1]) | (cloud[i] != cloud[i - 1])
        parent[i] = voxel
        starts[voxel + 1] = i + 1
    return parent, starts[: voxel + 2]


@numba.njit(cache=True)
def _mean(values: np.ndarray, rows: np.ndarray, voxels: int) -> np.ndarray:
    sums = np.zeros((voxels, values.shape[1]))
    counts = np.zeros((voxels, 1))
    for i, row in enumerate(rows):
        counts[row, 0] += 1
        for channel in range(values.shape[1]):
            sums[row, channel] += values[i, channel]
    return (sums / counts).astype(values.dtype)
