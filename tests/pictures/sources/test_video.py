from fractions import Fraction

import pytest
from PIL import Image, ImageFilter, ImageOps

from retrieval.pictures.sources.records import Cause
from tests.documents import photo, read, shows, video_of

SHOTS = [photo(seed) for seed in range(3)]


@pytest.mark.parametrize(
    ("format", "codec"),
    [
        ("mp4", "libx264"),
        ("mpegts", "libx264"),
        ("matroska", "libx264"),
        ("avi", "mpeg4"),
        ("mpeg", "mpeg2video"),
    ],
)
def test_a_still_shot_is_one_frame_however_long(format, codec):
    black = Image.new("RGB", SHOTS[0].size)
    images = [SHOTS[0]] * 100 + [SHOTS[1]] * 15 + [black] * 25 + [SHOTS[2]] * 25
    pictures, problems = read(video_of(images, format, codec))
    assert not problems
    assert all(shows(*pair, tolerance=8) for pair in zip(pictures, SHOTS, strict=True))
    assert [each.position.seconds for each in pictures] == pytest.approx([0, 4, 5.6], abs=0.3)
    assert pictures[0].span == pytest.approx((0, 4), abs=0.3)


def test_a_pan_gives_about_a_frame_a_second():
    wide = photo(1, (480, 120))
    pictures, _ = read(video_of([wide.crop((x, 0, x + 160, 120)) for x in range(0, 300, 2)]))
    assert 5 <= len(pictures) <= 7


def test_a_changing_viewpoint_gives_more_frames_than_a_pan():
    wide = photo(1, (480, 120))

    def strips_at_several_depths(x):
        frame = Image.new("RGB", (160, 120))
        for strip, speed in enumerate((2, -2, 1, -1)):
            left, top = 160 + speed * x, 30 * strip
            frame.paste(wide.crop((left, top, left + 160, top + 30)), (0, top))
        return frame

    pictures, _ = read(video_of([strips_at_several_depths(x) for x in range(75)]))
    assert len(pictures) >= 6


def test_the_sharpest_frame_is_kept():
    blurred = SHOTS[0].filter(ImageFilter.GaussianBlur(2.5))
    [picture], _ = read(video_of([blurred] * 8 + [SHOTS[0]] * 8 + [blurred] * 8))
    assert shows(picture, SHOTS[0], tolerance=8) and picture.position.seconds > 0.3


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_mirrored_video_is_shown_as_a_player_shows_it(degrees):
    def prepare(stream):
        stream.set_display_rotation(degrees, hflip=True)

    [picture], _ = read(video_of([SHOTS[0]] * 3, prepare=prepare))
    assert shows(picture, ImageOps.mirror(SHOTS[0].rotate(degrees, expand=True)), tolerance=8)


def test_rotation_and_pixel_aspect_are_respected():
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(90)

    [picture], _ = read(video_of([SHOTS[0]] * 3, prepare=prepare))
    assert shows(picture, SHOTS[0].resize((240, 120)).rotate(90, expand=True), tolerance=8)
    small = picture.decode(5000)
    assert (small.pixels.shape, small.width, small.height) == ((120, 60, 3), 120, 240)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_does_not_open_other_files(playlist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.ts").write_bytes(video_of([SHOTS[0]] * 10, "mpegts"))
    (tmp_path / "list.mp4").write_text(playlist)
    pictures, [problem] = read(tmp_path / "list.mp4")
    assert (pictures, problem.cause) == ([], Cause.DAMAGED)


def test_a_truncated_video_keeps_its_start_and_is_named():
    data = video_of([photo(n // 25) for n in range(200)], "matroska")
    pictures, [problem] = read(data[: len(data) // 2])
    assert shows(pictures[0], SHOTS[0], tolerance=8) and problem.cause is Cause.DAMAGED
