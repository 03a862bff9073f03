"""The tables of search by layout as they are today."""

import sqlalchemy as sa
from sqlalchemy import Double, Integer, SmallInteger, Text

from retrieval.store.tables import column, metadata

labels = sa.Table(
    "labels",
    metadata,
    column("id", Integer, "Its digit in signatures.k1, from 1. It never changes."),
    column("name", Text, "As it was first spelled."),
    sa.PrimaryKeyConstraint("id"),
    sa.UniqueConstraint("name", name="labels_name"),
    comment="The kinds of object, in a collection made with ingest --objects.",
)

objects = sa.Table(
    "objects",
    metadata,
    column("image_id", Integer, "The image, in images."),
    column("object", SmallInteger, "Its number within the image, from 0 in the file's order."),
    column("label", Integer, "Its kind, in labels."),
    column("x", Double, "Its centre, from the left."),
    column("y", Double, "Its centre, from the top."),
    column("orientation", Double, "Degrees, if the file gave them.", nullable=True),
    sa.PrimaryKeyConstraint("image_id", "object"),
    sa.Index("objects_label", "label", "image_id"),
    comment="One row for each labelled object. Their triangles are in signatures, where k4 and"
    " k5 are -1 unless all three corners have an orientation.",
)
