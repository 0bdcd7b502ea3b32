"""The one config. Each section is declared beside the code that reads it."""

import os
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mink_openset.data.settings import DataSettings, read_card
from mink_openset.data.tiles import TileSettings
from mink_openset.documents import apply_changes, find_yaml, flatten, read_yaml
from mink_openset.errors import InputError, suggest
from mink_openset.incremental import LearnSettings
from mink_openset.metrics.tasks import task_of
from mink_openset.models import BACKBONES, POINT_BACKBONES
from mink_openset.models.backbone import Intake
from mink_openset.openset import CLASSIFIER_METHODS, METHODS, OpenSetSettings
from mink_openset.openset.method import Method
from mink_openset.settings import AbsolutePath, Settings, Share, one_of

# A classifier's defaults, where they differ.
CLASSIFYING: dict[str, dict[str, Any]] = {
    "model": {"backbone": "dgcnn"},
    "openset": {"method": "joined", "upe.alpha": 1, "upe.levels": "encoder"},
    "train": {"batch_size": 16, "learning_rate": 0.002, "dice": 0},
    "learn": {"method": "replay"},
}
# Those that mean nothing in a task, by whether it classifies.
FOREIGN = {
    True: (
        *("data.spacing", "data.block", "data.sensor", "openset.ups", "openset.objects"),
        *("learn.complete", "tiles"),
    ),
    False: ("openset.uss",),
}


class ModelSettings(Settings):
    backbone: Annotated[str, one_of(BACKBONES)] = "minkunet_small"
    weights: AbsolutePath | None = None


class TrainSettings(Settings):
    steps: PositiveInt = 1000
    batch_size: PositiveInt = 4
    crop_points: PositiveInt = 20_000
    max_voxels: PositiveInt = 600_000
    optimizer: Literal["muon", "adam", "sgd"] = "muon"
    learning_rate: PositiveFloat = 0.005
    weight_decay: NonNegativeFloat = 0.05
    warmup: Share = 0.05
    balance_crops: Share = 0.5
    balance_loss: Share = 0.25
    dice: NonNegativeFloat = 1.0
    loaders: NonNegativeInt | None = None
    checkpoint_every: PositiveInt = 200
    look_every: PositiveInt = 500


class Config(Settings):
    name: str = "run"
    seed: int = Field(0, ge=0, lt=2**63)
    device: Annotated[str, AfterValidator(str.lower)] = "auto"
    engine: Literal["auto", "native", "minkowski"] = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    data: DataSettings
    model: ModelSettings = Field({}, validate_default=True)
    openset: OpenSetSettings = Field({}, validate_default=True)
    train: TrainSettings = Field({}, validate_default=True)
    learn: LearnSettings = Field({}, validate_default=True)
    tiles: TileSettings = TileSettings()
    tta: int = Field(1, ge=1, le=8)

    @field_validator(*CLASSIFYING, mode="before")
    @classmethod
    def _default_to_the_task(cls, values: Any, info: ValidationInfo) -> Any:
        if not ("data" in info.data and info.data["data"].card.whole and isinstance(values, dict)):
            return values
        given, defaults = flatten(values), CLASSIFYING[info.field_name or ""]
        return apply_changes(values, {k: v for k, v in defaults.items() if given.get(k) is None})

    @model_validator(mode="after")
    def _fit_the_task(self) -> Self:
        name, whole = self.openset.method, self.data.card.whole
        task = task_of(whole).name
        if name not in (methods := CLASSIFIER_METHODS if whole else METHODS):
            raise ValueError(f"{task} has no '{name}'; use {', '.join(methods)}", "openset.method")
        if self.scorer not in self.method.scorers:
            way_out = suggest(self.scorer, self.method.scorers)
            raise ValueError(f"method {name} has no '{self.scorer}'; {way_out}", "openset.scorer")
        if (part := "trust" if whole else "replay") in self.learn.method.split("+"):
            raise ValueError(f"{task} has no '{part}'; leave it out", "learn.method")
        for key in FOREIGN[whole]:
            *sections, field = key.split(".")
            section = reduce(getattr, sections, self)
            if getattr(section, field) != type(section).model_fields[field].default:
                raise ValueError(f"means nothing in {task}; leave it out", key)
        return self

    @property
    def method(self) -> type[Method]:
        return (CLASSIFIER_METHODS if self.data.card.whole else METHODS)[self.openset.method]

    @property
    def scorer(self) -> str:
        return self.openset.scorer or self.method.scorers[0]

    @property
    def on_blocks(self) -> bool:
        """Whether the backbone takes a scene a block at a time."""
        return self.model.backbone in POINT_BACKBONES and not self.data.card.whole

    @property
    def intake(self) -> Intake:
        whole = self.data.card.whole
        return Intake(whole, self.data.cloud_points, 1 if whole else self.data.block_width)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def changed(self, changes: Mapping[str, Any], allowed: tuple[str, ...]) -> "Config":
        """This config with dotted keys set. Only those under `allowed` may take new values."""
        config = Config.parse(apply_changes(self.plain(), changes))
        for key in self.differences(config):
            if not key.startswith(allowed):
                raise InputError(
                    f"{key}: was fixed by training; here you can set {', '.join(allowed)}"
                )
        return config

    def differences(self, other: "Config") -> list[str]:
        ours, theirs = flatten(self.plain()), flatten(other.plain())
        return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]


def load_recipe(recipe: str | Path, changes: Mapping[str, Any]) -> Config:
    """Reads a shipped recipe or a YAML file. Paths in the file are relative to the file."""
    path = find_yaml(recipe, "configs")
    values = {"name": path.stem, **read_yaml(path)}
    if isinstance(data := values.get("data"), dict):
        root, card = (str(data.get(key) or "").replace("\\", "/") for key in ("root", "card"))
        if root and not root.startswith("~"):
            data["root"] = path.parent / root
        if isinstance(data.get("card"), str) and (path.parent / card).is_file():
            data["card"] = path.parent / card
        if any(key.startswith("data.card.") for key in changes):
            data["card"] = read_card(data.get("card"))
    if isinstance(model := values.get("model"), dict) and isinstance(model.get("weights"), str):
        model["weights"] = path.parent / os.path.expanduser(model["weights"])  # noqa: PTH111
    return Config.parse(apply_changes(values, changes), recipe)
