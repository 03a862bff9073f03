"""Writing keypoints and signatures, inside the caller's transaction."""

from collections.abc import Mapping, Sequence

import numpy as np
from psycopg import Connection

from retrieval.store.bulk import copy_rows


def write_triangles(
    connection: Connection, images: Mapping[int, tuple[np.ndarray, np.ndarray]]
) -> None:
    """Store the keypoints and the signatures of each image id."""
    copy_keypoints = "COPY image_keypoints (image_id, points) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, cursor.copy(copy_keypoints) as copy:
        copy.set_types(["integer", "bytea"])
        for image_id, (keypoints, _) in images.items():
            copy.write_row((image_id, keypoints.tobytes()))
    write_signatures(connection, {id: signatures for id, (_, signatures) in images.items()})


def write_signatures(connection: Connection, images: Mapping[int, np.ndarray]) -> None:
    each = list(images.values())
    signatures = np.concatenate(each)
    owners = np.repeat(list(images), list(map(len, each)))
    # In key order, consecutive insertions into the B-tree find their pages still in the cache.
    order = np.argsort(signatures["k1"])
    fields = {name: signatures.dtype[name] for name in signatures.dtype.names or ()}
    rows = np.empty(len(order), [*fields.items(), ("image_id", np.int32)])
    rows[list(fields)] = signatures.take(order)
    rows["image_id"] = owners[order]
    copy_rows(connection, "signatures", rows)


def mark_outdated(connection: Connection, image_ids: Sequence[int]) -> None:
    query = "UPDATE image_keypoints SET outdated = true WHERE image_id = ANY(%b::integer[])"
    connection.execute(query, [list(image_ids)], prepare=False)
