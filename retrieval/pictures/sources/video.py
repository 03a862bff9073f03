"""Frames of a video: the sharpest of each stretch in which little changes."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from retrieval.pictures.decoding import Picture
from retrieval.pictures.sources import frames, limits
from retrieval.pictures.sources.records import Cause, Problem, Refused, SourcePicture
from retrieval.position import Position, clock

# Playlists and scripts are formats too, and name other files and hosts. With no protocol allowed,
# FFmpeg can read nothing but the open file that it is handed.
_ONLY_THIS_FILE = {
    "format_whitelist": "mov,matroska,avi,asf,flv,ogg,mpeg,mpegts,mxf",
    "protocol_whitelist": "none",
}
_DECODER_OPTIONS = {
    "max_pixels": str(limits.VIDEO_PIXEL_LIMIT),
    "flags": "+bitexact",  # The older codecs would give other pixels on another processor.
    "idct": "simple",
}
_THREADS = 3
_SMOOTH_RATE = 20
"""From this many frames a second, those that no other frame depends on are not decoded."""
_MOST_PACKETS = limits.HOURS_LIMIT * 3600 * 500
"""Bounds a file whose times stand still."""
_STATE_THEIR_LENGTH = ("mov", "matroska")
"""So that a truncated file shows. The length of the others may be a guess."""

_SECONDS_BETWEEN_LOOKS = 0.15
_CUT = 0.5
_SHORTEST_STRETCH = 0.3
_NEW_VIEW, _ALIGNED = 0.05, 0.3
"""A stretch ends early once so much has changed, and less than so much still lines up."""
_STRETCHES = ((1.0, 0.25), (2.0, 0.002))
"""A stretch ends once it has lasted so many seconds and such a share of the frame has changed."""
_CLEARLY_SHARPER = 1.05
_SECONDS_BEFORE_SEEK = (0, 3, 30)
"""Containers without an index land near the time that is asked for, and perhaps after it."""


@dataclass(slots=True)
class _Stretch:
    start: float
    first: np.ndarray
    """The thumbnail that change is measured from."""
    best: av.VideoFrame | None = None
    best_at: float = 0
    sharpness: float = -1

    def is_over(self, seconds: float, thumbnail: np.ndarray, previous: np.ndarray) -> bool:
        length, changed = seconds - self.start, frames.changed_share(self.first, thumbnail)
        if any(length >= least and changed > share for least, share in _STRETCHES):
            return True
        if length < _SHORTEST_STRETCH or changed <= _STRETCHES[-1][1]:
            return False
        if frames.likeness(previous, thumbnail) < _CUT:
            return True
        return changed > _NEW_VIEW and frames.aligned_share(self.first, thumbnail) < _ALIGNED

    def offer(self, seconds: float, thumbnail: np.ndarray, frame: av.VideoFrame) -> None:
        # A long stretch is a still picture, and is best found at the time that it appears.
        if seconds - self.start < _STRETCHES[-1][0] and not frames.is_blank(thumbnail):
            sharpness = frames.sharpness(thumbnail)
            if sharpness > self.sharpness * _CLEARLY_SHARPER:
                self.best, self.best_at, self.sharpness = frame, seconds, sharpness


def pictures(file: IO[bytes]) -> Iterator[SourcePicture | Problem]:
    with _opened(file) as video:
        stretch, previous, seconds = None, np.empty(0), 0.0
        for seconds, thumbnail, frame in _looks(video):
            if stretch is None or stretch.is_over(seconds, thumbnail, previous):
                if stretch and stretch.best:
                    yield video.picture(stretch.best, stretch.best_at, (stretch.start, seconds))
                stretch = _Stretch(seconds, thumbnail)
            stretch.offer(seconds, thumbnail, frame)
            previous = thumbnail
        if stretch is None:
            raise Refused(Cause.DAMAGED, "damaged or encrypted: no frame can be decoded")
        if stretch.best:
            span = (stretch.start, round(max(seconds, video.read_until), 3))
            yield video.picture(stretch.best, stretch.best_at, span)
        if video.damaged_at is not None:
            yield Problem(Cause.DAMAGED, f"damaged at {clock(video.damaged_at)}")


def picture_at(file: IO[bytes], position: Position) -> SourcePicture | None:
    if (wanted := position.seconds) is None:
        return None
    for early in (*(early for early in _SECONDS_BEFORE_SEEK if early < wanted), None):
        file.seek(0)
        with _opened(file) as video:
            is_whole = early is None  # After a seek, frames are wrong until a key frame.
            if early is not None and not video.seek(wanted - early):
                continue
            for seconds, frame in video.frames():
                is_whole = is_whole or frame.key_frame
                if seconds == wanted and is_whole:
                    return video.picture(frame, seconds)
                if seconds > wanted + 1:  # AVI's times can be a little out of order.
                    break
    return None


def _looks(video: "_Video") -> Iterator[tuple[float, np.ndarray, av.VideoFrame]]:
    """A few frames of each second, with their times and thumbnails."""
    reformatter, side, due = VideoReformatter(), frames.THUMBNAIL_SIDE, 0.0
    for seconds, frame in video.frames():
        if seconds >= due:
            due = seconds + _SECONDS_BETWEEN_LOOKS
            small = reformatter.reformat(frame, side, side, "gray", interpolation="AREA")
            yield seconds, small.to_ndarray().copy(), frame


@contextmanager
def _opened(file: IO[bytes]) -> Iterator["_Video"]:
    try:
        container = av.open(file, "r", container_options=_ONLY_THIS_FILE, options=_DECODER_OPTIONS)
    except av.FFmpegError as error:
        raise Refused(Cause.DAMAGED, "damaged, or not a video in a known format") from error
    with container:
        yield _Video(container)


class _Video:
    """The main video stream of an open file."""

    def __init__(self, container: "av.container.InputContainer") -> None:
        is_cover = av.stream.Disposition.attached_pic
        streams = [each for each in container.streams.video if not each.disposition & is_cover]
        if not streams:
            raise Refused(Cause.UNSUPPORTED, "it has no video track")
        streams = [each for each in streams if each.codec_context]
        if not streams:
            raise Refused(Cause.UNSUPPORTED, "its video codec is not read")
        self.container = container
        self.stream = stream = max(streams, key=_frame_pixels)
        limits.check_count(_frame_pixels(stream), limits.VIDEO_PIXEL_LIMIT, "pixels a frame")
        _check_length((container.duration or 0) / av.time_base)

        stream.codec_context.options = dict(_DECODER_OPTIONS)
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.thread_count = _THREADS
        if (stream.average_rate or 0) >= _SMOOTH_RATE:
            stream.codec_context.skip_frame = "NONREF"
        self.tick = float(stream.time_base or 0)
        self.origin = (container.start_time or 0) / av.time_base
        self.pixel_aspect = min(4.0, max(0.25, float(stream.sample_aspect_ratio or 1)))
        self.read_until = 0.0
        self.damaged_at: float | None = None

    def seek(self, seconds: float) -> bool:
        try:
            self.container.seek(round((seconds + self.origin) / self.tick), stream=self.stream)
        except av.FFmpegError:
            return False
        return True

    def frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each decoded frame with its time. Like a player, it goes on after damage."""
        for packet in self._packets():
            try:
                decoded = self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                self._note_damage()
                continue
            for frame in decoded:
                if (ticks := frame.dts if frame.pts is None else frame.pts) is not None:
                    yield round(ticks * self.tick - self.origin, 3), frame

    def _packets(self) -> Iterator["av.Packet | None"]:
        try:
            for count, packet in enumerate(self.container.demux()):
                limits.check_count(count, _MOST_PACKETS, "packets")
                if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = (ticks + (packet.duration or 0)) * float(packet.time_base or 0)
                    self.read_until = max(self.read_until, end - self.origin)
                    _check_length(self.read_until)
                if packet.size and packet.stream is self.stream:
                    if packet.is_corrupt:
                        self._note_damage()
                    yield packet
        except av.FFmpegError:
            self._note_damage()
        promised = (self.container.duration or 0) / av.time_base - self.origin
        if (
            self.container.format.name.startswith(_STATE_THEIR_LENGTH)
            and self.read_until < promised - 2
        ):
            self._note_damage()
        yield None  # Drains the decoder.

    def _note_damage(self) -> None:
        if self.damaged_at is None:
            self.damaged_at = self.read_until

    def picture(
        self, frame: av.VideoFrame, seconds: float, span: tuple[float, float] | None = None
    ) -> SourcePicture:
        width = max(1, round(frame.width * self.pixel_aspect))
        turns = round(frame.rotation / 90) % 4
        is_flipped = _is_flipped(frame)
        decoder = partial(_decode, frame, width, turns, is_flipped)
        hash = _hash(
            frame, f"{frame.format.name} {width} {frame.height} {turns + 4 * is_flipped}\n"
        )
        return SourcePicture(Position(seconds=seconds), hash, decoder, span=span)


