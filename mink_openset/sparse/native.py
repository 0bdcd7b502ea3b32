"""The engine on our own fused kernels."""

from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from mink_openset.sparse.cpu.convolution import convolve
from mink_openset.sparse.cpu.correlation import correlate
from mink_openset.sparse.cpu.memory import empty
from mink_openset.sparse.cpu.normalization import differentiate, finish, tabulate
from mink_openset.sparse.cpu.runtime import share_threads
from mink_openset.sparse.engine import Engine, Layer
from mink_openset.sparse.maps import Maps
from mink_openset.sparse.tape import Kernels, Node, Source, Step, connect


class NativeEngine(Engine):
    """Features are stored as `dtype`. Weights, sums, statistics and logits are always float32."""

    def __init__(
        self, maps: Maps[Any], device: torch.device, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__(maps, device)
        self._kernels, self._dtype = self.kernels(), dtype
        self._recording = torch.is_grad_enabled()
        self._tape: list[Node] = []
        self._nodes = WeakIdKeyDictionary()

    def kernels(self) -> Kernels:
        share_threads()
        return Kernels(empty, convolve, correlate, tabulate, finish, differentiate)

    def enter(self, features: Tensor) -> Tensor:
        source = Source(features, self._kernels, self._dtype)
        return self._record(source, source.value())

    def apply(
        self, layer: Layer, x: Tensor, residual: Tensor | None = None, skip: Tensor | None = None
    ) -> Tensor:
        step = Step(layer, layer.pairs(self.maps), self._kernels, self._dtype)
        if self._recording:
            others = (None if t is None else self._nodes[t] for t in (residual, skip))
            step.depend_on(self._nodes[x], *others)
        return self._record(step, step.forward(x, residual, skip))

    def leave(self, features: list[Tensor]) -> list[Tensor]:
        if not self._recording:
            return features
        return connect(self._tape, [self._nodes[value] for value in features], features)

    def _record(self, node: Node, value: Tensor) -> Tensor:
        if self._recording:
            self._tape.append(node)
            self._nodes[value] = node
        return value
