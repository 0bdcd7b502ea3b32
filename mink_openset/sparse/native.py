"""The engine that installs with pip alone: Numba kernels on a CPU, plain torch elsewhere."""

import torch
from torch import Tensor, nn

from mink_openset.sparse import plain
from mink_openset.sparse.cpu import convolution, normalization
from mink_openset.sparse.engine import Engine
from mink_openset.sparse.grid import Grid
from mink_openset.sparse.maps import KernelMaps


class NativeEngine(Engine):
    def __init__(self, grid: Grid, device: torch.device) -> None:
        super().__init__(grid, device)
        self._maps = KernelMaps(grid)
        self._fused = device.type == "cpu"

    def convolve(self, x: Tensor, kernel: Tensor, level: int, size: int, up: bool) -> Tensor:
        pairs = self._maps.get(level - 1, size).transposed() if up else self._maps.get(level, size)
        return (convolution if self._fused else plain).convolve(x, kernel, pairs)

    def normalize(
        self, x: Tensor, norm: nn.BatchNorm1d, residual: Tensor | None, relu: bool
    ) -> Tensor:
        if self._fused:
            return normalization.normalize(x, norm, residual, relu)
        return super().normalize(x, norm, residual, relu)
