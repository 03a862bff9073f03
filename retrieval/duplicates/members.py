"""From pairs of images to pairs of files, and which file is the best original."""

from collections.abc import Sequence

from psycopg import Connection

from retrieval.duplicates.groups import Member, Pair
from retrieval.duplicates.scope import Scope
from retrieval.settings import Relation
from retrieval.store.files.filters import Filter
from retrieval.store.files.rows import files_of
from retrieval.store.images import sizes_of
from retrieval.store.pairs.dismissals import dismissed_copies
from retrieval.store.pairs.matches import MatchKey


class Files:
    """The files of some images, on each side of a scope."""

    def __init__(self, connection: Connection, image_ids: Sequence[int], scope: Scope) -> None:
        sizes = sizes_of(connection, image_ids)

        def members(filter: Filter) -> dict[int, list[Member]]:
            return {
                id: [Member(id, file.path, *sizes[id], file.size, file.metadata) for file in files]
                for id, files in files_of(connection, sizes, filter).items()
            }

        self._has_two_sides = scope.has_two_sides
        self._ours = members(scope.ours)
        self._theirs = members(scope.theirs) if scope.has_two_sides else self._ours
        self._dismissed = dismissed_copies(connection, image_ids)

    def identical(self, image_id: int, dismissed: bool) -> list[tuple[Member, Member]]:
        return [
            (a, b)
            for a, b in _spanning(self._ours.get(image_id, []), self._theirs.get(image_id, []))
            if ((image_id, frozenset((a.path, b.path))) in self._dismissed) == dismissed
        ]

    def of_match(self, key: MatchKey) -> list[tuple[Member, Member]]:
        """An audit names every file that leaks. Otherwise identical pairs bring in the rest."""
        ours, theirs = self._ours.get(key.image_id, []), self._theirs.get(key.other_id, [])
        if key.clone:
            return [(file, file) for file in ours[:1]]
        return _spanning(ours, theirs) if self._has_two_sides else _spanning(ours[:1], theirs[:1])

    def merit(self, image_id: int) -> tuple[int, ...]:
        """More pixels, then more bytes, then the first to be ingested."""
        files = self._ours.get(image_id) or self._theirs.get(image_id)
        return (files[0].width * files[0].height, files[0].size or 0, -image_id) if files else ()

    def best_first(self, pairs: Sequence[Pair]) -> list[Member]:
        """A crop comes after the whole, however much it was enlarged."""
        parts = {pair.a.id for pair in pairs if pair.evidence.relation == Relation.INSIDE}
        parts |= {pair.b.id for pair in pairs if pair.evidence.relation == Relation.CONTAINS}
        listed = {file for pair in pairs for file in (pair.a, pair.b)}
        ids = sorted(
            {file.id for file in listed},
            key=lambda id: (id not in parts, self.merit(id)),
            reverse=True,
        )
        files = (file for id in ids for file in self._ours.get(id, []) + self._theirs.get(id, []))
        return [file for file in dict.fromkeys(files) if file in listed]


def _spanning(ours: list[Member], theirs: list[Member]) -> list[tuple[Member, Member]]:
    """Few pairs that name every file: each with the first of the other side."""
    pairs = [(a, b) for a in ours for b in theirs[:1]] + [(a, b) for a in ours[:1] for b in theirs]
    distinct: dict[frozenset[Member], tuple[Member, Member]] = {}
    for a, b in pairs:
        if a != b:
            distinct.setdefault(frozenset((a, b)), (a, b))
    return list(distinct.values())
