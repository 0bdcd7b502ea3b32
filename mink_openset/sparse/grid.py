"""Voxelization: the occupied cells of a batch of clouds, at every level of an octree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numba.extending import register_jitable
from torch import Tensor, as_tensor

from mink_openset.jit import serial

A = TypeVar("A", np.ndarray, Tensor)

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
class Grouping(Generic[A]):
    """How sorted items (points, or finer voxels) fall into the voxels of one level.

    Attributes:
        parent: (items,) the voxel of each item.
        keys: (voxels,) Morton keys; the low three bits are a voxel's octant in its own parent.
        cloud: (voxels,) the cloud of each voxel.
    """

    parent: A
    keys: A
    cloud: A


class Octree(Generic[A]):
    """Voxels in Morton order, cloud after cloud. Level l has cells 2^l wide.

    That order keeps neighbours close in memory and siblings adjacent, so one sort gives all
    levels. They go on past the depth asked for, until each cloud is a single voxel.

    Attributes:
        point_rows: the voxel-to-point maps: point i lies in voxel point_rows[l][i] of level l.
    """

    levels: list[Grouping[A]]
    point_rows: list[A]

    def size(self, level: int) -> int:
        return len(self.levels[level].keys)

    def coordinates(self, level: int) -> np.ndarray:
        """(voxels, 4) the cloud and the cell of each voxel, from its cloud's corner."""
        voxels = self.levels[level]
        return _coordinates(*(as_tensor(v).numpy(force=True) for v in (voxels.keys, voxels.cloud)))


class Grid(Octree[np.ndarray]):
    """The octree on a CPU."""

    def __init__(self, positions: np.ndarray, sizes: Sequence[int], depth: int) -> None:
        """`positions` is (N, 3), in finest voxels; `sizes` counts the points of each cloud."""
        positions = np.ascontiguousarray(positions, np.float32)
        keys, order = np.empty((2, len(positions)), np.int64)
        for end, size in zip(np.cumsum(sizes), sizes, strict=True):
            if size:
                span = slice(end - size, end)
                unsorted = morton(positions[span], frame(positions[span], 2**depth)[0])
                within = np.argsort(unsorted)
                keys[span], order[span] = unsorted[within], within + span.start

        self.levels = []
        cloud = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        clouds = np.count_nonzero(sizes)
        while len(self.levels) < depth + 2 or len(cloud) > clouds:
            self.levels.append(Grouping(*_group(keys, cloud)))
            keys, cloud = self.levels[-1].keys >> 3, self.levels[-1].cloud

        rows = np.empty(len(positions), np.int64)
        rows[order] = self.levels[0].parent
        self.point_rows = [rows]
        for level in self.levels[1 : depth + 1]:
            self.point_rows.append(level.parent[self.point_rows[-1]])


def frame(positions: np.ndarray, stride: int) -> tuple[np.ndarray, int]:
    """A corner below all the positions, and the bits that a cell's distance from it takes.

    It is a multiple of `stride`, so moving by it keeps the coarse voxels.
    """
    low, high = bounds(positions)
    corner = low // stride * stride
    if (bits := int((high - corner).max()).bit_length()) > BITS:
        raise ValueError(f"a cloud may span at most {2**BITS:,} voxels")
    return corner, bits


@serial
def bounds(points: np.ndarray) -> np.ndarray:
    """The low and the high corner of (N, 3) points."""
    x0, y0, z0 = x1, y1, z1 = points[0]
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
        x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
    return np.array(((x0, y0, z0), (x1, y1, z1)), np.float64)


@register_jitable
def spread(bits: Any) -> Any:
    """Moves the bits of integers three apart."""
    for step in range(5):
        bits = (bits | bits << (32 >> step)) & _MASKS[step + 1]
    return bits


@serial
def morton(positions: np.ndarray, corner: np.ndarray) -> np.ndarray:
    """Interleaves the bits of the cells that (N, 3) positions lie in, x lowest."""
    keys = np.zeros(len(positions), np.int64)
    for i in range(len(positions)):
        for axis in range(3):
            keys[i] |= spread(np.int64(np.floor(positions[i, axis]) - corner[axis])) << axis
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
    lasts, voxel = np.empty(len(keys), np.int64), -1
    for i in range(len(keys)):
        voxel += (i == 0) | (keys[i] != keys[i - 1]) | (cloud[i] != cloud[i - 1])
        parent[i], lasts[voxel] = voxel, i
    return parent, keys[lasts[: voxel + 1]], cloud[lasts[: voxel + 1]]
