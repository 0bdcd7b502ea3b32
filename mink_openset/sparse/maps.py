"""Kernel maps: which input row meets which output row, at each offset of a kernel.

Offsets are numbered as in MinkowskiEngine, x fastest. No map needs a hash table or a search: a
voxel's neighbours are children of its parent's neighbours, so each level refines the one above.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numba import prange

from mink_openset.jit import inlined, parallel, serial
from mink_openset.sparse.cpu.runtime import share_threads
from mink_openset.sparse.grid import Grid

TILE_ROWS = 128  # about; a kernel joins as many tiles as fit its cache


@dataclass(frozen=True)
class KernelMap:
    """Pairs of rows, sorted by kernel offset and then by target.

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

    @cached_property
    def rows(self) -> int:
        """How many rows the output has."""
        return int(self.target_tiles[-1])

    @cached_property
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
        if size == 3 and (wider := self._built.get((level, 5))):
            inner = np.arange(125).reshape(5, 5, 5)[1:4, 1:4, 1:4].ravel()
            return replace(wider, spans=wider.spans[inner])

        voxels, above = self.grid.levels[level : level + 2]
        rows, parents = len(voxels.keys), len(above.keys)
        count = max(rows // TILE_ROWS, 1)
        parent_tiles = np.arange(count + 1) * parents // count
        tiles = above.starts[parent_tiles]
        if size == 1:
            every = np.arange(rows, dtype=np.int32)
            return KernelMap(every, every, tiles[None], tiles, tiles, True)

        children = _children(voxels.keys, above.parent, parents)
        if size == 2:
            source, target, spans = _stride(children, rows, parent_tiles)
            return KernelMap(source, target, spans, tiles, parent_tiles, False)

        neighbours = np.full((parents, 27), -1, np.int32)
        if level + 2 == len(self.grid.levels):
            neighbours[:, 13] = np.arange(parents)  # At the top, each cloud is one voxel.
        else:
            coarse = self.get(level + 1, 3)
            _tabulate(coarse.source, coarse.target, coarse.spans, neighbours)
        source, target, spans = _refine(neighbours, children, tiles, parent_tiles, _places(size))
        return KernelMap(source, target, spans, tiles, tiles, True)


@cache
def _places(size: int) -> np.ndarray:
    """(size³, 8) where each offset leads from each octant, among the 27 × 8 cells around."""
    offsets = np.indices((size,) * 3).reshape(3, -1)[::-1].T - size // 2
    octants = np.indices((2, 2, 2)).reshape(3, -1)[::-1].T
    sides, corners = np.divmod(offsets[:, None] + octants + 2, 2)
    return (8 * sides @ [1, 3, 9] + corners @ [1, 2, 4]).astype(np.uint8)


@serial
def _children(keys: np.ndarray, parent: np.ndarray, parents: int) -> np.ndarray:
    """(parents + 1, 8) the voxel in each octant, or -1. Parent -1 has none."""
    children = np.full((parents + 1, 8), -1, np.int32)
    for row in range(len(keys)):
        children[parent[row], keys[row] & 7] = row
    return children


@serial
def _stride(children: np.ndarray, rows: int, tiles: np.ndarray) -> tuple[np.ndarray, ...]:
    source, target = np.empty(rows + 1, np.int32), np.empty(rows + 1, np.int32)
    spans, pair = np.empty((8, len(tiles)), np.int64), 0
    for octant in range(8):
        spans[octant, 0] = pair
        for tile in range(1, len(tiles)):
            for parent in range(tiles[tile - 1], tiles[tile]):
                source[pair], target[pair] = children[parent, octant], parent
                pair += children[parent, octant] >= 0
            spans[octant, tile] = pair
    return source[:rows], target[:rows], spans


@parallel
def _tabulate(source: np.ndarray, target: np.ndarray, spans: np.ndarray, table: np.ndarray) -> None:
    for tile in prange(spans.shape[1] - 1):
        for offset in range(len(spans)):
            for pair in range(spans[offset, tile], spans[offset, tile + 1]):
                table[np.uint32(target[pair]), offset] = source[pair]


@parallel
def _refine(
    neighbours: np.ndarray,
    children: np.ndarray,
    tiles: np.ndarray,
    parent_tiles: np.ndarray,
    places: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Counts the pairs of each tile and offset in one sweep, and writes them in a second."""
    counts = np.empty((len(tiles) - 1, len(places)), np.int64)
    for tile in prange(len(counts)):
        around, homes = _surroundings(neighbours, children, parent_tiles[tile : tile + 2])
        _count(around, homes, places, counts[tile])

    spans, total = np.empty((len(places), len(tiles)), np.int64), 0
    for offset in range(len(places)):
        spans[offset, 0] = total
        for t in range(len(counts)):
            total += counts[t, offset]
            spans[offset, t + 1] = total

    source, target = np.empty(total, np.int32), np.empty(total, np.int32)
    for tile in prange(len(counts)):
        around, homes = _surroundings(neighbours, children, parent_tiles[tile : tile + 2])
        for k in range(len(places)):
            span = slice(spans[k, tile], spans[k, tile + 1])
            _list_pairs(around, homes, places[k], tiles[tile], source[span], target[span])
    return source, target, spans


@serial
def _surroundings(
    neighbours: np.ndarray, children: np.ndarray, parents: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The voxel in each of the 27 × 8 cells around each of a tile's parents, or -1; and the home
    of each of the tile's voxels, which is 8 × its parent + its octant."""
    around = np.empty((parents[1] - parents[0], 27 * 8), np.int32)
    homes, voxels = np.empty(8 * len(around) + 1, np.uint32), 0
    wide_around, wide_children = around.view(np.int64), children.view(np.int64)
    for parent in range(len(around)):
        for side in range(27):
            other = neighbours[parents[0] + parent, side]
            for i in range(4):
                wide_around[parent, 4 * side + i] = wide_children[other, i]
        for octant in range(8):
            homes[voxels] = 8 * parent + octant
            voxels += around[parent, 13 * 8 + octant] >= 0
    return around, homes[:voxels]


@serial
def _count(around: np.ndarray, homes: np.ndarray, places: np.ndarray, counts: np.ndarray) -> None:
    taken = np.zeros((8, around.shape[1]), np.int32)
    for home in homes:
        for place in range(27 * 8):
            taken[home & 7, place] += around[home >> 3, place] >= 0
    for offset in range(len(places)):
        total = 0
        for octant in range(8):
            total += taken[octant, places[offset, octant]]
        counts[offset] = total


@inlined
def _list_pairs(
    around: np.ndarray,
    homes: np.ndarray,
    places: np.ndarray,
    top: int,
    source: np.ndarray,
    target: np.ndarray,
) -> None:
    """Writes every candidate, and moves on only from a real one: a branch would be mispredicted."""
    pair = voxel = np.uint64(0)
    while pair < np.uint64(len(source)):
        home = np.uint64(homes[voxel])
        found = around[home >> np.uint64(3), places[home & np.uint64(7)]]
        source[pair], target[pair] = found, top + np.int64(voxel)
        pair += np.uint64(found >= 0)
        voxel += np.uint64(1)
