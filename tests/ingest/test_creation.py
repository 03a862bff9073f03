import pytest

from retrieval import RetrievalError
from tests.libraries import contents, library, rows


def test_later_ingests_keep_the_collections_points_words_and_selection(collection, tmp_path):
    collection.ingest(library(tmp_path, [0, 1]), extractor="harris", words=20, selection="all:10")
    collection.ingest(library(tmp_path, [2]))
    assert rows(collection, "SELECT count(*) FROM signatures GROUP BY image_id") == [(120,)] * 3
    for option in {"extractor": "hessian"}, {"words": 30}, {"selection": "best"}:
        with pytest.raises(RetrievalError, match="the collection was made with"):
            collection.ingest(tmp_path, **option)


def test_reindex_changes_only_what_it_is_told(collection, new_collection, tmp_path):
    collection.ingest(library(tmp_path, [0, 1]), selection="sl:3x")
    collection.reindex(selection="best")
    fresh = new_collection()
    fresh.ingest(tmp_path)
    assert contents(collection)["signatures"] == contents(fresh)["signatures"]
    collection.reindex(selection="geo:9.0px")
    collection.reindex(detail="low")
    assert collection.status().settings.selection == "geo:9px"


def test_a_selection_that_explodes_changes_nothing(collection, tmp_path):
    with pytest.raises(RetrievalError, match="would make"):
        collection.ingest(library(tmp_path, [0]), selection="all")
    collection.ingest(tmp_path)
    before = contents(collection)
    with pytest.raises(RetrievalError, match="would make"):
        collection.reindex(selection="all")
    assert contents(collection) == before


def test_a_later_picture_that_explodes_is_skipped_with_its_count(collection, tmp_path):
    collection.ingest(tmp_path, selection="all")
    [reason] = collection.ingest(library(tmp_path, [0])).failed.values()
    assert reason.startswith("selection='all' would make")


def test_too_few_points_for_the_words_are_refused(collection, tmp_path):
    with pytest.raises(RetrievalError, match="too few to train 5000 words"):
        collection.ingest(library(tmp_path, [0]), words=5000)
