"""Copies of this process as workers, for work whose threads would queue for the GIL.

A copy starts with all that is imported, compiled and cached, which a new process would take half a
second to load. Copying is safe only on Linux and with no other thread, and only a program that is
ours throughout knows that nothing else minds. So the command line allows it, and a library call
uses threads.
"""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from threading import RLock, Thread
from typing import Any, TypeVar

from retrieval.errors import RetrievalError

log = logging.getLogger("retrieval")

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_FEWEST_ITEMS = 16  # that are worth making copies for

_is_allowed = False
_shared_locks: list["SharedLock"] = []
_work: Callable[[Any], Any]  # in a worker
_messages: list[tuple[int, str]] = []  # that a worker has logged and not yet sent


def allow_forking() -> None:
    global _is_allowed
    _is_allowed = True


class SharedLock:
    """A module's re-entrant lock, which holds among the threads of all copies."""

    def __init__(self) -> None:
        self.lock: Any = RLock()
        _shared_locks.append(self)


def copies_for(
    items: Iterable[Item], can_be_sent: Callable[[Item], bool], jobs: int
) -> tuple[int, Iterator[Item]]:
    """How many copies are worth making, which may be none, and the items again."""
    remaining, first = iter(items), []
    for item in islice(remaining, max(_FEWEST_ITEMS, jobs) if _is_allowed and jobs > 1 else 0):
        first.append(item)
        if not can_be_sent(item):
            break
    count = min(jobs, len(first)) if len(first) >= _FEWEST_ITEMS else 0
    return count, chain(first, remaining)


def can_fork() -> bool:
    """Ask at the last moment: a thread is still listed for a little while after it is joined."""
    is_linux = sys.platform == "linux" and (threads := Path("/proc/self/task")).is_dir()
    has_semaphores = os.access("/dev/shm", os.W_OK)  # Some containers lack them.
    return _is_allowed and is_linux and has_semaphores and len(list(threads.iterdir())) == 1


@contextmanager
def forked(work: Callable[[Item], Outcome], count: int) -> Iterator[Callable[[Item], Outcome]]:
    """`work` as a function that waits for one of `count` copies to do it. Threads may share it.

    Items, outcomes and errors are pickled. Meanwhile, a message is shown only the first time that
    it is logged, here or in a copy.
    """
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    def remotely(item: Item) -> Outcome:
        try:
            outcome, messages = pool.submit(_do, item).result()
        except BrokenProcessPool:
            raise RetrievalError(
                "a worker process was killed, perhaps for lack of memory; try a lower --jobs"
            ) from None
        for level, message in messages:
            log.log(level, "%s", message)
        return outcome

    context = get_context("fork")
    for shared in _shared_locks:
        shared.lock = context.RLock()
    with _no_repeats(), ProcessPoolExecutor(count, context, _begin, (work,)) as pool:
        pool.submit(int).result()  # This makes the copies, before the caller starts any thread.
        yield remotely


@contextmanager
def _no_repeats() -> Iterator[None]:
    first: dict[str, logging.LogRecord] = {}

    def is_new(record: logging.LogRecord) -> bool:
        return first.setdefault(record.getMessage(), record) is record

    with ExitStack() as undo:
        for handler in log.handlers:
            handler.addFilter(is_new)
            undo.callback(handler.removeFilter, is_new)
        yield


def _begin(work: Callable[[Any], Any]) -> None:
    global _work
    _work, log.handlers, log.propagate = work, [_Keeper()], False
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears it too, and ends the work.
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    parent = parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _do(item: Any) -> tuple[Any, list[tuple[int, str]]]:
    _messages.clear()
    return _work(item), _messages.copy()


class _Keeper(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _messages.append((record.levelno, record.getMessage()))
