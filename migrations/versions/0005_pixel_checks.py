"""Keep what the pixels of a pair say, and the verdict on each file."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import ARRAY, REAL, Boolean, Integer, LargeBinary, Text

from retrieval.store.statements import statement
from retrieval.store.tables import column

revision = "0005"
down_revision = "0004"

RANGES = "sim BETWEEN 0 AND 1 AND rotation BETWEEN -180 AND 180 AND scale > 0 AND inliers >= {}"


def added_to_matches() -> list[sa.Column]:
    return [
        column(
            "changes",
            ARRAY(Text),
            "Why a variant is not the same: local, colour, tone, unchecked and so on.",
            default="'{}'::text[]",
        ),
        column(
            "differences",
            ARRAY(Integer),
            "n×4: x, y, width and height of where a variant differs, in the other's pixels.",
            default="'{}'::integer[]",
        ),
        column(
            "agreement",
            REAL,
            "How well the aligned pixels agree, from 0 to 1. Null until both files were read.",
            nullable=True,
        ),
        column(
            "standing",
            Text,
            "The image as a copy, beside the other: better, worse or equal. Null if untold.",
            nullable=True,
        ),
        column("reason", Text, "What counts against the worse, or why neither is.", default="''"),
    ]


def upgrade() -> None:
    for each in added_to_matches():
        op.add_column("matches", each)
    op.alter_column(
        "matches",
        "relation",
        comment="same; variant (it lines up but is not shown to be the same); inside (the image"
        " is a part of the other); contains; or shared_part.",
    )
    _constrain("'same', 'variant', 'inside', 'contains', 'shared_part'", 0)
    op.execute(
        "UPDATE matches SET relation = 'variant', changes = '{unchecked}' WHERE relation = 'same'"
    )
    op.add_column(
        "duplicate_searches",
        column(
            "unchecked",
            Boolean,
            "Whether only pixels could have paired it, and a file could not be read.",
            default="false",
        ),
    )
    # The searches so far left out negatives and plain pictures.
    op.execute("DELETE FROM duplicate_searches")
    op.create_table(
        "verdicts",
        column("location", LargeBinary, "The file, in files."),
        column("image_id", Integer, "What it held, in images."),
        column("group_number", Integer, "Its group, from 1 for the largest."),
        column("best", LargeBinary, "The group's best file, if one can be named.", nullable=True),
        column("verdict", Text, "best, spare, keep or link."),
        column("reason", Text, "Why, in a few words."),
        column("kept", LargeBinary, "For a spare file, the one to keep instead.", nullable=True),
        column("kept_id", Integer, "What that one held.", nullable=True),
        sa.PrimaryKeyConstraint("location", "image_id"),
        comment="The whole collection's groups as `retrieval duplicates` last left them."
        " Read them in file_verdicts.",
    )
    for name in "file_verdicts", "reuses", "audits":
        op.execute(statement(f"schema/pixel_checks/{name}"))


def downgrade() -> None:
    op.execute("DROP VIEW audits, reuses, file_verdicts")
    op.drop_table("verdicts")
    op.drop_column("duplicate_searches", "unchecked")
    op.execute("DELETE FROM matches WHERE inliers < 3")
    op.execute("UPDATE matches SET relation = 'same' WHERE relation = 'variant'")
    _constrain("'same', 'inside', 'contains', 'shared_part'", 3)
    op.alter_column(
        "matches",
        "relation",
        comment="same; inside (the image is a part of the other); contains; or shared_part.",
    )
    for each in added_to_matches():
        op.drop_column("matches", each.name)
    op.execute(statement("schema/reuses"))


def _constrain(relations: str, fewest_inliers: int) -> None:
    checks = {
        "matches_relation": f"relation IN ({relations})",
        "matches_evidence_is_in_range": RANGES.format(fewest_inliers),
    }
    for name, condition in checks.items():
        op.drop_constraint(name, "matches")
        op.create_check_constraint(name, "matches", condition)
