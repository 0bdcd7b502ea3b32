"""A Numba type for one register of floats, so that kernels say in Python what is vectorized.

Matrices hold float32, or bfloat16 as uint16; a vector is float32 either way. A vector that would
run past the end of its row is cut short, so any width works.
"""

# mypy: disable-error-code="no-untyped-def"
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from mink_openset.sparse.cpu.target import LANES

INDEX = ir.IntType(64)
FLOATS, WORDS, HALVES = (
    ir.VectorType(kind, LANES) for kind in (ir.FloatType(), ir.IntType(32), ir.IntType(16))
)


class _Vector(types.Type):
    pass


VECTOR = _Vector("vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


class Emitter:
    """LLVM's builder, with an intrinsic's arguments and the operations that all of them use."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.arguments = context, builder, []
        for kind, value in zip(signature.args, values, strict=True):
            if isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value)
            elif isinstance(kind, types.Integer):
                value = context.cast(builder, value, kind, types.int64)
            self.arguments.append(value)

    def call(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments)

    def address(self, array: Any, *indices: ir.Value) -> ir.Value:
        return cgutils.get_item_pointer(self.context, self.builder, array._fe_type, array, indices)

    def spread(self, scalar: ir.Value) -> ir.Value:
        undefined = ir.VectorType(scalar.type, LANES)(ir.Undefined)
        lane = self.builder.insert_element(undefined, scalar, INDEX(0))
        return self.builder.shuffle_vector(lane, lane, WORDS(None))

    def widen(self, halves: ir.Value) -> ir.Value:
        words = self.builder.shl(self.builder.zext(halves, WORDS), WORDS(16))
        return self.builder.bitcast(words, FLOATS)

    def narrow(self, floats: ir.Value) -> ir.Value:
        """Rounds to the nearest bfloat16, and a tie to the even one."""
        build = self.builder
        words = build.bitcast(floats, WORDS)
        odd = build.and_(build.lshr(words, WORDS(16)), WORDS(1))
        words = build.add(build.add(words, WORDS(0x7FFF)), odd)
        return build.trunc(build.lshr(words, WORDS(16)), HALVES)

    def read(self, matrix: Any, row: ir.Value, column: ir.Value) -> ir.Value:
        """The elements from matrix[row, column] on, as stored; zeros past the row's end."""
        build = self.builder
        pointer, whole, mask, name = self._locate(matrix, row, column)
        kind = FLOATS if name == "f32" else HALVES
        if matrix._fe_type.layout == "F":
            stride = self.spread(build.extract_value(matrix.strides, 1))
            steps = build.mul(stride, stride.type(list(range(LANES))))
            places = build.add(self.spread(build.ptrtoint(pointer, INDEX)), steps)
            places = build.inttoptr(places, ir.VectorType(kind.element.as_pointer(), LANES))
            gather = f"llvm.masked.gather.v{LANES}{name}.v{LANES}p0"
            return self.call(gather, kind, places, ir.IntType(32)(2), mask, kind(None))
        result = cgutils.alloca_once(build, kind)
        with build.if_else(whole, likely=True) as (fits, overhangs):
            with fits:
                build.store(build.load(pointer, align=2), result)
            with overhangs:
                masked = f"llvm.masked.load.v{LANES}{name}.p0"
                part = self.call(masked, kind, pointer, ir.IntType(32)(2), mask, kind(None))
                build.store(part, result)
        return build.load(result)

    def write(self, matrix: Any, row: ir.Value, column: ir.Value, value: ir.Value) -> None:
        pointer, whole, mask, name = self._locate(matrix, row, column)
        with self.builder.if_else(whole, likely=True) as (fits, overhangs):
            with fits:
                self.builder.store(value, pointer, align=2)
            with overhangs:
                masked = f"llvm.masked.store.v{LANES}{name}.p0"
                self.call(masked, ir.VoidType(), value, pointer, ir.IntType(32)(2), mask)

    def _locate(self, matrix: Any, row: ir.Value, column: ir.Value) -> tuple[Any, Any, Any, str]:
        """A vector's address, whether all its lanes lie in the row, which do, and their type."""
        build = self.builder
        kind, name = (HALVES, "i16") if matrix._fe_type.dtype == types.uint16 else (FLOATS, "f32")
        pointer = build.bitcast(self.address(matrix, row, column), kind.as_pointer())
        left = build.sub(build.extract_value(matrix.shape, 1), column)
        lanes = self.spread(build.trunc(left, WORDS.element))
        mask = build.icmp_signed("<", WORDS(list(range(LANES))), lanes)
        return pointer, build.icmp_signed(">=", left, INDEX(LANES)), mask, name


@intrinsic
def load(_, matrix, row, column):
    def emit(*call):
        code = Emitter(*call)
        value = code.read(*code.arguments)
        return code.widen(value) if value.type == HALVES else value

    return VECTOR(matrix, row, column), emit


@intrinsic
def store(_, matrix, row, column, value):
    def emit(*call):
        code = Emitter(*call)
        *place, floats = code.arguments
        code.write(*place, code.narrow(floats) if matrix.dtype == types.uint16 else floats)

    return types.void(matrix, row, column, value), emit


@intrinsic
def values_per_word(_, buffer):
    return types.int64(buffer), lambda *call: INDEX(1 if buffer.dtype == types.float32 else 2)


@intrinsic
def load_words(_, matrix, row, next_row, column, like):
    """What one step of a product takes from a matrix, for a buffer with the dtype of `like`.

    In float32 that is one row. In uint32 each word holds two rows' bfloat16; a negative `next_row`
    stands for zeros.
    """

    def emit(*call):
        code = Emitter(*call)
        build, (source, first, second, start, _) = code.builder, code.arguments
        if like.dtype == types.float32:
            return code.read(source, first, start)
        absent = build.icmp_signed("<", second, INDEX(0))
        rows = (code.read(source, r, start) for r in (first, build.select(absent, first, second)))
        low, high = (build.zext(r if r.type == HALVES else code.narrow(r), WORDS) for r in rows)
        high = build.select(absent, WORDS(None), build.shl(high, WORDS(16)))
        return build.bitcast(build.or_(low, high), FLOATS)

    return VECTOR(matrix, row, next_row, column, like), emit


@intrinsic
def zeros(_):
    return VECTOR(), lambda *call: FLOATS(None)


@intrinsic
def where_positive(_, test, value):
    """`value`, or zero where `test` is zero or less. A NaN passes, so that it gets noticed."""

    def emit(context, builder, signature, values):
        passes = builder.fcmp_unordered(">", values[0], FLOATS(None))
        return builder.select(passes, values[1], FLOATS(None))

    return VECTOR(test, value), emit


def _define(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_, a, b):
        def emit(context, builder, signature, values):
            return getattr(builder, instruction)(*values, flags=["contract"])

        return VECTOR(a, b), emit

    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == VECTOR else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
