"""The tables of region search as they are today."""

import sqlalchemy as sa
from sqlalchemy import ARRAY, REAL, Integer, LargeBinary, SmallInteger
from sqlalchemy.dialects.postgresql import BIT

from retrieval.store.tables import column, metadata

blobs = sa.Table(
    "blobs",
    metadata,
    column("id", Integer, "The label that regions carry, from 0."),
    column("centre", ARRAY(REAL), "Its typical 64 colour, 56 texture and 13 shape features."),
    sa.PrimaryKeyConstraint("id"),
    comment="The kinds of region: k-means clusters of their features.",
)

regions = sa.Table(
    "regions",
    metadata,
    column("image_id", Integer, "The image, in images."),
    column("region", SmallInteger, "Its number within the image, from 0 for the largest."),
    column("parent", SmallInteger, "The innermost region around it, if any.", nullable=True),
    column("blob", Integer, "Its kind, in blobs."),
    column("area", REAL, "Its share of the picture, from 0 to 1."),
    column("x", Integer, "The left of its box, in the image's pixels."),
    column("y", Integer, "The top of its box, in pixels."),
    column("width", Integer, "The width of its box, in pixels."),
    column("height", Integer, "The height of its box, in pixels."),
    column("red", SmallInteger, "Its mean red, from 0 to 255."),
    column("green", SmallInteger, "Its mean green, from 0 to 255."),
    column("blue", SmallInteger, "Its mean blue, from 0 to 255."),
    sa.PrimaryKeyConstraint("image_id", "region"),
    sa.CheckConstraint(
        "region >= 0 AND area > 0 AND area <= 1 AND least(x, y, width, height) >= 0"
        " AND least(red, green, blue) >= 0 AND greatest(red, green, blue) <= 255",
        name="regions_are_in_range",
    ),
    sa.CheckConstraint("parent <> region", name="regions_are_not_their_own_parents"),
    comment="One row for each connected area of similar colour.",
)

region_edges = sa.Table(
    "region_edges",
    metadata,
    column("image_id", Integer, "The image, in images."),
    column("a", SmallInteger, "The lower region number, in regions."),
    column("b", SmallInteger, "The higher region number, in regions."),
    sa.PrimaryKeyConstraint("image_id", "a", "b"),
    sa.CheckConstraint("a < b", name="region_edges_are_in_order"),
    comment="One row for each pair of regions that touch.",
)

region_graphs = sa.Table(
    "region_graphs",
    metadata,
    column("image_id", Integer, "The image, in images."),
    column("summary", LargeBinary, "The palette and layout, packed for the shortlist."),
    column("regions", LargeBinary, "What regions and region_edges hold, packed, with centres."),
    column("features", LargeBinary, "Packed halves, which the view region_features unpacks."),
    sa.PrimaryKeyConstraint("image_id"),
    comment="Each image's region graph in one row, for matching and relabelling.",
)

region_keys = sa.Table(
    "region_keys",
    metadata,
    column("image_id", Integer, "The image, in images."),
    column("cell", SmallInteger, "A cluster of palettes, layouts (10000 on) or regions (20000)."),
    column("code", BIT(256), "The vector's signs, compared by Hamming distance."),
    sa.Index("region_keys_cell", "cell", postgresql_include=["image_id", "code"]),
    sa.Index("region_keys_image", "image_id"),
    comment="The shortlist: a row for the palette, the layout and each region of an image.",
)
