"""Calls from compiled code to a large function that is compiled apart, and so only once.

An `inline` function is optimised again inside each of its callers, which for a solver takes many
seconds each time. A call by address costs some tens of nanoseconds instead.
"""

from importlib import import_module
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from marketsim.arrays import Integers
from marketsim.jit import Compiled


class Link:
    """The `address` of a module's `compiled_in_place` function of one argument, with no result.

    `call_linked` must pass an argument of the same type as `example`. If the link and its address
    are pickled together, the address is renewed when they are loaded.
    """

    def __init__(self, function: Compiled[[Any], None], example: Any, address: Integers) -> None:
        self.__setstate__((function.__module__, vars(function)["__name__"], example, address))

    def __getstate__(self) -> tuple[str, str, Any, Integers]:
        return self._state

    def __setstate__(self, state: tuple[str, str, Any, Integers]) -> None:
        module, name, example, address = self._state = state
        dispatcher = getattr(import_module(module), name)._dispatcher
        signature = (types.StarArgTuple.from_types([numba.typeof(example)]),)
        dispatcher.compile(signature)
        code = dispatcher.overloads[signature]
        address[0] = code.library.get_pointer_to_function(code.fndesc.llvm_func_name)


def no_address() -> Integers:
    return np.zeros(1, np.int64)


@intrinsic  # type: ignore[untyped-decorator]
def call_linked(typing_context: Any, address: Any, argument: Any) -> Any:
    """`call_linked(address[0], argument)`, from compiled code only."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention = context.call_conv
        pointer = convention.get_function_type(types.none, [argument]).as_pointer()
        function = builder.inttoptr(arguments[0], pointer)
        status, _ = convention.call_function(
            builder, function, types.none, [argument], arguments[1:]
        )
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.int64, argument), generate
