"""Runs the migrations inside one collection's schema."""

from alembic import context

from retrieval.store import tables
from retrieval.store.database import Database
from retrieval.store.schema import VERSION_TABLE, migrating

options = {"target_metadata": tables.declared(), "version_table": VERSION_TABLE}

if context.is_offline_mode():
    context.configure(dialect_name="postgresql", literal_binds=True, **options)
    with context.begin_transaction():
        context.run_migrations()
elif transaction := context.config.attributes.get("transaction"):
    context.configure(connection=transaction, **options)
    context.run_migrations()
else:  # Alembic's own command line.
    database = Database()
    with database.engine.begin() as transaction, migrating(transaction, database.name):
        context.configure(connection=transaction, **options)
        context.run_migrations()
