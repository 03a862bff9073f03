"""Keep the tags of contents that leave, tell volumes apart, and allow logical replication."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import BigInteger, LargeBinary, Text
from sqlalchemy.dialects.postgresql import JSONB

from retrieval.store.tables import TIME, column

revision = "0002"
down_revision = "0001"

# A published table refuses deletions unless it has a replica identity. For these, the whole row
# serves as one: a key would cost an index, and this costs an insertion nothing.
TABLES_WITHOUT_A_KEY = ("signatures", "region_keys")

# Under standard_conforming_strings=off, 0.1.0 stored a path's bytes as their hexadecimal text.
MEND_LOCATIONS = """
    WITH garbled AS MATERIALIZED (
        SELECT location, encode(substring(location FROM 3), 'escape') AS hex
        FROM files
        WHERE substring(location FOR 2) = decode('5c78', 'hex') AND left(path, 1) <> chr(92)
    )
    UPDATE files SET location = decode(hex, 'hex')
    FROM garbled
    WHERE files.location = garbled.location
      AND NOT EXISTS (SELECT FROM files AS other WHERE other.location = decode(hex, 'hex'))
"""


def upgrade() -> None:
    op.add_column(
        "files",
        column(
            "volume",
            BigInteger,
            "Shared by the files of a root that have been seen there together.",
            default="0",
        ),
    )
    op.create_table(
        "former_files",
        column("path", Text, "Where the content was. Bytes that are not UTF-8 read \\xNN."),
        column("hash", LargeBinary, "The content, as in images.hash."),
        column("tags", JSONB, "The tags that it had there."),
        column("tags_left", JSONB, "Those of them that the path's next content took over."),
        column("inode", BigInteger, "As in files.", nullable=True),
        column("volume", BigInteger, "As in files."),
        column("left_at", TIME, "When it was pruned or found replaced.", default="now()"),
        column("location", LargeBinary, "The path's exact bytes."),
        sa.PrimaryKeyConstraint("hash", "location"),
        comment="Files that were pruned or replaced. A content that turns up again gets its tags"
        " from here.",
    )
    for table in TABLES_WITHOUT_A_KEY:
        op.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
    op.execute(MEND_LOCATIONS)
    # Some were recorded for lack of memory, so each gets another try.
    op.execute("UPDATE failures SET attempt = NULL")


def downgrade() -> None:
    for table in TABLES_WITHOUT_A_KEY:
        op.execute(f"ALTER TABLE {table} REPLICA IDENTITY DEFAULT")
    op.drop_table("former_files")
    op.drop_column("files", "volume")
