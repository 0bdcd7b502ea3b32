"""The engine that installs with pip alone: Numba kernels on a CPU, plain torch elsewhere."""

from torch import Tensor, nn

from mink_openset.sparse import plain
from mink_openset.sparse.cpu import convolution, normalization
from mink_openset.sparse.engine import Engine


class NativeEngine(Engine):
    def convolve(self, x: Tensor, kernel: Tensor, level: int, size: int, up: bool) -> Tensor:
        pairs = self.maps.get(level - 1, size).transposed() if up else self.maps.get(level, size)
        return (convolution if x.is_cpu else plain).convolve(x, kernel, pairs)

    def normalize(
        self, x: Tensor, norm: nn.BatchNorm1d, residual: Tensor | None, relu: bool
    ) -> Tensor:
        if x.is_cpu:
            return normalization.normalize(x, norm, residual, relu)
        return super().normalize(x, norm, residual, relu)
