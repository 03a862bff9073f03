"""`retrieval search` and `retrieval compare`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from retrieval.cli.answers import EVIDENCE_COLUMNS, outline_text, printed
from retrieval.cli.options import (
    CollectionOption,
    DbOption,
    FormatOption,
    JobsOption,
    open_collection,
)
from retrieval.cli.output import (
    ERROR,
    NOTHING_FOUND,
    Format,
    print_json,
    print_line,
    print_paths,
    print_records,
    print_table,
)
from retrieval.errors import RetrievalError
from retrieval.results import Comparison, Status
from retrieval.search.methods import METHODS
from retrieval.settings import Relation, SearchOptions

RegionOption = Annotated[
    str | None,
    typer.Option(metavar="X,Y,W,H", help="Look only for this part of the query, in its pixels."),
]


def register(app: typer.Typer) -> None:
    app.command()(search)
    app.command()(compare)


def search(
    queries: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUERY...", help="Files, folders, or - for standard input."),
    ] = None,
    id: Annotated[
        list[int] | None, typer.Option("--id", metavar="N", help="A stored image as the query.")
    ] = None,
    region: RegionOption = None,
    top: Annotated[int, typer.Option(metavar="N", help="The most results a query.")] = 10,
    candidates: Annotated[
        bool, typer.Option("--candidates", help="Also list the unverified rest of the ranking.")
    ] = False,
    method: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")
    ] = SearchOptions.method,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Only files with this metadata; also <, <=, >, >=."),
    ] = None,
    under: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Only files in this folder or below it.")
    ] = None,
    relation: Annotated[
        list[Relation] | None, typer.Option(help="Only matches with this relation.")
    ] = None,
    angle_tolerance: Annotated[
        int, typer.Option(metavar="DEGREES", help="δa: how far a triangle's angles may differ.")
    ] = SearchOptions.angle_tolerance,
    orientation_tolerance: Annotated[
        int, typer.Option(metavar="DEGREES", help="δo: how far its orientations may differ.")
    ] = SearchOptions.orientation_tolerance,
    jobs: JobsOption = None,
    format: FormatOption = Format.TABLE,
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Find where pictures appear in the collection, or what looks like them.

    \b
    retrieval search crop.jpg
    retrieval search scene.jpg --region 120,80,300,200 --format jsonl
    retrieval search --id 17 --method regions
    """
    if not queries and not id:
        raise RetrievalError("name a picture, a folder, - for standard input, or --id N")
    with open_collection(db, collection) as pictures:
        answers = pictures.search_many(
            [*_sources(queries or []), *(id or [])],
            jobs=jobs,
            method=method,
            top=top,
            candidates=candidates,
            region=_parse_region(region),
            where=where or (),
            under=under,
            relations=relation or (),
            angle_tolerance=angle_tolerance,
            orientation_tolerance=orientation_tolerance,
        )
        outcomes = {(answer.status, bool(answer.results)) for answer in printed(answers, format)}
    if (Status.ERROR, False) in outcomes:
        raise typer.Exit(ERROR)
    if not outcomes & {(Status.MATCH, True), (Status.RANKED, True)}:
        raise typer.Exit(NOTHING_FOUND)


def compare(
    a: Annotated[str, typer.Argument(help="The picture to look for, or - for standard input.")],
    b: Annotated[str, typer.Argument(help="The picture to look in.")],
    region: RegionOption = None,
    format: FormatOption = Format.TABLE,
    db: Annotated[str | None, typer.Option(hidden=True)] = None,
    collection: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Show whether and where one picture appears in another. Needs no database.

    \b
    retrieval compare crop.jpg original.jpg
    """
    from retrieval.search import comparison

    found = comparison.compare(_file(a), _file(b), region=_parse_region(region))
    _print_comparison(found, format)
    if not found.match:
        raise typer.Exit(NOTHING_FOUND)


def _print_comparison(found: Comparison, format: Format) -> None:
    record = found.to_dict()
    if format == Format.JSONL:
        print_json(record)
    elif format == Format.CSV:
        print_records(format, ("a", "b", "status", *EVIDENCE_COLUMNS, "message"), [record])
    elif format != Format.TABLE:
        print_paths([found.b] * found.match, format)
    elif found.evidence:
        record["outline"] = outline_text(found.evidence.outline)
        print_line(f"{found.a} matches {found.b}")
        print_table((), ((name, record[name]) for name in EVIDENCE_COLUMNS))
    else:
        print_line(found.message or f"{found.a} does not appear in {found.b}")


def _sources(arguments: list[str]) -> Iterator[str | bytes]:
    """Folders become their pictures. A file that cannot be read is left for the search to report."""
    from retrieval.pictures.discovery import absolute, find_pictures

    for argument in arguments:
        if argument == "-" or not Path(argument).is_dir():
            yield _file(argument)
            continue
        paths = [found.path.relative_to(absolute(argument)) for found in find_pictures([argument])]
        if not paths:
            raise RetrievalError(f"{argument}: the folder holds no pictures")
        yield from (str(argument / path) for path in paths)


def _file(argument: str) -> str | bytes:
    return sys.stdin.buffer.read() if argument == "-" else argument


def _parse_region(text: str | None) -> tuple[float, float, float, float] | None:
    if text is None:
        return None
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise RetrievalError(f"--region {text}: give four numbers, X,Y,W,H") from None
    return x, y, width, height
