"""Sparse convolution in plain torch: it runs on any device, and is the kernels' oracle."""

import torch
from torch import Tensor

from mink_openset.sparse.engine import Layer, UnfusedEngine


class PlainEngine(UnfusedEngine):
    def convolve(self, layer: Layer, x: Tensor) -> Tensor:
        """For each offset: gather the rows, multiply, and add them to their targets."""
        pairs = layer.pairs(self.maps)
        source = torch.from_numpy(pairs.source).to(x.device)
        target = torch.from_numpy(pairs.target).to(x.device)
        out = x.new_zeros(pairs.rows, layer.kernel.shape[-1])
        spans = pairs.spans[:, [0, -1]].tolist()
        for weights, (start, end) in zip(layer.kernel, spans, strict=True):
            out.index_add_(0, target[start:end], x.index_select(0, source[start:end]) @ weights)
        return out
