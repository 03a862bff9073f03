import numpy as np
import pytest
from PIL import Image

from retrieval import RetrievalError
from tests.pages import bounds, chart, faint, figure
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


def test_a_small_clone_in_a_smooth_area_is_found(collection, tmp_path):
    sky = photo(5, 360, 260) // 24 + 150
    sky[200:] = HOST[200:]
    Image.fromarray(pasted(sky[30:74, 40:84], sky, 250, 110)).save(tmp_path / "sky.png")
    collection.ingest(tmp_path / "sky.png")
    collection.find_duplicates(within=True)
    [[area]] = [group.pairs[0].evidence.areas for group in collection.duplicates(within=True)]
    places = sorted([bounds(area.query_outline), bounds(area.outline)])
    assert np.allclose(places, [(40, 30, 84, 74), (250, 110, 294, 154)], atol=8)


@pytest.mark.parametrize("patch", [PATCH[30:54, 40:64], PATCH[30:54, 63:39:-1]])
def test_a_compressed_clone_of_24_pixels_is_found(collection, tmp_path, patch):
    Image.fromarray(pasted(patch, HOST, 251, 133)).save(tmp_path / "tiny.jpg", quality=85)
    collection.ingest(tmp_path / "tiny.jpg")
    collection.find_duplicates(within=True)
    [[area]] = [group.pairs[0].evidence.areas for group in collection.duplicates(within=True)]
    places = sorted([bounds(area.query_outline), bounds(area.outline)])
    assert np.allclose(places, [(70, 50, 94, 74), (251, 133, 275, 157)], atol=7)


def test_a_lightened_clone_is_found(collection, tmp_path):
    lighter = np.minimum(PATCH, 247) + 8
    collection.ingest(save(tmp_path / "figures", forged=pasted(lighter, HOST, 220, 130)))
    collection.find_duplicates(within=True)
    assert members(collection.duplicates(within=True)) == [["forged"]]


def test_a_figure_s_print_is_no_clone_but_its_panels_may_be(collection, tmp_path):
    clean, forged = (figure(faint(1), faint(2), faint(last)) for last in (3, 1))
    charts = np.hstack([chart(), chart()])
    collection.ingest(save(tmp_path / "figures", clean=clean, forged=forged, charts=charts))
    collection.find_duplicates(within=True)
    assert members(collection.duplicates(within=True)) == [["forged"]]


def test_without_its_file_a_picture_is_searched_by_its_stored_points(collection):
    collection.add("forged", pasted(PATCH, HOST, 220, 130))
    collection.add("honest", HOST)
    collection.add("pixel", HOST[:1, :1])
    collection.find_duplicates(within=True)
    [group] = collection.duplicates(within=True)
    assert [pair.a.path for pair in group.pairs] == ["forged"]
