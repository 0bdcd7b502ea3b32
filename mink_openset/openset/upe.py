"""UPE, PointCaM's unknown-point estimator."""

from collections.abc import Sequence
from typing import Literal, TypeVar

import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

from mink_openset.errors import InputError
from mink_openset.models.backbone import Level
from mink_openset.models.dense import Norm
from mink_openset.settings import Settings, Words

T = TypeVar("T")

WIDE = 128  # Without a norm, the first steps on that many channels saturate the sigmoid for good.


class EstimatorSettings(Settings):
    alpha: NonNegativeFloat = 5.0
    levels: Literal["decoder", "encoder"] = "decoder"
    fused: Words[NonNegativeInt] = []
    psi: bool = True

    def choose(self, encoder: Sequence[T], decoder: Sequence[T]) -> list[T]:
        """`fused` counts from the finest level, and takes all if it is empty."""
        levels = list(decoder if self.levels == "decoder" else encoder)
        finest_first = levels[::-1] if self.levels == "decoder" else levels
        if max(self.fused, default=0) >= len(levels):
            raise InputError(f"openset.upe.fused: this backbone has levels 0 to {len(levels) - 1}")
        return [finest_first[i] for i in self.fused] or levels


class UnknownPointEstimator(nn.Module):
    """score = Σ_j W_j A_j, with A_j = sigmoid(Φ_j(features of level j)), W = softmax(Ψ(xyz))."""

    def __init__(self, widths: Sequence[int], psi: bool) -> None:
        super().__init__()
        self.phi = nn.ModuleList(_mlp(width, 32, 1) for width in widths)
        self.psi = _mlp(3, 8, len(widths)) if psi else None

    def forward(self, levels: Sequence[Level], xyz: Tensor, points: Tensor | None = None) -> Tensor:
        """The scores of all the points, or of those listed."""
        coarsest = min(levels, key=lambda level: len(level.features))
        levels = levels if points is None else [level.at(points) for level in levels]
        # Φ runs before the gather, which gives the same as after it, on far fewer rows.
        a = torch.stack(
            [
                level.to_points(phi(level.features.float())[:, 0].sigmoid())
                for phi, level in zip(self.phi, levels, strict=True)
            ]
        )
        if self.psi is None:
            return a.mean(0)
        # Unlike raw or box-normalised coordinates, these do not depend on the scan's origin, on a
        # stray point, or on how far the scan extends.
        centres = centroids(xyz, coarsest)
        if points is not None:
            xyz, centres = xyz.index_select(0, points), centres.at(points)
        local = xyz - centres.to_points(centres.features)
        return (self.psi(local).T.softmax(0) * a).sum(0)


def centroids(xyz: Tensor, level: Level) -> Level:
    """The mean position of the points in each row."""
    counts, *sums = (torch.bincount(level.index, weights) for weights in (None, *xyz.T))
    return Level(torch.stack(sums, 1) / counts[:, None].clamp(min=1), level.index)


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    norm = [Norm(hidden)] if inputs >= WIDE else []
    return nn.Sequential(
        nn.Linear(inputs, hidden), *norm, nn.ReLU(True), nn.Linear(hidden, outputs)
    )
