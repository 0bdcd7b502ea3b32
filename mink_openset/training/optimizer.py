"""Muon (Jordan et al., 2024) for the hidden convolutions, and AdamW for everything else."""

from typing import Any

import torch
from torch import Tensor, nn

from mink_openset.models.layers import Convolution

MOMENTUM = 0.9


def orthogonalize(matrix: Tensor) -> Tensor:
    """Brings the singular values of a tall matrix near 1 and keeps its singular vectors.

    These are Muon's five Newton–Schulz steps X <- X (a + bG + cG²), with G = XᵀX. They are carried
    out on G, which for a kernel is far smaller than X.
    """
    x = matrix / (matrix.norm() + 1e-12)
    gram, product = x.T @ x, torch.eye(x.shape[1], device=x.device)
    for _ in range(5):
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        factor.diagonal().add_(3.4445)
        gram, product = factor @ gram @ factor, product @ factor
    return x @ product


class Optimizer:
    """Muon's steps are scaled to the size of AdamW's, so one learning rate serves both."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        convolutions = (m for m in network.modules() if isinstance(m, Convolution))
        self._kernels = [layer.kernel for layer in convolutions if layer.bias is None]
        self._velocities = [torch.zeros_like(kernel) for kernel in self._kernels]
        self._weight_decay = weight_decay
        others = [p for p in network.parameters() if all(p is not k for k in self._kernels)]
        self._adam = torch.optim.AdamW(others, weight_decay=0, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for kernel, velocity in zip(self._kernels, self._velocities, strict=True):
            assert kernel.grad is not None
            ahead = kernel.grad.lerp(velocity.lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)
            update = orthogonalize(ahead.flatten(0, -2))
            kernel.mul_(1 - rate * self._weight_decay)
            kernel.add_(update.view_as(kernel), alpha=-rate * 0.2 * max(update.shape) ** 0.5)

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "velocities": self._velocities}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        for velocity, saved in zip(self._velocities, state["velocities"], strict=True):
            velocity.copy_(saved)
