"""`model.safetensors`: weights, thresholds and settings. Opening one runs no code from it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from mink_openset.config import Config
from mink_openset.documents import apply_changes
from mink_openset.errors import InputError
from mink_openset.files import check_version, replacing

FILE_NAME = "model.safetensors"
FORMAT_VERSION = 1
THRESHOLDS = "thresholds."


def folder_of(run: Path) -> Path:
    """A run is given by its folder, or by its model's file."""
    return run.parent if run.is_file() else run


@dataclass(frozen=True)
class StoredModel:
    config: Config
    weights: dict[str, Tensor]
    thresholds: dict[str, np.ndarray]

    def write(self, path: Path) -> None:
        # A model travels, so it keeps nothing of the machine that trained it.
        portable = {"device": "auto", "engine": "auto", "data.root": None}
        portable |= dict.fromkeys(["learn.base", "learn.card", "learn.root"])
        if start := self.config.model.weights:
            portable["model.weights"] = start.name
        if self.config.precision == "bf16":
            portable["precision"] = "auto"
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "config": json.dumps(apply_changes(self.config.plain(), portable)),
        }
        tables = {THRESHOLDS + name: torch.from_numpy(t) for name, t in self.thresholds.items()}
        with replacing(path, durable=True) as stream:
            stream.write(save(self.weights | tables, metadata))

    @classmethod
    def read(cls, run: Path) -> "StoredModel":
        path = run if run.is_file() else run / FILE_NAME
        if not path.is_file():
            cause = f"holds no {FILE_NAME}" if run.is_dir() else "no such run folder"
            raise InputError(f"{run}: {cause}; check the path, or finish `train` with --resume")
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            version, config = metadata["format_version"], json.loads(metadata["config"])
        except (SafetensorError, KeyError, ValueError) as error:
            raise InputError(
                f"{path}: damaged, or not a mink-openset model ({error}); copy it again"
            ) from error
        check_version(path, version, FORMAT_VERSION)
        tables = [name for name in tensors if name.startswith(THRESHOLDS)]
        thresholds = {name.removeprefix(THRESHOLDS): tensors.pop(name).numpy() for name in tables}
        return cls(Config.parse(config, path), tensors, thresholds)
