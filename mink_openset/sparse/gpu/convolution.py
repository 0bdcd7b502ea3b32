"""Sparse convolution as an implicit matrix product. On the transposed map and kernel, it is the
input's gradient too.

A program gathers a block's input rows straight into the tensor cores, offset after offset, and
finishes the sums in its registers. Nothing is added atomically, so results repeat.
"""

# mypy: disable-error-code="no-untyped-def"
import torch
import triton
import triton.language as tl
from torch import Tensor

from mink_openset.sparse.gpu.maps import DeviceMap
from mink_openset.sparse.gpu.normalization import Affine, finish, finish_block
from mink_openset.sparse.gpu.runtime import ROWS, chunks, launch, processors, side

NOTHING = Affine()
LEAST_STEPS = 8  # for a part to be worth a program
STAGES = 5  # Rows are then fetched two steps ahead, and their indices four.


@triton.jit
def multiply_add(a, b, total):
    """In float32, three TF32 products run on the tensor cores and keep nearly all its accuracy."""
    return tl.dot(a, b, total, input_precision="tf32x3")


def convolve(
    x: Tensor,
    kernel: Tensor,
    pairs: DeviceMap,
    out: Tensor,
    affine: Affine = NOTHING,
    residual: Tensor | None = None,
    relu: bool = False,
    measure: bool = False,
) -> Tensor | None:
    (volume, inputs, width), rows, narrow = kernel.shape, pairs.rows, x.dtype == torch.bfloat16
    columns = side(width, 128 if narrow else 64)
    depth = side(inputs, 64 if narrow and inputs % 64 == 0 else 32)
    grid = chunks(rows, ROWS), chunks(width, columns)
    moments = kernel.new_empty(grid[0], 3, width) if measure else None

    # A coarse level has too few blocks to fill the device. There, programs share out each block's
    # steps, and a second launch adds up their parts.
    idle = processors(x.device) // max(grid[0] * grid[1], 1)
    parts = max(min(idle, volume * chunks(inputs, depth) // LEAST_STEPS), 1)
    if parts == 1:
        ending = out, out.stride(0), moments, residual, *affine, relu
    else:
        sums = kernel.new_empty(parts, rows, width)
        ending = sums, width, None, None, *NOTHING, False

    weights = kernel.to(x.dtype)
    arguments = weights, *weights.stride(), int(pairs.mirrored), *pairs.table.blocks
    launch(
        _convolve, (*grid, parts), x, *arguments, volume, rows, inputs, width, *ending,
        ROWS=ROWS, COLUMNS=columns, DEPTH=depth,
        num_warps=8 if columns >= 64 else 4, num_stages=STAGES,
    )  # fmt: skip
    if parts > 1:
        finish(sums, out, affine, residual, relu, moments)
    return moments


@triton.jit(do_not_specialize=["mirrored", "volume", "rows"])
def _convolve(
    x, kernel, per_offset, per_input, per_output, mirrored, targets, counts, offsets, sources,
    volume, rows, inputs, width,
    out, stride, moments, residual, mean, variance, epsilon, weight, bias, RELU: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    block, part, parts = tl.program_id(0), tl.program_id(2), tl.num_programs(2)
    lane = tl.arange(0, ROWS)
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)

    # One loop with no branch in it, so that Triton loads the next steps during this one.
    per_slot = tl.cdiv(inputs, DEPTH)
    steps = tl.load(counts + block) * per_slot
    for step in range(part * steps // parts, (part + 1) * steps // parts):
        slot = block.to(tl.int64) * volume + step // per_slot
        channel = step % per_slot * DEPTH + tl.arange(0, DEPTH)
        source = tl.load(sources + slot * ROWS + lane).to(tl.int64)[:, None]
        offset = tl.load(offsets + slot)
        matrix = kernel + tl.where(mirrored != 0, volume - 1 - offset, offset) * per_offset
        across, down = channel[None, :], channel[:, None]
        a = tl.load(x + source * inputs + across, (source >= 0) & (across < inputs), other=0)
        cells = matrix + down * per_input + column * per_output
        sums = multiply_add(a, tl.load(cells, (down < inputs) & (column < width), other=0), sums)

    real = block * ROWS + lane < rows
    row = part * rows + tl.load(targets + block * ROWS + lane, real, other=0)[:, None]
    finish_block(
        sums, row, column, real[:, None] & (column < width), width,
        out, stride, moments, residual, mean, variance, epsilon, weight, bias, RELU,
    )  # fmt: skip
