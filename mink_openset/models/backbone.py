"""All that the open-set methods know of a backbone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn

from mink_openset.data.batch import Batch
from mink_openset.sparse.engine import Engine


@dataclass(frozen=True)
class Level:
    """Features at one resolution.

    Attributes:
        features: (rows, channels).
        index: (N,) the row of each point of the batch.
    """

    features: Tensor
    index: Tensor

    def to_points(self, values: Tensor) -> Tensor:
        """Carries values with one row per row of this level to the points."""
        return values.index_select(0, self.index)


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
    def forward(self, batch: Batch, engine: type[Engine]) -> Output: ...
