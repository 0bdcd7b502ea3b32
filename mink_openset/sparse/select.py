"""Choosing the device and the engine from their settings."""

from importlib.util import find_spec

import torch

from mink_openset.errors import InputError
from mink_openset.sparse.engine import Engine
from mink_openset.sparse.native import NativeEngine


def select_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device: torch cannot use '{name}' here; try device=cpu") from error
    return probe.device


def select_engine(name: str, device: torch.device) -> type[Engine]:
    """`auto` is native, except on a GPU that MinkowskiEngine has been built for."""
    if name == "native" or (name == "auto" and device.type != "cuda"):
        return NativeEngine
    if find_spec("MinkowskiEngine"):
        from mink_openset.sparse.minkowski import ME, MinkowskiEngine

        if device.type == "cpu" or (device.type == "cuda" and ME.is_cuda_available()):
            return MinkowskiEngine
    if name == "auto":
        return NativeEngine
    raise InputError(
        f"engine: MinkowskiEngine is not installed for the {device.type} device; "
        "run tools/install_minkowski.sh, or set engine=native"
    )
