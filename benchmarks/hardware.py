"""The hardware's peak. On a CPU it is the microkernel's multiply-add on registers alone, with
nothing to load. On a GPU it is a large dense product in torch."""

import time

import numpy as np
import torch
from numba import njit, prange, types
from numba.core import cgutils
from numba.extending import intrinsic

from mink_openset.sparse.cpu.microkernel import multiply_add
from mink_openset.sparse.cpu.runtime import thread_count
from mink_openset.sparse.cpu.target import LANES, ROWS, VECTORS
from mink_openset.sparse.cpu.vectors import INDEX, Emitter
from mink_openset.sparse.select import DTYPES

CHAINS, STEPS = ROWS * VECTORS, 3_000_000


@intrinsic
def _spin(_, operands, sums):
    def emit(*call):
        code = Emitter(*call)
        build, (a, out) = code.builder, code.arguments
        a = code.spread(build.load(a.data))
        places = [(out, INDEX(chain), INDEX(0)) for chain in range(CHAINS)]
        totals = [cgutils.alloca_once_value(build, code.read(*place)) for place in places]
        with cgutils.for_range(build, INDEX(STEPS)):
            for total in totals:
                build.store(multiply_add(code, a, a, build.load(total)), total)
        for place, total in zip(places, totals, strict=True):
            code.write(*place, build.load(total))

    return types.void(operands, sums), emit


@njit(parallel=True)
def _spin_all(operands, sums):
    for thread in prange(len(sums)):
        _spin(operands, sums[thread])


def peak_gflops(precision, device):
    if device.type == "cuda":
        from triton.testing import do_bench

        a = torch.randn(8192, 8192, dtype=DTYPES[precision], device=device)
        return 2 * len(a) ** 3 / do_bench(lambda: a @ a, return_mode="min") / 1e6

    threads, per_word = thread_count(), {"fp32": 1, "bf16": 2}[precision]
    operands = np.ones(1, np.float32).view(np.float32 if per_word == 1 else np.uint32)
    seconds = []
    for _ in range(30):
        start = time.perf_counter()
        _spin_all(operands, np.zeros((threads, CHAINS, LANES), np.float32))
        seconds.append(time.perf_counter() - start)
    return 2 * per_word * LANES * CHAINS * STEPS * threads / min(seconds) / 1e9
