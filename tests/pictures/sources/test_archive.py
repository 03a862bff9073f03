import zipfile
from functools import partial

import pytest

from retrieval.pictures.reading import hash_of
from retrieval.pictures.sources import contents, kinds
from retrieval.pictures.sources.records import Cause
from tests.documents import pdf_image, pdf_of, photo, read, saved, shows, tar_of, video_of, zip_of

A, B = saved(photo(1), "JPEG"), saved(photo(2), "PNG")
PACKERS = [partial(zip_of, compression=method) for method in (0, 8, 12, 14)]
PACKERS += [partial(tar_of, compression=method) for method in ("", "gz", "bz2", "xz")]


def places(found):
    return [str(each.position) for each in found]


@pytest.mark.parametrize("pack", PACKERS)
def test_members_are_the_same_images_as_on_disk(pack):
    junk = {"__MACOSX/a.jpg": A, "x/._a.jpg": A, "docProps/thumbnail.jpeg": A, "a.txt": b"words"}
    pictures, problems = read(pack({"wow!/é.jpg": A, **junk, "no suffix": B}))
    assert (places(pictures), problems) == (["wow!/é.jpg", "no suffix"], [])
    assert [picture.hash for picture in pictures] == [hash_of(A), hash_of(B)]
    assert shows(pictures[1], photo(2))


@pytest.mark.parametrize("in_memory", [0, 1 << 20])
def test_anything_may_lie_in_an_archive(in_memory, monkeypatch):
    monkeypatch.setattr(contents, "_MOST_KEPT_IN_MEMORY", in_memory)
    scan = pdf_of(["600 0 0 800 0 0 cm /X3 Do"], [pdf_image(A)])
    inner = {"r.docx": zip_of({"word/media/image1.png": B}), "v.mp4": video_of([photo(3)] * 3)}
    pictures, problems = read(tar_of({"in.zip": zip_of(inner), "s.pdf": scan}, "gz"))
    assert not problems
    assert places(pictures) == [
        "in.zip!/r.docx!/word/media/image1.png",
        "in.zip!/v.mp4, at 0:00",
        "s.pdf, page 1, image 1",
    ]


def test_repeated_and_undecodable_names_are_distinct_text():
    pictures, _ = read(tar_of([("a.jpg", A), ("a.jpg", B), ("\udce9.jpg", A)]))
    assert places(pictures) == ["a.jpg", "(2) a.jpg", "\\xe9.jpg"]


def test_a_bad_member_does_not_lose_the_rest():
    members = {"locked.jpg": A, "torn.png": B, "bad.pdf": b"%PDF-1.4", "c.emf": b"x", "good.jpg": A}
    data = bytearray(zip_of(members, zipfile.ZIP_STORED))
    data[data.index(b"PK\1\2") + 8] |= 1
    data[data.index(B) + 600] ^= 1
    pictures, problems = read(bytes(data))
    assert places(pictures) == ["good.jpg"]
    assert [(each.position.member, each.cause, each.kind) for each in problems] == [
        ("locked.jpg", Cause.ENCRYPTED, kinds.PICTURE),
        ("torn.png", Cause.DAMAGED, kinds.PICTURE),
        ("bad.pdf", Cause.DAMAGED, kinds.PDF),
        ("c.emf", Cause.UNSUPPORTED, kinds.DRAWING),
    ]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.docx", b"\xd0\xcf\x11\xe0" + bytes(600), Cause.ENCRYPTED),
        ("a.epub", zip_of({"META-INF/encryption.xml": "<a/>", "a.jpg": A[::-1]}), Cause.ENCRYPTED),
        ("a.zip", zip_of({"a.jpg": A})[:-30], Cause.DAMAGED),
        ("a.zip", b"", Cause.DAMAGED),
        ("a.tgz", b"words" * 200, Cause.DAMAGED),
        ("a.cbz", b"Rar!\x1a\x07\0", Cause.UNSUPPORTED),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_archive_is_named(name, data, cause):
    pictures, [problem] = read(data, name)
    assert (pictures, problem.cause) == ([], cause)


@pytest.mark.parametrize("kept", [0, 100, None])
def test_a_tar_that_is_cut_or_damaged_at_a_header_is_named(kept):
    data = tar_of({"a.jpg": A, "b.png": B})
    header = data.index(b"b.png")
    pictures, [problem] = read(
        data.replace(b"b.png", b"c.png") if kept is None else data[: header + kept]
    )
    assert (places(pictures), problem.cause) == (["a.jpg"], Cause.DAMAGED)


def test_a_link_in_a_zip_is_no_picture():
    link = zipfile.ZipInfo("link.jpg")
    link.external_attr = 0o120777 << 16
    pictures, problems = read(zip_of({"a.jpg": A, link: b"a.jpg"}))
    assert (places(pictures), problems) == (["a.jpg"], [])


@pytest.mark.parametrize("compression", ["", "gz"])
def test_a_truncated_tar_keeps_its_whole_members(compression):
    data = tar_of({"a.jpg": A, "b.bmp": saved(photo(2, (400, 300)), "BMP")}, compression)
    pictures, problems = read(data[: len(data) // 2])
    assert places(pictures) == ["a.jpg"]
    assert {problem.cause for problem in problems} == {Cause.DAMAGED}
