import numpy as np
import pytest

from retrieval import RetrievalError
from tests.reuse import members, pairs, pasted, photo, save

HOST = photo(4, 360, 260)
PATCH = HOST[20:120, 30:140]


@pytest.mark.parametrize(
    "patch",
    [PATCH, PATCH[:, ::-1], np.rot90(PATCH), np.rot90(PATCH, 2)],
    ids=["moved", "mirrored", "turned", "upside down"],
)
def test_a_cloned_area_is_listed_once_with_both_places(collection, tmp_path, patch):
    collection.ingest(save(tmp_path / "figures", honest=HOST, forged=pasted(patch, HOST, 220, 130)))
    assert collection.find_duplicates(within=True) == 2
    [group] = collection.duplicates(within=True)
    [pair] = group.pairs
    assert members([group]) == [["forged"]]
    assert not pair.identical
    assert pair.evidence.mirrored == np.array_equal(patch, PATCH[:, ::-1])

    x, y, width, height = pair.region
    centres = sorted([(x + width / 2, y + height / 2), tuple(np.mean(pair.evidence.outline, 0))])
    assert np.allclose(centres, [(85, 70), (272, 182)], atol=15)


def test_clones_are_kept_apart_from_pairs_and_can_be_dismissed(collection, tmp_path):
    folder = save(tmp_path / "figures", forged=pasted(PATCH, HOST, 220, 130))
    collection.ingest(folder)
    collection.find_duplicates(within=True)
    assert pairs(collection.duplicates()) == {}
    assert collection.find_duplicates(within=True) == 0
    collection.dismiss(folder / "forged.jpg", folder / "forged.jpg")
    collection.reindex(detail="high")
    collection.find_duplicates(within=True)
    assert pairs(collection.duplicates(within=True)) == {}


def test_a_symmetrical_picture_is_no_clone(collection, tmp_path):
    collection.ingest(save(tmp_path / "figures", moth=np.hstack([PATCH, PATCH[:, ::-1]])))
    collection.find_duplicates(within=True)
    assert not collection.duplicates(within=True)


def test_within_takes_no_second_subset(collection):
    with pytest.raises(RetrievalError, match=r"^within "):
        collection.find_duplicates(within=True, against="split=test")
