"""What a processor does to 64 bytes at once, for compiled code. Numba has no words for it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WIDTH = 64
_VECTOR = ir.VectorType(ir.IntType(8), WIDTH)


@intrinsic
def find(_: Any, data: Any, start: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes from `start`, set where it is `byte`. All must be there."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        data, start, byte = values
        origin = context.make_array(signature.args[0])(context, builder, data).data
        place = builder.bitcast(builder.gep(origin, [start]), _VECTOR.as_pointer())
        one = builder.insert_element(_VECTOR(None), byte, ir.IntType(32)(0))
        repeated = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), WIDTH)(None))
        is_same = builder.icmp_unsigned("==", builder.load(place, align=1), repeated)
        return builder.bitcast(is_same, ir.IntType(WIDTH))

    return types.int64(data, types.intp, types.uint8), build


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(*values)


copy = types.ExternalFunction("memcpy", types.intp(types.intp, types.intp, types.intp))
"""To an address, from an address, so many bytes."""
