"""`retrieval embed`."""

from pathlib import Path
from typing import Annotated

import typer

from retrieval.cli.maintenance import note_lacking
from retrieval.cli.options import CollectionOption, DbOption, JobsOption, open_collection
from retrieval.cli.output import counted, note, progress_bar
from retrieval.errors import RetrievalError
from retrieval.models.catalogue import MODELS, model_named

_CHOICES = " ".join(f"{model.name} {model.description}." for model in MODELS.values())


def register(app: typer.Typer) -> None:
    app.command()(embed)


def embed(
    model: Annotated[str, typer.Option(metavar="NAME", help=_CHOICES)],
    folder: Annotated[
        Path | None,
        typer.Option("--folder", metavar="FOLDER", help="Read the weights here, not from the hub."),
    ] = None,
    revision: Annotated[
        str | None, typer.Option(metavar="COMMIT", help="Other weights than the default.")
    ] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Delete the model's vectors.")] = False,
    jobs: JobsOption = None,
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Add a pretrained model, to find the same kind of thing or to search by words.

    Later ingests keep it up. If it is interrupted, run it again.

    Example: retrieval embed --model dinov2
    """
    model_named(model)
    if drop and (folder or revision):
        raise RetrievalError("--drop takes only --model")
    with open_collection(db, collection) as pictures:
        if drop:
            pictures.drop_index(model)
            note(f"Dropped the {model} vectors.")
            return
        with progress_bar("Embedding", lambda: pictures.lacking(model)) as progress:
            backfill = pictures.embed(
                model, revision=revision, folder=folder, jobs=jobs, progress=progress
            )
    note(f"Embedded {counted(backfill.images, 'image')} with {model}.")
    note_lacking(backfill.lacking)
