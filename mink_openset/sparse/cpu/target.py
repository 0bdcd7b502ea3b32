"""What the kernels know of the CPU that Numba compiles for."""

from numba import config
from numba.core.codegen import get_host_cpu_features

_FLAGS = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FEATURES = {flag[1:] for flag in _FLAGS.split(",") if flag.startswith("+")}

# The floats in a vector, and the rows and vectors of a block that leaves a few registers free.
LANES, ROWS, VECTORS = (
    (16, 8, 2) if "avx512f" in FEATURES else (8, 6, 2) if "avx2" in FEATURES else (4, 4, 4)
)
PANEL = LANES * VECTORS

BF16_DOT = {"avx512f", "avx512bf16"} <= FEATURES
# Intel's cores have that instruction, but run it no faster than fp32. Only AMD's have SSE4a.
BF16_IS_FASTER = BF16_DOT and "sse4a" in FEATURES
