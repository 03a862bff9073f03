"""Keep the areas that the two pictures of a pair share."""

from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

from retrieval.store.statements import statement
from retrieval.store.tables import column

revision = "0007"
down_revision = "0006"

REPEATS = (
    "COMMENT ON COLUMN keypoints.repeats IS"
    " 'Its look-alikes in the image, itself included: 1 to 255.{}'"
)


def upgrade() -> None:
    op.add_column(
        "matches",
        column(
            "areas",
            JSONB,
            "Each area that the two share, strongest first: its query_outline in the image, its"
            " outline in the other, its inliers and its pose.",
            default="'[]'::jsonb",
        ),
    )
    op.execute(statement("schema/areas_of_earlier_pairs"))
    op.execute(REPEATS.format(" On a page, 0 marks the first point of each panel."))


def downgrade() -> None:
    op.drop_column("matches", "areas")
    op.execute(REPEATS.format(""))
