"""Loops that are written once in Python, and compiled by numba when the work is worth its start-up time."""

import hashlib
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import count
from types import FunctionType
from typing import TYPE_CHECKING, Generic, ParamSpec, TypeVar, cast

import numpy as np

from mdpdsl.numerics.tuning import COMPILED_ENTRIES, LOADED_ENTRIES, NUMPY_SPEED_UP

if TYPE_CHECKING:
    from numba.core.dispatcher import Dispatcher

ALWAYS = 10**9  # a size at which any kernel is compiled

_P = ParamSpec("_P")
_R = TypeVar("_R")
_unregistered: list[Callable[..., object]] = []
_registering = threading.Lock()
_clock = getattr(time, "thread_time", time.perf_counter)  # a browser has no threads


@cache
def has_numba() -> bool:
    """Whether it can compile. It may be installed and still refuse this numpy, or be switched off."""
    try:
        import numba
    except Exception:
        return False
    return not numba.config.DISABLE_JIT


def is_worth_compiling(size: int, vectorised: bool = False) -> bool:
    least = LOADED_ENTRIES if "numba" in sys.modules else COMPILED_ENTRIES * (NUMPY_SPEED_UP if vectorised else 1)
    return size > least and has_numba()


def repeated_work(size: int) -> Iterator[int]:
    """The sizes to give a kernel that is called again and again: a loop is compiled once it has run for a while."""
    return count(size, size // 4 + 10)


class Kernel(Generic[_P, _R]):
    """Call as `kernel(size, *arguments)`, where `size` counts the entries that the call will visit.

    With an object array among the arguments it is always interpreted, so the same loop serves exact numbers.
    """

    seconds_compiling = 0.0

    def __init__(self, loop: Callable[_P, _R], twin: Callable[_P, object] | None = None) -> None:
        self._loop: Callable[..., _R] = loop
        self._twin = twin

    def __call__(self, size: int, /, *arguments: _P.args, **keywords: _P.kwargs) -> _R:
        if not is_worth_compiling(size, self._twin is not None) or any(map(_is_exact, arguments)):
            if self._twin:
                return cast(_R, self._twin(*arguments, **keywords))
            return self._loop(*(_as_index(a, np.ndarray.tolist) for a in arguments))  # Python reads lists faster
        # As unsigned numbers, indexes spare numba a test on every access.
        unsigned = [_as_index(a, lambda index: index.view(np.uint32)) for a in arguments]
        started, known = _clock(), len(self._compiled.overloads)
        try:
            try:
                return cast(_R, self._compiled(*unsigned))
            except (EOFError, pickle.UnpicklingError):  # a damaged cache, which this empties
                self._compiled.recompile()
            except OSError:  # the cache could not be written, but the loop is compiled all the same
                pass
            return cast(_R, self._compiled(*unsigned))
        except SystemError as error:  # numba's way of reporting a Ctrl-C that came during the call
            raise _interrupt_behind(error) or error from None
        finally:
            if len(self._compiled.overloads) > known:
                Kernel.seconds_compiling += _clock() - started

    @cached_property
    def _compiled(self) -> "Dispatcher":
        import numba

        # Reordering sums is safe, since the certifier's error term holds for any order.
        options = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
        with _registering:
            while _unregistered:  # without reference counts, which can cost a helper four times its arithmetic
                numba.extending.register_jitable(forceinline=True, _nrt=False, **options)(_unregistered.pop())
        # numba names its cache after the function, and watches that one file. It would miss an edit to a helper.
        self._loop.__qualname__ += "_" + hashlib.sha256(_ingredients(self._loop).encode()).hexdigest()[:12]
        try:
            return numba.njit(nogil=True, cache=True, **options)(self._loop)
        except RuntimeError:  # nowhere to write a cache
            return numba.njit(nogil=True, **options)(self._loop)


def kernel(loop: Callable[_P, _R]) -> Kernel[_P, _R]:
    return Kernel(loop)


def twin_of(vectorised: Callable[..., object]) -> Callable[[Callable[_P, _R]], Kernel[_P, _R]]:
    """A kernel that is only ever compiled: until that pays, the numpy function with the same signature runs."""
    return lambda loop: Kernel(loop, vectorised)


def inlined(helper: Callable[_P, _R]) -> Callable[_P, _R]:
    """Mark a function that kernels call. It must make no new array."""
    _unregistered.append(helper)
    return helper


def working_seconds() -> float:
    """A clock for budgets. It leaves out other programs and the compiler, so that neither changes a result."""
    return _clock() - Kernel.seconds_compiling


def _ingredients(thing: object) -> str:
    """A function's code, with the functions and numbers that it names."""
    if not isinstance(thing, FunctionType):
        return repr(thing) if isinstance(thing, int | float) else ""
    code = thing.__code__
    named = (thing.__globals__.get(name) for name in code.co_names)
    return repr([code.co_code, code.co_names, *map(_ingredients, (*code.co_consts, *named))])


def _is_exact(argument: object) -> bool:
    return isinstance(argument, np.ndarray) and argument.dtype == object


def _as_index(argument: object, convert: Callable[[np.ndarray], object]) -> object:
    """A model's index arrays are read-only int32. Any other argument stays as it is."""
    if isinstance(argument, np.ndarray) and argument.dtype == np.int32 and not argument.flags.writeable:
        return convert(argument)
    return argument


def _interrupt_behind(error: BaseException | None) -> BaseException | None:
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__
    return error
