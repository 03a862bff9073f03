"""A collection in figures."""

import os
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Table, func, select, text

from retrieval.settings import IndexSettings
from retrieval.store.citus.shards import size_on_workers
from retrieval.store.database import Database
from retrieval.store.files.roots import Roots
from retrieval.store.indexes import incomplete_indexes
from retrieval.store.recipe import load_recipe
from retrieval.store.statements import statement
from retrieval.store.tables.core import failures, files, images
from retrieval.store.tables.triangles import image_keypoints, signatures

# Counting more rows than this would keep the user waiting.
_MOST_IMAGES_FOR_AN_EXACT_COUNT = 5000


@dataclass(frozen=True)
class CollectionStatus:
    database: str
    collection: str
    images: int
    files: int
    signatures: int
    """PostgreSQL's estimate, in a collection of more than 5,000 images."""
    bytes: int
    settings: IndexSettings
    indexes: dict[str, bool]
    """Whether each of the collection's indexes holds every image."""
    built_at: datetime
    outdated: int
    """Images that a reindex could not read again."""
    offline: list[str]
    """Ingested folders that now have none of their files."""
    failures: dict[str, str]
    """The reason for each path that could not be indexed."""

    def to_dict(self) -> dict[str, Any]:
        failed = [{"path": path, "reason": reason} for path, reason in self.failures.items()]
        return asdict(self) | {"failures": failed}


def status(database: Database) -> CollectionStatus:
    with database.connection() as connection:
        recipe = load_recipe(connection)
        incomplete = incomplete_indexes(connection)
        offline = Roots(connection).offline()
        remote_bytes, remote_rows = size_on_workers(connection)
    engine = database.engine.execution_options(isolation_level="REPEATABLE READ")
    with database.plain_errors(), engine.connect() as snapshot:

        def count(table: Table, *conditions: ColumnElement[bool]) -> int:
            return snapshot.execute(
                select(func.count()).select_from(table).where(*conditions)
            ).scalar_one()

        image_count = count(images)
        size, estimate = snapshot.execute(text(statement("admin/collection_size"))).one()
        size, estimate = size + remote_bytes, remote_rows or estimate
        is_large = image_count > _MOST_IMAGES_FOR_AN_EXACT_COUNT and estimate > 0
        failed = select(failures.c.location, failures.c.reason).where(~failures.c.is_empty)
        failed = failed.order_by(failures.c.location)
        return CollectionStatus(
            database=database.place,
            collection=database.name,
            images=image_count,
            files=count(files, files.c.part == 0),
            signatures=estimate if is_large else count(signatures),
            bytes=size,
            settings=recipe.settings,
            indexes={name: name not in incomplete for name in sorted(recipe.indexes)},
            built_at=recipe.built_at,
            outdated=count(image_keypoints, image_keypoints.c.outdated),
            offline=list(map(os.fsdecode, offline)),
            failures={os.fsdecode(path): reason for path, reason in snapshot.execute(failed)},
        )
