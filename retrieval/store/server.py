"""A private PostgreSQL in a folder, made on first use and left running between commands."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import psycopg

from retrieval.errors import RetrievalError, cause_of
from retrieval.store.accounts import is_root
from retrieval.store.binaries import find_binaries
from retrieval.store.cluster import Cluster


def default_folder() -> Path:
    if is_root():
        return Path("/var/lib/retrieval")  # The server's account has no business in root's home.
    import platformdirs

    return platformdirs.user_data_path("retrieval")


def exists(folder: Path) -> bool:
    """Whether the folder already holds a database."""
    with _explained(folder):
        return Cluster(folder).exists()


def ensure_running(folder: Path) -> str:
    """Create and start the folder's server as far as needed, and return its URL."""
    with _explained(folder):
        cluster = Cluster(folder)
        if not (cluster.exists() and cluster.is_ready()):
            folder.mkdir(parents=True, exist_ok=True)
            with _locked(folder):
                if not cluster.exists():
                    cluster.create()
                cluster.start()
        return cluster.url()


def connect(folder: Path, **parameters: str) -> psycopg.Connection:
    """An autocommit connection to the folder's server, with these further libpq parameters."""
    conninfo = psycopg.conninfo.make_conninfo(ensure_running(folder), **parameters)
    return psycopg.connect(conninfo, autocommit=True)


def stop(folder: Path) -> bool:
    """Shut the folder's server down cleanly. False if it was not running."""
    if not exists(folder):
        return False
    with _explained(folder), _locked(folder):
        return Cluster(folder).stop()


def program(name: str, folder: Path | None = None) -> Path:
    """A client such as psql: of the folder's own version, or else any that can be found."""
    if folder is not None and exists(folder):
        return Cluster(folder).binaries() / name
    return Path(shutil.which(name) or find_binaries() / name)


@contextlib.contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else cause_of(error)
        where = f" ({error.filename})" if error.filename not in (None, str(folder)) else ""
        raise RetrievalError(f"cannot use {folder} as a database folder: {cause}{where}") from error


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
