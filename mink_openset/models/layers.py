"""Sparse layers, with the parameter names and shapes of MinkowskiEngine's."""

import torch
from torch import Tensor, nn

from mink_openset.sparse.engine import Engine


class Convolution(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, size: int, *, up: bool = False, bias: bool = False
    ) -> None:
        super().__init__()
        self.size, self.up = size, up
        shape = (inputs, outputs) if size == 1 else (size**3, inputs, outputs)
        bound = (inputs * size**3) ** -0.5
        self.kernel = nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(1, outputs)) if bias else None

    def forward(self, x: Tensor, engine: Engine, level: int) -> Tensor:
        kernel = self.kernel[None] if self.size == 1 else self.kernel
        x = engine.convolve(x, kernel, level, self.size, self.up)
        return x if self.bias is None else x + self.bias


class BatchNorm(nn.Module):
    """Batch normalisation and what follows it, so that an engine can fuse them."""

    def __init__(self, width: int, *, relu: bool = True) -> None:
        super().__init__()
        self.bn, self.relu = nn.BatchNorm1d(width), relu

    def forward(self, x: Tensor, engine: Engine, residual: Tensor | None = None) -> Tensor:
        return engine.normalize(x, self.bn, residual, self.relu)


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.conv1, self.norm1 = Convolution(inputs, width, 3), BatchNorm(width)
        self.conv2, self.norm2 = Convolution(width, width, 3), BatchNorm(width)
        self.downsample = None
        if inputs != width:
            projection = [Convolution(inputs, width, 1), BatchNorm(width, relu=False)]
            self.downsample = nn.ModuleList(projection)

    def forward(self, x: Tensor, engine: Engine, level: int) -> Tensor:
        residual = x
        if self.downsample is not None:
            convolution, norm = self.downsample
            residual = norm(convolution(x, engine, level), engine)
        x = self.norm1(self.conv1(x, engine, level), engine)
        return self.norm2(self.conv2(x, engine, level), engine, residual)


class Stage(nn.ModuleList):
    def __init__(self, inputs: int, width: int, blocks: int) -> None:
        super().__init__(ResidualBlock(width if i else inputs, width) for i in range(blocks))

    def forward(self, x: Tensor, engine: Engine, level: int) -> Tensor:
        for block in self:
            x = block(x, engine, level)
        return x
