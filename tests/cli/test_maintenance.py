import json
import shutil
import subprocess
import sys

import pytest

from tests.libraries import files, library

HEAVY = {"alembic", "cv2", "numba", "scipy", "sklearn", "sqlalchemy"}


@pytest.fixture
def photos(tmp_path):
    return library(tmp_path / "photos", range(2))


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "retrieval", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_loads_no_library():
    assert not imported_by("--help") & (HEAVY | {"numpy", "psycopg", "PIL"})


def test_an_ingest_with_nothing_to_do_loads_little(cli, photos):
    cli("ingest", photos)
    assert not imported_by("ingest", photos) & HEAVY


def test_ingest_names_what_it_skips_and_strict_fails_on_it(cli, photos):
    (photos / "\x1b[2J.jpg").touch()
    status, out, err = cli("ingest", photos)
    assert (status, out) == (0, "")
    assert r"\x1b[2J.jpg: the file is empty" in err and "2 added, 1 skipped" in err
    assert cli("ingest", photos, "--strict")[0] == 2
    assert "the file is empty" in cli("status")[1]
    state = json.loads(cli("status", "--format", "jsonl")[1])
    assert (state["images"], state["failures"][0]["path"]) == (2, str(photos / "\x1b[2J.jpg"))


def test_a_missing_path_fails_the_command_but_not_the_other_paths(cli, photos):
    assert cli("ingest", "absent") == (2, "", "retrieval: absent: no such file or folder\n")
    status, out, _ = cli("ingest", "absent", photos, "--format", "jsonl")
    assert (status, json.loads(out)["added"]) == (2, 2)


def test_a_slip_in_the_arguments_gets_one_line(cli, photos):
    status, _, err = cli("ingest", photos, "--detail", "finest")
    assert status == 2 and "--detail" in err and err.count("\n") == 1


def test_tags_and_exclusions(cli, collection, photos):
    cli("ingest", photos, "--exclude", "1.*", *["--tag=a=b=c", "--tag=Who=ann", "--tag=who=bo"])
    assert files(collection, photos) == {"0.jpg": (1, {"a": "b=c", "who": ["ann", "bo"]})}
    assert cli("ingest", photos, "--tag", "a") == (2, "", "retrieval: --tag 'a': write KEY=VALUE\n")


def test_prune_lists_what_goes_and_refuses_a_missing_root(cli, photos):
    cli("ingest", photos)
    (photos / "0.jpg").unlink()
    status, out, err = cli("prune", "--dry-run")
    assert (status, out) == (0, f"{photos}/0.jpg\n") and "Would remove 1 file" in err
    shutil.rmtree(photos)
    status, out, err = cli("prune")
    assert (status, out) == (2, "") and f"{photos} is gone" in err
    assert "Removed 2 files and 2 images" in cli("remove", photos)[2]


def test_move_and_reindex(cli, photos, tmp_path):
    cli("ingest", photos)
    assert cli("move", photos, photos.rename(tmp_path / "new"))[0] == 0
    assert cli("reindex", "--detail", "low") == (0, "", "Reindexed 2 images.\n")
