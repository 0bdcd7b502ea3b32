"""What a sparse network asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mink_openset.sparse.maps import M, Maps


@dataclass(frozen=True)
class Layer:
    """A convolution and all that follows it, so that an engine can fuse them:

        concatenate(relu(norm(convolve(x)) + residual), skip)

    Attributes:
        kernel: (size³, in, out).
        level: of the input. An odd size stays on it. Size 2 goes to the next coarser level, or
            with `up` to the next finer one.
        norm: in its place, the layer that gives the logits has a `bias` and nothing more.
    """

    kernel: Tensor
    size: int
    level: int
    up: bool = False
    norm: nn.BatchNorm1d | None = None
    bias: Tensor | None = None
    relu: bool = False

    def pairs(self, maps: Maps[M]) -> M:
        pairs = maps.get(self.level - self.up, self.size)
        return pairs.transposed if self.up else pairs

    def uses_batch_statistics(self, rows: int) -> bool:
        """A single voxel has no variance, so it is normalised as in evaluation."""
        return self.norm is not None and self.norm.training and rows > 1


class Engine(ABC):
    """Runs layers over the voxels of one batch.

    Features are (voxels, channels) tensors. Between `enter` and `leave`, only `apply` may use them.
    """

    def __init__(self, maps: Maps[Any], device: torch.device) -> None:
        self.maps, self.grid = maps, maps.grid
        self.device = device

    def enter(self, features: Tensor) -> Tensor:
        """Takes the features of the grid's finest voxels."""
        return features

    @abstractmethod
    def apply(
        self, layer: Layer, x: Tensor, residual: Tensor | None = None, skip: Tensor | None = None
    ) -> Tensor:
        """Uses up `residual`: the result may take its place."""

    def leave(self, features: list[Tensor]) -> list[Tensor]:
        """Ends the pass, with all the features that are wanted from it."""
        return features

    def point_rows(self, level: int) -> Tensor:
        """The row of each point in the features of a level."""
        return torch.as_tensor(self.grid.point_rows[level], device=self.device)


EngineFactory = Callable[[Maps[Any], torch.device], Engine]


class UnfusedEngine(Engine):
    """Brings only the convolution, and leaves the rest of a layer to torch."""

    @abstractmethod
    def convolve(self, layer: Layer, x: Tensor) -> Tensor: ...

    def apply(
        self, layer: Layer, x: Tensor, residual: Tensor | None = None, skip: Tensor | None = None
    ) -> Tensor:
        x, norm = self.convolve(layer, x), layer.norm
        if norm is None:
            return x if layer.bias is None else x + layer.bias
        x = F.batch_norm(
            x,
            norm.running_mean,
            norm.running_var,
            norm.weight,
            norm.bias,
            training=layer.uses_batch_statistics(len(x)),
            momentum=norm.momentum or 0.0,
            eps=norm.eps,
        )
        if residual is not None:
            x += residual
        if layer.relu:
            x.relu_()
        return x if skip is None else torch.cat([x, skip], 1)
