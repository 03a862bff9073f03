from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from retrieval import RetrievalError
from retrieval.indexes.registry import INDEXES
from retrieval.ingest import backfilling
from tests.libraries import contents, jpeg, rows

LEVELS = (40, 120, 200)


def grey(level):
    return np.full((40, 60, 3), level, np.uint8)


def held(collection):
    return [round(mean) for (mean,) in rows(collection, "SELECT mean FROM brightness ORDER BY 1")]


@pytest.fixture
def greys(collection, tmp_path, monkeypatch):
    monkeypatch.setitem(INDEXES, "brightness", "tests.indexes.toy_index:BRIGHTNESS")
    (folder := tmp_path / "greys").mkdir()
    for level in LEVELS:
        Image.fromarray(grey(level)).save(folder / f"{level}.png")
    collection.ingest(folder)
    return folder


def test_a_new_kind_is_backfilled_searched_kept_up_backed_up_and_removed(
    collection, greys, cli, new_collection, tmp_path
):
    with pytest.raises(RetrievalError, match="no index brightness"):
        collection.search(grey(110), method="brightness")
    assert "Added 3 images" in cli("reindex", "--add", "brightness")[2]
    found = collection.search(grey(110), method="brightness").results
    assert [Path(result.path).stem for result in found] == ["120", "40", "200"]

    collection.add("dark", grey(5))
    collection.remove(greys / "120.png")
    assert held(collection) == [5, 40, 200]
    assert collection.status().indexes["brightness"]

    restored = new_collection()
    assert cli("db", "backup", tmp_path / "backup")[0] == 0
    assert cli("db", "restore", tmp_path / "backup", "--collection", restored.database.name)[0] == 0
    assert restored.search(grey(0), method="brightness").results[0].path == "dark"

    assert cli("reindex", "--drop", "brightness")[0] == 0
    collection.add("light", grey(250))
    assert held(collection) == []
    assert "brightness" not in collection.status().indexes


def test_an_interrupted_backfill_is_finished_by_the_next_ingest(collection, greys, monkeypatch):
    def interrupt(images):
        raise KeyboardInterrupt

    monkeypatch.setattr(backfilling, "_BATCH", 1)
    with pytest.raises(KeyboardInterrupt):
        collection.add_index("brightness", progress=interrupt)
    assert (held(collection), collection.lacking("brightness")) == ([120], 2)
    assert not collection.status().indexes["brightness"]
    collection.ingest(greys)
    assert held(collection) == list(LEVELS)
    assert collection.status().indexes["brightness"]


def test_an_offline_file_is_added_once_it_is_back(collection, greys):
    away = (greys / "40.png").rename(greys.parent / "away.png")
    assert collection.add_index("brightness") == backfilling.Backfill(images=2, lacking=1)
    away.rename(greys / "40.png")
    collection.ingest(greys)
    assert held(collection) == list(LEVELS)


def test_regions_come_back_as_an_ingest_made_them(collection, tmp_path):
    for seed in range(3):
        (tmp_path / f"{seed}.jpg").write_bytes(jpeg(seed))
    collection.ingest(tmp_path)
    before = contents(collection)
    collection.drop_index("regions")
    assert rows(collection, "TABLE regions") == []
    assert collection.search(tmp_path / "1.jpg").results[0].match
    assert collection.add_index("regions").images == 3
    assert contents(collection) == before


@pytest.mark.parametrize(
    "change, name, message",
    [
        ("drop_index", "triangles", "cannot do without"),
        ("drop_index", "layout", "has no index layout"),
        ("add_index", "layout", "for labelled objects"),
        ("add_index", "smell", "no kind of index 'smell'"),
    ],
)
def test_what_cannot_be_added_or_dropped_is_refused(collection, change, name, message):
    collection.add("a", jpeg(0))
    with pytest.raises(RetrievalError, match=message):
        getattr(collection, change)(name)
