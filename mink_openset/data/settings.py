"""The `data` section of the config."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, ValidationInfo, field_validator

from mink_openset.data.card import Card, Splits
from mink_openset.data.features import FEATURES
from mink_openset.data.transforms import Augmentation
from mink_openset.documents import find_yaml, read_yaml
from mink_openset.settings import Settings, Several, Words, one_of


def read_card(card: Any) -> Any:
    """The plain values of a card that is given by its name or path."""
    if not isinstance(card, str | Path):
        return card
    path = find_yaml(card, "datasets")
    return Card.parse(read_yaml(path), path).model_dump()


class DataSettings(Settings):
    card: Card
    root: Path | None = None
    unknown: Several[str] | None = None
    splits: Splits = {}
    keep_unknown: bool = False
    sensor: Literal["stations", "spinning", "aerial"] = "stations"
    voxel_size: PositiveFloat = 0.05
    features: Words[Annotated[str, one_of(FEATURES)]] = Field(
        ["occupancy", "offset", "height", "shape"], min_length=1
    )
    augment: Augmentation = Augmentation()

    @field_validator("card", mode="before")
    @classmethod
    def _read_card(cls, card: Any) -> Any:
        """The card is held whole, so that a run does not depend on the file that it came from."""
        return read_card(card)

    @field_validator("root")
    @classmethod
    def _make_absolute(cls, root: Path | None) -> Path | None:
        return root and Path(os.path.expanduser(root)).resolve()  # noqa: PTH111 (Path's can raise)

    @field_validator("unknown")
    @classmethod
    def _check_names(cls, names: list[str] | None, info: ValidationInfo) -> list[str] | None:
        if names is not None and "card" in info.data:
            info.data["card"].holding_out(names)
        return names

    @property
    def task(self) -> Card:
        """The card with `unknown` and `splits` applied."""
        card = self.card if self.unknown is None else self.card.holding_out(self.unknown)
        return card.model_copy(update={"splits": card.splits | self.splits})
