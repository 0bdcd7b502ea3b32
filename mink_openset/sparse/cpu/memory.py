"""Memory for features, used again from layer to layer and from scan to scan.

The system clears each page that it hands out, which can take as long as the convolution that fills
it. So the pages are kept, and a matrix goes into the first gap that dead ones have left.
"""

import threading
import weakref
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from mink_openset.jit import serial

LINE = 64  # bytes
SMALLEST_SLAB = 1 << 30  # Address space only: a page costs nothing until it is written.

# Once glibc has seen a block this large freed, it keeps the pages of smaller ones too.
np.empty(31 << 20, np.uint8)


class _Slab:
    def __init__(self, size: int, lasting: bool) -> None:
        memory = np.empty(size + LINE, np.uint8)  # Unlike torch, NumPy asks for huge pages.
        self.memory = memory[-memory.ctypes.data % LINE :][:size].data
        self.lasting, self.touched = lasting, 0
        self.blocks: list[tuple[int, int, weakref.ref[np.ndarray]]] = []

    def take(self, size: int, dtype: type, limit: int) -> np.ndarray | None:
        start = place = 0
        self.blocks = [block for block in self.blocks if block[2]() is not None]
        for begin, end, _ in self.blocks:
            if begin - start >= size:
                break
            start, place = end, place + 1
        if start + size > limit:
            return None
        # Its views keep it alive.
        block: np.ndarray = np.frombuffer(self.memory[start : start + size], dtype)
        self.blocks.insert(place, (start, start + size + -size % LINE, weakref.ref(block)))
        self.touched = max(self.touched, start + size)
        return block


_slabs: list[_Slab] = []
_lock = threading.Lock()


def empty_array(rows: int, width: int, dtype: type, lasting: bool = False) -> np.ndarray:
    """An uninitialised matrix that starts on a cache line.

    `lasting` ones are kept apart while memory grows, or the others would leave gaps between them.
    """
    size = rows * width * np.dtype(dtype).itemsize
    with _lock:
        for slab, limit in _places(size, lasting):
            if (block := slab.take(size, dtype, limit)) is not None:
                return block.reshape(rows, width)
    raise MemoryError


def _places(size: int, lasting: bool) -> Iterator[tuple[_Slab, int]]:
    """Pages that have been used, then fresh ones, then a new slab."""
    for slab in sorted(_slabs, key=lambda slab: slab.lasting != lasting):
        yield slab, slab.touched
    yield from ((slab, len(slab.memory)) for slab in _slabs if slab.lasting == lasting)
    _slabs[:] = [slab for slab in _slabs if slab.blocks or slab.lasting != lasting]
    _slabs.append(_Slab(max(SMALLEST_SLAB, 4 * size), lasting))
    yield _slabs[-1], size


def empty(rows: int, width: int, dtype: torch.dtype, lasting: bool = False) -> Tensor:
    stored = np.float32 if dtype == torch.float32 else np.uint16
    return torch.from_numpy(empty_array(rows, width, stored, lasting)).view(dtype)


@serial
def scratch(rows: int, width: int, like: np.ndarray) -> np.ndarray:
    """The same inside a kernel, for a matrix of words that is small enough to stay in cache."""
    memory = np.empty(rows * width + LINE // 4, like.dtype)
    start = -np.int64(memory.ctypes.data) % LINE // 4
    return memory[start : start + rows * width].reshape(rows, width)
