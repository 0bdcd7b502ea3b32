"""Kernel maps on a CPU: lists of pairs, cut into tiles."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import prange

from mink_openset.jit import inlined, parallel, serial
from mink_openset.sparse.cpu.runtime import share_threads
from mink_openset.sparse.grid import Grid
from mink_openset.sparse.maps import CENTRE, Maps, places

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
        return int(self.target_tiles[-1])

    @cached_property
    def transposed(self) -> "KernelMap":
        """Its pairs are again tiled by their targets."""
        if self.symmetric:  # b is a's neighbour at an offset when a is b's at the opposite one.
            return replace(self, spans=self.spans[::-1].copy())
        return KernelMap(
            self.target, self.source, self.spans, self.target_tiles, self.source_tiles, False
        )


class KernelMaps(Maps[KernelMap]):
    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        share_threads()

    def _identity(self, level: int) -> KernelMap:
        every, (tiles, _) = np.arange(self.grid.size(level), dtype=np.int32), self._tiles(level)
        return KernelMap(every, every, tiles[None], tiles, tiles, True)

    def _strided(self, level: int) -> KernelMap:
        tiles, parent_tiles = self._tiles(level)
        source, target, spans = _stride(self._children(level), self.grid.size(level), parent_tiles)
        return KernelMap(source, target, spans, tiles, parent_tiles, False)

    def _inner(self, wider: KernelMap) -> KernelMap:
        spans = wider.spans.reshape(5, 5, 5, -1)[1:4, 1:4, 1:4]
        return replace(wider, spans=spans.reshape(27, -1))

    def _refined(self, level: int, size: int, coarse: KernelMap | None) -> KernelMap:
        neighbours = np.full((self.grid.size(level + 1), 27), -1, np.int32)
        if coarse is None:
            neighbours[:, CENTRE] = np.arange(len(neighbours))
        else:
            _tabulate(coarse.source, coarse.target, coarse.spans, neighbours)
        (tiles, parent_tiles), children = self._tiles(level), self._children(level)
        source, target, spans = _refine(neighbours, children, tiles, parent_tiles, places(size))
        return KernelMap(source, target, spans, tiles, tiles, True)

    def _tiles(self, level: int) -> tuple[np.ndarray, np.ndarray]:
        """Where the tiles start on this level and on the next. Siblings stay together."""
        count = max(self.grid.size(level) // TILE_ROWS, 1)
        parent_tiles = np.arange(count + 1) * self.grid.size(level + 1) // count
        return self.grid.levels[level + 1].parent.searchsorted(parent_tiles), parent_tiles

    def _children(self, level: int) -> np.ndarray:
        voxels, above = self.grid.levels[level : level + 2]
        return _children(voxels.keys, above.parent, len(above.keys))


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
            voxels += around[parent, CENTRE * 8 + octant] >= 0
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
