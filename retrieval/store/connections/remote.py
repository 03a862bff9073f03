"""Connections to a server given by URL, which fail once the server stops answering.

A time limit cannot tell a long statement from a lost one, and TCP's keepalives notice a dead
machine but not a frozen server or proxy. So after a long silence, a second connection asks the
server whether it is still working on the statement.
"""

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import psycopg
from psycopg import pq
from psycopg.abc import RV, PQGen
from psycopg.conninfo import make_conninfo
from psycopg.rows import TupleRow

from retrieval.store.statements import statement

_SILENCE_SECONDS = 15.0
_MOST_DOUBTS = 2  # The first may come just as the answer is on its way.
_KEEPALIVES = {"keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "6"}


class _Silence(psycopg.OperationalError):
    """A statement that will get no answer."""


class _Backend(NamedTuple):
    """The server's process behind a connection."""

    pid: int
    server_started: Decimal
    """Tells apart the servers behind one address."""


class WatchedConnection(psycopg.Connection[TupleRow]):
    """Raises OperationalError and closes if a statement is neither answered nor being worked on."""

    is_pooled = False
    is_being_served: Callable[[], bool] = staticmethod(lambda: False)

    def wait(self, gen: PQGen[RV], *args: Any, **kwargs: Any) -> RV:
        try:
            return super().wait(self._watched(gen), *args, **kwargs)
        except _Silence:
            self.pgconn.finish()
            raise

    def _watched(self, steps: PQGen[RV]) -> PQGen[RV]:
        """Pass on psycopg's steps, which are resumed with no event while the socket is silent."""
        try:
            awaited = next(steps)
            since, doubts = monotonic(), 0
            while True:
                event = yield awaited
                if event or self.pgconn.transaction_status != pq.TransactionStatus.ACTIVE:
                    since, doubts = monotonic(), 0
                elif monotonic() - since > _SILENCE_SECONDS:
                    doubts = 0 if self.is_being_served() else doubts + 1
                    if doubts == _MOST_DOUBTS:
                        raise _Silence("the server stopped answering; check it and the network")
                    since = monotonic()
                awaited = steps.send(event)
        except StopIteration as end:
            return end.value


def connect(parameters: Mapping[str, str]) -> WatchedConnection:
    """An autocommit connection with these libpq parameters."""
    parameters = _KEEPALIVES | dict(parameters)
    connection = WatchedConnection.connect(make_conninfo(**parameters), autocommit=True)
    try:
        [row] = connection.execute(statement("session/backend"))
    except BaseException:
        connection.close()
        raise
    backend, info = _Backend(*row), connection.info
    connection.is_pooled = backend.pid != info.backend_pid  # A pooler makes up a process id.
    address = {"host": info.host, "hostaddr": info.hostaddr, "port": str(info.port)}
    same_server = make_conninfo(**parameters | address)
    connection.is_being_served = partial(_is_working, same_server, backend, connection.is_pooled)
    return connection


def _is_working(conninfo: str, backend: _Backend, is_pooled: bool) -> bool:
    """Whether the backend is at work, or may be for all that a second connection can learn."""
    try:
        with WatchedConnection.connect(conninfo, autocommit=True) as other:
            [(working,)] = other.execute(statement("session/is_working"), backend._asdict())
            return working
    except psycopg.errors.ConnectionTimeout:
        return False
    except _Silence:
        return is_pooled  # A full pool makes its clients queue.
    except psycopg.Error:  # A refusal, such as for too many connections, is a sign of life.
        return pq.PGconn.ping(conninfo.encode()) != pq.Ping.NO_RESPONSE
