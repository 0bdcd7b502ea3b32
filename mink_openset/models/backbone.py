"""All that the open-set methods know of a backbone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mink_openset.data.batch import Batch
from mink_openset.sparse.engine import EngineFactory


@dataclass(frozen=True)
class Level:
    """Features at one resolution.

    Attributes:
        features: (rows, channels), in the engine's precision; logits are always float32.
        index: (N,) the row of each point of the batch.
    """

    features: Tensor
    index: Tensor

    def to_points(self, values: Tensor) -> Tensor:
        """Carries values with one row per row of this level to the points."""
        return values.index_select(0, self.index)

    def at(self, points: Tensor) -> "Level":
        """The level for some of the points, with no more rows than there are of those."""
        index = self.index.index_select(0, points)
        if len(self.features) <= len(points):
            return Level(self.features, index)
        return Level(self.features.index_select(0, index), torch.arange(len(index)).to(index))


@dataclass(frozen=True)
class Output:
    """The logits, and the levels in the order that they were computed."""

    logits: Level
    encoder: list[Level]
    decoder: list[Level]


class Backbone(nn.Module, ABC):
    encoder_widths: tuple[int, ...]
    decoder_widths: tuple[int, ...]

    @abstractmethod
    def forward(self, batch: Batch, engine: EngineFactory) -> Output: ...

    @abstractmethod
    def classify(self, features: Tensor) -> Tensor:
        """The last layer alone: logits from float32 features of the decoder's last level."""
