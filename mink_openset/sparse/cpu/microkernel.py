"""The innermost loops of the convolutions, emitted as LLVM vector code for the CPU at hand.

Both hold a block of sums in registers, ROWS high and PANEL wide, and add one outer product to it
per step: a few vector loads, then a broadcast and a fused multiply-add for each row. They read and
write the feature arrays through the pair lists, so nothing is gathered into a buffer.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic


def _register_shape() -> tuple[int, int, int]:
    """Floats in a vector, and the rows and vectors of a block that leaves a few registers free."""
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    if "+avx512f" in features:
        return 16, 8, 2
    if "+avx2" in features:
        return 8, 6, 2
    return 4, 4, 4


LANES, ROWS, VECTORS = _register_shape()
PANEL = LANES * VECTORS
HALF = ROWS // 2

INDEX = ir.IntType(64)
VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Emitter:
    """Address arithmetic on the C-contiguous arrays that an intrinsic was given."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder = builder
        self.arguments = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.int64)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def advance(self, pointer: ir.Value, count: ir.Value | int) -> ir.Value:
        return self.builder.gep(pointer, [INDEX(count) if isinstance(count, int) else count], True)

    def row(self, matrix: Any, index: ir.Value, column: ir.Value | int = 0) -> ir.Value:
        """The address of matrix[index, column]."""
        start = self.builder.mul(index, self.builder.extract_value(matrix.shape, 1))
        return self.advance(self.advance(matrix.data, start), column)

    def lookup(self, rows: Any, index: ir.Value) -> ir.Value:
        return self.builder.zext(self.builder.load(self.advance(rows.data, index)), INDEX)

    def panel(self, pointer: ir.Value) -> list[ir.Value]:
        """The addresses of the vectors of the panel that starts at `pointer`."""
        starts = (self.advance(pointer, v * LANES) for v in range(VECTORS))
        return [self.builder.bitcast(start, VECTOR.as_pointer()) for start in starts]

    def add_outer_products(
        self,
        block: Sequence[ir.Value],
        steps: ir.Value,
        operands: Callable[[ir.Value], tuple[Sequence[ir.Value], ir.Value]],
    ) -> None:
        """block[r][:PANEL] += scalars[r] * panel[:PANEL] at each step; `operands` locates both."""
        build = self.builder
        multiply_add = cgutils.get_or_insert_function(
            build.module, ir.FunctionType(VECTOR, [VECTOR] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        homes = [self.panel(row) for row in block]
        sums = [
            [cgutils.alloca_once_value(build, build.load(home, align=4)) for home in row]
            for row in homes
        ]
        with cgutils.for_range(build, steps) as loop:
            scalars, panel = operands(loop.index)
            vectors = [build.load(vector, align=4) for vector in self.panel(panel)]
            for scalar, row in zip(scalars, sums, strict=True):
                lane = build.insert_element(VECTOR(ir.Undefined), build.load(scalar), INDEX(0))
                spread = build.shuffle_vector(lane, lane, everywhere)
                for vector, total in zip(vectors, row, strict=True):
                    build.store(
                        build.call(multiply_add, [spread, vector, build.load(total)]), total
                    )
        for row, home_row in zip(sums, homes, strict=True):
            for total, home in zip(row, home_row, strict=True):
                build.store(build.load(total), home, align=4)


def row_block(rows: int) -> Any:
    """Makes a kernel for the features: for up to `rows` pairs p in first:end,

        out[target[p], column : column + PANEL] += x[source[p]] @ panels[panel]

    A short block repeats its last pair, which only stores the same sums twice.
    """

    def emit(*call: Any) -> None:
        code = _Emitter(*call)
        build = code.builder
        x, source, panels, panel, out, target, column, first, end = code.arguments
        last = build.sub(end, INDEX(1))
        pairs = [build.add(first, INDEX(r)) for r in range(rows)]
        pairs = [build.select(build.icmp_signed("<", pair, last), pair, last) for pair in pairs]
        inputs = [code.row(x, code.lookup(source, pair)) for pair in pairs]
        weights = code.row(panels, panel)
        code.add_outer_products(
            [code.row(out, code.lookup(target, pair), column) for pair in pairs],
            build.extract_value(x.shape, 1),
            lambda channel: (
                [code.advance(row, channel) for row in inputs],
                code.advance(weights, build.mul(channel, INDEX(PANEL))),
            ),
        )

    @intrinsic
    def kernel(_, x, source, panels, panel, out, target, column, first, end):  # type: ignore[no-untyped-def]
        return types.void(x, source, panels, panel, out, target, column, first, end), emit

    return kernel


def channel_block(rows: int) -> Any:
    """Makes a kernel for the weights' gradient: for r below `rows` and all pairs p in first:end,

    out[row + r, column : column + PANEL] += (
        x[source[p], channel + r] * grad[target[p], column : column + PANEL]
    )
    """

    def emit(*call: Any) -> None:
        code = _Emitter(*call)
        build = code.builder
        x, source, channel, grad, target, column, out, row, first, end = code.arguments

        def operands(step: ir.Value) -> tuple[list[ir.Value], ir.Value]:
            pair = build.add(first, step)
            inputs = code.row(x, code.lookup(source, pair), channel)
            scalars = [code.advance(inputs, r) for r in range(rows)]
            return scalars, code.row(grad, code.lookup(target, pair), column)

        block = [code.row(out, build.add(row, INDEX(r)), column) for r in range(rows)]
        code.add_outer_products(block, build.sub(end, first), operands)

    @intrinsic
    def kernel(_, x, source, channel, grad, target, column, out, row, first, end):  # type: ignore[no-untyped-def]
        return types.void(x, source, channel, grad, target, column, out, row, first, end), emit

    return kernel
