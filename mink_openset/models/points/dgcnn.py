"""DGCNN (Wang et al., TOG 2019)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from mink_openset.models.backbone import Backbone, Intake
from mink_openset.models.dense import Dense, Head, greatest, mlp, winners
from mink_openset.models.points.clouds import Clouds, alike, gather, nearest
from mink_openset.models.points.skeleton import Beside, Layer, PointBackbone, Pooling

K, SLOPE = 20, 0.2
EDGE_VALUES = 2**22  # that are held at once, where no gradient needs them


class Edges(Dense):
    """A layer on (x_j - x_i, x_i), for each neighbour j of each point i. Its sums are a_j + b_i, so
    its products run on the points, and not on the K times as many edges."""

    def __init__(self, inputs: int, width: int, slope: float = SLOPE) -> None:
        super().__init__(2 * inputs, width, slope)

    def halves(self, x: Tensor) -> tuple[Tensor, Tensor]:
        across, own = self.linear.weight.chunk(2, 1)
        return F.linear(x, across), F.linear(x, own - across)

    def each(self, x: Tensor, rows: Tensor) -> Tensor:
        a, b = self.halves(x)
        return self.finish(gather(a, rows) + b[:, :, None])

    def greatest(self, x: Tensor, rows: Tensor) -> Tensor:
        """The maximum of `each`, with no edge kept. The norm and the ReLU keep a channel's order,
        or turn it round, so the winner is known from the a_j alone."""
        (a, b), rows = (half.flatten(0, 1) for half in self.halves(x)), rows.flatten(0, 1)
        signed = (a * self.norm.weight.sign().to(a.dtype)).detach()[None]
        parts = rows.split(EDGE_VALUES // (K * self.width))
        best = rows.gather(1, torch.cat([winners(gather(signed, part)) for part in parts]))
        mean, variance = self._moments(a.float(), b.float(), rows)
        scale = self.norm.weight * (variance + self.norm.eps).rsqrt()
        y = torch.addcmul(self.norm.bias - mean * scale, a.gather(0, best) + b, scale)
        return F.leaky_relu(y.to(a.dtype), self.slope).unflatten(0, x.shape[:2])

    def _moments(self, a: Tensor, b: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Over all the edges: the variance between the points, plus that among a point's edges."""
        mean, variance = self.norm.running_mean, self.norm.running_var
        assert mean is not None and variance is not None  # noqa: PT018
        if not self.training:
            return mean, variance
        around = F.embedding_bag(rows, a, mode="mean")
        uses = torch.bincount(rows.flatten(), minlength=len(a))[:, None] / rows.shape[1]
        centre = (around + b).mean(0)
        spread = ((around + b - centre).square() + uses * a.square() - around.square()).mean(0)
        mean.lerp_(centre.detach(), 0.1)
        variance.lerp_(spread.detach().clamp(min=0), 0.1)
        return centre, spread.clamp(min=0)


class EdgeConv(Layer):
    """The maximum over a point's edges. Neighbours are near in features, or else `in_space`."""

    def __init__(self, inputs: int, widths: Sequence[int], in_space: bool = False) -> None:
        super().__init__()
        self.edges, self.rest = Edges(inputs, widths[0]), mlp(widths[0], widths[1:], SLOPE)
        self.width, self.in_space = widths[-1], in_space

    def forward(self, clouds: Clouds) -> Clouds:
        x, rows = clouds.features, graph(clouds, self.in_space)
        if not self.rest:
            return clouds.having(self.edges.greatest(x, rows))
        return clouds.having(greatest(self.rest(self.edges.each(x, rows))))


def graph(clouds: Clouds, in_space: bool) -> Tensor:
    return nearest(clouds.xyz, clouds.xyz, K) if in_space else alike(clouds.features, K)


def classifier(first: Sequence[Layer], outputs: int, intake: Intake) -> Backbone:
    """After two stages of 64 channels."""
    stages = *first, EdgeConv(64, [128]), EdgeConv(128, [256])
    summary = Pooling(Dense(512, 1024, SLOPE), len(stages), mean=True)
    return PointBackbone(intake, stages, summary, Head(2048, (512, 256), 0.5, SLOPE), outputs)


def dgcnn(inputs: int, outputs: int, intake: Intake) -> Backbone:
    if intake.whole:
        return classifier([EdgeConv(3 + inputs, [64], True), EdgeConv(64, [64])], outputs, intake)
    stages = EdgeConv(3 + inputs, (64, 64), True), EdgeConv(64, (64, 64)), EdgeConv(64, [64])
    way = Beside(Pooling(Dense(192, 1024, SLOPE), len(stages)), (64, 64, 64), 512, SLOPE)
    return PointBackbone(intake, stages, way, Head(512, [256], 0.5, SLOPE), outputs)
