"""Vectors of 16 floats for compiled code, which a processor adds or multiplies in one step.

Numba vectorises only long loops by itself, and those of a small network are short.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[ir.Value]:
    """A number stands for a vector that repeats it."""

    def repeated(value: ir.Value, kind: Any) -> ir.Value:
        single = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_FLOATS(None), single, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INTEGERS(None))

    pairs = zip(values, signature.args, strict=True)
    return [value if kind == _VECTOR else repeated(value, kind) for value, kind in pairs]


def _define(operation: Any, instruction: str) -> None:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        operands = _operands(context, builder, signature, values)
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(operation)(lambda _: lambda a, b: _VECTOR if _VECTOR in (a, b) else None)
    for kinds in (_VECTOR, _VECTOR), (_VECTOR, types.Number), (types.Number, _VECTOR):
        lower_builtin(operation, *kinds)(build)


for _name in "add", "sub", "mul":
    _define(getattr(operator, _name), f"f{_name}")
_define(operator.iadd, "fadd")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
    array_type, index_type = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    array = context.make_array(array_type)(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The floats from that index on, of a contiguous array. All must be there."""

    def build(context: Any, builder: Any, *call: Any) -> ir.Value:
        return builder.load(_address(context, builder, *call), align=4)

    return _VECTOR(array, index), build


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, index, vector), build


@intrinsic
def full(_: Any, number: Any) -> Any:
    return _VECTOR(number), lambda *call: _operands(*call)[0]


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        sums, shift = values[0], WIDTH
        while shift := shift // 2:
            partners = _INTEGERS([at ^ shift for at in range(WIDTH)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(vector), build


@intrinsic
def clip(_: Any, vector: Any, low: Any, high: Any) -> Any:
    def build(context: Any, builder: Any, *call: Any) -> ir.Value:
        x, low, high = _operands(context, builder, *call)
        x = builder.select(builder.fcmp_ordered("<", x, low), low, x)
        return builder.select(builder.fcmp_ordered(">", x, high), high, x)

    return _VECTOR(vector, low, high), build


@intrinsic
def power_of_two(_: Any, exponents: Any) -> Any:
    """For whole numbers within ±126, by writing them into a float's bits."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        biased = builder.add(builder.fptosi(values[0], _INTEGERS), _INTEGERS([127] * WIDTH))
        return builder.bitcast(builder.shl(biased, _INTEGERS([23] * WIDTH)), _FLOATS)

    return _VECTOR(exponents), build
