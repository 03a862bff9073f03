"""`retrieval search` and `retrieval compare`."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from retrieval.cli.answers import EVIDENCE_COLUMNS, Searched, outline_text, printed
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
    note,
    print_json,
    print_line,
    print_paths,
    print_records,
    print_table,
)
from retrieval.cli.paper_options import DegreeOption, QuerySelectionOption, ThetaClassesOption
from retrieval.errors import RetrievalError, cause_of
from retrieval.results import Comparison, Status
from retrieval.search.methods import METHODS, method_named
from retrieval.settings import PaperOptions, Relation, SearchOptions, parse_box


def _html(path: Path | None) -> Path | None:
    if path:
        from retrieval.outputs import REPORT

        # In `--html a.jpg b.jpg` the first was meant as a query.
        if path.suffix.lower() not in (".html", ".htm"):
            raise RetrievalError(f"--html {path}: give a name that ends in .html")
        REPORT.require_replaceable(path)
    return path


RegionOption = Annotated[
    str | None,
    typer.Option(metavar="X,Y,W,H", help="Look only for this part of the query, in its pixels."),
]
HtmlOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write a report, with its pictures inside.", callback=_html),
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
        str | None, typer.Option(metavar="FOLDER", help="Only files in this folder or below it.")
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
    selection: QuerySelectionOption = None,
    degree: DegreeOption = PaperOptions.degree,
    theta_classes: ThetaClassesOption = PaperOptions.theta_classes,
    draw: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Draw the evidence for each result.")
    ] = None,
    html: HtmlOption = None,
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
    sources: list = [*query_sources(queries or []), *(id or [])]
    box = parse_box(region)
    if method_named(method).symbolic:
        from retrieval.search.scenes import each_scene

        if draw or html:
            raise RetrievalError(f"--draw and --html show pixels, and --method {method} has none")
        sources = list(each_scene(sources))
    with open_collection(db, collection) as pictures:
        answers = pictures.search_many(
            sources,
            jobs=jobs,
            method=method,
            top=top,
            candidates=candidates,
            region=box,
            where=where or (),
            under=under,
            relations=relation or (),
            angle_tolerance=angle_tolerance,
            orientation_tolerance=orientation_tolerance,
            selection=selection,
            degree=degree,
            theta_classes=theta_classes,
        )
        searches: Iterable[Searched] = zip(sources, printed(answers, format), strict=True)
        if draw:
            from retrieval.cli.drawings import drawn

            searches = drawn(searches, pictures.database, box, draw)
        if html:
            from retrieval.viewing.reports import write_search_report

            searches = list(searches)
            write_search_report(html, pictures.database, searches, box)
            note(f"Wrote {html}")
        outcomes = {(answer.status, bool(answer.results)) for _, answer in searches}
    if (Status.ERROR, False) in outcomes:
        raise typer.Exit(ERROR)
    if not outcomes & {(Status.MATCH, True), (Status.RANKED, True)}:
        raise typer.Exit(NOTHING_FOUND)


def compare(
    a: Annotated[str, typer.Argument(help="The picture to look for, or - for standard input.")],
    b: Annotated[str, typer.Argument(help="The picture to look in.")],
    region: RegionOption = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="FILE|FOLDER", help="Draw the evidence.")
    ] = None,
    format: FormatOption = Format.TABLE,
    db: Annotated[str | None, typer.Option(hidden=True)] = None,
    collection: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Show whether and where one picture appears in another. Needs no database.

    \b
    retrieval compare crop.jpg original.jpg --draw evidence.jpg
    """
    from retrieval.search import comparison

    first, second, box = _file(a), _file(b), parse_box(region)
    found = comparison.compare(first, second, region=box)
    _print_comparison(found, format)
    if draw:
        from retrieval.viewing.evidence import draw_comparison
        from retrieval.viewing.saving import drawing_path, save_drawing

        path = drawing_path(draw, "comparison.jpg")
        save_drawing(draw_comparison(first, second, box, found), path)
        note(f"Drew {path}")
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


def query_sources(arguments: list[str]) -> Iterator[str | bytes]:
    """Turn arguments into queries: a folder into its pictures' paths, and `-` into bytes."""
    for argument in arguments:
        if not argument:  # An unset shell variable must not mean the working folder.
            raise RetrievalError("a path is empty")
        if argument == "-" or not os.path.isdir(argument):
            yield _file(argument)
        elif paths := list(_pictures_in(argument)):
            yield from paths
        else:
            raise RetrievalError(f"{argument}: the folder holds no pictures")


def _pictures_in(folder: str) -> Iterator[str]:
    """A pipe or a device is never opened. An unreadable file is left for the search to report."""
    from retrieval.pictures.discovery import Skipped, absolute, find_pictures

    for found in find_pictures([folder]):
        path = str(folder / found.path.relative_to(absolute(folder)))
        if isinstance(found, Skipped) and found.is_special:
            note(f"Skipped {path}: {found.reason}")
        else:
            yield path


def _file(argument: str) -> str | bytes:
    from retrieval.pictures.reading import read_stream

    if argument != "-":
        return argument
    if sys.stdin is None:
        raise RetrievalError("-: standard input is closed")
    try:
        return read_stream(sys.stdin.buffer)
    except OSError as error:
        raise RetrievalError(f"-: {cause_of(error)}") from error
