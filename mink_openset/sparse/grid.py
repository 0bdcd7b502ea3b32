"""Voxelization: the occupied cells of a batch of clouds, at every level of an octree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mink_openset.jit import serial

BITS = 21  # per axis, in a 63-bit Morton key

# Where a number's bits lie after each step of spreading them three apart.
_MASKS = (
    0x00000000001FFFFF,
    0x001F00000000FFFF,
    0x001F0000FF0000FF,
    0x100F00F00F00F00F,
    0x10C30C30C30C30C3,
    0x1249249249249249,
)


@dataclass(frozen=True)
class Grouping:
    """How sorted items (points, or finer voxels) fall into the voxels of one level.

    Attributes:
        parent: (items,) the voxel of each item.
        starts: (voxels + 1,) voxel v holds the items starts[v]:starts[v + 1].
        keys: (voxels,) Morton keys; the low three bits are a voxel's octant in its own parent.
        cloud: (voxels,) the cloud of each voxel.
    """

    parent: np.ndarray
    starts: np.ndarray
    keys: np.ndarray
    cloud: np.ndarray


class Grid:
    """Voxels in Morton order, cloud after cloud. Level l has cells 2^l wide.

    That order keeps neighbours close in memory and siblings adjacent, so one sort gives all
    levels. They go on past `depth` until each cloud is a single voxel.
    """

    def __init__(self, positions: np.ndarray, sizes: Sequence[int], depth: int) -> None:
        """`positions` is (N, 3), in finest voxels; `sizes` counts the points of each cloud."""
        positions = np.ascontiguousarray(positions, np.float32)
        keys, order = np.empty((2, len(positions)), np.int64)
        for end, size in zip(np.cumsum(sizes), sizes, strict=True):
            if size:
                span = slice(end - size, end)
                unsorted = morton(positions[span], _corner(positions[span], 2**depth))
                within = np.argsort(unsorted)
                keys[span], order[span] = unsorted[within], within + span.start

        self.levels: list[Grouping] = []
        cloud = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        clouds = np.count_nonzero(sizes)
        while len(self.levels) < depth + 2 or len(cloud) > clouds:
            self.levels.append(Grouping(*_group(keys, cloud)))
            keys, cloud = self.levels[-1].keys >> 3, self.levels[-1].cloud

        rows = np.empty(len(positions), np.int64)
        rows[order] = self.levels[0].parent
        self.point_rows = [rows]
        """The voxel-to-point maps: point i lies in voxel point_rows[l][i] of level l."""
        for level in self.levels[1 : depth + 1]:
            self.point_rows.append(level.parent[self.point_rows[-1]])

    def size(self, level: int) -> int:
        return len(self.levels[level].keys)

    def coordinates(self, level: int) -> np.ndarray:
        """(voxels, 4) the cloud and the cell of each voxel, from its cloud's corner."""
        return _coordinates(self.levels[level].keys, self.levels[level].cloud)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Averages (N, C) values of the points over each finest voxel."""
        sums = sum_rows(values, self.point_rows[0], self.size(0))
        return (sums / np.diff(self.levels[0].starts)[:, None]).astype(values.dtype)


def _corner(positions: np.ndarray, stride: int) -> np.ndarray:
    """A multiple of `stride` below all the positions: moving by it keeps the coarse voxels."""
    low, high = bounds(positions)
    corner = low // stride * stride
    if (high - corner).max() >= 2**BITS:
        raise ValueError(f"a cloud may span at most {2**BITS:,} voxels")
    return corner


@serial
def bounds(points: np.ndarray) -> np.ndarray:
    """The low and the high corner of (N, 3) points."""
    x0, y0, z0 = x1, y1, z1 = points[0]
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
        x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
    return np.array(((x0, y0, z0), (x1, y1, z1)), np.float64)


@serial
def sum_rows(values: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """(count, C) the sum of the values that `rows` sends to each row."""
    sums = np.zeros((count, values.shape[1]))
    for i, row in enumerate(rows):
        for channel in range(values.shape[1]):
            sums[row, channel] += values[i, channel]
    return sums


@serial
def morton(positions: np.ndarray, corner: np.ndarray) -> np.ndarray:
    """Interleaves the bits of the cells that (N, 3) positions lie in, x lowest."""
    keys = np.zeros(len(positions), np.int64)
    for i in range(len(positions)):
        for axis in range(3):
            bits = np.int64(np.floor(positions[i, axis]) - corner[axis])
            for step in range(5):
                bits = (bits | bits << (32 >> step)) & _MASKS[step + 1]
            keys[i] |= bits << axis
    return keys


@serial
def _coordinates(keys: np.ndarray, cloud: np.ndarray) -> np.ndarray:
    coordinates = np.empty((len(keys), 4), np.int32)
    for i in range(len(keys)):
        coordinates[i, 0] = cloud[i]
        for axis in range(3):
            bits = keys[i] >> axis & _MASKS[5]
            for step in range(4, -1, -1):
                bits = (bits | bits >> (32 >> step)) & _MASKS[step]
            coordinates[i, 1 + axis] = bits
    return coordinates


@serial
def _group(keys: np.ndarray, cloud: np.ndarray) -> tuple[np.ndarray, ...]:
    parent = np.empty(len(keys), np.int64)
    starts = np.zeros(len(keys) + 1, np.int64)
    voxel = -1
    for i in range(len(keys)):
        voxel += (i == 0) | (keys[i] != keys[i - 1]) | (cloud[i] != cloud[i - 1])
        parent[i] = voxel
        starts[voxel + 1] = i + 1
    firsts = starts[: voxel + 1]
    return parent, starts[: voxel + 2], keys[firsts], cloud[firsts]
