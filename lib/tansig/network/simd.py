"""Eight neighbouring numbers of a row as one value, which LLVM keeps in whatever vector registers there are.

Numba vectorises only an innermost loop, so it cannot hold a tile of a matrix product in registers by itself.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_item_pointer
from numba.extending import intrinsic, models, register_model

LANES = 8
_intrinsic: Any = intrinsic  # Its own type hints cannot describe these.
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of matrix[line, first], for the first three arguments."""
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    first = get_item_pointer(context, builder, signature.args[0], matrix, arguments[1:3])
    return builder.bitcast(first, _VECTOR.as_pointer())


def _is_plain(matrix: Any) -> bool:
    return (matrix.dtype, matrix.ndim, matrix.layout) == (types.float64, 2, "C")


@_intrinsic
def zeros(_: Any) -> Any:
    return _lanes(), lambda *_: ir.Constant(_VECTOR, None)


@_intrinsic
def load(_: Any, matrix: Any, line: Any, first: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_lanes(matrix, types.intp, types.intp), code) if _is_plain(matrix) else None


@_intrinsic
def store(_: Any, matrix: Any, line: Any, first: Any, values: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)

    return (types.void(matrix, types.intp, types.intp, _lanes), code) if _is_plain(matrix) else None


@_intrinsic
def add_product(_: Any, total: Any, scale: Any, values: Any) -> Any:
    """total + scale * values."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, scale, values = arguments
        first_lane = builder.insert_element(values, scale, ir.IntType(32)(0))
        scales = builder.shuffle_vector(first_lane, first_lane, ir.VectorType(ir.IntType(32), LANES)(None))
        return builder.fadd(total, builder.fmul(scales, values, flags=["contract"]), flags=["contract"])

    return _lanes(_lanes, types.float64, _lanes), code
