"""What it takes to look through a collection and draw its images."""

from collections.abc import Iterator

import numpy as np
from psycopg import Connection, sql

from retrieval.results import Image
from retrieval.store.database import Database
from retrieval.store.files.filters import Filter
from retrieval.store.files.rows import files_of
from retrieval.store.images import StoredImage, image_by_id
from retrieval.store.recipe import load_recipe

_PAGE = 200


def triangle_corners(connection: Connection, image_id: int) -> np.ndarray:
    """(n, 3): for each stored signature, the rows of its keypoints."""
    query = "SELECT point_i, point_j, point_k FROM signatures WHERE image_id = %s"
    rows = connection.execute(query, [image_id], binary=True).fetchall()
    return np.array(rows, np.intp).reshape(-1, 3)


def images_after(database: Database, after: int, filter: Filter) -> Iterator[Image]:
    """The images above an id that have a file passing the filter, in order, a page at a time."""
    query = sql.SQL(
        "SELECT id, width, height FROM images WHERE id > {}"
        " AND EXISTS (SELECT FROM files WHERE image_id = id AND {}) ORDER BY id LIMIT {}"
    )
    while True:
        with database.connection() as connection:
            load_recipe(connection)
            rows = connection.execute(query.format(after, filter.as_sql(), _PAGE), prepare=False)
            page = [StoredImage(*row) for row in rows]
            images = _with_files(connection, page, filter)
        yield from images
        if len(page) < _PAGE:
            return
        after = page[-1].id


def image_with_files(database: Database, image_id: int) -> Image | None:
    with database.connection() as connection:
        load_recipe(connection)
        found = image_by_id(connection, image_id)
        return next(iter(_with_files(connection, [found] if found else [], Filter())), None)


def _with_files(connection: Connection, images: list[StoredImage], filter: Filter) -> list[Image]:
    files = files_of(connection, [image.id for image in images], filter)
    return [
        Image(**image._asdict(), files=files[image.id]) for image in images if image.id in files
    ]
