"""`retrieval evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from retrieval.cli.options import DbOption, FormatOption, JobsOption
from retrieval.cli.output import Format, print_records, progress_bar
from retrieval.cli.paper_options import (
    DegreeOption,
    ExtractorOption,
    QuerySelectionOption,
    SelectionOption,
    ThetaClassesOption,
    WordsOption,
)
from retrieval.errors import RetrievalError
from retrieval.settings import Detail, PaperOptions, SearchOptions


def register(app: typer.Typer) -> None:
    app.command()(evaluate)


def evaluate(
    pictures: Annotated[
        Path, typer.Argument(help="The pictures to search in: a folder per class, unless --truth.")
    ],
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A method of `search`. Repeat it, or use commas."),
    ] = None,
    queries: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The queries. Default: the pictures.")
    ] = None,
    truth: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="CSV of query and relevant, or JSON of lists by query."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the P/R curves, as PNG, SVG or PDF.")
    ] = None,
    top: Annotated[
        int, typer.Option(metavar="N", help="The results that precision and recall count.")
    ] = 10,
    depth: Annotated[
        int, typer.Option(metavar="N", help="The results that mAP and the curves count.")
    ] = 1000,
    sample: Annotated[
        int | None, typer.Option(metavar="N", help="Use only N queries, drawn at random.")
    ] = None,
    detail: Annotated[Detail | None, typer.Option(help="As for ingest.")] = None,
    extractor: ExtractorOption = None,
    words: WordsOption = None,
    selection: SelectionOption = None,
    query_selection: QuerySelectionOption = None,
    angle_tolerance: Annotated[
        int, typer.Option(metavar="DEGREES", help="δa, as for search.")
    ] = SearchOptions.angle_tolerance,
    orientation_tolerance: Annotated[
        int, typer.Option(metavar="DEGREES", help="δo, as for search.")
    ] = SearchOptions.orientation_tolerance,
    degree: DegreeOption = PaperOptions.degree,
    theta_classes: ThetaClassesOption = PaperOptions.theta_classes,
    jobs: JobsOption = None,
    format: FormatOption = Format.TABLE,
    db: DbOption = None,
    collection: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Compare methods on labelled pictures, in a temporary collection.

    \b
    retrieval evaluate classes --method regions,bof --plot curves.png
    retrieval evaluate photos --queries crops --truth truth.csv
    """
    from retrieval.evaluation import evaluating
    from retrieval.evaluation.curves import draw_curves, require_drawable

    if format in (Format.PATHS, Format.PATHS0):
        raise RetrievalError(f"--format {format}: an evaluation has none; use table, jsonl or csv")
    if plot:
        require_drawable(plot)
    names = [
        name.strip() for given in method or [SearchOptions.method] for name in given.split(",")
    ]
    with progress_bar("Evaluating", lambda: None) as progress:
        evaluations = evaluating.evaluate(
            pictures,
            list(dict.fromkeys(names)),
            queries=queries,
            truth=truth,
            top=top,
            depth=depth,
            sample=sample,
            ingest_options={
                "detail": detail, "extractor": extractor, "words": words, "selection": selection
            },
            search_options={
                "selection": query_selection,
                "angle_tolerance": angle_tolerance,
                "orientation_tolerance": orientation_tolerance,
                "degree": degree,
                "theta_classes": theta_classes,
            },
            jobs=jobs,
            db=db,
            progress=progress,
        )  # fmt: skip
    columns = ["method", "queries", "map", "precision", "recall", "accuracy", "milliseconds"]
    if any(each.false_matches is not None for each in evaluations):
        columns.append("false_matches")
    print_records(format, columns, [{"method": e.method} | asdict(e) for e in evaluations])
    if plot:
        draw_curves({f"{e.method}, mAP {e.map:.3f}": e.curve for e in evaluations}, plot)
