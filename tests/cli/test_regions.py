import json
import shutil

import pytest
from PIL import Image

from tests.libraries import contents, rows
from tests.scenes import scene


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)
    return path


@pytest.fixture
def sorted_pictures(cli, tmp_path):
    """Three views of each of three scenes, in a folder for each scene."""
    for seed, name in enumerate(["cats", "dogs", "owls"]):
        for shift in 0, 4, 8:
            save(scene(seed, shift), tmp_path / "sorted" / name / f"{shift}.png")
    cli("ingest", tmp_path / "sorted", "--detail", "low")
    return tmp_path / "sorted"


def test_folders_are_labels(cli, sorted_pictures, tmp_path):
    query = save(scene(1, 6), tmp_path / "new.png")
    status, out, _ = cli("annotate", query, "--format", "jsonl")
    record = json.loads(out)
    best = record["suggestions"][0]
    assert (status, record["label"], best["votes"], best["share"]) == (0, "dogs", 3, 0.803)
    assert sorted(best["neighbours"]) == sorted(map(str, sorted_pictures.glob("dogs/*")))
    assert cli("annotate", query)[1].splitlines()[1].split()[-4:-1] == ["dogs", "3", "0.803"]


def test_only_pictures_with_the_key_vote(cli, collection, sorted_pictures):
    collection.ingest(sorted_pictures / "owls" / "0.png", tags={"kind": ["bird", 7]})
    [annotation] = collection.annotate(scene(0), "Kind", neighbours=1)
    assert [(each.label, each.share) for each in annotation.suggestions] == [("bird", 1), ("7", 1)]
    status, out, err = cli("annotate", sorted_pictures / "cats", "--key", "colour")
    assert (status, out) == (1, "")
    assert "colour" in err


def test_a_stored_picture_does_not_vote_for_itself(cli, collection, sorted_pictures):
    unsorted = save(scene(2, 2), sorted_pictures / "inbox" / "new.png")
    cli("ingest", unsorted)
    [annotation] = collection.annotate(unsorted, neighbours=1)
    assert annotation.label == "owls"


def test_bad_input_is_named_and_stops_no_other_query(cli, sorted_pictures):
    good = sorted_pictures / "cats" / "0.png"
    status, out, err = cli("annotate", "missing.jpg", good)
    assert (status, "cats" in out, "missing.jpg" in err) == (2, True, True)
    for option, value in ("--key", "a=b"), ("--neighbours", 0):
        status, _, err = cli("annotate", good, option, value)
        assert (status, option in err) == (2, True)


def test_training_relabels_without_the_files(cli, collection, sorted_pictures):
    collection.search(scene(1), method="sgmd")
    before = contents(collection)
    shutil.rmtree(sorted_pictures)
    assert cli("train-blobs", "--size", 12)[0] == 0
    assert rows(collection, "SELECT count(*) FROM blobs") == [(12,)]
    assert rows(collection, "SELECT max(blob) FROM regions") == [(11,)]
    assert contents(collection)["region_edges"] == before["region_edges"]
    best = collection.search(scene(1), method="sgmd").results[0]
    assert (best.score, best.path) == (0, str(sorted_pictures / "dogs" / "0.png"))


@pytest.mark.parametrize("size", [0, 10**12])
def test_an_impossible_size_changes_nothing(cli, collection, sorted_pictures, size):
    before = contents(collection)
    status, _, err = cli("train-blobs", "--size", size)
    assert (status, len(err.splitlines())) == (2, 1)
    assert contents(collection) == before
