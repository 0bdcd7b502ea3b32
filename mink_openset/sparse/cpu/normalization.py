"""What follows a convolution's sums (normalisation, the residual and ReLU), and its gradient.

A layer's `affine` table has a column per channel, and gives (sum - MEAN) * SCALE + BIAS.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from mink_openset.jit import inlined, parallel, serial
from mink_openset.sparse.cpu.runtime import array
from mink_openset.sparse.cpu.target import LANES
from mink_openset.sparse.cpu.vectors import load, store, where_positive, zeros
from mink_openset.sparse.engine import Layer

MEAN, SCALE, BIAS, PRECISION = range(4)
CHUNK = 256  # Rows summed in float32, before the chunks are summed in float64.


@inlined
def measure_rows(sums: np.ndarray, left: int, right: int, moments: np.ndarray) -> None:
    """The count, a pivot, and Σ d and Σ d² about that pivot, which keeps them from cancelling."""
    for column in range(left, right):
        moments[0, column] = len(sums)
    for column in range(left, right, LANES):
        pivot, total, squares = load(sums, 0, column - left), zeros(), zeros()
        for row in range(len(sums)):
            distance = load(sums, row, column - left) - pivot
            total += distance
            squares += distance * distance
        store(moments, 1, column, pivot)
        store(moments, 2, column, total)
        store(moments, 3, column, squares)


def tabulate(layer: Layer, moments: np.ndarray | None) -> np.ndarray:
    """Normalises by a batch's moments, which also move the running ones, or else by those."""
    norm, width = layer.norm, layer.kernel.shape[2]
    if norm is None:
        table = np.zeros((4, width), np.float32)
        table[SCALE], table[BIAS] = 1, 0 if layer.bias is None else array(layer.bias)
        return table
    tensors: Any = norm.running_mean, norm.running_var, norm.weight, norm.bias
    moments = np.empty((0, 0), np.float32) if moments is None else moments
    return _tabulate(moments, float(norm.momentum or 0), norm.eps, *map(array, tensors))


@serial
def _tabulate(
    moments: np.ndarray,
    momentum: float,
    epsilon: float,
    running_mean: np.ndarray,
    running_variance: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
) -> np.ndarray:
    table = np.empty((4, len(weight)), np.float32)
    for c in range(len(weight)):
        mean, variance = np.float64(running_mean[c]), np.float64(running_variance[c])
        if len(moments):
            rows = total = squares = np.float64(0)
            for t in range(0, len(moments), 4):
                count, pivot = np.float64(moments[t, c]), np.float64(moments[t + 1, c])
                rows += count
                total += moments[t + 2, c] + count * pivot
                squares += moments[t + 3, c] + pivot * (2 * moments[t + 2, c] + count * pivot)
            mean = total / rows
            variance = np.maximum(squares / rows - mean * mean, 0)
            running_mean[c] += momentum * (mean - running_mean[c])
            running_variance[c] += momentum * (variance * rows / (rows - 1) - running_variance[c])
        table[MEAN, c], table[PRECISION, c] = mean, 1 / np.sqrt(variance + epsilon)
        table[SCALE, c], table[BIAS, c] = weight[c] * table[PRECISION, c], bias[c]
    return table


@inlined
def _normalized(value: Any, affine: np.ndarray, c: int) -> Any:
    return (value - load(affine, MEAN, c)) * load(affine, SCALE, c) + load(affine, BIAS, c)


@inlined
def finish_rows(
    sums: np.ndarray,
    top: int,
    left: int,
    right: int,
    affine: np.ndarray,
    residual: np.ndarray,
    relu: bool,
    out: np.ndarray,
) -> None:
    """Fills out[top:, left:right] from `sums`. Empty arrays are left out."""
    for row in range(top, top + len(sums)):
        for c in range(left, right, LANES):
            value = load(sums, row - top, c - left)
            if len(affine):
                value = _normalized(value, affine, c)
            if len(residual):
                value += load(residual, row, c)
            store(out, row, c, where_positive(value, value) if relu else value)


def finish(
    sums: Tensor, out: Tensor, affine: np.ndarray, residual: Tensor | None, relu: bool
) -> None:
    """Normalises the sums, adds the residual and applies ReLU, into the first columns of `out`."""
    _finish(array(sums), affine, array(out[:0] if residual is None else residual), relu, array(out))


@parallel
def _finish(
    sums: np.ndarray, affine: np.ndarray, residual: np.ndarray, relu: bool, out: np.ndarray
) -> None:
    for chunk in prange(-(-len(sums) // CHUNK)):
        top = np.int64(chunk) * CHUNK
        finish_rows(sums[top : top + CHUNK], top, 0, sums.shape[1], affine, residual, relu, out)


def differentiate(
    grad: Tensor, sums: Tensor, affine: np.ndarray, relu: bool, out: Tensor | None, batch: bool
) -> list[Tensor]:
    """Undoes `finish` in place: `grad` becomes the residual's gradient, and `sums` their own.

    With a residual, only `out` tells where ReLU was open. Returns the gradients of the bias and
    of the norm's weight.
    """
    gate = array(sums[:0] if out is None else out)
    totals = _differentiate(array(grad), array(sums), affine, relu, gate, batch)
    return [torch.from_numpy(total) for total in totals]


@parallel
def _differentiate(
    grad: np.ndarray, sums: np.ndarray, affine: np.ndarray, relu: bool, out: np.ndarray, batch: bool
) -> np.ndarray:
    rows, width = sums.shape
    chunks = -(-rows // CHUNK)
    parts = np.zeros((chunks, 2, width + -width % 16), np.float32)
    for chunk in prange(chunks):
        part = parts[chunk]
        for row in range(chunk * CHUNK, min(chunk * CHUNK + CHUNK, rows)):
            for c in range(0, width, LANES):
                g, y = load(grad, row, c), load(sums, row, c)
                if relu:
                    gate = load(out, row, c) if len(out) else _normalized(y, affine, c)
                    g = where_positive(gate, g)
                    store(grad, row, c, g)
                store(part, 0, c, load(part, 0, c) + g)
                store(part, 1, c, load(part, 1, c) + g * (y - load(affine, MEAN, c)))

    totals, slopes = np.empty((2, width), np.float32), np.zeros((2, width), np.float32)
    for c in range(width):
        bias = weight = 0.0
        for i in range(chunks):
            bias += parts[i, 0, c]
            weight += parts[i, 1, c] * affine[PRECISION, c]
        totals[0, c], totals[1, c] = bias, weight
        if batch:  # Running statistics do not depend on the sums.
            slopes[0, c], slopes[1, c] = bias / rows, weight * affine[PRECISION, c] / rows

    for row in prange(rows):
        for c in range(0, width, LANES):
            centred = load(sums, row, c) - load(affine, MEAN, c)
            g = load(grad, row, c) - load(slopes, 0, c) - centred * load(slopes, 1, c)
            store(sums, row, c, g * load(affine, SCALE, c))
    return totals
