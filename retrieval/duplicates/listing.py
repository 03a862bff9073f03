"""Stored matches and identical files as groups. Nothing here searches."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import overload

from psycopg import Connection

from retrieval.duplicates.coverage import Coverage, coverage_of
from retrieval.duplicates.groups import Group, Pair
from retrieval.duplicates.judging import Judge
from retrieval.duplicates.linking import linked_sets
from retrieval.duplicates.members import Files
from retrieval.duplicates.scope import Scope
from retrieval.pixels.settling import same_frame
from retrieval.results import Pictured
from retrieval.settings import Relation
from retrieval.store.database import Database
from retrieval.store.files.rows import images_with_copies
from retrieval.store.pairs.matches import Link, Match, MatchKey, Standing, read_links, read_matches
from retrieval.store.pairs.verdicts import VerdictRow, replace_verdicts
from retrieval.store.recipe import load_recipe, shared_writer
from retrieval.workers import chunks

_GROUPS_AT_ONCE = 100
_IMAGES_AT_ONCE = 1000


@dataclass
class _Outline:
    """A group before its files and its evidence are read."""

    number: int | None = None
    links: list[Link] = field(default_factory=list)
    copies: dict[int, int] = field(default_factory=dict)
    """The images that have identical files, and how many pairs those make."""

    @property
    def image_ids(self) -> set[int]:
        return {id for link in self.links for id in link.key[:2]} | self.copies.keys()

    @property
    def size(self) -> int:
        return len(self.image_ids) + sum(self.copies.values())


class Groups(Sequence[Group], Pictured):
    """The largest group first, and lone pairs last. Each is read when it is asked for."""

    def __init__(
        self,
        database: Database,
        scope: Scope,
        relations: Sequence[Relation] = (),
        dismissed: bool = False,
        prefer: Sequence[Path] = (),
    ) -> None:
        self._database, self._scope, self._dismissed = database, scope, dismissed
        self._prefer = prefer
        wanted = set(relations or Relation)
        with database.connection() as connection:
            load_recipe(connection)
            scope.require_files(connection)
            links = [
                link
                for link in read_links(connection, scope.ours, scope.theirs, scope.within)
                if link.relation in wanted and link.dismissed == dismissed
            ]
            wants_copies = Relation.SAME in wanted and not scope.within
            copies = self._count_copies(connection) if wants_copies else {}
        self._outlines = _outlines(links, copies)

    def __len__(self) -> int:
        return len(self._outlines)

    def __iter__(self) -> Iterator[Group]:
        return self._read(self._outlines)

    @overload
    def __getitem__(self, index: int) -> Group: ...

    @overload
    def __getitem__(self, index: slice) -> list[Group]: ...

    def __getitem__(self, index: int | slice) -> Group | list[Group]:
        if isinstance(index, slice):
            return list(self._read(self._outlines[index]))
        return list(self._read([self._outlines[index]]))[0]  # noqa: RUF015 (gone: IndexError)

    def numbered(self) -> Iterator[Group]:
        """The groups without the lone pairs."""
        return self._read(outline for outline in self._outlines if outline.number)

    def coverage(self) -> Coverage:
        """What the search behind this list has covered so far."""
        with self._database.connection() as connection:
            return coverage_of(connection, self._scope)

    def _count_copies(self, connection: Connection) -> dict[int, int]:
        counts: dict[int, int] = {}
        for ids in chunks(images_with_copies(connection), _IMAGES_AT_ONCE):
            files = Files(connection, ids, self._scope)
            counts |= {id: len(files.identical(id, self._dismissed)) for id in ids}
        return {id: count for id, count in counts.items() if count}

    def _read(self, outlines: Iterable[_Outline]) -> Iterator[Group]:
        for page in chunks(outlines, _GROUPS_AT_ONCE):
            with self._database.connection() as connection:
                ids = list(set().union(*(outline.image_ids for outline in page)))
                files = Files(connection, ids, self._scope)
                keys = [_one_side_each(outline.links, files) for outline in page]
                matches = read_matches(connection, [key for each in keys for key in each])
            for outline, own_keys in zip(page, keys, strict=True):
                # A match may have been removed a moment ago.
                own = [matches[key] for key in own_keys if key in matches]
                if group := self._group(outline, own, files):
                    yield group

    def _group(self, outline: _Outline, matches: list[Match], files: Files) -> Group | None:
        found = [
            (a, b, same_frame((a.width, a.height)), None)
            for id in outline.copies
            for a, b in files.identical(id, self._dismissed)
        ] + [
            (a, b, match.evidence, match.region)
            for match in matches
            for a, b in files.of_match(match.key)
        ]
        if not found:
            return None
        listed = list(dict.fromkeys(file for a, b, *_ in found for file in (b, a)))
        judge = Judge(files, matches, self._prefer)
        members, best, reason = judge.judge(
            listed, bool(outline.number) and not self._dismissed and not self._scope.within
        )
        places = {member: place for place, member in enumerate(members)}
        pairs = [
            Pair(
                members[places[a]],
                members[places[b]],
                outline.number,
                evidence,
                region,
                best.path if best else None,
            )
            for a, b, evidence, region in sorted(
                found, key=lambda each: (places[each[0]], places[each[1]])
            )
        ]
        return Group(outline.number, members, pairs, best, reason)


def record_verdicts(database: Database, prefer: Sequence[Path]) -> None:
    """Store the whole collection's groups, for SQL."""
    rows = []
    for group in Groups(database, Scope(), prefer=prefer).numbered():
        assert group.number
        ids = {file.path: file.id for file in group.members}
        best = os.fsencode(group.best.path) if group.best else None
        for file in group.members:
            kept = (os.fsencode(file.kept), ids[file.kept]) if file.kept else (None, None)
            head = os.fsencode(file.path), file.id, group.number, best
            rows.append(VerdictRow(*head, file.verdict, file.reason, *kept))
    with database.connection() as connection, shared_writer(connection):
        replace_verdicts(connection, rows)


def _outlines(links: list[Link], copies: dict[int, int]) -> list[_Outline]:
    sets = linked_sets(links)
    groups: defaultdict[int, _Outline] = defaultdict(_Outline)
    lone: defaultdict[frozenset[int], _Outline] = defaultdict(_Outline)
    for link in links:
        ours, theirs = map(sets.find, link.key[:2])
        (groups[ours] if ours == theirs else lone[frozenset(link.key[:2])]).links.append(link)
    for id, count in copies.items():
        groups[sets.find(id)].copies[id] = count
    ordered = sorted(groups.values(), key=lambda group: (-group.size, min(group.image_ids)))
    for number, group in enumerate(ordered, 1):
        group.number = number
    return [*ordered, *lone.values()]


def _one_side_each(links: list[Link], files: Files) -> list[MatchKey]:
    """Of a pair's two rows, the one that looks for the part or the lesser copy in the other."""

    def preference(link: Link) -> tuple:
        is_lesser = link.standing != Standing.BETTER
        return link.relation != Relation.CONTAINS, is_lesser, files.merit(link.key.other_id)

    rising = sorted(links, key=preference)
    return list({(frozenset(link.key[:2]), link.key.clone): link.key for link in rising}.values())
