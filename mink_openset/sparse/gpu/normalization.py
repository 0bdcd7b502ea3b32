"""What follows a convolution's sums (normalisation, the residual and ReLU), and its gradient."""

# mypy: disable-error-code="no-untyped-def"
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from mink_openset.sparse.engine import Layer
from mink_openset.sparse.gpu.runtime import ROWS, chunks, launch

COLUMNS = 32


class Affine(NamedTuple):
    """(sum - mean) / √(variance + epsilon) × weight + bias. In evaluation these are the layer's own
    tensors, so that a whole layer is one launch."""

    mean: Tensor | None = None
    variance: Tensor | None = None
    epsilon: float = 0.0
    weight: Tensor | None = None
    bias: Tensor | None = None


def tabulate(layer: Layer, moments: Tensor | None) -> Affine:
    norm = layer.norm
    if norm is None:
        return Affine(bias=layer.bias)
    mean, variance = running = norm.running_mean, norm.running_var
    if moments is not None:
        blocks, _, width = moments.shape
        mean, variance = moments.new_empty(width), moments.new_empty(width)
        arguments = mean, variance, *running, float(norm.momentum or 0), blocks, width
        launch(_tabulate, (chunks(width, 8),), moments, *arguments, BLOCKS=128, COLUMNS=8)
    return Affine(mean, variance, norm.eps, norm.weight, norm.bias)


