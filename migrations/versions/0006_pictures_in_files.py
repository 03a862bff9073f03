"""Let a file hold any number of pictures, each at its position."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import ARRAY, Boolean, Double, Integer, LargeBinary
from sqlalchemy.dialects.postgresql import JSONB

from retrieval.store.tables import column

revision = "0006"
down_revision = "0005"

# Only the first page or frame was read. A JPEG has no others, so it need not be opened again.
READ_AGAIN = "UPDATE files SET is_complete = false WHERE size IS NOT NULL AND path !~* '[.]jpe?g$'"


def upgrade() -> None:
    for added in _columns_of_files():
        op.add_column("files", added)
    for added in _columns_of_failures():
        op.add_column("failures", added)
    op.drop_constraint("files_pkey", "files")
    op.create_primary_key("files_pkey", "files", ["location", "part"])
    op.create_index(
        "files_containers",
        "files",
        ["file_hash"],
        postgresql_where=sa.text("part = 0 AND file_hash IS NOT NULL"),
    )
    op.create_table_comment(
        "files", "One row for each picture at each path, with its metadata. Most files have one."
    )
    op.alter_column(
        "images", "hash", comment="SHA-256 of the picture's bytes, or of what it is decoded from."
    )
    op.execute(READ_AGAIN)
    op.execute("UPDATE failures SET attempt = NULL")


def downgrade() -> None:
    op.execute("DELETE FROM files WHERE part > 0 OR file_hash IS NOT NULL")
    op.execute("DELETE FROM failures WHERE is_empty")
    for added in _columns_of_files():
        op.drop_column("files", added.name)
    for added in _columns_of_failures():
        op.drop_column("failures", added.name)
    op.create_primary_key("files_pkey", "files", ["location"])


def _columns_of_files() -> list[sa.Column]:
    return [
        column(
            "part",
            Integer,
            "The picture's number in its file. Each file has a part 0.",
            default="0",
        ),
        column(
            "position",
            JSONB,
            "Where it lies: member, page, image, box, seconds. Empty for a file's only picture.",
            default="'{}'::jsonb",
        ),
        column(
            "span",
            ARRAY(Double),
            "The first and last second that a frame of a video stands for.",
            nullable=True,
        ),
        column(
            "file_hash",
            LargeBinary,
            "SHA-256 of the whole file, if the picture has a position in it.",
            nullable=True,
        ),
        column(
            "is_raw", Boolean, "Whether the picture stands for a camera RAW file.", default="false"
        ),
        column(
            "is_complete",
            Boolean,
            "False if the file may hold pictures that have not been read.",
            default="true",
        ),
    ]


def _columns_of_failures() -> list[sa.Column]:
    return [
        column(
            "kinds",
            JSONB,
            "How many files or members of each kind were passed over.",
            default="'{}'::jsonb",
        ),
        column(
            "is_empty",
            Boolean,
            "The file is sound and holds no picture. It is here so as not to be opened again.",
            default="false",
        ),
    ]
