import traceback
from urllib.parse import quote

import pytest
from psycopg.conninfo import conninfo_to_dict

from retrieval import Collection, RetrievalError
from retrieval.store.database import Database
from tests.libraries import jpeg, rows


@pytest.mark.parametrize("name", ['Ann\'s "best"; --', "100%s :née, a.b"])
def test_a_collection_name_is_only_text(new_collection, name):
    with new_collection(name) as collection:
        collection.add("a", jpeg(0))
        assert collection.status().images == 1
        assert rows(collection, "SELECT current_schema()") == [(name,)]


@pytest.mark.parametrize("name", ["", "é" * 32, "pg_temp", "$user", "a\nb", "\udce9"])
def test_names_that_postgresql_would_alter_are_refused(name):
    with pytest.raises(RetrievalError, match="--collection"):
        Database(collection=name)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:s3cret@db.invalid:5433/photos?sslmode=require",
        "postgres://ann%40work@[::1]/a%20b?password=s3cret",
        "postgresql+psycopg://ann:s3cret@/photos?host=/run/my%20sockets",
    ],
)
def test_the_url_keeps_everything_but_the_password(url):
    database = Database(url)
    assert conninfo_to_dict(database.url) | {"password": "s3cret"} == database.parameters
    assert "s3cret" not in database.url


@pytest.mark.parametrize(
    "place",
    [
        "postgresql://ann:a@s3cret@db.invalid/photos",
        "postgresql://ann:s3cret/a@db.invalid/photos",
        "postgresql://ann:s3cret%zz@db.invalid/photos",
        "mysql://ann:s3cret@db.invalid/photos",
        "host=db.invalid password=s3cret",
        "sslmode=require password=s3cret",
        " postgresql://ann:s3cret@db.invalid/photos",
        "jdbc:postgresql://db.invalid/photos?password=s3cret",
    ],
)
def test_a_malformed_url_is_refused_without_showing_its_password(place):
    with pytest.raises(RetrievalError, match="--db") as error:
        Database(place)
    assert "s3cret" not in "".join(traceback.format_exception(error.value))


def test_a_server_that_is_down_is_named_without_the_password(tmp_path):
    database = Database(f"postgresql://ann:s3cret@/photos?host={quote(str(tmp_path))}")
    with pytest.raises(RetrievalError, match=r"^cannot connect to postgresql://ann@.*$") as error:
        database.connect()
    assert "s3cret" not in str(error.value)


def test_looking_does_not_make_a_database(cli, tmp_path):
    assert cli("db", "backup", tmp_path / "saved", "--db", tmp_path / "typo")[0] == 2
    with pytest.raises(RetrievalError, match="there is no database"):
        Collection(tmp_path / "typo").status()
    assert not (tmp_path / "typo").exists()


def test_connections_are_reused_until_the_server_ends_them(database):
    with database.connection() as first:
        pid = first.info.backend_pid
    with database.connection() as second:
        assert second is first
    with database.connect() as other:
        other.execute("SELECT pg_terminate_backend(%s, 10000)", [pid])
    with database.connection() as third:
        assert third.execute("SELECT count(*) FROM images").fetchall() == [(0,)]


def test_a_connection_left_in_a_transaction_is_not_reused(database):
    with database.connection() as first:
        first.execute("BEGIN")
    assert first.closed
