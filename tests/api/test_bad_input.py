"""Arguments that a program can get wrong are refused in the product's own words."""

import io

import pytest
from PIL import Image

from retrieval import RetrievalError
from tests.libraries import jpeg, pixels


@pytest.fixture(scope="module")
def one(new_collection):
    (collection := new_collection()).add("one", pixels(1))
    return collection


@pytest.mark.parametrize("id", [2**31, 2**70, -(2**70)])
def test_an_id_of_any_size_is_only_unknown(one, id):
    for call in one.show, one.original, one.image, one.search, lambda id: one.remove(ids=[id]):
        with pytest.raises(RetrievalError, match="no such image"):
            call(id)
    with pytest.raises(RetrievalError, match="not a pair"):
        one.evidence(1, id)
    assert len(list(one.images(after=id))) == (id < 0)


def test_a_damaged_image_or_a_closed_file_fails_only_its_own_query(one):
    damaged = Image.open(io.BytesIO(jpeg(1)[:1000]))
    (closed := io.BytesIO(jpeg(1))).close()
    answers = list(one.search_many([damaged, closed, pixels(1)]))
    assert [answer.status for answer in answers] == ["error", "error", "match"]
    assert "cannot be loaded" in answers[0].message and "closed file" in answers[1].message
