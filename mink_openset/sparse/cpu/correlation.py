"""The gradient of a convolution's kernel: for each offset, x[source].T @ grad[target].

That product runs over pairs, so a few are gathered at a time into buffers that fit the L1 cache.
Each task sums into memory of its own, so results repeat for a given number of threads.
"""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from mink_openset.jit import inlined, parallel
from mink_openset.sparse.cpu.convolution import TASKS_PER_THREAD, TILE_BYTES
from mink_openset.sparse.cpu.maps import KernelMap
from mink_openset.sparse.cpu.memory import empty_array, scratch
from mink_openset.sparse.cpu.microkernel import accumulate
from mink_openset.sparse.cpu.runtime import array, next_task, thread_count
from mink_openset.sparse.cpu.target import LANES, PANEL
from mink_openset.sparse.cpu.vectors import load, load_words, store, values_per_word, zeros

STEPS = 64
LARGE_KERNEL = 400_000  # weights; more than fit the L2 cache


def correlate(x: Tensor, grad: Tensor, pairs: KernelMap) -> Tensor:
    """(offsets, inputs, outputs) float32."""
    threads, offsets, inputs, outputs = thread_count(), len(pairs.spans), x.shape[1], grad.shape[1]
    if offsets * inputs * outputs > LARGE_KERNEL:
        # A task keeps one offset's sums in its cache, and streams the features.
        groups = offsets
        tiles = copies = -(-TASKS_PER_THREAD * threads // offsets)
    else:
        # A task keeps a tile's features in its cache, for all the offsets.
        groups, copies = 1, threads
        tiles = (pairs.rows * x.itemsize * (inputs + outputs) // TILE_BYTES // copies + 1) * copies

    result = sums = empty_array(offsets * inputs, outputs, np.float32)
    if copies > 1 or outputs % PANEL:
        sums = empty_array(copies * offsets * inputs, outputs + -outputs % PANEL, np.float32)
    _correlate(
        array(x),
        array(grad),
        pairs.source,
        pairs.target,
        pairs.spans,
        tiles,
        groups,
        threads,
        np.empty(0, np.float32 if x.dtype == torch.float32 else np.uint32),
        sums.reshape(copies, offsets, inputs, -1),
    )
    if sums is not result:
        _add_copies(sums, result)
    return torch.from_numpy(result.reshape(offsets, inputs, outputs))


@parallel
def _correlate(
    x: np.ndarray,
    grad: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    spans: np.ndarray,
    tiles: int,
    groups: int,
    threads: int,
    word: np.ndarray,
    sums: np.ndarray,
) -> None:
    counter, channels = np.zeros(1, np.int64), np.empty(x.shape[1], np.int32)
    for channel in range(len(channels)):
        channels[channel] = channel
    copies, offsets, smallest = len(sums), len(spans), spans.shape[1] - 1
    for _ in prange(threads):
        # An odd number of cache lines to a row spreads the rows over the cache's sets.
        a, b = scratch(STEPS, 16 * (-(-x.shape[1] // 16) | 1), word), scratch(STEPS, PANEL, word)
        task = next_task(counter)
        while task < copies * groups:
            group, copy = divmod(task, copies)
            for tile in range(copy, tiles, copies):
                for turn in range(group, offsets, groups):
                    offset = (turn + offsets // 2) % offsets
                    first = spans[offset, tile * smallest // tiles]
                    end = spans[offset, (tile + 1) * smallest // tiles]
                    total = sums[copy, offset]
                    if tile == copy:
                        total.fill(0)
                    _add_pairs(x, source[first:end], grad, target[first:end], a, b, channels, total)
            task = next_task(counter)


@parallel
def _add_copies(copies: np.ndarray, out: np.ndarray) -> None:
    for row in prange(len(out)):
        for c in range(0, out.shape[1], LANES):
            total = zeros()
            for other in range(np.int64(row), len(copies), len(out)):
                total += load(copies, other, c)
            store(out, row, c, total)


@inlined
def _add_pairs(
    x: np.ndarray,
    source: np.ndarray,
    grad: np.ndarray,
    target: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    channels: np.ndarray,
    sums: np.ndarray,
) -> None:
    per_word = values_per_word(left)
    for first in range(0, len(source), STEPS * per_word):
        end = min(first + STEPS * per_word, len(source))
        steps = -((first - end) // per_word)
        for c in range(0, x.shape[1], LANES):
            _gather(x, source[first:end], c, left, c)
        for c in range(0, sums.shape[1], PANEL):
            for lane in range(0, PANEL, LANES):
                _gather(grad, target[first:end], c + lane, right, lane)
            accumulate(left.T, channels, right, 0, steps, sums, channels, 0, c, 0, len(sums))


@inlined
def _gather(matrix: np.ndarray, rows: np.ndarray, column: int, out: np.ndarray, place: int) -> None:
    per_word = values_per_word(out)
    for step in range(len(rows) // per_word):
        row, next_row = (
            np.uint32(rows[step * per_word]),
            np.uint32(rows[step * per_word + per_word - 1]),
        )
        store(out, step, place, load_words(matrix, row, next_row, column, out))
    if len(rows) % per_word:
        store(out, len(rows) // 2, place, load_words(matrix, rows[-1], -1, column, out))
