"""The tables of whole-picture vectors."""

import sqlalchemy as sa
from sqlalchemy import ARRAY, REAL, Integer, LargeBinary, SmallInteger, Text
from sqlalchemy.dialects.postgresql import BIT

from retrieval.store.tables import TIME, column, metadata

vector_spaces = sa.Table(
    "vector_spaces",
    metadata,
    column("name", Text, "The index, in indexes."),
    column("first_cell", SmallInteger, "Its cells are numbered from here."),
    column("quantiser", LargeBinary, "The packed mean, cells and planes that give keys."),
    column("fitted_to", Integer, "The number of vectors that there were when it was fitted."),
    column("fitted_at", TIME, "When that was.", default="clock_timestamp()"),
    sa.PrimaryKeyConstraint("name"),
    comment="For each kind of vector, what turns one into its cell and code.",
)

image_vectors = sa.Table(
    "image_vectors",
    metadata,
    column("image_id", Integer, "The image, in images."),
    column("cell", SmallInteger, "The cluster of vectors that it belongs to."),
    column("name", Text, "The kind of vector, in vector_spaces: vlad, or a model's name."),
    column("code", BIT(512), "The vector's signs, compared by Hamming distance."),
    column("vector", ARRAY(REAL), "Of unit length, so that a dot product is a cosine."),
    sa.PrimaryKeyConstraint("image_id", "name"),
    sa.Index("image_vectors_cell", "cell", postgresql_include=["image_id", "code"]),
    comment="One row for each kind of vector that describes an image as a whole.",
)