def _frame_pixels(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def _is_flipped(frame: av.VideoFrame) -> bool:
    """Whether the display matrix mirrors. PyAV's `rotation` tells only where it takes the rows."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return a * d < b * c


def _check_length(seconds: float) -> None:
    limits.check_count(seconds / 3600, limits.HOURS_LIMIT, "hours")


def _hash(frame: av.VideoFrame, shape: str) -> bytes:
    """Of the decoder's own samples, which are exact, without the padding of their rows."""
    digest = hashlib.sha256(shape.encode())
    if not frame.format.is_planar:
        digest.update(frame.to_ndarray(format="rgb24").tobytes())
        return digest.digest()
    sample_bytes = math.ceil(frame.format.components[0].bits / 8)
    for plane in frame.planes:
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
        digest.update(np.ascontiguousarray(rows[:, : plane.width * sample_bytes]).data)
    return digest.digest()


def _decode(
    frame: av.VideoFrame, width: int, turns: int, is_flipped: bool, pixels: int | None = None
) -> Picture:
    """The frame with square pixels, turned anticlockwise as a player turns it."""
    height = frame.height
    factor = max(1, math.isqrt(width * height // pixels)) if pixels else 1
    size = math.ceil(width / factor), math.ceil(height / factor)
    # Converted and reduced in one pass: Pillow would copy the full frame several times.
    rgb = VideoReformatter().reformat(frame, *size, "rgb24").to_ndarray()
    upright = np.ascontiguousarray(np.rot90(rgb[::-1] if is_flipped else rgb, turns))
    upright.flags.writeable = False
    return Picture(upright, *((height, width) if turns % 2 else (width, height)))
