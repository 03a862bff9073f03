import shutil
import uuid

import numpy as np
import psycopg
import pytest

from retrieval.store import schema
from tests.reuse import photo, resized, save
from tests.scenes import BLUE, GREEN, canvas


@pytest.fixture(scope="session")
def album(new_collection, tmp_path_factory):
    """Searched for duplicates, and only to be read. Image 1 is `a_original`."""
    folder, original = tmp_path_factory.mktemp("album"), photo(1)
    field = np.vstack([canvas(BLUE, height=90), canvas(GREEN, height=90)])
    train = save(folder / "train", a_original=original, b_other=photo(2), c_field=field)
    save(train, d_small=resized(original, 0.8))
    test = save(folder / "test", e_crop=original[40:170, 230:60:-1], f_other=photo(2), g=photo(3))
    with new_collection('an "album"') as album:
        album.ingest(train, tags={"split": "train"})
        album.ingest(test, tags={"split": "test"})
        album.find_duplicates()
        yield album


@pytest.fixture
def new_role(db):
    """Makes roles that can log in and do nothing else, and drops them with all that they own."""
    made = []
    with psycopg.connect(db, autocommit=True) as admin:

        def make():
            made.append(f"role_{uuid.uuid4().hex[:12]}")
            admin.execute(f"CREATE ROLE {made[-1]} LOGIN")
            return made[-1]

        yield make
        for role in made:
            admin.execute(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")


@pytest.fixture
def become_the_next_release(monkeypatch, tmp_path):
    """Once called, the program has one more migration, which adds `images.area` and a table."""

    def become():
        folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
        last, revision = schema.head(), f"{int(schema.head()) + 1:04}"
        (folder / f"versions/{revision}_area.py").write_text(
            f"from alembic import op\nrevision, down_revision = {revision!r}, {last!r}\n"
            "def upgrade():\n"
            "    op.execute('CREATE TABLE additions ()')\n"
            "    op.execute('ALTER TABLE images ADD area integer')\n"
            "    op.execute('UPDATE images SET area = width * height')\n"
        )
        monkeypatch.setattr(schema, "MIGRATIONS", folder)
        schema.head.cache_clear()

    yield become
    schema.head.cache_clear()
