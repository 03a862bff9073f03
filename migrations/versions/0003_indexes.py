"""Record which kinds of index a collection has."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import ARRAY, Boolean, Text
from sqlalchemy.dialects.postgresql import JSONB

from retrieval.store.tables import column

revision = "0003"
down_revision = "0002"

LIST_INDEXES = """
    INSERT INTO indexes
    SELECT name, tables, jsonb_build_object(), true
    FROM collection, (VALUES
        ('triangles', ARRAY['image_keypoints', 'signatures']),
        ('regions', ARRAY['region_graphs', 'regions', 'region_edges', 'region_keys']),
        ('layout', ARRAY['objects', 'signatures'])
    ) AS kinds (name, tables)
    WHERE (name = 'layout') = (settings ->> 'extractor' = 'objects')
"""


def upgrade() -> None:
    op.create_table(
        "indexes",
        column("name", Text, "Such as triangles or regions."),
        column("tables", ARRAY(Text), "The tables with its rows, each of which has an image_id."),
        column("settings", JSONB, "What its rows were made with, beyond collection.settings."),
        column("is_complete", Boolean, "False while some images have yet to be added to it."),
        sa.PrimaryKeyConstraint("name"),
        comment="The kinds of rows that the collection keeps for each image.",
    )
    op.execute(LIST_INDEXES)


def downgrade() -> None:
    op.drop_table("indexes")
