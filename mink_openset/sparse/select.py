"""Choosing the device, the precision and the engine from their settings."""

from functools import partial
from importlib.util import find_spec

import torch

from mink_openset.errors import InputError
from mink_openset.sparse.cpu.target import BF16_IS_FASTER
from mink_openset.sparse.engine import EngineFactory
from mink_openset.sparse.native import NativeEngine
from mink_openset.sparse.plain import PlainEngine

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


def select_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device: torch cannot use '{name}' here; try device=cpu") from error
    return probe.device


def select_precision(name: str, engine: str, device: torch.device) -> str:
    """`auto` is the faster one on the hardware at hand."""
    possible = device.type == "cpu" and engine != "minkowski"
    if name == "auto":
        return "bf16" if possible and BF16_IS_FASTER else "fp32"
    if name == "bf16" and not possible:
        raise InputError(
            "precision: bf16 needs the native engine on a CPU; "
            "set engine=native and device=cpu, or precision=fp32"
        )
    return name


def select_engine(name: str, device: torch.device, precision: str) -> EngineFactory:
    """`auto` is native, except on a GPU that MinkowskiEngine has been built for."""
    native = partial(NativeEngine, dtype=DTYPES[precision]) if device.type == "cpu" else PlainEngine
    if name == "native" or (name == "auto" and device.type != "cuda"):
        return native
    if find_spec("MinkowskiEngine"):
        from mink_openset.sparse.minkowski import ME, MinkowskiEngine

        if device.type == "cpu" or (device.type == "cuda" and ME.is_cuda_available()):
            return MinkowskiEngine
    if name == "auto":
        return native
    raise InputError(
        f"engine: MinkowskiEngine is not installed for the {device.type} device; "
        "run tools/install_minkowski.sh, or set engine=native"
    )
