"""Adding and deleting images, with their keypoints and signatures."""

from collections.abc import Mapping, Sequence

import numpy as np
from psycopg import Connection

from retrieval.store.bulk import copy_rows
from retrieval.store.matches import delete_matches
from retrieval.store.statements import statement


def ids_of(connection: Connection, hashes: Sequence[bytes]) -> dict[bytes, int]:
    """The ids of those contents that are stored."""
    # Never prepared: a plan made while the table was small would go on scanning it.
    query = "SELECT hash, id FROM images WHERE hash = ANY(%b)"
    return dict(connection.execute(query, [list(hashes)], prepare=False))


def sizes_of(connection: Connection, image_ids: Sequence[int]) -> dict[int, tuple[int, int]]:
    """The width and height of those images that are stored."""
    query = "SELECT id, width, height FROM images WHERE id = ANY(%b::integer[])"
    rows = connection.execute(query, [list(image_ids)], prepare=False)
    return {id: (width, height) for id, width, height in rows}


def add_images(connection: Connection, sizes: Mapping[bytes, tuple[int, int]]) -> dict[bytes, int]:
    """Add contents by hash, width and height. Returns the ids of those that were not yet stored."""
    if not sizes:
        return {}
    widths, heights = map(list, zip(*sizes.values(), strict=True))
    return dict(connection.execute(statement("add_images"), [list(sizes), widths, heights]))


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


def delete_triangles(connection: Connection, image_ids: Sequence[int]) -> None:
    """Delete images' points and signatures by index, whatever the planner's statistics say."""
    connection.execute("SET LOCAL enable_seqscan = off")
    for table in "signatures", "image_keypoints", "objects":
        query = f"DELETE FROM {table} WHERE image_id = ANY(%b::integer[])"
        connection.execute(query, [list(image_ids)], prepare=False)
    connection.execute("SET LOCAL enable_seqscan TO DEFAULT")


def mark_outdated(connection: Connection, image_ids: Sequence[int]) -> None:
    query = "UPDATE image_keypoints SET outdated = true WHERE image_id = ANY(%b::integer[])"
    connection.execute(query, [list(image_ids)], prepare=False)


def images_without_files(connection: Connection) -> list[int]:
    query = "SELECT id FROM images WHERE NOT EXISTS (SELECT FROM files WHERE image_id = images.id)"
    return [image_id for (image_id,) in connection.execute(query, prepare=False)]


def delete_images(connection: Connection, image_ids: Sequence[int]) -> None:
    """Delete images that have no files, with all that was stored for them."""
    from retrieval.store.regions import delete_regions

    delete_triangles(connection, image_ids)
    delete_regions(connection, image_ids)
    delete_matches(connection, image_ids)
    connection.execute("DELETE FROM images WHERE id = ANY(%b::integer[])", [list(image_ids)])
