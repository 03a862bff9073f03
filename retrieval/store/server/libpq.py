"""Reach the private server whatever libpq variables the user has set for other servers.

Other threads may be connecting by those variables, so each is overridden by a parameter and left
in place. Four have no parameter, and are hidden for a moment only if libpq cannot use them.
"""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import psycopg
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from retrieval.store.statements import statement

_SESSION_VARIABLES = frozenset({"PGTZ", "PGDATESTYLE", "PGGEQO"})
# Any other parameter is switched off by its built-in default or by an empty value.
_NEUTRAL = {
    "application_name": "retrieval",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "gssencmode": "disable",
    "max_protocol_version": "3.0",
    "min_protocol_version": "3.0",
    "sslcertmode": "allow",
}
_hiding = threading.RLock()


def answers(url: str) -> bool:
    """Whether the server at this URL accepts connections."""
    conninfo = _complete(url)
    with _past_a_stale_service(conninfo):
        return pq.PGconn.ping(conninfo.encode()) == pq.Ping.OK


def connect(url: str, **parameters: str) -> psycopg.Connection:
    """An autocommit connection that depends on the URL and these parameters alone."""
    conninfo = _complete(url, **parameters)
    with _past_a_stale_service(conninfo):
        if not any(name in os.environ for name in _SESSION_VARIABLES):
            return psycopg.connect(conninfo, autocommit=True)
        try:
            connection = psycopg.connect(conninfo, autocommit=True)
        except psycopg.OperationalError as error:
            if "parameter" not in str(error):  # The server names the one that it rejects.
                raise
            with _hidden(_SESSION_VARIABLES):
                connection = psycopg.connect(conninfo, autocommit=True)
    connection.execute(statement("session/undo_variables"))
    return connection


def clean_environment() -> dict[str, str]:
    """This process's environment without libpq's variables, for a client such as psql."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PG") or name.startswith("PG_")  # PG_COLOR is psql's own.
    }


def _complete(url: str, **parameters: str) -> str:
    """A connection string that leaves nothing for a variable or a service file to fill in."""
    neutral = {
        option.keyword.decode(): (option.compiled or b"").decode()
        for option in pq.Conninfo.parse(b"")
        if (option.envvar and option.keyword != b"service") or option.keyword == b"replication"
    }
    neutral |= {name: value for name, value in _NEUTRAL.items() if name in neutral}
    return make_conninfo("", **(neutral | conninfo_to_dict(url) | parameters))


@contextmanager
def _past_a_stale_service(conninfo: str) -> Iterator[None]:
    with ExitStack() as stack:
        if "PGSERVICE" in os.environ or any(name in os.environ for name in _SESSION_VARIABLES):
            stack.enter_context(_hiding)
            if pq.PGconn.ping(conninfo.encode()) == pq.Ping.NO_ATTEMPT:
                stack.enter_context(_hidden(["PGSERVICE"]))
        yield


@contextmanager
def _hidden(names: Iterable[str]) -> Iterator[None]:
    """Hide variables from C libraries. `os.environ` keeps them. The caller holds `_hiding`."""
    try:
        for name in names:
            os.unsetenv(name)
        yield
    finally:
        for name in names:
            if name in os.environ:
                os.putenv(name, os.environ[name])
