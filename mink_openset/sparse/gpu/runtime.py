"""Where torch and Triton meet."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

ROWS = 128  # in a block: what one program of a kernel works on


def launch(kernel: Any, grid: tuple[int, ...], first: Tensor, *others: Any, **options: Any) -> None:
    """Triton runs on the current device, wherever the tensors are."""
    with torch.cuda.device(first.get_device()):
        kernel[grid](first, *others, **options)


def upload(values: np.ndarray, device: torch.device) -> Tensor:
    """Does not wait for the device."""
    return torch.from_numpy(values).to(device, non_blocking=True)


@cache
def processors(device: torch.device) -> int:
    if device.type != "cuda":  # Triton's interpreter
        return 2
    return torch.cuda.get_device_properties(device).multi_processor_count


def chunks(total: int, size: int) -> int:
    return -(-total // size)


def side(width: int, most: int = 128) -> int:
    """Of a tile for that many channels: a power of two that tensor cores take."""
    return min(max(1 << (width - 1).bit_length(), 16), most)
