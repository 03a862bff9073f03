"""Where a collection lives, and connections to it."""

import json
import os
import re
import select
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING
from urllib.parse import quote, urlencode

import psycopg
from psycopg import Connection, sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus
from psycopg.types.json import set_json_dumps

from retrieval.errors import RetrievalError
from retrieval.store.binaries import OLDEST_MAJOR
from retrieval.store.statements import statement

if TYPE_CHECKING:
    from sqlalchemy import Engine

DEFAULT_COLLECTION = "retrieval"

_MAX_NAME_BYTES = 63  # PostgreSQL cuts longer names short, which would merge collections.
_CONNECT_SECONDS = "10"
_ENCODINGS = ("UTF8", "SQL_ASCII")  # The second stores bytes as they come.
_NOT_A_FOLDER = re.compile(r"://|^postgres(ql)?:|^(host|dbname|user|port)=|\bpassword\s*=")
_SCHEME = re.compile(r"^postgres(ql)?(\+\w+)?://")


class Database:
    """One collection's schema on a server, or in a folder where the product runs its own.

    Nothing is started or opened before the first use.
    """

    def __init__(self, db: str | Path | None = None, collection: str | None = None) -> None:
        place = str(db or os.environ.get("RETRIEVAL_DB") or _server().default_folder())
        if collection is None:
            collection = os.environ.get("RETRIEVAL_COLLECTION") or DEFAULT_COLLECTION
        self.name = _checked_name(collection)
        self.folder: Path | None = None
        """The embedded server's folder; None for a server given by URL."""
        self._given: dict[str, str] = {}
        if _NOT_A_FOLDER.search(place):
            self._given = _parse_url(place)
        else:
            self.folder = Path(os.path.expanduser(place)).absolute()
        self._idle: deque[Connection] = deque()

    def existing(self) -> "Database":
        """For work that only looks, so that a mistyped folder does not become a database."""
        if self.folder and not _server().exists(self.folder):
            raise RetrievalError(
                f"there is no database in {self.folder} yet; "
                "make one with `retrieval ingest FOLDER`"
            )
        return self

    @property
    def parameters(self) -> dict[str, str]:
        """libpq's connection parameters, with any password. Starts the embedded server."""
        if self.folder:
            return _parse_url(_server().ensure_running(self.folder))
        return dict(self._given)

    @property
    def url(self) -> str:
        """A URL that psql and psycopg accept, without any password."""
        return _url_without_password(self.parameters)

    def url_for(self, role: str) -> str:
        """The same database, as another role."""
        given = self.parameters
        return _url_without_password({"dbname": given.get("user", "")} | given | {"user": role})

    @property
    def place(self) -> str:
        """The folder or the URL, for messages."""
        return str(self.folder or self.url)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Lend an autocommit connection whose search path is the collection's schema."""
        with self.plain_errors():
            connection = self._idle_connection() or self.connect()
            try:
                yield connection
            finally:
                if connection.info.transaction_status == TransactionStatus.IDLE:
                    self._idle.append(connection)
                else:
                    connection.close()

    def connect(self) -> Connection:
        """Open a connection of the caller's own, outside the pool."""
        connection = self._open()
        if objection := self._objection(connection):
            connection.close()
            raise RetrievalError(f"cannot use {self.place}: {objection}")
        # A database in the SQL_ASCII encoding stores UTF-8, but rejects JSON's escapes for it.
        set_json_dumps(partial(json.dumps, ensure_ascii=False), connection)
        connection.execute(sql.SQL(statement("set_up_session")).format(sql.Identifier(self.name)))
        return connection

    @cached_property
    def engine(self) -> "Engine":
        """SQLAlchemy's way in, for the tables of `retrieval.store.tables`."""
        from sqlalchemy import NullPool, create_engine, event

        def connect() -> Connection:
            connection = self.connect()
            connection.autocommit = False
            return connection

        engine = create_engine("postgresql+psycopg://", creator=connect, poolclass=NullPool)
        # Callers then meet one family of errors, whichever way they came in.
        event.listen(engine, "handle_error", lambda context: context.original_exception)
        return engine

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Turn what the server or its administrator can cause into one clear line."""
        try:
            yield
        except (
            psycopg.OperationalError,
            psycopg.InternalError,  # Such as a read-only server, or a transaction's time limit.
            psycopg.errors.InsufficientPrivilege,
            psycopg.errors.UntranslatableCharacter,
        ) as error:
            raise RetrievalError(f"database {self.place}: {_cause(error)}") from error

    def close(self) -> None:
        """Close the idle connections. An embedded server stays up for the next command."""
        while connection := self._idle_connection():
            connection.close()

    def _open(self) -> Connection:
        defaults = {"connect_timeout": _CONNECT_SECONDS, "fallback_application_name": "retrieval"}
        parameters = defaults | self._given | {"client_encoding": "utf8"}
        try:
            if self.folder:
                return _server().connect(self.folder, **parameters)
            return psycopg.connect(make_conninfo(**parameters), autocommit=True)
        except psycopg.Error as error:
            raise RetrievalError(f"cannot connect to {self.place}: {_cause(error)}") from None

    def _objection(self, connection: Connection) -> str | None:
        if (major := connection.info.server_version // 10_000) < OLDEST_MAJOR:
            return f"it is PostgreSQL {major}, and retrieval needs {OLDEST_MAJOR} or newer"
        if (encoding := connection.info.parameter_status("server_encoding")) not in _ENCODINGS:
            return (
                f"its encoding is {encoding}, which cannot hold every name; make a database with "
                "`createdb --encoding UTF8 --locale C --template template0 NAME`"
            )
        if not self.folder and self._shares_its_session(connection):
            return (
                "its pooler shares sessions between clients, which would mix up collections; "
                "connect directly, or pool by session"
            )
        return None

    def _shares_its_session(self, connection: Connection) -> bool:
        """A pooler makes up a process id. If it pools by transaction, it lends out the real one."""
        if (process := _process_of(connection)) == connection.info.backend_pid:
            return False
        with self._open() as other:
            return _process_of(other) == process or _process_of(connection) != process

    def _idle_connection(self) -> Connection | None:
        with suppress(IndexError):
            while _has_hung_up(connection := self._idle.pop()):
                connection.close()
            return connection
        return None


def _server() -> ModuleType:
    """Imported only for a folder: it needs POSIX, and a URL does not."""
    from retrieval.store import server

    return server


def _process_of(connection: Connection) -> int:
    [(process,)] = connection.execute("SELECT pg_backend_pid()")
    return process


def _has_hung_up(connection: Connection) -> bool:
    """A server has nothing to say to an idle connection but goodbye."""
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(0))


def _checked_name(name: str) -> str:
    if not name.isprintable() or not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise RetrievalError(
            f"--collection {name!r}: a name is 1 to {_MAX_NAME_BYTES} bytes of printable text"
        )
    if name.startswith("pg_") or name == "$user":
        raise RetrievalError(f"--collection {name!r}: PostgreSQL reserves that name")
    return name


def _parse_url(url: str) -> dict[str, str]:
    # libpq's own complaints quote the URL, password and all.
    malformed = RetrievalError(
        "--db is neither a folder nor a URL like postgresql://user:password@host:5432/database "
        "(in a password, write @ as %40, / as %2F and % as %25)"
    )
    if not _SCHEME.match(url):
        raise malformed
    try:
        parsed = conninfo_to_dict(_SCHEME.sub("postgresql://", url))
    except (psycopg.Error, UnicodeError):
        raise malformed from None
    parameters = {name: str(value) for name, value in parsed.items()}
    host, port, dbname = (parameters.get(name, "") for name in ("host", "port", "dbname"))
    # An unescaped @ or / spills the password into the fields that messages show.
    spilled = ("@" in host and not host.startswith("/")) or "@" in dbname
    if spilled or not re.fullmatch(r"[\d,]*", port):
        raise malformed
    return parameters


def _url_without_password(parameters: dict[str, str]) -> str:
    shown = {name: value for name, value in parameters.items() if "password" not in name}
    user = quote(shown.pop("user"), safe="") + "@" if "user" in shown else ""
    address = ""
    if re.fullmatch(r"[\w.-]+", shown.get("host", "")):
        address = shown.pop("host") + (f":{shown.pop('port')}" if "port" in shown else "")
    dbname = quote(shown.pop("dbname", ""), safe="")
    query = "?" + urlencode(shown, safe="/", quote_via=quote) if shown else ""
    return f"postgresql://{user}{address}/{dbname}{query}"


def _cause(error: psycopg.Error) -> str:
    """libpq's first line, less its preamble about the address."""
    first_line = str(error).partition("\n")[0]
    return " ".join(first_line.rpartition("failed: ")[2].removeprefix("FATAL:").split())
