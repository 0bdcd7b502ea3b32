"""The native engine's forward and backward pass, which torch sees as one operation.

Owning the backward pass lets it work in place, add gradients inside the kernels, and keep little:
features that are cheap to compute are dropped, and computed again when their gradient is due.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from mink_openset.sparse.engine import Layer
from mink_openset.sparse.maps import Map


class Kernels(NamedTuple):
    """All that a device brings to the tape. Those in `cpu` say what each one does."""

    empty: Callable[..., Tensor]
    convolve: Callable[..., Any]
    correlate: Callable[..., Tensor]
    tabulate: Callable[..., Any]
    finish: Callable[..., None]
    differentiate: Callable[..., list[Tensor]]


class Node(ABC):
    """Features on the tape.

    Attributes:
        leaves: the tensors from outside that went straight into them.
        kept: the features, unless they would have to be computed again.
    """

    kernels: Kernels
    dtype: torch.dtype
    leaves: list[Tensor]
    needs_grad = False
    kept: Tensor | None = None
    grad: Tensor | None = None

    @abstractmethod
    def value(self) -> Tensor: ...

    @abstractmethod
    def backward(self) -> list[Tensor | None]:
        """Uses up `grad`: adds to the gradients of its inputs, and returns those of its leaves."""

    def add_grad(self, grad: Tensor, *, owned: bool = False) -> None:
        """A gradient that is `owned` may be kept and overwritten."""
        if self.grad is not None:
            self.grad += grad
        else:
            self.grad = grad if owned else self.kernels.empty(*grad.shape, self.dtype).copy_(grad)


class Source(Node):
    kept: Tensor

    def __init__(self, features: Tensor, kernels: Kernels, dtype: torch.dtype) -> None:
        self.kernels, self.dtype = kernels, dtype
        self.leaves, self.needs_grad = [features], features.requires_grad
        self.kept = features.detach().to(dtype).contiguous()

    def value(self) -> Tensor:
        return self.kept

    def backward(self) -> list[Tensor | None]:
        return [self.grad]


class Step(Node):
    """One layer on one batch."""

    def __init__(self, layer: Layer, pairs: Map, kernels: Kernels, dtype: torch.dtype) -> None:
        self.layer, self.pairs, self.kernels, self.dtype = layer, pairs, kernels, dtype
        self._width, self._batch = layer.kernel.shape[2], layer.uses_batch_statistics(pairs.rows)
        self._sums: Tensor | None = None
        self._residual: Node | None = None

    def depend_on(self, x: Node, residual: Node | None, skip: Node | None) -> None:
        self._x, self._residual, self._skip = x, residual, skip
        norm, bias = self.layer.norm, self.layer.bias
        others = [norm.bias, norm.weight] if norm else [] if bias is None else [bias]
        self.leaves = [self.layer.kernel, *others]
        self.needs_grad = any(leaf.requires_grad for leaf in self.leaves) or any(
            node.needs_grad for node in (x, residual, skip) if node
        )

    @property
    def cheap(self) -> bool:
        """Whether each row of the output takes only one row of the input."""
        return self.layer.size == 1 or self.layer.up

    def forward(self, x: Tensor, residual: Tensor | None, skip: Tensor | None) -> Tensor:
        layer, kernels = self.layer, self.kernels
        spare = not self._residual or self._residual.kept is None
        in_place = residual if spare and skip is None and residual is not x else None
        if not (self._batch or (self.needs_grad and layer.norm)):
            self._affine = kernels.tabulate(layer, None)
            self.kept = self._features(x, None, residual, skip, in_place)
            return self.kept

        # In bfloat16, features are small enough that the time is better saved than the memory.
        keep_sums = not (self.cheap and self.dtype == torch.float32)
        sums = kernels.empty(self.pairs.rows, self._width, self.dtype, lasting=keep_sums)
        moments = kernels.convolve(x, layer.kernel, self.pairs, sums, measure=self._batch)
        self._affine = kernels.tabulate(layer, moments)
        out = self._features(None, sums, residual, skip, in_place)
        self._sums = sums if keep_sums else None
        if isinstance(self._residual, Step) and self._residual.cheap:
            self.kept = out  # Or computing it again would run back through every stage.
        return out

    def value(self) -> Tensor:
        if self.kept is None:
            residual, skip = (
                node.value() if node else None for node in (self._residual, self._skip)
            )
            x = self._x.value() if self._sums is None else None
            self.kept = self._features(x, self._sums, residual, skip)
        return self.kept

    def backward(self) -> list[Tensor | None]:
        layer, kernels, x, grad, self.grad = self.layer, self.kernels, self._x, self.grad, None
        assert grad is not None
        if self._skip:
            self._skip.add_grad(grad[:, self._width :])
        gate, self.kept = self.value() if self._residual else None, None
        if layer.norm is None:
            others = [] if layer.bias is None else [grad.sum(0, dtype=torch.float32)[None]]
        else:
            if (sums := self._sums) is None:
                sums = kernels.empty(self.pairs.rows, self._width, self.dtype)
                kernels.convolve(x.value(), layer.kernel, self.pairs, sums)
            others = kernels.differentiate(grad, sums, self._affine, layer.relu, gate, self._batch)
            if self._residual:
                self._residual.add_grad(grad[:, : self._width], owned=not self._skip)
            grad, self._sums, gate = sums, None, None

        trained = layer.kernel.requires_grad
        kernel = kernels.correlate(x.value(), grad, self.pairs) if trained else None
        if x.needs_grad:
            earlier, pairs = x.grad, self.pairs.transposed
            shape = pairs.rows, layer.kernel.shape[1]
            x.grad = kernels.empty(*shape, self.dtype) if earlier is None else earlier
            kernels.convolve(grad, layer.kernel.mT, pairs, x.grad, residual=earlier)
        return [kernel, *others]

    def _features(
        self,
        x: Tensor | None,
        sums: Tensor | None,
        residual: Tensor | None,
        skip: Tensor | None,
        out: Tensor | None = None,
    ) -> Tensor:
        """From the sums, or in one sweep from the input."""
        layer, kernels = self.layer, self.kernels
        if out is None:
            width = self._width + (0 if skip is None else skip.shape[1])
            dtype = self.dtype if layer.norm else torch.float32
            # A layer without ReLU is a shortcut, whose place its block's result will take.
            lasting = self.needs_grad and not layer.relu
            out = kernels.empty(self.pairs.rows, width, dtype, lasting=lasting)
        if sums is not None:
            kernels.finish(sums, out, self._affine, residual, layer.relu)
        elif x is not None:
            kernels.convolve(x, layer.kernel, self.pairs, out, self._affine, residual, layer.relu)
        if skip is not None:  # Last, because the kernels fill whole vectors.
            out[:, self._width :] = skip
        return out


def connect(tape: list[Node], ends: list[Node], values: list[Tensor]) -> list[Tensor]:
    """The values of the tape's `ends`, as tensors that torch can differentiate."""
    return list(_Tape.apply(tape, ends, values, *(leaf for node in tape for leaf in node.leaves)))


class _Tape(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, tape: list[Node], ends: list[Node], values: list[Tensor], *leaves: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.tape, ctx.ends = tape, ends
        ctx.save_for_backward(*leaves)
        ctx.set_materialize_grads(False)
        return tuple(value.detach() for value in values)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        if not (ctx.saved_tensors and ctx.tape):  # Torch checks here that no weight has changed.
            raise RuntimeError("the native engine's backward pass can run only once")
        for node, grad in zip(ctx.ends, grads, strict=True):
            if grad is not None:
                node.add_grad(grad)
        found: list[Tensor | None] = []
        ctx.ends = None
        while ctx.tape:
            node = ctx.tape.pop()
            wanted = node.grad is not None and node.needs_grad
            found[:0] = node.backward() if wanted else [None] * len(node.leaves)
        return None, None, None, *found
