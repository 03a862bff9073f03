"""The `retrieval db` commands."""

from pathlib import Path
from typing import Annotated

import typer

from retrieval.cli.options import CollectionOption, DbOption, open_collection
from retrieval.cli.output import counted, note, print_line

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
        print_line(pictures.url())


@app.command(context_settings={"ignore_unknown_options": True})
def shell(
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[PSQL OPTION]...")] = None,
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Open psql with the collection's tables in reach.

    Example: retrieval db shell -c 'SELECT count(*) FROM images'
    """
    open_collection(db, collection).become_psql(arguments or [])


@app.command("schema")
def describe(db: DbOption = None, collection: CollectionOption = None) -> None:
    """Describe every table, view and function, in Markdown.

    Example: retrieval db schema | less
    """
    with open_collection(db, collection) as pictures:
        for line in pictures.schema().split("\n"):
            print_line(line)


@app.command()
def example(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    db: Annotated[str | None, typer.Option(hidden=True)] = None,
    collection: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Print an example query, or list them.

    Example: retrieval db example most_cropped | retrieval db shell
    """
    from retrieval import example_sql

    for line in example_sql(name).splitlines():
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
    with open_collection(db, collection) as pictures:
        is_new = pictures.grant(role)
        note(f"The role {role} can read collection {pictures.name}.")
        if is_new and not pictures.folder:
            note("It is new and has no password: set one with \\password in `retrieval db shell`.")
        print_line(pictures.url(role))


@app.command()
def revoke(
    role: Annotated[str, typer.Argument(metavar="ROLE")],
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Take back what `db grant` gave. The role itself stays.

    Example: retrieval db revoke analyst
    """
    with open_collection(db, collection) as pictures:
        pictures.revoke(role)
        note(f"The role {role} is no longer a reader of collection {pictures.name}.")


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
            f"Collection {pictures.name} has its signatures in "
            f"{counted(spread.shards, 'shard')} on {counted(spread.workers, 'worker')}."
        )


@app.command()
def stop(db: DbOption = None, collection: CollectionOption = None) -> None:
    """Stop a folder's server. The next command that needs it starts it again.

    Example: retrieval db stop --db ~/photo-index
    """
    pictures = open_collection(db, collection)
    note(
        "Stopped the server." if pictures.stop() else f"No server is running in {pictures.folder}."
    )


@app.command()
def upgrade(db: DbOption = None, collection: CollectionOption = None) -> None:
    """Bring the collection's schema up to this program's, or create it.

    The owner's first search or ingest does this by itself.

    Example: retrieval db upgrade --collection archive
    """
    with open_collection(db, collection) as pictures:
        revision = pictures.upgrade()
        note(f"Collection {pictures.name} is up to date (schema {revision}).")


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
    with open_collection(db, collection) as pictures:
        images = pictures.backup(file, overwrite=overwrite)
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
    with open_collection(db, collection) as pictures:
        images = pictures.restore(file, overwrite=overwrite)
        note(f"Restored {counted(images, 'image')} as collection {pictures.name}.")
