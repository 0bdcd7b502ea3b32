"""A kernel map as a table, and the two arrangements of it that the products read."""

# mypy: disable-error-code="no-untyped-def"
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from mink_openset.sparse.gpu.runtime import ROWS, chunks, launch, side

MASK_BITS = 31


class Blocks(NamedTuple):
    """Rows with like neighbours, ROWS at a time. A block lists only the offsets that it uses.

    Attributes:
        targets: (rows,) the output rows, block after block.
        counts: (blocks,) how many offsets each block uses.
        offsets: (blocks, offsets) which they are.
        sources: (blocks, offsets, ROWS) the input rows at each of them, or -1.
    """

    targets: Tensor
    counts: Tensor
    offsets: Tensor
    sources: Tensor


class Pairs(NamedTuple):
    """Offset k pairs sources[k, i] with targets[k, i], for each i below counts[k]."""

    counts: Tensor
    sources: Tensor
    targets: Tensor


@dataclass(frozen=True)
class Table:
    """`sources` is (offsets, rows) int32: the input row that each output row meets, or -1.

    The host never learns how many pairs there are, so it never waits.
    """

    sources: Tensor

    @cached_property
    def blocks(self) -> Blocks:
        table = self.sources
        volume, rows = table.shape
        count = chunks(rows, ROWS)
        keys, nearest = table.new_empty(rows), _nearest(volume, table.device)
        launch(_sort_keys, (count,), table, nearest, keys, rows, len(nearest), ROWS=ROWS)
        shapes = (count,), (count, volume), (count, volume, ROWS)
        blocks = Blocks(keys.argsort(stable=True), *map(table.new_empty, shapes))
        launch(_arrange, (count,), table, *blocks, rows, volume, SIDE=side(volume), ROWS=ROWS)
        return blocks

    @cached_property
    def pairs(self) -> Pairs:
        table = self.sources
        volume, rows = table.shape
        pairs = Pairs(table.new_empty(volume), torch.empty_like(table), torch.empty_like(table))
        launch(_list_pairs, (volume,), table, *pairs, rows, CHUNK=4096, num_warps=16)
        return pairs


@cache
def _nearest(volume: int, device: torch.device) -> Tensor:
    """The offsets that a mask has bits for, from the centre outwards."""
    size = round(volume ** (1 / 3))
    distances = np.abs(np.indices((size,) * 3) - size // 2).sum(0).ravel()
    return torch.tensor(distances.argsort(kind="stable")[:MASK_BITS], device=device)


@triton.jit(do_not_specialize=["rows", "bits"])
def _sort_keys(table, nearest, keys, rows, bits, ROWS: tl.constexpr):
    """Each row's mask of neighbours, the rarest ones highest, as its place in the Gray code. Rows
    that are close in this order differ in few offsets, so a block wastes few products."""
    row, bit = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, 32)[:, None]
    cells = table + tl.load(nearest + bit, bit < bits) * rows + row[None, :]
    present = tl.load(cells, (bit < bits) & (row < rows)[None, :], other=-1) >= 0
    key = tl.sum(present.to(tl.int32) << bit, 0)
    for step in tl.static_range(5):
        key ^= key >> (1 << step)
    tl.store(keys + row, key, row < rows)


@triton.jit(do_not_specialize=["rows", "volume"])
def _arrange(
    table, targets, counts, offsets, sources, rows, volume, SIDE: tl.constexpr, ROWS: tl.constexpr
):
    block, lane, offset = tl.program_id(0), tl.arange(0, ROWS), tl.arange(0, SIDE)
    real = block * ROWS + lane < rows
    target = tl.load(targets + block * ROWS + lane, real, other=0)
    cells = table + offset.to(tl.int64)[:, None] * rows + target[None, :]
    source = tl.load(cells, (offset < volume)[:, None] & real[None, :], other=-1)
    used = tl.max(source, 1) >= 0
    slot = block.to(tl.int64) * volume + tl.cumsum(used.to(tl.int32), 0) - 1
    tl.store(counts + block, tl.sum(used.to(tl.int32), 0))
    tl.store(offsets + slot, offset, used)
    tl.store(sources + slot[:, None] * ROWS + lane[None, :], source, used[:, None])


@triton.jit(do_not_specialize=["rows"])
def _list_pairs(table, counts, sources, targets, rows, CHUNK: tl.constexpr):
    start, count = tl.program_id(0).to(tl.int64) * rows, 0
    for top in range(0, rows, CHUNK):
        target = top + tl.arange(0, CHUNK)
        source = tl.load(table + start + target, target < rows, other=-1)
        present = source >= 0
        slot = start + count + tl.cumsum(present.to(tl.int32), 0) - 1
        tl.store(sources + slot, source, present)
        tl.store(targets + slot, target, present)
        count += tl.sum(present.to(tl.int32), 0)
    tl.store(counts + tl.program_id(0), count)
