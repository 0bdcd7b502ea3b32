"""Sparse layers, with the parameter names and shapes of MinkowskiEngine's."""

from typing import Any

import torch
from torch import Tensor, nn

from mink_openset.sparse.engine import Engine, Layer


class BatchNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.bn = nn.BatchNorm1d(width)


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

    def on(self, level: int, norm: BatchNorm | None = None, relu: bool = True) -> Layer:
        kernel = self.kernel[None] if self.size == 1 else self.kernel
        if norm is None:
            return Layer(kernel, self.size, level, self.up, bias=self.bias)
        return Layer(kernel, self.size, level, self.up, norm.bn, relu=relu)


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.conv1, self.norm1 = Convolution(inputs, width, 3), BatchNorm(width)
        self.conv2, self.norm2 = Convolution(width, width, 3), BatchNorm(width)
        self.downsample: Any = None
        if inputs != width:
            self.downsample = nn.ModuleList([Convolution(inputs, width, 1), BatchNorm(width)])

    def forward(self, x: Tensor, engine: Engine, level: int) -> Tensor:
        residual = x
        if self.downsample is not None:
            convolution, norm = self.downsample
            residual = engine.apply(convolution.on(level, norm, relu=False), x)
        x = engine.apply(self.conv1.on(level, self.norm1), x)
        return engine.apply(self.conv2.on(level, self.norm2), x, residual)


class Stage(nn.ModuleList):
    def __init__(self, inputs: int, width: int, blocks: int) -> None:
        super().__init__(ResidualBlock(width if i else inputs, width) for i in range(blocks))

    def forward(self, x: Tensor, engine: Engine, level: int) -> Tensor:
        for block in self:
            x = block(x, engine, level)
        return x
