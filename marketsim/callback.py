"""Calls from compiled code back into Python, for a linear program or a user's own function.

Compiled code leaves its question in buffers that both sides hold, and calls `ask_python`. So the
period loop, the solver and the graders all work unchanged when a part of the model is Python.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from marketsim.arrays import Integers
from marketsim.jit import CallbackError, inline

_FAILED = -(2**62)
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class Callback:
    """A Python function from one integer to another, which compiled code reaches by `address`.

    Keep the object for as long as the address is in use. If the two are pickled together, the
    address is renewed when they are loaded.
    """

    def __init__(self, function: Callable[[int], int]) -> None:
        self.__setstate__((function, np.zeros(1, np.int64)))

    def __getstate__(self) -> tuple[Callable[[int], int], Integers]:
        return self._function, self.address

    def __setstate__(self, state: tuple[Callable[[int], int], Integers]) -> None:
        function, self.address = state
        self._function: Callable[[int], int] = function

        def answer(question: int) -> int:
            try:
                return int(function(question))
            except BaseException as error:  # ctypes would print it and carry on
                CallbackError.pending.error = error
                return _FAILED

        self._pointer = _SIGNATURE(answer)
        self.address[0] = ctypes.cast(self._pointer, ctypes.c_void_p).value or 0


@intrinsic  # type: ignore[untyped-decorator]
def _call_address(typing_context: Any, address: Any, question: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        function = builder.inttoptr(arguments[0], ir.FunctionType(word, [word]).as_pointer())
        return builder.call(function, [arguments[1]])

    return types.int64(types.int64, types.int64), generate


@inline
def ask_python(address: Integers, question: int) -> int:
    """Call the `Callback` at `address`, from compiled code only. It costs about a microsecond."""
    answer: int = _call_address(address[0], question)
    if answer == _FAILED:
        raise CallbackError
    return answer
