"""What it takes to look through a collection and draw its images."""

import numpy as np
from psycopg import Connection, sql

from retrieval.store.files.filters import Filter
from retrieval.store.images import StoredImage


def images_after(
    connection: Connection, after: int, count: int, filter: Filter
) -> list[StoredImage]:
    """The next images, in order of id, that have a file passing the filter."""
    query = sql.SQL(
        "SELECT id, width, height FROM images WHERE id > {}"
        " AND EXISTS (SELECT FROM files WHERE image_id = id AND {}) ORDER BY id LIMIT {}"
    ).format(after, filter.as_sql(), count)
    return [StoredImage(*row) for row in connection.execute(query, prepare=False)]


def content_hash(connection: Connection, image_id: int) -> bytes | None:
    row = connection.execute("SELECT hash FROM images WHERE id = %s", [image_id]).fetchone()
    return row[0] if row else None


def triangle_corners(connection: Connection, image_id: int) -> np.ndarray:
    """(n, 3): for each stored signature, the rows of its keypoints."""
    query = "SELECT point_i, point_j, point_k FROM signatures WHERE image_id = %s"
    rows = connection.execute(query, [image_id], binary=True).fetchall()
    return np.array(rows, np.intp).reshape(-1, 3)
