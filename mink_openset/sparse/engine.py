"""What a sparse network asks of an engine."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mink_openset.sparse.maps import KernelMaps


class Engine(ABC):
    """Runs layers over the voxels of one batch.

    Features are plain (voxels, channels) tensors. Between `enter` and `leave` their rows are in
    the engine's own order; outside, in the grid's.
    """

    def __init__(self, maps: KernelMaps, device: torch.device) -> None:
        self.maps, self.grid = maps, maps.grid
        self.device = device

    def enter(self, features: Tensor) -> Tensor:
        return features

    def leave(self, features: Tensor, level: int) -> Tensor:
        return features

    @abstractmethod
    def convolve(self, x: Tensor, kernel: Tensor, level: int, size: int, up: bool) -> Tensor:
        """Applies a (size³, in, out) kernel to the features of `level`.

        An odd size stays on the level. Size 2 goes to the next coarser one, or with `up` to the
        next finer one.
        """

    def normalize(
        self, x: Tensor, norm: nn.BatchNorm1d, residual: Tensor | None, relu: bool
    ) -> Tensor:
        """Batch normalisation, then the residual, then ReLU."""
        x = F.batch_norm(
            x,
            norm.running_mean,
            norm.running_var,
            norm.weight,
            norm.bias,
            training=uses_batch_statistics(x, norm),
            momentum=norm.momentum or 0.0,
            eps=norm.eps,
        )
        if residual is not None:
            x = x + residual
        return x.relu_() if relu else x


def uses_batch_statistics(x: Tensor, norm: nn.BatchNorm1d) -> bool:
    """A single voxel has no variance, so it is normalised as in evaluation."""
    return norm.training and len(x) > 1
