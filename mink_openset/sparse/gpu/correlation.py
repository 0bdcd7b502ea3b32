"""The gradient of a convolution's kernel: for each offset, x[source].T @ grad[target].

It runs along lists of pairs, so no product is wasted on a missing neighbour. Programs share out
each list, and their parts are added in a fixed order.
"""

# mypy: disable-error-code="no-untyped-def"
import torch
import triton
import triton.language as tl
from torch import Tensor

from mink_openset.sparse.gpu.convolution import STAGES, multiply_add
from mink_openset.sparse.gpu.maps import DeviceMap
from mink_openset.sparse.gpu.runtime import chunks, launch, processors, side

PROGRAMS_PER_PROCESSOR = 8  # Many, because some offsets have far more pairs than others.
LEAST_ROWS = 256  # for a part to be worth a program


def correlate(x: Tensor, grad: Tensor, pairs: DeviceMap) -> Tensor:
    assert not pairs.mirrored
    (volume, rows), inputs, width = pairs.table.sources.shape, x.shape[1], grad.shape[1]
    narrow = x.dtype == torch.bfloat16
    high, wide = side(inputs), side(width, 128 if narrow else 64)
    tiles = chunks(inputs, high) * chunks(width, wide)
    wanted = chunks(PROGRAMS_PER_PROCESSOR * processors(x.device), volume * tiles)
    parts = max(min(wanted, rows // LEAST_ROWS), 1)
    sums = x.new_empty((parts, volume, inputs, width), dtype=torch.float32)
    launch(
        _correlate, (parts, volume, tiles), x, grad, *pairs.table.pairs, sums, rows, inputs, width,
        HIGH=high, WIDE=wide, DEPTH=32,
        num_warps=8 if high * wide >= 128 * 64 else 4, num_stages=STAGES,
    )  # fmt: skip
    return sums[0] if parts == 1 else sums.sum(0)


@triton.jit(do_not_specialize=["rows"])
def _correlate(
    x, grad, counts, sources, targets, out, rows, inputs, width,
    HIGH: tl.constexpr, WIDE: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    part, offset, tile = tl.program_id(0), tl.program_id(1).to(tl.int64), tl.program_id(2)
    channel = tile // tl.cdiv(width, WIDE) * HIGH + tl.arange(0, HIGH)[:, None]
    column = tile % tl.cdiv(width, WIDE) * WIDE + tl.arange(0, WIDE)[None, :]
    sums = tl.zeros((HIGH, WIDE), tl.float32)

    count = tl.load(counts + offset)
    for first in range(part * DEPTH, count, tl.num_programs(0) * DEPTH):
        pair = first + tl.arange(0, DEPTH)
        source = tl.load(sources + offset * rows + pair, pair < count, other=-1)[None, :]
        target = tl.load(targets + offset * rows + pair, pair < count, other=-1)[:, None]
        inputs_at, grads_at = source.to(tl.int64) * inputs, target.to(tl.int64) * width
        a = tl.load(x + inputs_at + channel, (source >= 0) & (channel < inputs), other=0)
        b = tl.load(grad + grads_at + column, (target >= 0) & (column < width), other=0)
        sums = multiply_add(a, b, sums)

    matrix = out + (part * tl.num_programs(1) + offset) * inputs * width
    tl.store(matrix + channel * width + column, sums, (channel < inputs) & (column < width))
