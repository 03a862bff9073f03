"""Running a reader in a process of its own, which the system ends if it takes too much.

A library's C code cannot be interrupted, so nothing else can bound what a hostile file costs it.
Processes are kept for the next file, and end with their parent. Windows sets no bounds on them.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import Any

from retrieval.pictures.sources import limits
from retrieval.pictures.sources.records import Cause, Problem, Refused, problem_of

_idle: list["subprocess.Popen[bytes]"] = []


class Overrun(Refused):
    """The process ended before it had answered."""


def confined(
    generator: Callable[..., Iterator[Any]], *arguments: Any
) -> Generator[Any, None, None]:
    """What a module's generator yields, up to its first None. The limits hold for each step."""
    process, is_ready = _take(), True
    assert process.stdin and process.stdout
    request: tuple[Any, ...] = limits.STEP_SECONDS_LIMIT, generator, arguments
    try:
        while True:
            is_ready = False
            try:
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                found, problem = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                raise _overrun(process.wait()) from None
            is_ready = True
            if problem:
                raise Refused(problem.cause, problem.reason)
            if found is None:
                return
            yield found
            request = (limits.STEP_SECONDS_LIMIT,)
    finally:
        _idle.append(process) if is_ready else _end(process)


def _take() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _end(process)
        return process
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
    )


def _overrun(status: int) -> Overrun:
    if status > 0 or -status in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", 0)):
        return Overrun(Cause.TRANSIENT, f"its reader was stopped, with the status {status}")
    bounds = f"{limits.STEP_SECONDS_LIMIT:g} seconds or {limits.STEP_BYTES_LIMIT >> 30} GB"
    return Overrun(Cause.PAST_LIMIT, f"it is damaged, or takes more than the limit of {bounds}")


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), process:
        process.kill()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())


def _serve() -> None:
    """The other side: take a step for each request, until there are no more."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not get among the answers.
    _bound_memory()
    steps: Iterator[Any] = iter(())
    while requests.peek(1):  # type: ignore[union-attr]
        seconds, *call = pickle.load(requests)
        if hasattr(signal, "setitimer"):  # It counts processor time, so a busy machine is no fault.
            signal.setitimer(signal.ITIMER_PROF, seconds)
        answer: tuple[Any, Problem | None]
        try:
            steps = call[0](*call[1]) if call else steps
            answer = next(steps, None), None
        except Exception as error:
            answer = None, problem_of(error)
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(answer, answers)
        answers.flush()


def _bound_memory() -> None:
    with suppress(ImportError, ValueError):  # Windows has no limits, and a lower one may be set.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (limits.STEP_BYTES_LIMIT,) * 2)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)

if __name__ == "__main__":
    _serve()
