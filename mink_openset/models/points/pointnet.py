"""PointNet (Qi et al., CVPR 2017), as its Figure 2 has it."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import nn

from mink_openset.models.backbone import Backbone, Intake
from mink_openset.models.dense import Dense, Head, greatest, mlp
from mink_openset.models.points.clouds import Clouds
from mink_openset.models.points.skeleton import Beside, Layer, PointBackbone, Pooling

ORTHOGONALITY = 0.001  # the weight of ‖I - A Aᵀ‖² / 2
DAMPING = 1 / 64  # of A - I. Without it, a step that suits the other layers throws A far off.


class Shared(Layer):
    """The same layers on every point."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers, self.width = mlp(inputs, widths), widths[-1]

    def forward(self, clouds: Clouds) -> Clouds:
        return clouds.having(self.layers(clouds.features))


class Aligned(Shared):
    """A T-Net: a small PointNet gives each cloud a matrix A, for its first `size` channels."""

    def __init__(self, inputs: int, size: int, widths: Sequence[int]) -> None:
        super().__init__(inputs, widths or [inputs])
        self.layers, self.size = mlp(inputs, widths), size
        self.points, self.whole = mlp(inputs, (64, 128, 1024)), mlp(1024, (512, 256))
        self.matrix = nn.Linear(256, size * size)
        for parameter in self.matrix.parameters():
            nn.init.zeros_(parameter)

    def forward(self, clouds: Clouds) -> Clouds:
        x, identity = clouds.features, torch.eye(self.size, device=clouds.xyz.device)
        change = self.matrix(self.whole(greatest(self.points(x))))
        a = identity + DAMPING * change.view(-1, *identity.shape)
        turned = torch.cat([x[..., : self.size] @ a, x[..., self.size :]], 2)
        penalty = ORTHOGONALITY / 2 * (identity - a @ a.mT).square().sum((1, 2)).mean()
        # Each replaces the one before, so only the features' matrix is kept near a rotation.
        return replace(super().forward(clouds.having(turned)), penalty=penalty)


def pointnet(inputs: int, outputs: int, intake: Intake) -> Backbone:
    stages = (
        Aligned(3 + inputs, 3, (64, 64)),
        Aligned(64, 64, ()),
        Shared(64, [64]),
        Shared(64, [128]),
    )
    summary = Pooling(Dense(128, 1024))
    if intake.whole:
        return PointBackbone(intake, stages, summary, Head(1024, (512, 256), 0.3), outputs)
    way = Beside(summary, (0, 64), 512)
    return PointBackbone(intake, stages, way, Head(512, (256, 128, 128), 0), outputs)
