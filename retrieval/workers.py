"""Lazy pipelines of threads. The heavy work is in libraries and kernels that release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from retrieval.errors import RetrievalError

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
    """Keep OpenCV and BLAS from starting threads of their own under each of ours."""
    import cv2
    from threadpoolctl import threadpool_limits

    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(before)
