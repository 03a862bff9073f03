"""The user's libpq variables are for other servers, and never reach a folder's."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg import pq

from retrieval.store import server
from retrieval.store.server import cluster

SESSION = """SELECT concat_ws('|', current_user, current_database(), current_setting('TimeZone'),
    current_setting('DateStyle'), current_setting('geqo'), current_setting('work_mem'))"""
NAMES = [option.envvar.decode() for option in pq.Conninfo.get_defaults() if option.envvar]
# Every address among these is a path that does not exist.
NONSENSE = dict.fromkeys([*NAMES, "PGSERVICEFILE", "PGTZ", "PGDATESTYLE", "PGGEQO"], "/no/such")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("db")
    yield folder
    server.stop(folder)


def session(folder):
    with server.connect(folder) as connection:
        return connection.execute(SESSION).fetchone()[0]


def test_nonsense_in_every_variable_stops_no_thread_and_no_psql(folder, monkeypatch):
    expected = session(folder)
    server.stop(folder)
    monkeypatch.setattr(cluster, "_PATIENCE", 60)
    for name, value in NONSENSE.items():
        monkeypatch.setenv(name, value)
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(session, [folder] * 20)) == {expected}
    assert subprocess.check_output(["printenv", "PGSERVICE", "PGTZ"]) == b"/no/such\n" * 2
    shell = [sys.executable, "-m", "retrieval", "db", "shell", "--db", folder, "-XAtc", SESSION]
    assert subprocess.check_output(shell, text=True).strip() == expected


def test_working_variables_are_ignored_but_never_unset(folder, tmp_path, monkeypatch):
    expected = session(folder)
    (tmp_path / "services").write_text("[work]\nchannel_binding=require\nreplication=true\n")
    variables = {
        "PGSERVICEFILE": str(tmp_path / "services"),
        "PGSERVICE": "work",
        "PGCHANNELBINDING": "require",
        "PGREQUIREAUTH": "scram-sha-256",
        "PGTARGETSESSIONATTRS": "standby",
        "PGOPTIONS": "-c work_mem=77kB",
        "PGTZ": "Pacific/Chatham",
        "PGDATESTYLE": "German",
        "PGGEQO": "off",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with monkeypatch.context() as patch:
        patch.delattr(os, "unsetenv")
        assert session(folder) == expected
