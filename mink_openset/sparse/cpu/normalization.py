"""Batch normalisation, the residual and ReLU in one sweep over the features, and their gradient."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from mink_openset.sparse.cpu.runtime import array, new_features
from mink_openset.sparse.engine import uses_batch_statistics

CHUNK = 256  # Rows summed in float32, before the chunks are summed in float64.


def normalize(x: Tensor, norm: nn.BatchNorm1d, residual: Tensor | None, relu: bool) -> Tensor:
    return _Normalization.apply(x.contiguous(), norm.weight, norm.bias, residual, norm, relu)


def _statistics(x: np.ndarray, norm: nn.BatchNorm1d, batch: bool) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance to normalise by. Those of a batch also move the running ones."""
    running_mean, running_var = (array(norm.get_buffer(n)) for n in ("running_mean", "running_var"))
    if not batch:
        return running_mean.copy(), running_var.copy()
    means, squares, counts = (part.astype(np.float64) for part in _moments(x))
    mean = counts @ means / len(x)
    squares = squares.sum(0) + counts @ (means - mean) ** 2
    running_mean += norm.momentum * (mean - running_mean)
    running_var += norm.momentum * (squares / (len(x) - 1) - running_var)
    return mean.astype(np.float32), (squares / len(x)).astype(np.float32)


class _Normalization(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor,
        residual: Tensor | None,
        norm: nn.BatchNorm1d,
        relu: bool,
    ) -> Tensor:
        ctx.batch, ctx.relu = uses_batch_statistics(x, norm), relu
        ctx.mean, variance = _statistics(array(x), norm, ctx.batch)
        ctx.precision = 1 / np.sqrt(variance + norm.eps)
        ctx.scale = array(weight) * ctx.precision
        out = new_features(*x.shape)
        added = array(x[:0] if residual is None else residual)
        _apply(array(x), ctx.mean, ctx.scale, array(bias), added, relu, array(out))
        ctx.save_for_backward(x, out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, out = ctx.saved_tensors
        passed = new_features(*x.shape)
        parts = _pass_relu(array(grad), array(out), ctx.relu, array(x), ctx.mean, array(passed))
        grad_bias, centred = (part.sum(0, np.float64).astype(np.float32) for part in parts)
        grad_weight = centred * ctx.precision

        share = 1 / len(x) if ctx.batch else 0.0  # Running statistics do not depend on x.
        shift, slope = share * grad_bias, share * grad_weight * ctx.precision
        grad_x = new_features(*x.shape)
        _project(array(passed), array(x), ctx.mean, shift, slope, ctx.scale, array(grad_x))
        grads = grad_x, torch.from_numpy(grad_weight), torch.from_numpy(grad_bias)
        return *grads, passed if ctx.needs_input_grad[3] else None, None, None


@numba.njit(cache=True, parallel=True)
def _moments(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each chunk's mean, its summed squares about that mean, and its rows."""
    chunks, width = -(-len(x) // CHUNK), x.shape[1]
    means, squares = np.empty((chunks, width), np.float32), np.empty((chunks, width), np.float32)
    counts = np.empty(chunks, np.int64)
    for chunk in numba.prange(chunks):
        rows = x[chunk * CHUNK : (chunk + 1) * CHUNK]
        mean, square = means[chunk], squares[chunk]
        counts[chunk] = len(rows)
        mean.fill(0)
        square.fill(0)
        for i in range(len(rows)):
            for c in range(width):
                mean[c] += rows[i, c]
        for c in range(width):
            mean[c] /= len(rows)
        for i in range(len(rows)):
            for c in range(width):
                square[c] += (rows[i, c] - mean[c]) * (rows[i, c] - mean[c])
    return means, squares, counts


@numba.njit(cache=True, parallel=True)
def _apply(
    x: np.ndarray,
    mean: np.ndarray,
    scale: np.ndarray,
    bias: np.ndarray,
    residual: np.ndarray,
    relu: bool,
    out: np.ndarray,
) -> None:
    floor = np.float32(0 if relu else -np.inf)
    for i in numba.prange(len(x)):
        for c in range(x.shape[1]):
            value = (x[i, c] - mean[c]) * scale[c] + bias[c]
            if len(residual):
                value += residual[i, c]
            out[i, c] = floor if value < floor else value


@numba.njit(cache=True, parallel=True)
def _pass_relu(
    grad: np.ndarray,
    out: np.ndarray,
    relu: bool,
    x: np.ndarray,
    mean: np.ndarray,
    passed: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Takes the gradient back through ReLU. Returns each chunk's Σ g and Σ g (x - mean)."""
    chunks, width = -(-len(x) // CHUNK), x.shape[1]
    sums, products = np.empty((chunks, width), np.float32), np.empty((chunks, width), np.float32)
    floor = np.float32(0 if relu else -np.inf)
    for chunk in numba.prange(chunks):
        total, product = sums[chunk], products[chunk]
        total.fill(0)
        product.fill(0)
        span = slice(chunk * CHUNK, (chunk + 1) * CHUNK)
        rows, grads, outs, passes = x[span], grad[span], out[span], passed[span]
        for i in range(len(rows)):
            for c in range(width):
                value = grads[i, c]
                passes[i, c] = value if outs[i, c] > floor else np.float32(0)
            for c in range(width):
                total[c] += passes[i, c]
                product[c] += passes[i, c] * (rows[i, c] - mean[c])
    return sums, products


@numba.njit(cache=True, parallel=True)
def _project(
    grad: np.ndarray,
    x: np.ndarray,
    mean: np.ndarray,
    shift: np.ndarray,
    slope: np.ndarray,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in numba.prange(len(x)):
        for c in range(x.shape[1]):
            out[i, c] = (grad[i, c] - shift[c] - (x[i, c] - mean[c]) * slope[c]) * scale[c]
