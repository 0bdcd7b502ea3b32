"""The innermost loop of every product, emitted as LLVM vector code for the CPU at hand.

It holds a block of sums in registers, ROWS high and PANEL wide, and adds one outer product to it
per step: a few vector loads, then a broadcast and a multiply-add for each row. A step takes one
32-bit word of each operand, which is one float32 or two bfloat16.
"""

# mypy: disable-error-code="no-untyped-def"
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mink_openset.jit import inlined
from mink_openset.sparse.cpu.target import BF16_DOT, LANES, PANEL, ROWS
from mink_openset.sparse.cpu.vectors import FLOATS, INDEX, WORDS, Emitter

HALF = ROWS // 2


def multiply_add(code: Emitter, a: ir.Value, b: ir.Value, total: ir.Value) -> ir.Value:
    build = code.builder
    if a.type == FLOATS:
        return code.call(f"llvm.fmuladd.v{LANES}f32", FLOATS, a, b, total)
    if BF16_DOT:
        return code.call("llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, total, a, b)
    for half, operand in ((build.and_, WORDS(-0x10000)), (build.shl, WORDS(16))):
        a_half, b_half = (build.bitcast(half(word, operand), FLOATS) for word in (a, b))
        total = multiply_add(code, a_half, b_half, total)
    return total


def _block(rows: int) -> Any:
    """Makes `accumulate` for at most `rows` pairs. A short block repeats its last pair, which only
    stores the same sums twice."""

    def emit(*call):
        code = Emitter(*call)
        build = code.builder
        x, source, panels, panel, steps, out, target, origin, column, first, end = code.arguments
        words = FLOATS if x._fe_type.dtype == types.float32 else WORDS

        def vectors(matrix, row, start, kind):
            starts = (build.add(start, INDEX(lane)) for lane in range(0, PANEL, LANES))
            return [build.bitcast(code.address(matrix, row, c), kind.as_pointer()) for c in starts]

        last, inputs, homes = build.sub(end, INDEX(1)), [], []
        for pair in (build.add(first, INDEX(r)) for r in range(rows)):
            pair = build.select(build.icmp_signed("<", pair, last), pair, last)
            a, b = (build.zext(build.load(code.address(v, pair)), INDEX) for v in (source, target))
            inputs.append(a)
            homes.append(vectors(out, build.sub(b, origin), column, FLOATS))
        sums = [
            [cgutils.alloca_once_value(build, build.load(h, align=4)) for h in r] for r in homes
        ]

        with cgutils.for_range(build, steps) as step:
            start = build.mul(build.add(panel, step.index), INDEX(PANEL))
            # Addressed as one long row, because the compiler does not know the width.
            weights = [build.load(v, align=4) for v in vectors(panels, INDEX(0), start, words)]
            for row, totals in zip(inputs, sums, strict=True):
                word = code.spread(build.load(code.address(x, row, step.index)))
                for weight, total in zip(weights, totals, strict=True):
                    build.store(multiply_add(code, word, weight, build.load(total)), total)

        for totals, home in zip(sums, homes, strict=True):
            for total, vector in zip(totals, home, strict=True):
                build.store(build.load(total), vector, align=4)

    @intrinsic
    def block(_, x, source, panels, panel, steps, out, target, origin, column, first, end):
        arguments = x, source, panels, panel, steps, out, target, origin, column, first, end
        return types.void(*arguments), emit

    return block


_full_block, _half_block = _block(ROWS), _block(HALF)


@inlined
def accumulate(
    x: np.ndarray,
    source: np.ndarray,
    panels: np.ndarray,
    panel: int,
    steps: int,
    out: np.ndarray,
    target: np.ndarray,
    origin: int,
    column: int,
    first: int,
    end: int,
) -> None:
    """For each pair p in first:end, with `panels` PANEL wide:

    out[target[p] - origin, column:][:PANEL] += x[source[p], :steps] @ panels[panel:][:steps]
    """
    while end - first > HALF:
        _full_block(x, source, panels, panel, steps, out, target, origin, column, first, end)
        first += ROWS
    if first < end:
        _half_block(x, source, panels, panel, steps, out, target, origin, column, first, end)
