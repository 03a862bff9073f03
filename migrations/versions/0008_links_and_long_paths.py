"""Show positions and links in `reuses`, and let a dismissal name two paths of any length."""

import sqlalchemy as sa
from alembic import op

from retrieval.store.statements import statement

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.execute("ALTER TABLE dismissals REPLICA IDENTITY FULL")
    op.drop_constraint("dismissals_pkey", "dismissals")
    digests = sa.text("sha256(location_a)"), sa.text("sha256(location_b)")
    op.create_index("dismissals_pair", "dismissals", ["hash_a", "hash_b", *digests], unique=True)
    op.execute(statement("schema/reuses_with_positions"))


def downgrade() -> None:
    op.execute("DROP VIEW reuses")
    for name in "reuses", "pixel_checks/reuses":
        op.execute(statement(f"schema/{name}"))
    op.drop_index("dismissals_pair", "dismissals")
    key = ["hash_a", "hash_b", "location_a", "location_b"]
    op.create_primary_key("dismissals_pkey", "dismissals", key)
    op.execute("ALTER TABLE dismissals REPLICA IDENTITY DEFAULT")
