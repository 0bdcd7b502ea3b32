"""Muon (Jordan et al., 2024) for the hidden sparse convolutions, and AdamW for everything else.
Or the papers' optimizers, for all of it."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor, nn

from mink_openset.models.layers import Convolution

MOMENTUM = 0.9
OTHERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "muon": torch.optim.AdamW,
    "adam": torch.optim.Adam,
    "sgd": partial(torch.optim.SGD, momentum=MOMENTUM),
}


def orthogonalizers(matrices: list[Tensor]) -> Tensor:
    """For tall matrices X of one width, the P with which X @ P has X's singular vectors, and
    singular values near 1.

    These are Muon's five Newton–Schulz steps X <- X (a + bG + cG²), with G = XᵀX. They are carried
    out on G, which for a kernel is far smaller than X.
    """
    gram = torch.stack([x.T @ x for x in matrices])
    scale = (gram.diagonal(0, 1, 2).sum(1)[:, None, None] + 1e-24).rsqrt()
    gram *= scale * scale
    factors: list[Tensor] = []
    for _ in range(5):
        if factors:
            gram = factors[-1] @ gram @ factors[-1]
        factors.append(torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315))
        factors[-1].diagonal(0, 1, 2).add_(3.4445)
    return scale * reduce(torch.bmm, factors)


class Optimizer:
    """Muon's steps are scaled to the size of AdamW's, so one learning rate serves both."""

    def __init__(self, network: nn.Module, weight_decay: float, kind: str = "muon") -> None:
        convolutions = (
            m for m in network.modules() if isinstance(m, Convolution) and m.bias is None
        )
        self._kernels = [
            m.kernel for m in convolutions if m.kernel.requires_grad and kind == "muon"
        ]
        self._velocities = [torch.zeros_like(kernel) for kernel in self._kernels]
        self._weight_decay = weight_decay
        others = [p for p in network.parameters() if all(p is not k for k in self._kernels)]
        decay = 0 if self._kernels else weight_decay
        self._others = OTHERS[kind](others, weight_decay=decay, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Uses up the gradients."""
        self._others.param_groups[0]["lr"] = rate
        self._others.step()
        by_width: dict[int, dict[nn.Parameter, Tensor]] = {}
        for kernel, velocity in zip(self._kernels, self._velocities, strict=True):
            assert kernel.grad is not None
            ahead = kernel.grad.lerp_(velocity.lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)
            by_width.setdefault(kernel.shape[-1], {})[kernel] = ahead.flatten(0, -2)
        for group in by_width.values():
            for (kernel, x), p in zip(
                group.items(), orthogonalizers([*group.values()]), strict=True
            ):
                size = 0.2 * max(x.shape) ** 0.5
                kernel.view_as(x).addmm_(
                    x, p, beta=1 - rate * self._weight_decay, alpha=-rate * size
                )
                kernel.grad = None
        self._others.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._others.state_dict(), "velocities": self._velocities}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._others.load_state_dict(state["adam"])
        for velocity, saved in zip(self._velocities, state["velocities"], strict=True):
            velocity.copy_(saved)