@triton.jit(do_not_specialize=["blocks"])
def _tabulate(
    moments, mean, variance, running_mean, running_variance, momentum, blocks, width,
    BLOCKS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    column = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    real = column < width
    counts = tl.zeros((BLOCKS, COLUMNS), tl.float64)
    totals, squares = tl.zeros_like(counts), tl.zeros_like(counts)
    for top in range(0, blocks, BLOCKS):
        block = top + tl.arange(0, BLOCKS)[:, None]
        own, inside = (
            moments + 3 * block * width + column[None, :],
            (block < blocks) & real[None, :],
        )
        count = tl.load(own, inside, other=0).to(tl.float64)
        centre = tl.load(own + width, inside, other=0).to(tl.float64)
        counts += count
        totals += count * centre
        squares += count * centre * centre + tl.load(own + 2 * width, inside, other=0)
    rows = tl.maximum(tl.sum(counts, 0), 2)
    centre = tl.sum(totals, 0) / rows
    spread = tl.maximum(tl.sum(squares, 0) / rows - centre * centre, 0)
    tl.store(mean + column, centre, real)
    tl.store(variance + column, spread, real)
    _follow(running_mean + column, centre, momentum, real)
    _follow(running_variance + column, spread * rows / (rows - 1), momentum, real)


@triton.jit
def _follow(running, value, momentum, real):
    before = tl.load(running, real)
    tl.debug_barrier()  # Several threads hold each column; all must read it before one writes.
    tl.store(running, before + momentum * (value - before), real)


@triton.jit
def _per_column(values, column, width):
    return tl.load(values + column, column < width, other=1)


@triton.jit
def _precision(variance, epsilon, column, width):
    return tl.rsqrt(_per_column(variance, column, width) + epsilon)


@triton.jit
def _normalized(sums, mean, variance, epsilon, weight, bias, column, width):
    if mean is not None:
        scale = _per_column(weight, column, width) * _precision(variance, epsilon, column, width)
        sums = (sums - _per_column(mean, column, width)) * scale
    if bias is not None:
        sums += _per_column(bias, column, width)
    return sums


@triton.jit
def finish_block(
    sums, row, column, inside, width,
    out, stride, moments, residual, mean, variance, epsilon, weight, bias, RELU: tl.constexpr,
):  # fmt: skip
    """Stores a block's features, and its moments: the count, the mean, and Σ d² about that mean.

    `row` is (ROWS, 1), `column` is (1, COLUMNS), and the sums are zero where not `inside`.
    """
    if moments is not None:
        count = tl.sum(inside.to(tl.float32), 0, keep_dims=True)
        centre = tl.sum(sums, 0, keep_dims=True) / tl.maximum(count, 1)
        distance = tl.where(inside, sums - centre, 0)
        own, real = moments + 3 * tl.program_id(0) * width + column, column < width
        tl.store(own, count, real)
        tl.store(own + width, centre, real)
        tl.store(own + 2 * width, tl.sum(distance * distance, 0, keep_dims=True), real)
    value = _normalized(sums, mean, variance, epsilon, weight, bias, column, width)
    if residual is not None:
        value += tl.load(residual + row * width + column, inside).to(tl.float32)
    if RELU:
        value = tl.where(value <= 0, 0, value)  # A NaN passes, so that it gets noticed.
    tl.store(out + row * stride + column, value, inside)


@triton.jit
def _block(rows, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    return row, column, (row < rows) & (column < width)


def finish(
    sums: Tensor,
    out: Tensor,
    affine: Affine,
    residual: Tensor | None,
    relu: bool,
    moments: Tensor | None = None,
) -> None:
    """`sums` may be (parts, rows, width), to be added up first."""
    rows, width = sums.shape[-2:]
    parts, grid = sums.shape[:-2].numel(), (chunks(rows, ROWS), chunks(width, COLUMNS))
    arguments = parts, rows, width, out, out.stride(0), moments, residual, *affine, relu
    launch(_finish, grid, sums, *arguments, ROWS=ROWS, COLUMNS=COLUMNS)


@triton.jit(do_not_specialize=["rows"])
def _finish(
    parts, count, rows, width,
    out, stride, moments, residual, mean, variance, epsilon, weight, bias, RELU: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    row, column, inside = _block(rows, width, ROWS, COLUMNS)
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for part in range(count):
        sums += tl.load(parts + (part * rows + row) * width + column, inside, other=0).to(
            sums.dtype
        )
    finish_block(
        sums, row, column, inside, width,
        out, stride, moments, residual, mean, variance, epsilon, weight, bias, RELU,
    )  # fmt: skip


def differentiate(
    grad: Tensor, sums: Tensor, affine: Affine, relu: bool, out: Tensor | None, batch: bool
) -> list[Tensor]:
    rows, width = sums.shape
    grid = chunks(rows, ROWS), chunks(width, COLUMNS)
    shared, shape = (grad, grad.stride(0), sums, rows, width, *affine), (ROWS, COLUMNS)
    parts = sums.new_empty((grid[0], 2, width), dtype=torch.float32)
    launch(_gate, grid, *shared, out, 0 if out is None else out.stride(0), parts, relu, *shape)
    totals = parts.sum(0)
    launch(_unnormalize, grid, *shared, totals if batch else None, *shape)
    return list(totals)


@triton.jit(do_not_specialize=["rows"])
def _gate(
    grad, stride, sums, rows, width, mean, variance, epsilon, weight, bias,
    out, out_stride, parts, RELU: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """Closes the gradient where ReLU was closed, and sums those of the bias and the weight."""
    row, column, inside = _block(rows, width, ROWS, COLUMNS)
    g = tl.load(grad + row * stride + column, inside, other=0).to(tl.float32)
    y = tl.load(sums + row * width + column, inside, other=0).to(tl.float32)
    if RELU:
        if out is None:
            gate = _normalized(y, mean, variance, epsilon, weight, bias, column, width)
        else:
            gate = tl.load(out + row * out_stride + column, inside, other=0).to(tl.float32)
        g = tl.where(gate <= 0, 0, g)
        tl.store(grad + row * stride + column, g, inside)
    standard = (y - _per_column(mean, column, width)) * _precision(variance, epsilon, column, width)
    own = parts + 2 * tl.program_id(0) * width + column
    tl.store(own, tl.sum(g, 0, keep_dims=True), column < width)
    tl.store(own + width, tl.sum(g * standard, 0, keep_dims=True), column < width)


@triton.jit(do_not_specialize=["rows"])
def _unnormalize(
    grad, stride, sums, rows, width, mean, variance, epsilon, weight, bias,
    totals, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """Replaces the sums by their gradient. `totals` is None if the statistics were fixed."""
    row, column, inside = _block(rows, width, ROWS, COLUMNS)
    precision = _precision(variance, epsilon, column, width)
    g = tl.load(grad + row * stride + column, inside, other=0).to(tl.float32)
    if totals is not None:
        y = tl.load(sums + row * width + column, inside, other=0).to(tl.float32)
        standard = (y - _per_column(mean, column, width)) * precision
        slope = _per_column(totals + width, column, width)
        g -= (_per_column(totals, column, width) + standard * slope) / rows
    tl.store(
        sums + row * width + column, g * precision * _per_column(weight, column, width), inside
    )
