"""Lets a kernel hand one buffer to a library, through a Python function of four integers."""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_SHAPE = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)
FAILED = -1


class Callback:
    """Kernels may `call` its address while it lives. An exception cannot pass through them, so `check` raises it."""

    def __init__(self, function: Callable[[int, int, int, int], int]) -> None:
        self._function, self._pointer = function, _SHAPE(self._guarded)
        self._error: BaseException | None = None
        self.address = ctypes.cast(self._pointer, ctypes.c_void_p).value or 0

    def _guarded(self, first: int, second: int, third: int, fourth: int) -> int:
        try:
            return self._function(first, second, third, fourth)
        except BaseException as error:  # noqa: BLE001  raised again by `check`
            self._error = error
            return FAILED

    def check(self) -> None:
        if self._error:
            raise self._error


def _call(typing: Any, address: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 4)
        return builder.call(builder.inttoptr(arguments[0], shape.as_pointer()), arguments[1:])

    return types.int64(*[types.int64] * 5), emit


call: Callable[[int, int, int, int, int], int] = intrinsic(_call)
