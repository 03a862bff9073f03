"""Store vectors for whole pictures."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import ARRAY, REAL, Integer, LargeBinary, SmallInteger, Text
from sqlalchemy.dialects.postgresql import BIT

from retrieval.store.tables import TIME, column

revision = "0004"
down_revision = "0003"

# The collection's first command fills it in, from the stored keypoints.
LIST_VLAD = """
    INSERT INTO indexes
    SELECT 'vlad', ARRAY['image_vectors'], jsonb_build_object(), NOT EXISTS (SELECT FROM images)
    FROM collection
    WHERE settings ->> 'extractor' = 'hessian'
"""


def upgrade() -> None:
    op.create_table(
        "vector_spaces",
        column("name", Text, "The index, in indexes."),
        column("first_cell", SmallInteger, "Its cells are numbered from here."),
        column("quantiser", LargeBinary, "The packed mean, cells and planes that give keys."),
        column("fitted_to", Integer, "The number of vectors that there were when it was fitted."),
        column("fitted_at", TIME, "When that was.", default="clock_timestamp()"),
        sa.PrimaryKeyConstraint("name"),
        comment="For each kind of vector, what turns one into its cell and code.",
    )
    op.create_table(
        "image_vectors",
        column("image_id", Integer, "The image, in images."),
        column("cell", SmallInteger, "The cluster of vectors that it belongs to."),
        column("name", Text, "The kind of vector, in vector_spaces: vlad, or a model's name."),
        column("code", BIT(512), "The vector's signs, compared by Hamming distance."),
        column("vector", ARRAY(REAL), "Of unit length, so that a dot product is a cosine."),
        sa.PrimaryKeyConstraint("image_id", "name"),
        sa.Index("image_vectors_cell", "cell", postgresql_include=["image_id", "code"]),
        comment="One row for each kind of vector that describes an image as a whole.",
    )
    # Numbers do not compress, and trying costs time.
    op.execute("ALTER TABLE vector_spaces ALTER quantiser SET STORAGE EXTERNAL")
    op.execute("ALTER TABLE image_vectors ALTER vector SET STORAGE PLAIN")
    op.execute(LIST_VLAD)


def downgrade() -> None:
    op.execute("DELETE FROM indexes WHERE 'image_vectors' = ANY(tables)")
    op.drop_table("image_vectors")
    op.drop_table("vector_spaces")
