"""Kernel maps: which input row meets which output row, at each offset of a kernel.

Offsets are numbered as in MinkowskiEngine, x fastest. No map needs a hash table or a search: a
voxel's neighbours are children of its parent's neighbours, so each level refines the one above.
"""

from dataclasses import dataclass, replace
from functools import cache

import numba
import numpy as np

from mink_openset.sparse.cpu.runtime import share_threads
from mink_openset.sparse.grid import Grid

TILE_ROWS = 512  # about; a tile's rows stay in the L2 cache
FEWEST_TILES = 8


@dataclass(frozen=True)
class KernelMap:
    """Pairs of rows, sorted by kernel offset and then by tile.

    Attributes:
        source, target: (pairs,) int32 rows of the input and of the output.
        spans: (offsets, tiles + 1) offset k has the pairs spans[k, t]:spans[k, t + 1] in tile t.
        source_tiles, target_tiles: (tiles + 1,) the first row of each tile, then the row count.
        symmetric: the input and the output are the same voxels.
    """

    source: np.ndarray
    target: np.ndarray
    spans: np.ndarray
    source_tiles: np.ndarray
    target_tiles: np.ndarray
    symmetric: bool

    @property
    def rows(self) -> int:
        """How many rows the output has."""
        return int(self.target_tiles[-1])

    def transposed(self) -> "KernelMap":
        """The map that carries gradients back, with its pairs again tiled by their targets."""
        if self.symmetric:  # b is a's neighbour at an offset when a is b's at the opposite one.
            return replace(self, spans=self.spans[::-1].copy())
        return KernelMap(
            self.target, self.source, self.spans, self.target_tiles, self.source_tiles, False
        )


class KernelMaps:
    """The maps of one grid, each built when it is first asked for."""

    def __init__(self, grid: Grid) -> None:
        share_threads()
        self.grid = grid
        self._built: dict[tuple[int, int], KernelMap] = {}

    def get(self, level: int, size: int) -> KernelMap:
        """Size 1, 3 or 5 stays on `level`; size 2 has stride 2, from `level` to the next."""
        if (level, size) not in self._built:
            self._built[level, size] = self._build(level, size)
        return self._built[level, size]

    def _build(self, level: int, size: int) -> KernelMap:
        voxels, above = self.grid.levels[level : level + 2]
        parents = len(above.keys)
        count = max(len(voxels.keys) // TILE_ROWS, min(FEWEST_TILES, parents), 1)
        parent_tiles = np.arange(count + 1) * parents // count
        tiles = above.starts[parent_tiles]
        octants = (voxels.keys & 7).astype(np.uint8)

        if size == 1:
            rows = np.arange(len(octants), dtype=np.int32)
            return KernelMap(rows, rows, tiles[None], tiles, tiles, True)
        if size == 2:
            source = np.argsort(octants, kind="stable").astype(np.int32)
            ranks = octants[source].astype(np.int64) << 32 | source
            spans = np.searchsorted(ranks, np.arange(8)[:, None] << 32 | tiles)
            target = above.parent[source].astype(np.int32)
            return KernelMap(source, target, spans, tiles, parent_tiles, False)

        neighbours = np.full((parents, 27), -1, np.int32)
        if level + 2 == len(self.grid.levels):
            neighbours[:, 13] = np.arange(parents)  # At the top, each cloud is one voxel.
        else:
            coarse = self.get(level + 1, 3)
            _tabulate(coarse.source, coarse.target, coarse.spans, neighbours)
        source, target, spans = _refine(
            neighbours, above.starts, octants, parent_tiles, _offsets(size), size**3
        )
        return KernelMap(source, target, spans, tiles, tiles, True)


@cache
def _offsets(size: int) -> np.ndarray:
    """(27, 8, 8) the kernel offset that joins two voxels, or size³ where they are too far apart.

    The axes are the offset between their parents, the source's octant and the target's octant.
    """
    parents = np.indices((3, 3, 3)).reshape(3, -1)[::-1].T - 1
    octants = np.indices((2, 2, 2)).reshape(3, -1)[::-1].T
    steps = 2 * parents[:, None, None] + octants[None, :, None] - octants[None, None, :]
    numbers = (steps + size // 2) @ size ** np.arange(3)
    return np.where(np.abs(steps).max(-1) <= size // 2, numbers, size**3).astype(np.uint8)


@numba.njit(cache=True, parallel=True)
def _tabulate(source: np.ndarray, target: np.ndarray, spans: np.ndarray, table: np.ndarray) -> None:
    for tile in numba.prange(spans.shape[1] - 1):
        for offset in range(len(spans)):
            for pair in range(spans[offset, tile], spans[offset, tile + 1]):
                table[target[pair], offset] = source[pair]


@numba.njit(cache=True, parallel=True)
def _refine(
    neighbours: np.ndarray,
    children: np.ndarray,
    octants: np.ndarray,
    parent_tiles: np.ndarray,
    offsets: np.ndarray,
    volume: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Counts the pairs of each tile and offset in one sweep, and writes them in a second."""
    tiles = len(parent_tiles) - 1
    cursors = np.zeros((tiles, volume + 1), np.int64)
    spans = np.empty((volume, tiles + 1), np.int64)
    source = target = np.empty(0, np.int32)
    for write in range(2):
        for tile in numba.prange(tiles):
            cursor = cursors[tile]
            for parent in range(parent_tiles[tile], parent_tiles[tile + 1]):
                for side in range(27):
                    other = neighbours[parent, side]
                    if other < 0:
                        continue
                    for far in range(children[other], children[other + 1]):
                        for near in range(children[parent], children[parent + 1]):
                            offset = offsets[side, octants[far], octants[near]]
                            if write and offset < volume:
                                source[cursor[offset]], target[cursor[offset]] = far, near
                            cursor[offset] += 1
        if not write:
            pairs = _accumulate(cursors, spans)
            source, target = np.empty(pairs, np.int32), np.empty(pairs, np.int32)
    return source, target, spans


@numba.njit(cache=True)
def _accumulate(counts: np.ndarray, spans: np.ndarray) -> int:
    """Turns (tiles, offsets) counts into starting positions, in place and in `spans`."""
    total = 0
    for offset in range(len(spans)):
        for tile in range(len(counts)):
            spans[offset, tile] = total
            total += counts[tile, offset]
            counts[tile, offset] = spans[offset, tile]
        spans[offset, -1] = total
    return total
