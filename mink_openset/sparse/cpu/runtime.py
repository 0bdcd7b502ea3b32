"""Where torch and Numba meet."""

import numba
import numpy as np
import torch
from torch import Tensor


def array(tensor: Tensor) -> np.ndarray:
    """The tensor as the kernels address it. It is a view when the tensor is contiguous."""
    if tensor.dtype != torch.float32:
        raise TypeError(f"the CPU kernels take float32, not {tensor.dtype}")
    return tensor.detach().contiguous().numpy()


def share_threads() -> int:
    """Gives Numba as many threads as torch has, and returns that count. Call it before a kernel."""
    wanted = torch.get_num_threads()
    threads = min(wanted, numba.config.NUMBA_NUM_THREADS)
    numba.set_num_threads(threads)
    if torch.get_num_threads() != wanted:  # Starting Numba resets the OpenMP pool that they share.
        torch.set_num_threads(wanted)
    return threads


def new_features(rows: int, width: int) -> Tensor:
    """An uninitialised matrix that starts on a cache line.

    NumPy asks the system for huge pages and torch does not; with small ones, first touching the
    memory can take as long as the convolution that fills it.
    """
    memory = np.empty(rows * width + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return torch.from_numpy(memory[start : start + rows * width].reshape(rows, width))
