"""From pairs of frames to pairs of videos, with the times at which they run alike."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from retrieval.duplicates.groups import Stretch
from retrieval.pixels.settling import LINED_UP
from retrieval.settings import Relation
from retrieval.store.pairs.containers import Placed
from retrieval.store.pairs.matches import Link, MatchKey

_SLACK = 1.0
"""Seconds by which two frames' stretches may miss each other, and still be in step."""
_OFFSETS_TRIED = 50
_NEARLY_ALL = 0.9

Video = tuple[str, str | None]
"""A path, and a member if it is in an archive."""


class Echo(NamedTuple):
    """A frame of one video that is found in another."""

    a: Placed
    b: Placed
    link: Link

    @property
    def offset(self) -> float:
        return (self.b.position.seconds or 0) - (self.a.position.seconds or 0)

    def is_in_step(self, offset: float) -> bool:
        (a_start, a_end), (b_start, b_end) = self.a.span, self.b.span
        return max(a_start + offset, b_start) <= min(a_end + offset, b_end) + _SLACK


class VideoPair(NamedTuple):
    a: Video
    b: Video
    key: MatchKey
    """Of the frames that agree best. One image twice if both videos hold that very frame."""
    relation: Relation
    stretches: tuple[Stretch, Stretch]


def is_frame(image_id: int, placed: Mapping[int, list[Placed]]) -> bool:
    return image_id in placed and placed[image_id][0].position.seconds is not None


def video_pairs(
    links: Sequence[Link], placed: Mapping[int, list[Placed]], has_two_sides: bool
) -> list[VideoPair]:
    """One pair for every two videos that links between frames, or shared frames, connect."""
    pairs: dict[frozenset[Video], VideoPair] = {}
    for (a, b), echoes in _echoes(links, placed, has_two_sides).items():
        pair, known = _aligned(a, b, echoes), pairs.get(frozenset((a, b)))
        if not known or (known.relation, pair.relation) == (Relation.CONTAINS, Relation.INSIDE):
            pairs[frozenset((a, b))] = pair
    return list(pairs.values())


def _echoes(
    links: Sequence[Link], placed: Mapping[int, list[Placed]], has_two_sides: bool
) -> dict[tuple[Video, Video], list[Echo]]:
    first_paths: dict[bytes, str] = {}

    def frames(image_id: int) -> Iterator[Placed]:
        """An audit names every file. Otherwise identical files are paired only with each other."""
        for frame in placed[image_id]:
            if has_two_sides or first_paths.setdefault(frame.file_hash, frame.path) == frame.path:
                yield frame

    found = defaultdict(list)
    for link in links:
        for a, b in product(*map(frames, link.key[:2])):
            is_other = (a.file_hash, a.position.member) != (b.file_hash, b.position.member)
            if a.is_ours and b.is_theirs and is_other:
                videos = (a.path, a.position.member), (b.path, b.position.member)
                found[videos].append(Echo(a, b, link))
    return found


def _aligned(a: Video, b: Video, echoes: list[Echo]) -> VideoPair:
    """Find the shift in time that most frames agree on. A scene also resembles its neighbours."""
    echoes.sort(key=lambda echo: (echo.link.relation not in LINED_UP, -echo.link.sim))
    likest = list({echo.a.position: echo for echo in reversed(echoes)}.values())

    def support(echo: Echo) -> float:
        return sum(each.link.sim for each in likest if each.is_in_step(echo.offset))

    best = max(echoes[:_OFFSETS_TRIED], key=support)
    in_step = [echo for echo in echoes if echo.is_in_step(best.offset)]
    best, offset = in_step[0], in_step[0].offset
    start = max(min(e.a.span[0] for e in in_step), min(e.b.span[0] for e in in_step) - offset)
    end = min(max(e.a.span[1] for e in in_step), max(e.b.span[1] for e in in_step) - offset)
    stretches = (
        Stretch(best.a.image_id, best.a.position, _span(start, end)),
        Stretch(best.b.image_id, best.b.position, _span(start + offset, end + offset)),
    )
    return VideoPair(a, b, best.link.key, _relation(best, end - start), stretches)


def _span(start: float, end: float) -> tuple[float, float]:
    return round(start, 3) + 0.0, round(max(start, end), 3) + 0.0


def _relation(best: Echo, seconds: float) -> Relation:
    """Never `same`, since neither the other frames nor the sound were compared."""
    all_of_a, all_of_b = (seconds + _SLACK >= _NEARLY_ALL * f.duration for f in (best.a, best.b))
    if best.link.relation == Relation.SHARED_PART or not (all_of_a or all_of_b):
        return Relation.SHARED_PART
    if all_of_a and all_of_b:
        return Relation.VARIANT if best.link.relation in LINED_UP else best.link.relation
    return Relation.INSIDE if all_of_a else Relation.CONTAINS
