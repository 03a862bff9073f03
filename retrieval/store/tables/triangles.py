"""The tables of keypoints and their triangles."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Integer, LargeBinary, SmallInteger

from retrieval.store.tables import column, metadata

image_keypoints = sa.Table(
    "image_keypoints",
    metadata,
    column("image_id", Integer, "The image, in images."),
    column("points", LargeBinary, "Packed records, which the view keypoints unpacks."),
    column(
        "outdated",
        Boolean,
        "Found with earlier settings, because the file was offline during a reindex.",
        default="false",
    ),
    sa.PrimaryKeyConstraint("image_id"),
    sa.CheckConstraint("length(points) % 44 = 0", name="image_keypoints_are_whole_records"),
    comment="Each image's keypoints, best first, in one value for verification.",
)

# No foreign key, whose trigger would run for every row. The check adds a seventh to a COPY.
signatures = sa.Table(
    "signatures",
    metadata,
    column(
        "k1",
        BigInteger,
        "The labels Li ≥ Lj ≥ Lk, from 1, as ((Li − 1)·65536 + Lj − 1)·65536 + Lk − 1.",
    ),
    column("code", BigInteger, "21 bits of each point's descriptor, compared by Hamming distance."),
    column("image_id", Integer, "The image, in images."),
    column("k2", SmallInteger, "The triangle's angle at point i, in degrees from 0 to 180."),
    column("k3", SmallInteger, "The triangle's angle at point j, in degrees from 0 to 180."),
    column(
        "k4",
        SmallInteger,
        "Orientation of point i relative to k, in degrees from 0 to 180; -1 if it has none.",
    ),
    column("k5", SmallInteger, "Orientation of point j relative to k, likewise."),
    column("point_i", SmallInteger, "Point i, in keypoints or in objects."),
    column("point_j", SmallInteger, "Point j, likewise."),
    column("point_k", SmallInteger, "Point k, likewise."),
    sa.Index(
        "signatures_key",
        *("k1", "k2", "k3", "k4", "k5"),
        postgresql_include=["code", "image_id", "point_i", "point_j", "point_k"],
    ),
    sa.Index("signatures_image", "image_id"),
    sa.CheckConstraint(
        "k1 >= 0 AND least(k2, k3) >= 0 AND least(k4, k5) >= -1"
        " AND greatest(k2, k3, k4, k5) <= 180",
        name="signatures_keys_are_in_range",
    ),
    comment="One row for each triangle of keypoints: its Δ-TSR 5D signature.",
)
