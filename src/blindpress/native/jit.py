"""The one way in which kernels are compiled."""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from blindpress.native.cache import watching_imports

Function = TypeVar("Function", bound=Callable[..., Any])


def compiler(**options: Any) -> Callable[[Function], Function]:
    """Return a decorator that compiles on first call, releases the GIL and caches where it can.

    `options` go to `numba.njit`. Threads come from `Workers`, since Numba's own do not survive a fork.
    """

    def decorate(function: Function) -> Function:
        njit = functools.partial(numba.njit, **({"nogil": True, "error_model": "numpy"} | options))
        try:
            with watching_imports():
                return cast(Function, njit(cache=True)(function))
        except RuntimeError:  # A read-only install with no writable home: compile in every process.
            return cast(Function, njit(function))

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
    options: dict[str, Any] = {
        "no_cfunc_wrapper": True,
        "error_model": "numpy",
        "forceinline": True,
        "_nrt": False,
        "no_cpython_wrapper": True,
    }
    return cast(Function, numba.njit(**options)(function))


def template(function: Function) -> Function:
    """Paste a helper into each kernel that calls it. It may then take a kernel as an argument, and still be cached."""
    return cast(Function, numba.njit(inline="always")(function))


class _FirstCompile(event.Listener):
    """Explain the pause when a kernel is not in the cache."""

    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("blindpress"):
            self.announced = True
            logging.getLogger("blindpress").info("compiling for this processor; later runs start at once")

    def on_end(self, ended: Any) -> None:
        """Nothing more to say."""


event.register("numba:compile", _FirstCompile())
