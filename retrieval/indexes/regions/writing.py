"""Writing the rows of region search, inside the caller's transaction."""

from collections.abc import Sequence

import numpy as np
from psycopg import Connection

from retrieval.regions.blobs import BlobVocabulary
from retrieval.regions.graph import RegionGraph, pixel_boxes
from retrieval.regions.segmentation import MAX_REGIONS
from retrieval.regions.topology import NO_PARENT, adjacency_matrix
from retrieval.store.bulk import bit_strings, copy_rows, rows_of_columns
from retrieval.store.recipe import next_generation


def write_blobs(connection: Connection, blob_vocabulary: BlobVocabulary) -> None:
    connection.execute("DELETE FROM blobs")
    with connection.cursor() as cursor, cursor.copy("COPY blobs FROM STDIN BINARY") as copy:
        copy.set_types(["integer", "real[]"])
        for row in enumerate(blob_vocabulary.typical_features().tolist()):
            copy.write_row(row)


def replace_blobs(connection: Connection, blob_vocabulary: BlobVocabulary) -> None:
    """Start the index's next generation, in the transaction that relabels every image."""
    connection.execute("UPDATE collection SET blob_vocabulary = %b", [blob_vocabulary.to_bytes()])
    next_generation(connection)
    write_blobs(connection, blob_vocabulary)


def write_regions(
    connection: Connection, images: Sequence[tuple[int, int, int, RegionGraph]]
) -> None:
    """Add the graphs of images, each given after its id, width and height."""
    if not images:
        return
    graphs = [graph for *_, graph in images]
    heads = np.array([image[:3] for image in images], np.int32)
    ids, counts = heads[:, 0], [len(graph.regions) for graph in graphs]
    regions = np.concatenate([graph.regions for graph in graphs])
    numbers = np.concatenate([np.arange(count, dtype=np.int16) for count in counts])
    region_heads = np.repeat(heads, counts, axis=0)

    _write_regions(connection, regions, numbers, region_heads[:, 0], region_heads[:, 1:])
    _write_edges(connection, regions, numbers, region_heads[:, 0])
    _write_keys(connection, ids, graphs)
    _write_graphs(connection, ids, graphs)


def _write_regions(
    connection: Connection,
    regions: np.ndarray,
    numbers: np.ndarray,
    ids: np.ndarray,
    sizes: np.ndarray,
) -> None:
    columns = {"image_id": ids, "region": numbers, "blob": regions["blob"], "area": regions["area"]}
    columns |= zip(("x", "y", "width", "height"), pixel_boxes(regions, sizes).T, strict=True)
    columns |= zip(("red", "green", "blue"), regions["colour"].astype(np.int16).T, strict=True)
    # Leaving a column out is how `copy_rows` writes a null.
    outermost = regions["parent"] == NO_PARENT
    copy_rows(connection, "regions", rows_of_columns(**columns)[outermost])
    inner = rows_of_columns(**columns, parent=regions["parent"].astype(np.int16))[~outermost]
    copy_rows(connection, "regions", inner)


def _write_edges(
    connection: Connection, regions: np.ndarray, numbers: np.ndarray, ids: np.ndarray
) -> None:
    row, other = np.nonzero(adjacency_matrix(regions["neighbours"], MAX_REGIONS))
    edges = rows_of_columns(image_id=ids[row], a=numbers[row], b=other.astype(np.int16))
    copy_rows(connection, "region_edges", edges[edges["a"] < edges["b"]])


def _write_keys(connection: Connection, ids: np.ndarray, graphs: list[RegionGraph]) -> None:
    keys = np.concatenate([graph.keys for graph in graphs])
    owners = np.repeat(ids, [len(graph.keys) for graph in graphs])
    rows = rows_of_columns(image_id=owners, cell=keys["cell"], code=bit_strings(keys["code"]))
    copy_rows(connection, "region_keys", rows)


def _write_graphs(connection: Connection, ids: np.ndarray, graphs: list[RegionGraph]) -> None:
    command = "COPY region_graphs (image_id, summary, regions, features) FROM STDIN BINARY"
    with connection.cursor() as cursor, cursor.copy(command) as copy:
        copy.set_types(["integer", "bytea", "bytea", "bytea"])
        for image_id, graph in zip(ids.tolist(), graphs, strict=True):
            arrays = graph.summary, graph.regions, graph.features
            copy.write_row([image_id, *(array.tobytes() for array in arrays)])
