"""Poolers and unreliable networks, all run by the tests themselves on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from threading import Event, Thread

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from retrieval import Collection, RetrievalError
from retrieval.store import database as database_module
from retrieval.store.connections import remote, session
from retrieval.store.database import Database
from tests.libraries import jpeg, rows

LOOPBACK = "127.0.0.1"


class Proxy:
    """Relays TCP to the test server. Frozen, it keeps its connections open and passes nothing."""

    def __init__(self, db, stack):
        with psycopg.connect(db) as connection:
            self._host, self._port = connection.info.host, connection.info.port
            self.user, self.dbname = connection.info.user, connection.info.dbname
        self.password = conninfo_to_dict(db).get("password", "")
        self._stack, self._links, self._all_frozen = stack, [], False
        self._listener = stack.enter_context(socket.create_server((LOOPBACK, 0)))
        self.port = self._listener.getsockname()[1]
        self.url = self.url_at(self.port, self.dbname)
        stack.callback(hang_up, self._listener)
        Thread(target=self._accept, daemon=True).start()

    def url_at(self, port, dbname):
        return f"postgresql://{self.user}:{self.password}@{LOOPBACK}:{port}/{dbname}"

    def freeze(self, *, new_connections_too):
        self._all_frozen = new_connections_too
        for frozen in self._links:
            frozen.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, frozen = self._listener.accept()[0], Event()
                if self._host.startswith("/"):
                    server = socket.socket(socket.AF_UNIX)
                    server.connect(f"{self._host}/.s.PGSQL.{self._port}")
                else:
                    server = socket.create_connection((self._host, self._port))
                if self._all_frozen:
                    frozen.set()
                self._links.append(frozen)
                for source, sink in (client, server), (server, client):
                    self._stack.enter_context(source)
                    self._stack.callback(hang_up, source)
                    Thread(target=relay, args=(source, sink, frozen), daemon=True).start()


def relay(source, sink, frozen):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            if not frozen.is_set():
                sink.sendall(data)
    hang_up(sink)


def hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def proxy(db):
    with ExitStack() as stack:
        yield Proxy(db, stack)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(remote, "_SILENCE_SECONDS", 0.5)
    monkeypatch.setattr(database_module, "_CONNECT_SECONDS", "2")


@pytest.mark.parametrize("new_connections_too", [False, True])
def test_a_server_that_stops_answering_ends_in_an_error(
    database, proxy, impatient, new_connections_too
):
    with Collection(proxy.url, database.name) as collection:
        rows(collection, "SELECT 1")
        proxy.freeze(new_connections_too=new_connections_too)
        with pytest.raises(RetrievalError, match=r"^database .*stopped answering"):
            collection.status()
        if not new_connections_too:
            assert rows(collection, "SELECT count(*) FROM images") == [(0,)]


def test_a_long_statement_is_not_cut_off(database, proxy, impatient):
    with Collection(proxy.url, database.name) as collection:
        assert rows(collection, "SELECT 1 FROM pg_sleep(2)") == [(1,)]


def test_nor_is_it_when_the_server_takes_no_more_connections(
    connection, database, new_role, impatient
):
    role = new_role()
    connection.execute(f"ALTER ROLE {role} CONNECTION LIMIT 1")
    with Collection(database.url_for(role)) as collection:
        assert rows(collection, "SELECT 1 FROM pg_sleep(2)") == [(1,)]


@pytest.fixture
def pooler(proxy, tmp_path, monkeypatch):
    """Gives the URL of a PgBouncer in a pool mode. It hands out its sessions in turn."""
    program = os.environ.get("RETRIEVAL_TEST_PGBOUNCER") or shutil.which("pgbouncer")
    if not program:
        pytest.skip("pgbouncer is not installed")
    monkeypatch.setattr(session, "_NOTIFICATION_SECONDS", 0.5)
    with socket.create_server((LOOPBACK, 0)) as spare:
        port = spare.getsockname()[1]
    target = f"host={LOOPBACK} port={proxy.port} dbname={proxy.dbname} user={proxy.user}"
    target += f" password={proxy.password}" if proxy.password else ""
    settings = tmp_path / "pgbouncer.ini"
    settings.write_text(
        f"[pgbouncer]\nlisten_addr = {LOOPBACK}\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\nserver_round_robin = 1\n[databases]\n"
        + "".join(f"{mode} = {target} pool_mode={mode}\n" for mode in POOL_MODES)
    )
    as_another = ["--user", "nobody"] if os.geteuid() == 0 else []  # It refuses to be root.
    with subprocess.Popen([program, "--quiet", *as_another, settings]) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection((LOOPBACK, port)):
                    break
                time.sleep(0.02)
            yield lambda mode: proxy.url_at(port, mode)
        finally:
            process.kill()


POOL_MODES = ("session", "transaction", "statement")


def test_a_pooler_may_lend_whole_sessions(pooler, database, impatient):
    with Collection(pooler("session"), database.name) as collection:
        assert collection.add("a", jpeg(0)) == 1
        assert rows(collection, "SELECT 1 FROM pg_sleep(1.5)") == [(1,)]


@pytest.mark.parametrize("mode", POOL_MODES[1:])
@pytest.mark.parametrize("sessions", [1, 2])
def test_a_pooler_that_shares_sessions_is_refused_untouched(pooler, mode, sessions):
    """With two sessions in turn, two clients each seem to keep their own."""
    with ExitStack() as stack:
        others = [
            stack.enter_context(psycopg.connect(pooler(mode), autocommit=True))
            for _ in range(sessions)
        ]
        busy = [Thread(target=other.execute, args=["SELECT pg_sleep(0.2)"]) for other in others]
        for step in Thread.start, Thread.join:
            for thread in busy:
                step(thread)
        with pytest.raises(RetrievalError, match="pool by session"):
            Database(pooler(mode), "mine").connect()
        for other in others:
            assert other.execute("SHOW search_path").fetchone() != ("mine",)
