"""A SIMD register of single-precision lanes, as a type for numba.

LLVM vectorises only innermost loops, and so keeps a matrix product's sums in memory. With this type they stay in
registers. No instruction is named: LLVM maps the vectors onto whatever the processor has.

A `place` counts through the whole of a contiguous float32 array, and is not checked against its bounds.
"""

from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.extending import models, register_model

# Callers leave out the first argument, numba's typing context, which its own annotations do not say.
intrinsic: Any = extending.intrinsic

_FEATURES = binding.get_host_cpu_features()
LANES = 16 if _FEATURES.get("avx512f") else 8 if _FEATURES.get("avx") else 4
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = _VECTOR(None)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: types.Type) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_vector = _Vector()


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: ir.Type) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), of.as_pointer())


@intrinsic
def load(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _VECTOR), align=4)

    return _vector(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, place: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _VECTOR), align=4)

    return types.none(array, types.intp, _vector), generate


@intrinsic
def spread(_: Any, array: Any, place: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = builder.load(_address(context, builder, signature, arguments, _VECTOR.element))
        first = builder.insert_element(_ZEROS, number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _vector(array, types.intp), generate


@intrinsic
def zeros(_: Any) -> Any:
    return _vector(), lambda *_: _ZEROS


@intrinsic
def add(_: Any, first: Any, second: Any) -> Any:
    return _vector(_vector, _vector), lambda _, builder, signature, arguments: builder.fadd(*arguments)


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, total: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[:2], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return _vector(_vector, _vector, _vector), generate


@intrinsic
def keep_where_above(_: Any, vector: Any, value: Any, limit: Any) -> Any:
    """`vector`, with 0 in the lanes where value <= limit. A NaN is kept, so that a divergence shows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_unordered(">", *arguments[1:]), arguments[0], _ZEROS)

    return _vector(_vector, _vector, _vector), generate
