import shutil

import pytest

from retrieval import RetrievalError
from retrieval.store.images import delete_triangles
from tests.libraries import contents, files, library, rows


@pytest.fixture
def photos(collection, tmp_path):
    library(tmp_path / "photos" / "trip", [0, 1])
    library(tmp_path / "photos" / "trip 2", [1, 2])
    collection.ingest(tmp_path / "photos", tags={"owner": "ann"})
    return tmp_path / "photos"


def test_removing_a_folder_gives_a_collection_that_never_had_it(collection, photos, new_collection):
    removal = collection.remove(photos / "trip")
    assert (len(removal.paths), removal.images) == (2, 1)
    with new_collection() as other:
        other.ingest(photos / "trip 2", tags={"owner": "ann"})
        assert contents(collection) == contents(other)
    assert (photos / "trip" / "0.jpg").exists()


def test_removing_an_id_takes_all_its_files(collection, photos):
    collection.remove(ids=[2])
    assert set(files(collection, photos)) == {"trip/0.jpg", "trip 2/2.jpg"}


def test_one_slip_or_a_dry_run_removes_nothing(collection, photos):
    before = contents(collection)
    for slip in {"paths": [photos, "elsewhere"]}, {"paths": ""}, {"ids": [1, 10**20]}:
        with pytest.raises(RetrievalError, match="nothing was removed"):
            collection.remove(**slip)
    assert collection.remove(photos, dry_run=True).images == 3
    assert contents(collection) == before


def test_removal_does_not_scan_signatures(photos, connection):
    scans = "SELECT pg_stat_get_xact_numscans('signatures'::regclass)"
    with connection.transaction(force_rollback=True):
        before = connection.execute(scans).fetchall()
        delete_triangles(connection, [1, 2])
        assert connection.execute(scans).fetchall() == before


def test_prune_drops_deleted_files_and_their_failures(collection, photos):
    (photos / "trip" / "bad.jpg").touch()
    collection.ingest(photos)
    shutil.rmtree(photos / "trip")
    assert collection.prune(photos / "trip 2").paths == []
    assert collection.prune(dry_run=True) == collection.prune()
    assert set(files(collection, photos)) == {"trip 2/1.jpg", "trip 2/2.jpg"}
    assert (collection.status().images, collection.status().failures) == (2, {})


@pytest.mark.parametrize("leftover", [None, "", "NOT MOUNTED"])
def test_a_root_that_is_gone_or_empty_is_kept(collection, photos, leftover):
    shutil.rmtree(photos)
    if leftover is not None:
        (photos / leftover).mkdir(parents=True)
        collection.ingest(photos)
    for paths in (), photos / "trip":
        removal = collection.prune(paths)
        assert (removal.paths, removal.offline) == ([], [str(photos)])
    assert collection.status().offline == [str(photos)]


def test_a_linked_disk_inside_a_root_is_a_root_too(collection, photos, tmp_path):
    (photos / "disk").symlink_to(library(tmp_path / "disk", [5]))
    collection.ingest(photos)
    shutil.rmtree(tmp_path / "disk")
    assert collection.prune().offline == [str(photos / "disk")]
    assert "disk/5.jpg" in files(collection, photos)


def test_a_file_copied_one_night_and_deleted_the_next_keeps_its_tags(collection, photos):
    shutil.copy(photos / "trip" / "0.jpg", photos / "best.jpg")
    collection.ingest(photos)
    (photos / "trip" / "0.jpg").unlink()
    assert collection.search(photos / "best.jpg").results[0].path == str(photos / "best.jpg")
    collection.prune()
    assert files(collection, photos)["best.jpg"] == (1, {"owner": "ann"})


@pytest.mark.parametrize("target", ["née", "photos/trip"])
def test_a_moved_root_needs_no_reading(collection, photos, tmp_path, target, monkeypatch):
    before, target = files(collection, photos), tmp_path / target
    away = photos.rename(tmp_path / "away")
    target.parent.mkdir(exist_ok=True)
    away.rename(target)
    assert collection.move(photos, target) == 4
    assert files(collection, target) == before
    monkeypatch.delattr("retrieval.ingest.pipeline.read_file")
    assert collection.ingest(target).unchanged == 4
    assert collection.status().offline == []


def test_moving_onto_ingested_copies_merges_them(collection, photos, tmp_path):
    copy = shutil.copytree(photos, tmp_path / "copy")
    collection.ingest(copy, tags={"disk": "new"})
    collection.move(photos, copy)
    assert files(collection, copy)["trip/0.jpg"] == (1, {"owner": "ann", "disk": "new"})
    assert rows(collection, "SELECT path FROM roots") == [(str(copy),)]


def test_moving_to_the_wrong_folder_is_refused(collection, photos, tmp_path):
    with pytest.raises(RetrievalError, match="none of the files"):
        collection.move(photos, library(tmp_path / "other", [8]))
