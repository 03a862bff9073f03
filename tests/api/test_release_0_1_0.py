"""The Python calls in the manual of 0.1.0, which must keep working."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from retrieval import Collection, RetrievalError, compare
from retrieval.evaluation.evaluating import evaluate


def test_searching_and_comparing(album, album_collection):
    photos = album_collection
    answer = photos.search(str(album.query), top=3, where="scene=harbour")
    assert (answer.query, answer.status, answer.message) == (str(album.query), "match", None)
    assert answer.to_dict()["results"][0]["path"] == answer.results[0].path
    result = next(each for each in answer.results if each.paths == [str(album.source)])
    assert result.match and result.score > 0 and result.metadata["scene"] == "harbour"
    assert result.evidence.relation == "inside" and result.evidence.points.shape[1] == 4
    assert np.allclose(result.evidence.outline, album.outline, atol=10)

    pixels = np.asarray(Image.open(album.query))
    answers = photos.search_many(
        [album.query.read_bytes(), pixels, result.id, "missing.jpg"],
        jobs=1,
        method="triangles",
        candidates=True,
        region=(0, 0, 400, 280),
        under=album.folder,
        relations=(),
        angle_tolerance=12,
        orientation_tolerance=24,
    )
    # That box of the stored picture is sky, which the changelog says is no longer a match.
    assert [each.status for each in answers] == ["match", "match", "too_little_detail", "error"]
    assert photos.search(pixels, method="regions").results[0].details
    assert next(photos.annotate([album.source], "scene")).label == "harbour"
    found = compare(str(album.query), str(album.source), region=(0, 0, 400, 280))
    assert found.match and found.status == "match" and found.evidence.mirrored
    with pytest.raises(RetrievalError):
        photos.search("missing.jpg")


def test_duplicates_and_sql(album_collection):
    photos = album_collection
    scope = {"where": (), "under": None, "against": (), "against_under": None, "within": False}
    assert photos.find_duplicates(**scope) == 0
    a, b = (each.path for each in photos.duplicates(relations="same", **scope)[0].members[:2])
    photos.dismiss(a, b)
    assert len(photos.duplicates(dismissed=True)) == 1
    photos.dismiss(a, b, undo=True)
    assert len(pd.read_sql("SELECT relation FROM reuses", photos.database.engine)) > 0
    with photos.connection() as connection:
        assert connection.execute("SELECT count(*) FROM images").fetchone()[0] > 0


def test_upkeep_and_evaluation(db, album, collection, tmp_path):
    folder = tmp_path / "classes"
    for number, file in enumerate(sorted(album.folder.glob("*/*-[12].jpg"))[:4]):
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        Image.open(file).reduce(4).save(folder / file.parent.name / f"{number}.jpg")
    with Collection(db, collection.database.name) as photos:
        report = photos.ingest(str(folder), tags={"source": "wire"}, exclude="*.gif")
        assert (report.added, report.failed) == (4, {})
        assert (
            photos.add("s3://bucket/cover.jpg", album.query.read_bytes(), tags={"issue": 12}) == 5
        )
        assert photos.remove("s3://bucket/cover.jpg").images == 1
        assert photos.prune(dry_run=True).paths == []
        moved = folder.rename(tmp_path / "moved")
        assert photos.move(folder, moved) == photos.reindex().images == photos.status().images == 4
        assert photos.train_blobs(4) == 4
    scores = evaluate(str(moved), ["bof", "tsr5d"], ingest_options={"words": 20}, db=db)
    assert [each.method for each in scores] == ["bof", "tsr5d"]
    assert all(0 <= each.map <= 1 and 0 <= each.accuracy <= 1 for each in scores)
