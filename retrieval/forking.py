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
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

from retrieval.errors import RetrievalError

log = logging.getLogger("retrieval")

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_is_allowed = False
_work: Callable[[Any], Any]  # in a worker
_messages: list[tuple[int, str]] = []  # that a worker has logged and not yet sent


def allow_forking() -> None:
    global _is_allowed
    _is_allowed = True


def is_forking_allowed() -> bool:
    return _is_allowed


def can_fork() -> bool:
    """Ask at the last moment: a thread is still listed for a little while after it is joined."""
    is_linux = sys.platform == "linux" and (threads := Path("/proc/self/task")).is_dir()
    return _is_allowed and is_linux and len(list(threads.iterdir())) == 1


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

    with _no_repeats(), ProcessPoolExecutor(count, get_context("fork"), _begin, (work,)) as pool:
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
