"""`retrieval demo`."""

import signal
import sys
import tempfile
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retrieval.cli.answers import printed
from retrieval.cli.options import FormatOption
from retrieval.cli.output import NOTHING_FOUND, Format, note, print_line
from retrieval.cli.serve import PortOption, run_server
from retrieval.results import Answer, Evidence

if TYPE_CHECKING:
    from retrieval.demo import Album


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    serve: Annotated[
        bool, typer.Option("--serve", help="Then serve the web page on the demo's pictures.")
    ] = False,
    port: PortOption = 0,
    format: FormatOption = Format.TABLE,
    db: Annotated[str | None, typer.Option(hidden=True)] = None,
    collection: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Paint a few pictures, search them for a turned and mirrored crop, and show the match.

    It uses a temporary database, and never touches yours.

    Example: retrieval demo --serve
    """
    from retrieval.demo import ROTATION, paint_album, temporary_collection
    from retrieval.viewing.evidence import draw_result
    from retrieval.viewing.saving import save_drawing

    say = print_line if format == Format.TABLE else note
    folder = Path(tempfile.mkdtemp(prefix="retrieval-demo-"))
    say(f"1. Painting pictures into {folder}")
    album = paint_album(folder)
    say("2. Ingesting them into a temporary PostgreSQL")
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with temporary_collection(album) as pictures:
            say(
                f"3. Searching {pictures.status().images} pictures for a crop of "
                f"{album.source.name}, turned by {ROTATION}° and mirrored"
            )
            say("")
            answer = pictures.search(album.query)
            list(printed([_shortened(answer) if format == Format.TABLE else answer], format))
            source = next((r for r in answer.results if r.path == str(album.source)), None)
            if not (source and source.evidence):
                raise typer.Exit(NOTHING_FOUND)
            drawing = draw_result(pictures.database, str(album.query), "query.jpg", None, source)
            save_drawing(drawing, folder / "match.jpg")
            for line in _explanation(album, source.evidence):
                say(line)
            say(f"See the match: {folder / 'match.jpg'}")
            if serve:
                pictures.find_duplicates()
                run_server(pictures, port)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _shortened(answer: Answer) -> Answer:
    results = [replace(result, paths=[Path(result.path).name]) for result in answer.results]
    return replace(answer, query=Path(answer.query).name, results=results)


def _explanation(album: "Album", evidence: Evidence) -> list[str]:
    from retrieval.viewing.wording import pose

    error = max((((album.outline - evidence.outline) ** 2).sum(axis=1)) ** 0.5)
    finding = (
        f"Triangles of keypoints keep their angles when a picture is turned, scaled or mirrored, "
        f"so the query's triangles were looked up in a B-tree. They led to {album.source.name}, "
        f"where {evidence.inliers} points agree on one pose: {pose(evidence)}. "
        f"The outline is within {error:.1f} pixels of where the crop was cut. "
        f"The other rows are pictures that reuse that part of the harbour."
    )
    return [
        "",
        *textwrap.wrap(finding, 90, break_on_hyphens=False),
        "",
        "With your own pictures:",
        "  retrieval ingest ~/Pictures",
        "  retrieval search crop.jpg",
        "  retrieval serve",
        "",
    ]
