"""Release 0.2.0: kinds of index, vectors, pictures inside files, pixel checks and verdicts."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import (
    ARRAY,
    REAL,
    BigInteger,
    Boolean,
    Double,
    Integer,
    LargeBinary,
    SmallInteger,
    Text,
)
from sqlalchemy.dialects.postgresql import BIT, JSONB

from retrieval.store.statements import statement
from retrieval.store.tables import TIME, column

revision = "0002"
down_revision = "0001"

# A published table refuses deletions unless it has a replica identity. For these, the whole row
# serves as one: a key would cost an index, and this costs an insertion nothing.
TABLES_WITHOUT_A_KEY = ("signatures", "region_keys", "dismissals")


def upgrade() -> None:
    _create_tables()
    for table, columns in _new_columns().items():
        for each in columns:
            op.add_column(table, each)
    for table in TABLES_WITHOUT_A_KEY:
        op.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
    _change_keys()
    _check_matches("'same', 'variant', 'inside', 'contains', 'shared_part'", fewest_inliers=0)
    for name in "earlier_rows", "file_verdicts", "reuses", "audits", "comments":
        op.execute(statement(f"schema/0002/{name}"))


def downgrade() -> None:
    """Loses what 0.1.0 has no place for, such as vectors and the pictures inside files."""
    op.execute("DROP VIEW audits, reuses, file_verdicts")
    op.execute("DELETE FROM files WHERE part > 0 OR file_hash IS NOT NULL")
    op.execute("DELETE FROM failures WHERE is_empty")
    op.execute("DELETE FROM matches WHERE inliers < 3")
    op.execute("UPDATE matches SET relation = 'same' WHERE relation = 'variant'")
    _check_matches("'same', 'inside', 'contains', 'shared_part'", fewest_inliers=3)
    for table, columns in _new_columns().items():
        for each in columns:
            op.drop_column(table, each.name)
    op.create_primary_key("files_pkey", "files", ["location"])
    op.drop_index("dismissals_pair", "dismissals")
    key = ["hash_a", "hash_b", "location_a", "location_b"]
    op.create_primary_key("dismissals_pkey", "dismissals", key)
    for table in TABLES_WITHOUT_A_KEY:
        op.execute(f"ALTER TABLE {table} REPLICA IDENTITY DEFAULT")
    op.execute("DROP TABLE former_files, indexes, vector_spaces, image_vectors, verdicts")
    op.execute(statement("schema/reuses"))


def _create_tables() -> None:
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
    op.create_table(
        "indexes",
        column("name", Text, "Such as triangles or regions."),
        column("tables", ARRAY(Text), "The tables with its rows, each of which has an image_id."),
        column("settings", JSONB, "What its rows were made with, beyond collection.settings."),
        column("is_complete", Boolean, "False while some images have yet to be added to it."),
        sa.PrimaryKeyConstraint("name"),
        comment="The kinds of rows that the collection keeps for each image.",
    )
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


def _new_columns() -> dict[str, list[sa.Column]]:
    files = [
        column(
            "volume",
            BigInteger,
            "Shared by the files of a root that have been seen there together.",
            default="0",
        ),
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
    failures = [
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
    matches = [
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
        column(
            "areas",
            JSONB,
            "Each area that the two share, strongest first: its query_outline in the image, its"
            " outline in the other, its inliers and its pose.",
            default="'[]'::jsonb",
        ),
    ]
    searches = [
        column(
            "unchecked",
            Boolean,
            "Whether only pixels could have paired it, and a file could not be read.",
            default="false",
        ),
    ]
    return {
        "files": files,
        "failures": failures,
        "matches": matches,
        "duplicate_searches": searches,
    }


def _change_keys() -> None:
    op.drop_constraint("files_pkey", "files")
    op.create_primary_key("files_pkey", "files", ["location", "part"])
    has_parts = sa.text("part = 0 AND file_hash IS NOT NULL")
    op.create_index("files_containers", "files", ["file_hash"], postgresql_where=has_parts)
    # By digests, since two long paths do not fit into one entry of a B-tree.
    op.drop_constraint("dismissals_pkey", "dismissals")
    digests = sa.text("sha256(location_a)"), sa.text("sha256(location_b)")
    op.create_index("dismissals_pair", "dismissals", ["hash_a", "hash_b", *digests], unique=True)


def _check_matches(relations: str, *, fewest_inliers: int) -> None:
    checks = {
        "matches_relation": f"relation IN ({relations})",
        "matches_evidence_is_in_range": "sim BETWEEN 0 AND 1 AND rotation BETWEEN -180 AND 180"
        f" AND scale > 0 AND inliers >= {fewest_inliers}",
    }
    for name, condition in checks.items():
        op.drop_constraint(name, "matches")
        op.create_check_constraint(name, "matches", condition)
