"""The `data` section of the config."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, ValidationInfo, field_validator

from mink_openset.data.card import Card, Splits
from mink_openset.data.features import FEATURES
from mink_openset.data.transforms import Augmentation
from mink_openset.documents import find_yaml, read_yaml
from mink_openset.settings import AbsolutePath, Settings, Several, Words, one_of

GRAINS = {"stations": 0.08, "spinning": 0.2, "aerial": 0.2}
BLOCKS = {"stations": 1.0, "spinning": 10.0, "aerial": 10.0}


def read_card(card: Any) -> Any:
    """The plain values of a card that is given by its name or path."""
    if not isinstance(card, str | Path):
        return card
    path = find_yaml(card, "datasets")
    return Card.parse(read_yaml(path), path).model_dump()


class DataSettings(Settings):
    card: Card
    root: AbsolutePath | None = None
    unknown: Several[str] | None = None
    splits: Splits = {}
    keep_unknown: bool = False
    sensor: Literal["stations", "spinning", "aerial"] = "stations"
    voxel_size: PositiveFloat = 0.05
    features: Words[Annotated[str, one_of(FEATURES)]] = Field(
        ["occupancy", "offset", "height", "shape"], min_length=1
    )
    spacing: NonNegativeFloat = 0
    points: int | None = Field(None, ge=32, le=100_000)
    block: PositiveFloat | None = None
    augment: Augmentation = Augmentation()

    @field_validator("card", mode="before")
    @classmethod
    def _read_card(cls, card: Any) -> Any:
        """The card is held whole, so that a run does not depend on the file that it came from."""
        return read_card(card)

    @field_validator("unknown")
    @classmethod
    def _check_names(cls, names: list[str] | None, info: ValidationInfo) -> list[str] | None:
        if names is not None and "card" in info.data:
            info.data["card"].holding_out(names)
        return names

    @field_validator("spacing")
    @classmethod
    def _keep_the_density(cls, spacing: float, info: ValidationInfo) -> float:
        if spacing and "shape" in info.data.get("features", ()):
            raise ValueError("the feature 'shape' counts points, so it needs them all; set 0")
        return spacing

    @property
    def grain(self) -> float:
        """The metres that simulated objects are measured in. Finer voxels do not shrink them,
        unless they are so fine that the scans must be of smaller things."""
        return min(max(GRAINS[self.sensor], self.voxel_size), 4 * self.voxel_size)

    @property
    def cloud_points(self) -> int:
        """Of an object, or of a point backbone's block. The defaults are the papers'."""
        return self.points or (1024 if self.card.whole else 4096)

    @property
    def block_width(self) -> float:
        return self.block or BLOCKS[self.sensor]

    def under(self, card: Card, root: Path | None) -> "DataSettings":
        """For other data, whose card says everything."""
        return self.model_copy(update={"card": card, "root": root, "unknown": None, "splits": {}})

    @property
    def task(self) -> Card:
        """The card with `unknown` and `splits` applied."""
        card = self.card if self.unknown is None else self.card.holding_out(self.unknown)
        return card.model_copy(update={"splits": card.splits | self.splits})
