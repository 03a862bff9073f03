"""Views and functions that unpack the tables for analysts."""

from alembic import op

from retrieval.store.statements import statement

revision = "0006"
down_revision = "0005"

VIEWS = (
    "keypoints", "triangles", "frequent_keys", "image_figures",
    "region_adjacencies", "region_features", "reuses",
)  # fmt: skip


def upgrade() -> None:
    for name in "unpacking", *VIEWS, "images_sharing_triangles":
        op.execute(statement(f"schema/{name}"))


def downgrade() -> None:
    op.execute(f"DROP VIEW {', '.join(VIEWS)}")
    op.execute(
        "DROP FUNCTION images_sharing_triangles, keypoint_place, float_of, uint16_at,"
        " keypoint_record, keypoint_count, label_of, key_of"
    )
