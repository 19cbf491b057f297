"""The one way in which kernels are compiled."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from blindpress.native.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
_njit: Any = functools.partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True)


def compiler(**options: Any) -> Callable[[Function], Function]:
    """Return a decorator that compiles on first call, releases the GIL and caches where it can.

    `options` go to `numba.njit`. Threads come from `Workers`, since Numba's own do not survive a fork.
    """

    def decorate(function: Function) -> Function:
        dispatcher = _njit(**({"nogil": True} | options))(function)
        dispatcher._cache = KernelCache(function)
        return cast(Function, dispatcher)

    return decorate


def kernel(function: Function) -> Function:
    """Compile a function of arrays and numbers."""
    return compiler()(function)


def brief(function: Function) -> Function:
    """Compile a kernel that keeps the GIL, since it takes less time than winning the GIL back from another thread."""
    return compiler(nogil=False)(function)


def inline(function: Function) -> Function:
    """Compile a helper that allocates nothing into each kernel that calls it, free of reference counting.

    It has no entry point for Python, which must call its ``py_func``.
    """
    return cast(Function, _njit(forceinline=True, _nrt=False, no_cpython_wrapper=True)(function))


def template(function: Function) -> Function:
    """Paste a helper into each kernel that calls it. It may then take a kernel as an argument, and still be cached."""
    return cast(Function, numba.njit(inline="always")(function))
