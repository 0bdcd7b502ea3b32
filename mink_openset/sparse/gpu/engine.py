"""The native engine's tape, on the Triton kernels."""

import torch
from torch import Tensor

from mink_openset.sparse.gpu.convolution import convolve
from mink_openset.sparse.gpu.correlation import correlate
from mink_openset.sparse.gpu.normalization import differentiate, finish, tabulate
from mink_openset.sparse.native import NativeEngine
from mink_openset.sparse.tape import Kernels


class TritonEngine(NativeEngine):
    """It takes `DeviceMaps`."""

    def kernels(self) -> Kernels:
        device = self.device  # Not `self`: a cycle would keep the features until a collection.

        def empty(rows: int, width: int, dtype: torch.dtype, lasting: bool = False) -> Tensor:
            return torch.empty(rows, width, dtype=dtype, device=device)

        return Kernels(empty, convolve, correlate, tabulate, finish, differentiate)
