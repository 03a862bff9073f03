import numpy as np
import pytest

from retrieval import RetrievalError


@pytest.mark.parametrize("ids", [1, np.int64(1), [1], np.array([1])])
def test_ids_may_come_from_numpy_and_one_needs_no_list(album_collection, ids):
    [answer] = album_collection.search_many(ids)
    assert (answer.query, answer.results[0].id) == ("id 1", 1)


def test_one_path_is_not_a_list_of_letters(album, album_collection):
    [answer] = album_collection.search_many(str(album.query))
    assert answer.status == "match"


def test_what_is_no_query_is_refused(album_collection):
    with pytest.raises(RetrievalError, match="a query is a path"):
        album_collection.search(None)
