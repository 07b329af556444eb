"""Machine operations that Numba lacks. Every load, store and copy checks its bounds."""

import math
import sys
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]
Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any

CACHE_LINE = 64

_I32, _I64, _I128 = ir.IntType(32), ir.IntType(64), ir.IntType(128)


def _checked_pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any, size: Any) -> Any:
    """Emit a pointer to `size` bytes at byte `at` of an array, raising IndexError if they lie outside."""
    if array_type.layout != "C":
        raise TypeError("expected a contiguous array")
    fields = context.make_array(array_type)(context, builder, array)
    length = builder.mul(fields.nitems, _I64(context.get_abi_sizeof(fields.data.type.pointee)))
    outside = builder.or_(
        builder.icmp_unsigned(">", at, length), builder.icmp_unsigned(">", size, builder.sub(length, at))
    )
    with builder.if_then(outside, likely=False):
        context.call_conv.return_user_exc(builder, IndexError, ("bytes are out of bounds",))
    return builder.gep(builder.bitcast(fields.data, cgutils.voidptr_t), [at])


def _loader(size: int, byteorder: str) -> Callable[[Bytes, int], int]:
    def load(typing: Any, data: Any, at: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = _checked_pointer(context, builder, data, arguments[0], arguments[1], _I64(size))
            value = builder.load(builder.bitcast(pointer, ir.IntType(8 * size).as_pointer()), align=1)
            return builder.zext(builder.bswap(value) if size > 1 and byteorder != sys.byteorder else value, _I64)

        return types.int64(data, types.int64), emit

    return cast(Callable[[Bytes, int], int], intrinsic(load))


# All give an int64, so that no arithmetic mixes signed with unsigned, which Numba turns into floats.
u8, be16, be32, be64 = (_loader(size, "big") for size in (1, 2, 4, 8))
le16, le32 = (_loader(size, "little") for size in (2, 4))


def _copy_bytes(typing: Any, target: Any, target_at: Any, source: Any, source_at: Any, size: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        size = arguments[4]
        into = _checked_pointer(context, builder, target, arguments[0], arguments[1], size)
        out_of = _checked_pointer(context, builder, source, arguments[2], arguments[3], size)
        cgutils.raw_memmove(builder, into, out_of, size, 1)

    return types.void(target, types.int64, source, types.int64, types.int64), emit


def _set_bytes(typing: Any, target: Any, at: Any, size: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        into = _checked_pointer(context, builder, target, arguments[0], arguments[1], arguments[2])
        cgutils.memset(builder, into, arguments[2], builder.trunc(arguments[3], ir.IntType(8)))

    return types.void(target, types.int64, types.int64, types.int64), emit


def _clear(typing: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cgutils.memset(builder, arguments[0], _I64(record.size), 0)

    return types.void(record), emit


def _prefetch(typing: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        fields = context.make_array(array)(context, builder, arguments[0])
        start = builder.mul(arguments[1], builder.extract_value(fields.strides, 0))
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        row_size = context.get_abi_sizeof(fields.data.type.pointee) * array.ndim  # one record, or a pair
        for line in range(0, row_size, CACHE_LINE):
            at = builder.gep(builder.bitcast(fields.data, cgutils.voidptr_t), [builder.add(start, _I64(line))])
            builder.call(hint, [at, _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.int64), emit


def _fold_multiply(typing: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.mul(*(builder.zext(value, _I128) for value in arguments))
        return builder.trunc(builder.xor(product, builder.lshr(product, _I128(64))), _I64)

    return types.int64(types.int64, types.int64), emit


copy_bytes: Callable[[Records, int, Records, int, int], None] = intrinsic(_copy_bytes)
"""copy_bytes(target, target_at, source, source_at, size), all counted in bytes."""

set_bytes: Callable[[Records, int, int, int], None] = intrinsic(_set_bytes)
"""set_bytes(target, at, size, value), counted in bytes."""

clear: Callable[[Record], None] = intrinsic(_clear)
"""Set every field of a record to zero."""

prefetch: Callable[[Records, int], None] = intrinsic(_prefetch)
"""Ask the processor to fetch a row that is needed soon. A hint touches nothing, so it needs no check."""

fold_multiply: Callable[[int, int], int] = intrinsic(_fold_multiply)
"""XOR the halves of a 128-bit product: a fast mixer for hashing."""


def record_type(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Records:
    """Start an array on a cache line, so that each record spans as few as it can."""
    size = math.prod(shape) * dtype.itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
