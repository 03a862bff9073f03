"""psql on one collection."""

import os
import re
from collections.abc import Sequence
from typing import NoReturn

from psycopg import sql
from psycopg.conninfo import make_conninfo

from retrieval.errors import RetrievalError, cause_of
from retrieval.store import server
from retrieval.store.database import Database


def become_psql(database: Database, arguments: Sequence[str]) -> NoReturn:
    """Replace this process, so that psql has the terminal, the signals and the exit status."""
    parameters, environment = database.parameters, dict(os.environ)
    # Anyone on the machine can read a command line.
    if password := parameters.pop("password", None):
        environment["PGPASSWORD"] = password
    parameters.pop("sslpassword", None)  # It has no variable, so psql asks for it.

    search_path = re.sub(r"[\s\\]", r"\\\g<0>", sql.Identifier(database.name).as_string())
    given_options = parameters.get("options", environment.get("PGOPTIONS", ""))
    parameters["options"] = f"{given_options} --search_path={search_path}"

    psql = str(server.program("psql", database.folder))
    try:
        os.execve(psql, [psql, f"--dbname={make_conninfo(**parameters)}", *arguments], environment)
    except OSError as error:
        raise RetrievalError(f"cannot run {psql}: {cause_of(error)}") from None
