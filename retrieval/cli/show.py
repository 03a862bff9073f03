"""`retrieval show`."""

from pathlib import Path
from typing import Annotated

import typer

from retrieval.cli.options import CollectionOption, DbOption, open_collection
from retrieval.cli.output import print_paths


def register(app: typer.Typer) -> None:
    app.command()(show)


def show(
    id: Annotated[int, typer.Argument(metavar="ID", help="A stored image, as search lists it.")],
    draw: Annotated[
        Path, typer.Option(metavar="FILE|FOLDER", help="Where to write image-ID.jpg.")
    ] = Path(),
    db: DbOption = None,
    collection: CollectionOption = None,
) -> None:
    """Draw an image's keypoints, triangles and region graph, and print the drawing's path.

    Example: retrieval show 17 --draw anatomy.png
    """
    from retrieval.outputs import drawing_path

    path = drawing_path(draw, f"image-{id}.jpg")
    with open_collection(db, collection) as pictures:
        pictures.show(id, path)
    print_paths([str(path)])
