"""The one way in which this package compiles loops."""

import logging
from collections.abc import Callable
from typing import TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., object])

# Lets sums vectorise, but keeps infinities and NaN meaningful.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running.

    numba's cache notices changes only in a kernel's own file, so a kernel calls no kernel of
    another file.
    """
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH)
    return cast(Function, compile_(function))


class _CompilationNotice(event.Listener):
    """Explains the pause the first time that a kernel is not in the cache."""

    announced = False

    def on_start(self, event: event.Event) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("retrieval").warning("Compiling for this machine, once per install…")

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
