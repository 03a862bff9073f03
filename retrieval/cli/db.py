"""The `retrieval db` commands."""

from pathlib import Path
from typing import Annotated

import typer

from retrieval.cli.options import CollectionOption, DbOption, open_collection
from retrieval.cli.output import counted, note, print_line
from retrieval.errors import RetrievalError

app = typer.Typer(
    help="Reach, describe, share, distribute, stop, upgrade, back up and restore the database.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

FileArgument = Annotated[Path, typer.Argument(metavar="FILE")]


@app.command()
def url(db: DbOption = None, collection: CollectionOption = None) -> None:
    """Print the database's URL, without any password. A folder's server is started if need be.

    Example: psql "$(retrieval db url)"
    """
    with open_collection(db, collection) as pictures:
        print_line(pictures.database.url)


@app.command(context_settings={"ignore_unknown_options": True})
def shell(
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[PSQL OPTION]...")] = None,
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Open psql with the collection's tables in reach.

    Example: retrieval db shell -c 'SELECT count(*) FROM images'
    """
    from retrieval.store.admin.shell import become_psql

    become_psql(open_collection(db, collection).database, arguments or [])


@app.command("schema")
def describe(db: DbOption = None, collection: CollectionOption = None) -> None:
    """Describe every table, view and function, in Markdown.

    Example: retrieval db schema | less
    """
    from retrieval.store.admin.manual import manual

    with open_collection(db, collection) as pictures, pictures.connection() as connection:
        for line in manual(connection):
            print_line(line)


@app.command()
def grant(
    role: Annotated[str, typer.Argument(metavar="ROLE")],
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Let a role query and search the collection but not change it, and print its URL.

    The role is made if there is none.

    Example: retrieval db grant analyst
    """
    from retrieval.store.admin.roles import grant_reading

    with open_collection(db, collection) as pictures, pictures.connection() as connection:
        is_new = grant_reading(connection, role)
        note(f"The role {role} can read collection {pictures.database.name}.")
        if is_new and not pictures.database.folder:
            note("It is new and has no password: set one with \\password in `retrieval db shell`.")
        print_line(pictures.database.url_for(role))


@app.command()
def revoke(
    role: Annotated[str, typer.Argument(metavar="ROLE")],
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Take back what `db grant` gave. The role itself stays.

    Example: retrieval db revoke analyst
    """
    from retrieval.store.admin.roles import revoke_reading

    with open_collection(db, collection) as pictures, pictures.connection() as connection:
        revoke_reading(connection, role)
        note(f"The role {role} is no longer a reader of collection {pictures.database.name}.")


@app.command()
def distribute(
    shards: Annotated[
        int | None, typer.Option(metavar="N", help="How many parts. Default: two a worker.")
    ] = None,
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Spread the collection's signatures over the workers of a Citus cluster.

    Example: retrieval db distribute --db postgresql://me@coordinator/pictures
    """
    with open_collection(db, collection) as pictures:
        spread = pictures.distribute(shards)
        note(
            f"Collection {pictures.database.name} has its signatures in "
            f"{counted(spread.shards, 'shard')} on {counted(spread.workers, 'worker')}."
        )


@app.command()
def stop(db: DbOption = None, collection: CollectionOption = None) -> None:
    """Stop a folder's server. The next command that needs it starts it again.

    Example: retrieval db stop --db ~/photo-index
    """
    from retrieval.store import server

    folder = open_collection(db, collection).database.folder
    if folder is None:
        raise RetrievalError("--db is a URL, and only a server in a folder is ours to stop")
    note("Stopped the server." if server.stop(folder) else f"No server is running in {folder}.")


@app.command()
def upgrade(db: DbOption = None, collection: CollectionOption = None) -> None:
    """Bring the collection's schema up to this program's, or create it.

    The owner's first search or ingest does this by itself.

    Example: retrieval db upgrade --collection archive
    """
    from retrieval.store import schema

    with open_collection(db, collection) as pictures:
        schema.upgrade(pictures.database)
        note(f"Collection {pictures.database.name} is up to date (schema {schema.head()}).")


@app.command()
def backup(
    file: FileArgument,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")] = False,
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Save the collection, without its pictures, to one file.

    Example: retrieval db backup photos.backup
    """
    from retrieval.store.admin.backup import backup

    with open_collection(db, collection) as pictures:
        images = backup(pictures.database.existing(), file, overwrite=overwrite).rows["images"]
    note(f"Saved {counted(images, 'image')} to {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@app.command()
def restore(
    file: FileArgument,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the collection if it exists.")
    ] = False,
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Load a backup into any database, under any name. If it fails, nothing changes.

    Example: retrieval db restore photos.backup --db postgresql://me@server/pictures
    """
    from retrieval.store.admin.restore import restore

    with open_collection(db, collection) as pictures:
        images = restore(pictures.database, file, overwrite=overwrite).rows["images"]
        note(f"Restored {counted(images, 'image')} as collection {pictures.database.name}.")
