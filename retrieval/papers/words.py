"""Reading the words of every image."""

from collections.abc import Iterator

import numpy as np
from psycopg import Connection

from retrieval.features.keypoints import KEYPOINT

_PAGE = "SELECT image_id, points FROM image_keypoints WHERE image_id > %s ORDER BY 1 LIMIT 200"


def read_words(connection: Connection) -> Iterator[tuple[int, np.ndarray]]:
    """Each image's id and the labels of its keypoints."""
    last = 0
    while page := connection.execute(_PAGE, [last], binary=True).fetchall():
        yield from ((id, np.frombuffer(points, KEYPOINT)["label"]) for id, points in page)
        last = page[-1][0]
