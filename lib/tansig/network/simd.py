"""Neighbouring numbers of a row as one value, which LLVM keeps in whatever vector registers there are.

Numba vectorises only an innermost loop, so it cannot hold a tile of a matrix product in registers by itself.
The functions here are Numba intrinsics: each gets its arguments' types, and returns a signature and the
code to emit.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

VECTOR_BYTES = 64  # 8 numbers in float64, and 16 in float32
_intrinsic: Any = intrinsic  # Its own type hints cannot describe these.
_LLVM_TYPES: dict[types.Type, ir.VectorType] = {
    types.float64: ir.VectorType(ir.DoubleType(), VECTOR_BYTES // 8),
    types.float32: ir.VectorType(ir.FloatType(), VECTOR_BYTES // 4),
}


class _Vector(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        super().__init__(f"vector of {dtype}")
        self.dtype, self.llvm = dtype, _LLVM_TYPES[dtype]


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def _address(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
    """Of matrix[line, first], for the first three arguments."""
    kind, (_, line, first, *_) = signature.args[0], arguments
    matrix = context.make_array(kind)(context, builder, arguments[0])
    offset = builder.add(builder.mul(line, builder.extract_value(matrix.shape, 1)), first)
    return builder.bitcast(builder.gep(matrix.data, [offset]), _LLVM_TYPES[kind.dtype].as_pointer())


def _vector_of(matrix: types.Array) -> _Vector:
    assert (matrix.ndim, matrix.layout) == (2, "C")
    return _Vector(matrix.dtype)


@_intrinsic
def vector_length(_: Any, matrix: types.Array) -> Any:
    return types.intp(matrix), lambda context, *_: context.get_constant(
        types.intp, _vector_of(matrix).llvm.count
    )


@_intrinsic
def zeros(_: Any, matrix: types.Array) -> Any:
    """A vector of the matrix's type."""
    vector = _vector_of(matrix)
    return vector(matrix), lambda *_: ir.Constant(vector.llvm, None)


@_intrinsic
def load(_: Any, matrix: types.Array, line: types.Integer, first: types.Integer) -> Any:
    def code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _vector_of(matrix)(matrix, types.intp, types.intp), code


@_intrinsic
def store(_: Any, matrix: types.Array, line: types.Integer, first: types.Integer, values: _Vector) -> Any:
    def code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(matrix, types.intp, types.intp, _vector_of(matrix)), code


@_intrinsic
def add_product(_: Any, total: _Vector, scale: types.Float, values: _Vector) -> Any:
    """total + scale * values."""

    def code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        total, scale, values = arguments
        first = builder.insert_element(values, scale, ir.IntType(32)(0))
        scales = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), values.type.count)(None))
        return builder.fadd(total, builder.fmul(scales, values, flags=["contract"]), flags=["contract"])

    return values(values, values.dtype, values), code
