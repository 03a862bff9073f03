"""Lazy pipelines of threads. The heavy work is in libraries and kernels that release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

from retrieval.errors import RetrievalError

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

_LIMITS_LOCK, _RESTORE_LIMITS = Lock(), ExitStack()
_limited = 0  # callers within `one_thread_per_call`

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def worker_count(jobs: int | None) -> int:
    """`jobs`, or else the number of cores that this process may use."""
    if jobs is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if jobs < 1:
        raise RetrievalError(f"--jobs must be at least 1, not {jobs}")
    return jobs


def ordered_map(
    work: Callable[[Item], Outcome], items: Iterable[Item], threads: int, ahead: int
) -> Generator[Outcome, None, None]:
    """Like `map` on several threads, with at most `ahead` items begun and not yet handed on."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            while pending and (len(pending) > ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


@contextmanager
def one_thread_per_call() -> Iterator[None]:
    """Keep OpenCV and BLAS from starting threads of their own, which our calls are too small for.

    The limits are the process's, so they last until the last thread that asked for them has left.
    """
    global _limited
    with _LIMITS_LOCK:
        if not _limited:
            import cv2

            _RESTORE_LIMITS.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
            _RESTORE_LIMITS.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _limited += 1
    try:
        yield
    finally:
        with _LIMITS_LOCK:
            _limited -= 1
            if not _limited:
                _RESTORE_LIMITS.close()


@cache
def _thread_pools() -> "ThreadpoolController":
    """Finding the loaded libraries takes a good part of a search's time."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
