"""Kernel maps: which input row meets which output row, at each offset of a kernel.

Offsets are numbered as in MinkowskiEngine, x fastest. No map needs a hash table or a search: a
voxel's neighbours are children of its parent's neighbours, so each level refines the one above.
Each device stores a map in the form that its kernels read fastest.
"""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from mink_openset.sparse.grid import Octree


class Map(Protocol):
    @property
    def rows(self) -> int:
        """How many rows the output has."""

    @property
    def transposed(self) -> Self:
        """The map that carries gradients back."""


M = TypeVar("M", bound=Map)


class Maps(ABC, Generic[M]):
    """The maps of one grid, each built when it is first asked for."""

    def __init__(self, grid: Octree[Any]) -> None:
        self.grid = grid
        self._built: dict[tuple[int, int], M] = {}

    def get(self, level: int, size: int) -> M:
        """Size 1, 3 or 5 stays on `level`; size 2 has stride 2, from `level` to the next."""
        if (level, size) not in self._built:
            self._built[level, size] = self._build(level, size)
        return self._built[level, size]

    def _build(self, level: int, size: int) -> M:
        if size == 1:
            return self._identity(level)
        if size == 2:
            return self._strided(level)
        if size == 3 and (wider := self._built.get((level, 5))):
            return self._inner(wider)
        top = level + 2 == len(self.grid.levels)
        return self._refined(level, size, None if top else self.get(level + 1, 3))

    @abstractmethod
    def _identity(self, level: int) -> M: ...

    @abstractmethod
    def _strided(self, level: int) -> M: ...

    @abstractmethod
    def _inner(self, wider: M) -> M:
        """The 3×3×3 offsets at the heart of 5×5×5."""

    @abstractmethod
    def _refined(self, level: int, size: int, coarse: M | None) -> M:
        """From the parents' map. At the top there is none: each cloud is one voxel there."""


CENTRE = 13  # of 3×3×3


@cache
def places(size: int) -> np.ndarray:
    """(size³, 8) where each offset leads from each octant, among the 27 × 8 cells around."""
    offsets = np.indices((size,) * 3).reshape(3, -1)[::-1].T - size // 2
    octants = np.indices((2, 2, 2)).reshape(3, -1)[::-1].T
    sides, corners = np.divmod(offsets[:, None] + octants + 2, 2)
    return (8 * sides @ [1, 3, 9] + corners @ [1, 2, 4]).astype(np.uint8)
