"""Kernel maps, built on the device."""

# mypy: disable-error-code="no-untyped-def"
from dataclasses import dataclass, replace
from functools import cache

import torch
import triton
import triton.language as tl
from torch import Tensor

from mink_openset.sparse.gpu.grid import DeviceGrid
from mink_openset.sparse.gpu.runtime import chunks, launch
from mink_openset.sparse.gpu.tables import Table
from mink_openset.sparse.maps import CENTRE, Maps, places

CHUNK = 1024


@dataclass(frozen=True)
class DeviceMap:
    """Attributes:
    back: the table from output to input, if those are different voxels. If not, b is a's
        neighbour at an offset when a is b's at the opposite one, and `table` serves both ways.
    mirrored: each of the table's offsets stands for the opposite one.
    """

    table: Table
    back: Table | None = None
    mirrored: bool = False

    @property
    def rows(self) -> int:
        return self.table.sources.shape[1]

    @property
    def transposed(self) -> "DeviceMap":
        if self.back is None:
            return replace(self, mirrored=not self.mirrored)
        return DeviceMap(self.back, self.table)


class DeviceMaps(Maps[DeviceMap]):
    def __init__(self, grid: DeviceGrid) -> None:
        super().__init__(grid)
        self._device = grid.positions.device

    def _identity(self, level: int) -> DeviceMap:
        every = torch.arange(self.grid.size(level), dtype=torch.int32, device=self._device)
        return DeviceMap(Table(every[None]))

    def _strided(self, level: int) -> DeviceMap:
        voxels, above = self.grid.levels[level : level + 2]
        rows, parents = len(voxels.keys), len(above.keys)
        down, up = self._blank(8, parents), self._blank(8, rows)
        arguments = voxels.keys, above.parent, down, up, rows, parents
        launch(_link, (chunks(rows, CHUNK),), *arguments, CHUNK=CHUNK)
        return DeviceMap(Table(down), Table(up))

    def _inner(self, wider: DeviceMap) -> DeviceMap:
        cube = wider.table.sources.unflatten(0, (5, 5, 5))
        return DeviceMap(Table(cube[1:4, 1:4, 1:4].flatten(0, 2)))

    def _refined(self, level: int, size: int, coarse: DeviceMap | None) -> DeviceMap:
        voxels, above = self.grid.levels[level : level + 2]
        rows, parents = len(voxels.keys), len(above.keys)
        if coarse is None:
            neighbours = self._blank(27, parents)
            neighbours[CENTRE] = torch.arange(parents, device=self._device)
        else:
            neighbours = coarse.table.sources
        table, children = neighbours.new_empty(size**3, rows), self.get(level, 2).table.sources
        arguments = voxels.keys, above.parent, children, neighbours, _places(size, self._device)
        grid = chunks(rows, CHUNK), size**3
        launch(_refine, grid, *arguments, table, rows, parents, CHUNK=CHUNK)
        return DeviceMap(Table(table))

    def _blank(self, offsets: int, rows: int) -> Tensor:
        return torch.full((offsets, rows), -1, dtype=torch.int32, device=self._device)


@cache
def _places(size: int, device: torch.device) -> Tensor:
    return torch.tensor(places(size), device=device)


# Where a level's arrays start is chance, and must not cause another compilation.
_ANYWHERE = {"do_not_specialize": ["keys", "parent_of", "rows", "parents"]}


@triton.jit(**_ANYWHERE)
def _link(keys, parent_of, down, up, rows, parents, CHUNK: tl.constexpr):
    row = tl.program_id(0) * CHUNK + tl.arange(0, CHUNK)
    real = row < rows
    octant, parent = tl.load(keys + row, real) & 7, tl.load(parent_of + row, real)
    tl.store(down + octant * parents + parent, row, real)
    tl.store(up + octant * rows + row, parent.to(tl.int32), real)


@triton.jit(**_ANYWHERE)
def _refine(
    keys, parent_of, children, neighbours, places, table, rows, parents, CHUNK: tl.constexpr
):
    row, offset = tl.program_id(0) * CHUNK + tl.arange(0, CHUNK), tl.program_id(1).to(tl.int64)
    real = row < rows
    octant, parent = tl.load(keys + row, real) & 7, tl.load(parent_of + row, real)
    place = tl.load(places + 8 * offset + octant).to(tl.int64)
    other = tl.load(neighbours + (place >> 3) * parents + parent, real, other=-1)
    found = tl.load(children + (place & 7) * parents + other, other >= 0, other=-1)
    tl.store(table + offset * rows + row, found, real)
