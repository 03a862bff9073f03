import subprocess
import sys
import textwrap
from threading import Event, Thread

import psutil
import pytest

from retrieval import forking

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

PREAMBLE = """
import logging, os, time
from retrieval.errors import RetrievalError
from retrieval.forking import SharedLock, forked
"""


def command(script):
    return [sys.executable, "-c", PREAMBLE + textwrap.dedent(script)]


def run(script):
    ran = subprocess.run(command(script), capture_output=True, text=True, timeout=60)
    return ran.stdout.splitlines(), ran.stderr.splitlines()


def test_neither_a_library_call_nor_a_program_with_threads_forks(monkeypatch):
    assert not forking.can_fork()
    monkeypatch.setattr(forking, "_is_allowed", True)
    Thread(target=(done := Event()).wait).start()
    assert not forking.can_fork()
    done.set()


def test_outcomes_errors_and_messages_come_back():
    out, err = run("""
        def work(number):
            logging.getLogger("retrieval").warning("said by all")
            if number < 0:
                raise RetrievalError("negative")
            return 2 * number, os.getpid()

        logging.getLogger("retrieval").addHandler(logging.StreamHandler())
        with forked(work, 2) as remotely:
            doubles, pids = zip(*map(remotely, range(4)))
            logging.getLogger("retrieval.below").warning("said by all")
            print(doubles, os.getpid() in pids)
            try:
                remotely(-1)
            except RetrievalError as error:
                print(error)
    """)
    assert (out, err) == (["(0, 2, 4, 6) False", "negative"], ["said by all"])


def test_a_shared_lock_holds_among_the_copies():
    out, _ = run("""
        shared = SharedLock()
        with forked(lambda _: shared.lock.acquire(False), 2) as remotely:
            with shared.lock:
                print(remotely(0))
            print(remotely(0))
    """)
    assert out == ["False", "True"]


def test_a_killed_worker_is_one_clear_error():
    out, err = run("""
        with forked(lambda signal: os.kill(os.getpid(), signal), 2) as remotely:
            try:
                remotely(9)
            except RetrievalError as error:
                print(error)
    """)
    assert "worker process was killed" in out[0] and not err


def test_workers_end_when_their_parent_is_killed():
    script = """
        with forked(str, 3):
            print(flush=True)
            time.sleep(60)
    """
    with subprocess.Popen(command(script), stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) == 3
        parent.kill()
        # The pipe closes only when the last of them has gone.
        assert parent.communicate(timeout=30)[0] == b""
