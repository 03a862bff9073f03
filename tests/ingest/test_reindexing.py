import pytest

from retrieval.ingest import pipeline, reindexing
from tests.libraries import contents, jpeg, library, rows


@pytest.fixture
def photos(collection, tmp_path):
    photos = library(tmp_path / "photos", range(3))
    collection.ingest(photos, detail="low")
    return photos


@pytest.fixture
def fresh(new_collection, photos):
    """What an ingest at normal detail would hold now."""

    def ingest():
        with new_collection() as other:
            other.ingest(photos)
            return contents(other)

    return ingest


def test_equals_an_ingest_with_the_new_settings_and_keeps_views(collection, fresh):
    rows(collection, "CREATE VIEW mine AS SELECT count(*) FROM signatures")
    assert collection.reindex(detail="normal").images == 3
    assert contents(collection) == fresh()
    assert rows(collection, "TABLE mine") == [(collection.status().signatures,)]


def test_offline_and_changed_files_stay_searchable_and_catch_up_later(collection, photos, fresh):
    away = (photos / "0.jpg").rename(photos.parent / "away.jpg")
    (photos / "1.jpg").write_bytes(jpeg(9))
    assert collection.reindex(detail="normal").outdated == collection.status().outdated == 2
    assert [collection.search(jpeg(n)).results[0].id for n in range(3)] == [1, 2, 3]
    away.rename(photos / "0.jpg")
    library(photos, [1])
    assert collection.reindex().outdated == 0
    assert contents(collection)["signatures"] == fresh()["signatures"]


def test_the_next_reindex_reuses_the_room_of_the_old_keypoints(collection, photos):
    size = "SELECT pg_table_size('image_keypoints')"
    collection.ingest(library(photos, range(20)))
    [(first,)] = rows(collection, size)
    for _ in range(3):
        collection.reindex()
    assert rows(collection, size) < [(2.5 * first,)]


def test_a_new_vocabulary_needs_no_files(collection, photos):
    before = contents(collection)
    collection.search(jpeg(0))
    photos.rename(photos.parent / "away")
    assert collection.reindex(words=32).outdated == 0
    assert contents(collection)["signatures"] != before["signatures"]
    assert collection.search(jpeg(1)).results[0].id == 2


def test_searches_work_during_it_and_an_interruption_changes_nothing(
    collection, photos, monkeypatch
):
    before, found = contents(collection), []
    monkeypatch.setattr(reindexing, "BATCH_ROWS", 1)

    def search_then_stop(_):
        found.append(collection.search(jpeg(0)).results[0].id)
        if len(found) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        collection.reindex(detail="normal", words=32, progress=search_then_stop)
    assert found == [1, 1]
    assert (contents(collection), collection.status().settings.detail) == (before, "low")


def test_an_ingest_that_it_overtakes_describes_its_files_again(
    collection, photos, fresh, monkeypatch
):
    write_batch = pipeline.write_batch

    def reindex_first(*arguments):
        monkeypatch.setattr(pipeline, "write_batch", write_batch)
        collection.reindex(detail="normal")
        return write_batch(*arguments)

    monkeypatch.setattr(pipeline, "write_batch", reindex_first)
    assert collection.ingest(library(photos, [5])).added == 1
    assert contents(collection) == fresh()
