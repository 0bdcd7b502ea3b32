"""Sparse convolution in plain torch: it runs on any device, and is the kernels' oracle."""

import torch
from torch import Tensor

from mink_openset.sparse.maps import KernelMap


def convolve(x: Tensor, kernel: Tensor, pairs: KernelMap) -> Tensor:
    """For each offset: gather the rows, multiply, and add them to their targets."""
    source = torch.from_numpy(pairs.source).to(x.device)
    target = torch.from_numpy(pairs.target).to(x.device)
    out = x.new_zeros(pairs.rows, kernel.shape[-1])
    for weights, (start, end) in zip(kernel, pairs.spans[:, [0, -1]].tolist(), strict=True):
        out.index_add_(0, target[start:end], x.index_select(0, source[start:end]) @ weights)
    return out
