"""Sparse convolution on a CPU. On the transposed map and kernel, it is the input's gradient too.

A thread sums a tile of the output in its cache, offset after offset, and finishes it there. Every
element is summed in that one order, whatever the tiles and the threads, so results repeat.
"""

import numpy as np
from numba import prange
from torch import Tensor

from mink_openset.jit import inlined, parallel
from mink_openset.sparse.cpu.maps import KernelMap
from mink_openset.sparse.cpu.memory import empty_array, scratch
from mink_openset.sparse.cpu.microkernel import accumulate
from mink_openset.sparse.cpu.normalization import finish_rows, measure_rows
from mink_openset.sparse.cpu.runtime import array, next_task, thread_count, words
from mink_openset.sparse.cpu.target import LANES, PANEL
from mink_openset.sparse.cpu.vectors import load_words, store, values_per_word

TILE_BYTES = 250_000  # Of a tile's inputs and sums, which stay in the L2 cache.
TASKS_PER_THREAD = 4


def convolve(
    x: Tensor,
    kernel: Tensor,
    pairs: KernelMap,
    out: Tensor,
    affine: np.ndarray | None = None,
    residual: Tensor | None = None,
    relu: bool = False,
    measure: bool = False,
) -> np.ndarray:
    """Sums x[source] @ kernel[offset] for each target, and `finish`es the sums into `out`.

    Returns the moments of the sums, tile by tile, if asked to `measure` them.
    """
    threads, inputs, width = thread_count(), words(array(x)), kernel.shape[2]
    panels, wanted = -(-width // PANEL), TASKS_PER_THREAD * threads
    # With few rows, threads share out the columns first: each then reads only part of the kernel.
    tiles = max(pairs.rows * 4 * (inputs.shape[1] + width) // TILE_BYTES + 1, -(-wanted // panels))
    tiles = min(tiles, len(pairs.target_tiles) - 1)
    columns = PANEL * max(1, min(panels, panels * tiles // wanted))
    moments, result = np.empty((4 * tiles * measure, width), np.float32), array(out)
    _convolve(
        inputs,
        _panels(kernel, inputs),
        pairs.source,
        pairs.target,
        pairs.spans,
        pairs.target_tiles,
        tiles,
        columns,
        threads,
        moments[:0] if affine is None else affine,
        result[:0] if residual is None else array(residual),
        relu,
        result,
        moments,
    )
    return moments


def _panels(kernel: Tensor, x: np.ndarray) -> np.ndarray:
    """The kernel in the words of `x`, PANEL columns at a time, in the order of their use."""
    offsets, inputs, width = kernel.shape
    panels = empty_array(offsets * -(-width // PANEL) * x.shape[1], PANEL, x.dtype.type)
    if kernel.is_contiguous():
        _pack(array(kernel).reshape(-1, width), inputs, 0, width, x.shape[1], panels)
    else:
        _pack(array(kernel.mT).reshape(-1, inputs).T, 0, width, width, x.shape[1], panels)
    return panels


@parallel
def _pack(
    matrices: np.ndarray, down: int, across: int, width: int, steps: int, panels: np.ndarray
) -> None:
    """Each offset's matrix lies `down` rows and `across` columns from the one before."""
    inputs = down or len(matrices)
    for panel in prange(len(panels) // steps):
        offset, part = divmod(np.int64(panel), -(-width // PANEL))
        for lane in range(0, PANEL, LANES):
            column = offset * across + part * PANEL + lane
            for step in range(steps):
                channel = step * values_per_word(panels)
                row = offset * down + channel
                next_row = row + 1 if channel + 1 < inputs else -1
                weights = load_words(matrices, row, next_row, column, panels)
                store(panels, panel * steps + step, lane, weights)


@parallel
def _convolve(
    x: np.ndarray,
    panels: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    spans: np.ndarray,
    starts: np.ndarray,
    tiles: int,
    columns: int,
    threads: int,
    affine: np.ndarray,
    residual: np.ndarray,
    relu: bool,
    out: np.ndarray,
    moments: np.ndarray,
) -> None:
    counter, width = np.zeros(1, np.int64), moments.shape[1]
    parts = -(-width // columns)
    for _ in prange(threads):
        task = next_task(counter)
        while task < tiles * parts:
            tile, left = task // parts, task % parts * columns
            a, b = tile * (len(starts) - 1) // tiles, (tile + 1) * (len(starts) - 1) // tiles
            top, right = starts[a], min(left + columns, width)
            sums = scratch(starts[b] - top, columns, moments)
            _sum_tile(x, panels, source, target, spans[:, a], spans[:, b], top, left, right, sums)
            if len(moments):
                measure_rows(sums, left, right, moments[4 * tile :])
            finish_rows(sums, top, left, right, affine, residual, relu, out)
            task = next_task(counter)


@inlined
def _sum_tile(
    x: np.ndarray,
    panels: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    firsts: np.ndarray,
    ends: np.ndarray,
    top: int,
    left: int,
    right: int,
    sums: np.ndarray,
) -> None:
    offsets, steps = len(firsts), x.shape[1]
    sums.fill(0)
    for turn in range(offsets):
        offset = (turn + offsets // 2) % offsets  # The centre reads the tile's rows in order.
        first, end = firsts[offset], ends[offset]
        for c in range(left, right, PANEL):
            panel = offset * (len(panels) // offsets) + c // PANEL * steps
            accumulate(x, source, panels, panel, steps, sums, target, top, c - left, first, end)
