"""The one way in which this package compiles loops.

It reaches into numba's cache, so pyproject.toml admits only the versions of numba that were tested.
"""

import logging
import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., object])

# Lets sums vectorise, but keeps infinities and NaN meaningful.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running.

    The cache notices no change to the code of another file, so a kernel calls only kernels of
    its own.
    """
    # A call that is not inlined rounds one way in the process that compiled it, and another later.
    compile_ = numba.njit(nogil=True, forceinline=True, error_model="numpy", fastmath=_FAST_MATH)
    dispatcher: Any = compile_(function)
    try:
        dispatcher._cache = _QuickCache(function)
    except RuntimeError:  # Neither the install nor the home folder can be written.
        _CompilationNotice.text = (
            "Compiling. To do so only once, name a writable folder in NUMBA_CACHE_DIR."
        )
    return cast(Function, dispatcher)


class _QuickCache(FunctionCache):
    """Loads machine code without readying the compiler, which would double a command's start-up."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _SharedCacheFile(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return super().load_overload(signature, _Ready(context))

    def _index_key(self, signature: Any, codegen: Any) -> tuple:
        # Imported constants are compiled in, and the cache outlives an upgrade that changes them.
        names = self._py_func.__globals__.items()
        numbers = [(name, value) for name, value in names if isinstance(value, int | float)]
        return (*super()._index_key(signature, codegen), repr(numbers))


class _SharedCacheFile(IndexDataCacheFile):
    """numba numbers its files, so two processes that compile at once can swap each other's code."""

    def save(self, key: tuple, data: Any) -> None:
        name = self._data_name(zlib.crc32(repr(key).encode()))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


class _Ready:
    """A target context that has no need to `refresh`. A real compilation still does that."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def refresh(self) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


class _CompilationNotice(event.Listener):
    """Explains the pause the first time that a kernel is not in the cache."""

    text = "Compiling for this machine, once per install…"
    announced = False

    def on_start(self, event: event.Event) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("retrieval").warning(self.text)

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
