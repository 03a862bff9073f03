"""The range look-up that searches and analysts share."""

from alembic import op

from retrieval.store.statements import statement

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute(statement("schema/signatures_near"))


def downgrade() -> None:
    op.execute("DROP FUNCTION signatures_near")
