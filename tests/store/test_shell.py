"""Which psql `db shell` takes where none is installed: the bundled one has no TLS."""

import os
import socket

import pytest

from retrieval.store.admin import shell
from retrieval.store.server import binaries


@pytest.fixture
def only_bundled(monkeypatch, tmp_path):
    monkeypatch.delenv("RETRIEVAL_PG_BIN", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(binaries, "installed", list)
    monkeypatch.setattr(os, "execve", lambda *_: pytest.fail("psql was run"))


@pytest.mark.parametrize("in_the_url", [True, False])
def test_required_tls_names_the_remedy(in_the_url, only_bundled, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"postgresql://127.0.0.1:{listener.getsockname()[1]}/pictures"
        if in_the_url:
            url += "?sslmode=verify-full"
        else:
            monkeypatch.setenv("PGSSLMODE", "require")
        status, _, err = cli("db", "shell", "--db", url)
    assert status == 2 and "TLS" in err and "postgresql-client" in err


def test_a_socket_needs_no_tls(only_bundled, tmp_path):
    psql = shell._psql_for({"host": str(tmp_path), "sslmode": "require"})
    assert psql.parent in binaries.bundled()
