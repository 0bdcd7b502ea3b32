"""Where torch and Numba meet."""

# mypy: disable-error-code="no-untyped-def"
import numba
import numpy as np
import torch
from numba import types
from numba.extending import intrinsic
from torch import Tensor

from mink_openset.sparse.cpu.vectors import INDEX, Emitter


def array(tensor: Tensor) -> np.ndarray:
    """The tensor as the kernels address it. It is a view when the tensor is contiguous."""
    if tensor.dtype == torch.bfloat16:
        return tensor.contiguous().view(torch.uint16).numpy()
    if tensor.dtype != torch.float32:
        raise TypeError(f"the CPU kernels take float32 or bfloat16, not {tensor.dtype}")
    return tensor.detach().contiguous().numpy()


def words(matrix: np.ndarray) -> np.ndarray:
    """The matrix as the microkernel steps through it: float32, or two bfloat16 to a uint32."""
    if matrix.dtype == np.float32:
        return matrix
    return (np.pad(matrix, ((0, 0), (0, 1))) if matrix.shape[1] % 2 else matrix).view(np.uint32)


def thread_count() -> int:
    return min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)


def share_threads() -> None:
    """Gives Numba as many threads as torch has."""
    wanted = torch.get_num_threads()
    numba.set_num_threads(thread_count())
    if torch.get_num_threads() != wanted:  # Starting Numba resets the OpenMP pool that they share.
        torch.set_num_threads(wanted)


@intrinsic
def next_task(_, counter):
    """Hands each number from counter[0] up to one thread, so that a fast core does more."""

    def emit(*call):
        code = Emitter(*call)
        return code.builder.atomic_rmw("add", code.arguments[0].data, INDEX(1), "monotonic")

    return types.int64(counter), emit
