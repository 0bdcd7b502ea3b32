"""UPE, PointCaM's unknown-point estimator."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from mink_openset.models.backbone import Level
from mink_openset.settings import Settings


class EstimatorSettings(Settings):
    alpha: NonNegativeFloat = 5.0
    levels: Literal["decoder", "encoder"] = "decoder"
    psi: bool = True


class UnknownPointEstimator(nn.Module):
    """score = Σ_j W_j A_j, with A_j = sigmoid(Φ_j(features of level j)), W = softmax(Ψ(xyz))."""

    def __init__(self, widths: Sequence[int], psi: bool) -> None:
        super().__init__()
        self.phi = nn.ModuleList(_mlp(width, 32, 1) for width in widths)
        self.psi = _mlp(3, 8, len(widths)) if psi else None

    def forward(self, levels: Sequence[Level], xyz: Tensor) -> Tensor:
        # Φ runs before the gather, which gives the same as after it, on far fewer rows.
        a = torch.stack(
            [
                level.to_points(phi(level.features)[:, 0].sigmoid())
                for phi, level in zip(self.phi, levels, strict=True)
            ]
        )
        if self.psi is None:
            return a.mean(0)
        coarsest = min(levels, key=lambda level: len(level.features))
        w = self.psi(local_coordinates(xyz, coarsest)).T.softmax(0)
        return (w * a).sum(0)


def local_coordinates(xyz: Tensor, level: Level) -> Tensor:
    """Each point's offset from the centroid of the points that share its row.

    Unlike raw or box-normalised coordinates, these do not depend on the scan's origin, on a stray
    point, or on how far the scan extends.
    """
    rows = len(level.features)
    counts = torch.bincount(level.index, minlength=rows)
    sums = [xyz.new_zeros(rows).index_add_(0, level.index, axis) for axis in xyz.T]
    return xyz - level.to_points(torch.stack(sums, 1) / counts[:, None])


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(True), nn.Linear(hidden, outputs))
