"""Sparse convolution and its two gradients on a CPU.

Every output element belongs to one thread and is summed in a fixed order, so there are no atomics
and results repeat.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mink_openset.sparse.cpu.microkernel import HALF, PANEL, ROWS, channel_block, row_block
from mink_openset.sparse.cpu.runtime import array, new_features, share_threads
from mink_openset.sparse.maps import KernelMap

PAIRS_IN_CACHE = 96  # The weights' gradient sweeps this many pairs at a time, which fit in L1.

_rows, _half_rows = row_block(ROWS), row_block(HALF)
_channels, _half_channels, _one_channel = (channel_block(n) for n in (ROWS, HALF, 1))


def convolve(x: Tensor, kernel: Tensor, pairs: KernelMap) -> Tensor:
    """out[target] += x[source] @ kernel[offset], over all pairs. Differentiable."""
    width = kernel.shape[-1]
    if width % PANEL:
        return convolve(x, F.pad(kernel, (0, -width % PANEL)), pairs)[:, :width]
    return _Convolution.apply(x.contiguous(), kernel, pairs)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: Tensor, pairs: KernelMap) -> Tensor:
        ctx.save_for_backward(x, kernel)
        ctx.pairs = pairs
        offsets, inputs, outputs = kernel.shape
        panels = kernel.reshape(offsets, inputs, -1, PANEL).transpose(1, 2).flatten(2).flatten(0, 1)
        out = new_features(pairs.rows, outputs)
        _multiply(
            array(x),
            array(panels),
            array(out),
            pairs.source,
            pairs.target,
            pairs.spans,
            pairs.target_tiles,
            share_threads(),
        )
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        x, kernel = ctx.saved_tensors
        grad = grad.contiguous()
        grad_x = grad_kernel = None
        if ctx.needs_input_grad[0]:
            grad_x = convolve(grad, kernel.transpose(1, 2), ctx.pairs.transposed())
        if ctx.needs_input_grad[1]:
            grad_kernel = _kernel_gradient(x, grad, ctx.pairs)
        return grad_x, grad_kernel, None


def _kernel_gradient(x: Tensor, grad: Tensor, pairs: KernelMap) -> Tensor:
    """Threads share out the tiles and sum a copy each or, if the kernel is large, the offsets."""
    threads = share_threads()
    offsets, inputs, outputs = len(pairs.spans), x.shape[1], grad.shape[1]
    by_tile = len(grad) > threads * offsets * inputs // 2 or offsets < threads
    copies = threads if by_tile else 1
    owners = np.zeros(offsets, np.int64)
    if not by_tile:
        work = pairs.spans[:, -1] - pairs.spans[:, 0]
        owners = (np.cumsum(work) - work // 2) * threads // (work.sum() + 1)
    sums = x.new_zeros(copies * offsets * inputs, outputs)
    _correlate(
        array(x),
        array(grad),
        array(sums),
        pairs.source,
        pairs.target,
        pairs.spans,
        owners,
        copies,
        threads,
    )
    sums = sums.view(copies, offsets, inputs, outputs)
    return sums.sum(0) if by_tile else sums[0]


@numba.njit(cache=True, parallel=True)
def _multiply(
    x: np.ndarray,
    panels: np.ndarray,
    out: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    spans: np.ndarray,
    tiles: np.ndarray,
    threads: int,
) -> None:
    width = out.shape[1]
    flat = out.reshape(-1)
    for thread in numba.prange(threads):
        for tile in range(np.int64(thread), len(tiles) - 1, threads):
            flat[tiles[tile] * width : tiles[tile + 1] * width].fill(0)
            for offset in range(len(spans)):
                end = spans[offset, tile + 1]
                for column in range(0, width, PANEL):
                    panel = (offset * width + column) // PANEL
                    first = spans[offset, tile]
                    while end - first > HALF:
                        _rows(x, source, panels, panel, out, target, column, first, end)
                        first += ROWS
                    if first < end:
                        _half_rows(x, source, panels, panel, out, target, column, first, end)


@numba.njit(cache=True, parallel=True)
def _correlate(
    x: np.ndarray,
    grad: np.ndarray,
    sums: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    spans: np.ndarray,
    owners: np.ndarray,
    copies: int,
    threads: int,
) -> None:
    for thread in numba.prange(threads):
        owner, copy = divmod(np.int64(thread), copies)
        for tile in range(copy, spans.shape[1] - 1, copies):
            for offset in range(len(spans)):
                if owners[offset] == owner:
                    row = (copy * len(spans) + offset) * x.shape[1]
                    last = spans[offset, tile + 1]
                    for first in range(spans[offset, tile], last, PAIRS_IN_CACHE):
                        end = min(first + PAIRS_IN_CACHE, last)
                        _correlate_pairs(x, source, grad, target, sums, row, first, end)


@numba.njit(cache=True, inline="always")
def _correlate_pairs(
    x: np.ndarray,
    source: np.ndarray,
    grad: np.ndarray,
    target: np.ndarray,
    sums: np.ndarray,
    row: int,
    first: int,
    end: int,
) -> None:
    for column in range(0, grad.shape[1], PANEL):
        c = 0
        while c < x.shape[1]:
            if x.shape[1] - c >= ROWS:
                _channels(x, source, c, grad, target, column, sums, row + c, first, end)
                c += ROWS
            elif x.shape[1] - c >= HALF:
                _half_channels(x, source, c, grad, target, column, sums, row + c, first, end)
                c += HALF
            else:
                _one_channel(x, source, c, grad, target, column, sums, row + c, first, end)
                c += 1
