"""Paths and names as users type them, against those that are stored."""

import json
import shutil
from unicodedata import normalize

import pytest

from retrieval import RetrievalError
from tests.libraries import files, jpeg, library

COMPOSED, DECOMPOSED = normalize("NFC", "Été"), normalize("NFD", "Été")
BOTH_WAYS = pytest.mark.parametrize(
    ("stored", "typed"), [(DECOMPOSED, COMPOSED), (COMPOSED, DECOMPOSED)], ids=["nfd", "nfc"]
)


@BOTH_WAYS
def test_a_folder_is_found_however_its_accents_are_typed(collection, tmp_path, stored, typed):
    home = tmp_path / typed  # So that the stored path mixes the two forms.
    folder = library(home / stored, [0])
    collection.ingest([folder, library(home / f"{stored}s", [1])])
    shutil.rmtree(folder)
    assert collection.search(jpeg(0), under=home / typed).results
    assert not collection.search(jpeg(1), under=home / typed).results
    assert collection.remove([home / typed]).paths == [str(folder / "0.jpg")]


@BOTH_WAYS
def test_a_folder_is_excluded_however_its_accents_are_typed(collection, tmp_path, stored, typed):
    library(tmp_path / stored, [0]), library(tmp_path, [1])
    collection.ingest(tmp_path, exclude=[typed])
    assert list(files(collection, tmp_path)) == ["1.jpg"]


def test_of_two_folders_that_look_alike_both_are_searched_and_one_is_removed(collection):
    for name in COMPOSED, DECOMPOSED:
        collection.add(f"/{name}/0.jpg", jpeg(0))
    assert len(collection.search(jpeg(0), under=f"/{COMPOSED}").results[0].paths) == 2
    assert collection.remove([f"/{COMPOSED}"]).paths == [f"/{COMPOSED}/0.jpg"]


def test_a_pair_is_dismissed_however_its_accents_are_typed(collection):
    for name in "a", "b":
        collection.add(f"/{DECOMPOSED}/{name}", jpeg(0))
    collection.dismiss(f"/{COMPOSED}/a", f"/{COMPOSED}/b")
    assert len(collection.duplicates(dismissed=True)) == 1


def test_under_finds_names_that_are_not_paths(cli, collection):
    for name in "s3://b/test/0.jpg", "s3://b/train/0.jpg", "s3://b/testing/0.jpg":
        collection.add(name, jpeg(0))
    assert collection.search(1, under="s3://b/test/").results[0].paths == ["s3://b/test/0.jpg"]
    _, out, _ = cli("search", "--id=1", "--under=s3://b/test", "--format=paths")
    assert out == "s3://b/test/0.jpg\n"
    sides = "--under=s3://b/test", "--against-under=s3://b/train"
    pair = json.loads(cli("duplicates", *sides, "--format=jsonl")[1])
    assert (pair["a"], pair["b"]) == ("s3://b/test/0.jpg", "s3://b/train/0.jpg")
    with pytest.raises(RetrievalError, match="name is empty"):
        collection.search(1, under="")
    with pytest.raises(RetrievalError, match="NUL"):
        collection.search(1, under="a\0")
