"""Numba's switches, and the disk cache of compiled code.

Compiled code is written as small `inline` functions, entered from Python through a `compiled` one.
"""

import gc
import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

unsigned: Callable[[Any], Any] = numba.uint64
"""Cast an index, which spares the check for a negative one. Never give one variable a signed
value on one branch and an unsigned value on another: Numba would make it a float."""

signed: Callable[[Any], Any] = numba.int64

_WITHOUT_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Let compiled code call `function` at no cost. It stays callable from Python.

    It runs without Numba's runtime, whose reference counting costs several times a period's work.
    So it cannot allocate or return a slice: the caller owns every buffer.
    """
    register_jitable(forceinline=True, _nrt=False, **_WITHOUT_WRAPPERS)(function)
    return function


class CallbackError(Exception):
    """Unwinds compiled code when Python code that it called has raised `pending.error`."""

    pending = threading.local()


def _call[Result](entry: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return entry(*arguments)
    except CallbackError:
        raise vars(CallbackError.pending).pop("error") from None


@contextmanager
def _without_collection() -> Iterator[None]:
    """The collector would spend a tenth of a compilation searching the compiler's objects."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Compiled[**Arguments, Result]:
    """A function that is compiled at its first call, kept on disk, and run without the GIL.

    Numba's cache watches only the function's own file and keys on a pickle of its closure. This
    one keys on the source of everything that the function calls, so it is never stale.
    """

    def __init__(self, function: Callable[Arguments, Result], *, allocates: bool) -> None:
        self._function, self._allocates = function, allocates
        update_wrapper(self, function)

    @cached_property
    def _dispatcher(self) -> Any:
        modules: set[str] = set()
        description = _describe(self._function, modules, {})
        # A cache entry for a user's own types could not be loaded by another program.
        ours = all(module.startswith(f"{__package__}.") for module in modules)
        sources = [_source_hash(module) for module in sorted(modules)] if ours else []
        register_jitable(forceinline=True, _nrt=self._allocates, **_WITHOUT_WRAPPERS)(
            self._function
        )
        dispatcher = self._entry("any", cache=False)

        # Two programs that add different types to one cache index at once can swap their files.
        def compile_apart(types: tuple[Any, ...]) -> Any:
            with global_compiler_lock, _without_collection():
                if types not in dispatcher.overloads:
                    key = repr((description, sources, self._allocates, str(types))).encode()
                    apart = self._entry(hashlib.sha256(key).hexdigest()[:16], cache=ours)
                    apart.compile(types)
                    dispatcher.add_overload(apart.overloads[types])
            return dispatcher.overloads[types].entry_point

        dispatcher.compile = compile_apart
        return dispatcher

    def _entry(self, key: str, *, cache: bool) -> Any:
        entry = FunctionType(_entry.__code__, {"__name__": __name__, "_body": self._function})
        entry.__qualname__ = entry.__name__ = f"{self._function.__name__}_{key}"
        return numba.njit(
            entry, cache=cache, nogil=True, no_cfunc_wrapper=True, _nrt=self._allocates
        )

    def __call__(self, *arguments: Arguments.args, **_: Arguments.kwargs) -> Result:
        return _call(self._dispatcher, *arguments, **_)  # type: ignore[no-any-return]

    def specialised(self, *example: Any) -> Callable[..., Result]:
        """The machine code for arguments typed as `example`, which it no longer checks.

        A call saves the microseconds that Numba spends on finding the types of nested tuples.
        """
        packed = numba.types.StarArgTuple.from_types([numba.typeof(value) for value in example])
        entry = self._dispatcher.compile((packed,))
        return lambda *arguments: _call(entry, arguments)


def compiled[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Compiled[Arguments, Result]:
    """Compile a function that Python calls, with positional arguments. It may allocate."""
    return Compiled(function, allocates=True)


def compiled_in_place[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Compiled[Arguments, Result]:
    """As `compiled`, but faster for a function that writes only to its caller's buffers."""
    return Compiled(function, allocates=False)


_body: Callable[..., Any]


def _entry(*arguments: Any) -> Any:
    return _body(*arguments)  # noqa: F821 - each copy of this function has its own `_body`


def _describe(value: object, modules: set[str], seen: dict[int, int]) -> object:
    """What compiled code makes of `value`. Adds the modules whose source it depends on."""
    if isinstance(value, tuple):
        return [_describe(item, modules, seen) for item in value]
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, type) and issubclass(value, tuple):
        modules.add(value.__module__)
    if not isinstance(value, FunctionType) or value.__module__.startswith(("numba", "numpy")):
        return None
    if id(value) in seen:
        return seen[id(value)]
    seen[id(value)] = len(seen)
    modules.add(value.__module__)
    names = _global_names(value.__code__)
    used = [cell.cell_contents for cell in value.__closure__ or ()]
    for found in (value.__globals__[name] for name in names if name in value.__globals__):
        if isinstance(found, ModuleType) and found.__name__.startswith(f"{__package__}."):
            used += [vars(found)[name] for name in names if name in vars(found)]
        else:
            used.append(found)
    return value.__module__, value.__qualname__, _describe(tuple(used), modules, seen)


def _global_names(code: CodeType) -> list[str]:
    inner = [_global_names(item) for item in code.co_consts if isinstance(item, CodeType)]
    return sorted(set(code.co_names).union(*inner))


@cache
def _source_hash(module: str) -> str:
    return hashlib.sha256(Path(str(sys.modules[module].__file__)).read_bytes()).hexdigest()
