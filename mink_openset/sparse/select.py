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


def resolve_engine(name: str, device: torch.device) -> str:
    """What runs for that setting: `numba`, `triton`, `minkowski` or `plain`."""
    if name == "auto" and device.type == "cuda":
        # The Triton kernels are to be the default once their tests have passed on a real GPU.
        return "minkowski" if has_minkowski(device) else "plain"
    if name != "minkowski":
        return "numba" if device.type == "cpu" else "triton" if _has_triton(device) else "plain"
    if not has_minkowski(device):
        raise InputError(
            f"engine: MinkowskiEngine is not installed for the {device.type} device; "
            f"run tools/install_minkowski.sh{' --cuda' * (device.type == 'cuda')}, "
            "or set engine=native"
        )
    return name


def has_minkowski(device: torch.device) -> bool:
    if not find_spec("MinkowskiEngine"):
        return False
    from mink_openset.sparse.minkowski import ME

    return device.type == "cpu" or (device.type == "cuda" and ME.is_cuda_available())


def _has_triton(device: torch.device) -> bool:
    """It supports NVIDIA's GPUs from Ampere on."""
    if not (device.type == "cuda" and torch.version.cuda and find_spec("triton")):
        return False
    return torch.cuda.get_device_capability(device) >= (8, 0)


def select_precision(name: str, engine: str, device: torch.device) -> str:
    """`auto` is bf16 where that is known to be faster and as accurate."""
    runs = resolve_engine(engine, device)
    if name == "auto":
        return "bf16" if runs == "numba" and BF16_IS_FASTER else "fp32"
    if name == "bf16" and runs not in ("numba", "triton"):
        raise InputError(
            "precision: bf16 needs engine=native, on a CPU or on an Ampere or later GPU; "
            "set that, or precision=fp32"
        )
    return name


def select_engine(name: str, device: torch.device, precision: str) -> EngineFactory:
    match resolve_engine(name, device):
        case "numba":
            return partial(NativeEngine, dtype=DTYPES[precision])
        case "triton":
            from mink_openset.sparse.gpu.engine import TritonEngine

            return partial(TritonEngine, dtype=DTYPES[precision])
        case "minkowski":
            from mink_openset.sparse.minkowski import MinkowskiEngine

            return MinkowskiEngine
    return PlainEngine
