"""`--where` and `--under` as conditions on `files`."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from psycopg import Connection, sql

from retrieval.errors import RetrievalError
from retrieval.pictures.discovery import absolute
from retrieval.store.files.locations import location_of, readable, under_any_spelling
from retrieval.text import is_storable, spellings

log = logging.getLogger(__name__)

_CONDITION = re.compile(r"([^=<>]+?)(!=|<=|>=|=|<|>|\?$)(.*)", re.DOTALL)

# These patterns mean the same to Python and to PostgreSQL. The bounds keep casts from overflowing.
_NUMBER = r"^\s*[-+]?([0-9]{1,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})([eE][-+]?[0-9]{1,3})?\s*$"
_DAY = r"[12][0-9]{3}([-/:](0[1-9]|1[0-2])([-/:][0-3][0-9](%s)?)?)?"
_TIME = r"[T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?"
_DATE = "^" + _DAY % _TIME
_DATE_WITH_ZONE = "^" + _DAY % (_TIME + r"(\.[0-9]+)? ?(Z|[-+][0-9:]+)?") + "$"


@dataclass(frozen=True)
class Condition:
    """KEY, an operator and a value, as in `split=train`, `taken>=2020-06` or `caption?`."""

    key: str
    operator: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        parts = _CONDITION.fullmatch(text)
        if not parts or not parts[1].strip() or not is_storable(text):
            raise RetrievalError(
                f"--where {text!r}: write KEY=VALUE, with any of = != < <= > >=, or KEY?"
            )
        condition = cls(parts[1].strip().lower(), parts[2], parts[3].strip())
        if condition.is_range and not (condition.is_number or condition.is_date):
            raise RetrievalError(
                f"--where {text!r}: a range needs a number, or a date such as 2020-06-30"
            )
        return condition

    @property
    def is_range(self) -> bool:
        return self.operator in ("<", "<=", ">", ">=")

    @property
    def is_number(self) -> bool:
        return bool(re.match(_NUMBER, self.value, re.ASCII))

    @property
    def is_date(self) -> bool:
        return bool(re.fullmatch(_DATE, self.value))

    def as_sql(self) -> sql.Composable:
        holds = self._for_any_value(self._test())
        return sql.SQL("NOT {}").format(holds) if self.operator == "!=" else holds

    def is_applicable(self) -> sql.Composable:
        """That a file has the key, with a value that this condition can be compared with."""
        if self.is_range:
            return self._for_any_value(sql.SQL("({}) IS NOT NULL").format(self._test()))
        return sql.SQL("metadata ? {}").format(self.key)

    def _for_any_value(self, test: sql.Composable) -> sql.Composable:
        """A list, such as keywords, passes if one of its items does."""
        return sql.SQL(
            "(metadata ? {key} AND EXISTS (SELECT"
            " FROM jsonb_path_query(metadata -> {key}, 'lax $[*]') AS item,"
            " btrim(item #>> ARRAY[]::text[]) AS value WHERE {test}))"
        ).format(key=self.key, test=test)

    def _test(self) -> sql.Composable:
        """A test of one value, which is null if the two cannot be compared."""
        if self.operator == "?":
            return sql.SQL("value <> ''")
        cases = []
        if self.is_date:
            # Digits alone, filled up from New Year's midnight. Cutting them to the bound's
            # precision makes 2020-06 stand for the whole of June.
            cases.append(
                "WHEN value ~ {date} THEN left(overlay('00000101000000' PLACING"
                " regexp_replace(substring(value FROM {date_digits}), '[^0-9]', '', 'g') FROM 1),"
                ' length({digits})) COLLATE "C" {operator} {digits}'
            )
        if self.is_number and self.is_range:
            cases.append("WHEN value ~ {number} THEN value::numeric {operator} {value}::numeric")
        elif self.is_number:
            # Text is equal only as typed, since 007 and 7 may be different codes.
            cases.append("WHEN jsonb_typeof(item) = 'number' THEN item::numeric = {value}::numeric")
        if not self.is_range:
            cases.append("WHEN true THEN value = ANY({equals})")
        return sql.SQL(f"CASE {' '.join(cases)} END").format(
            operator=sql.SQL(self.operator if self.is_range else "="),
            value=self.value,
            equals=self._equal_texts(),
            digits=re.sub("[^0-9]", "", self.value),
            number=_NUMBER,
            date=_DATE_WITH_ZONE,
            date_digits=f"({_DATE})",
        )

    def _equal_texts(self) -> list[str]:
        """The value with its accents in either form. pandas saves 12 as 12.0 beside a blank."""
        if re.fullmatch("-?[0-9]+", self.value):
            return [self.value, f"{self.value}.0"]
        return [each.decode() for each in spellings(self.value.encode())]


@dataclass(frozen=True)
class Filter:
    """Which files count. One file must meet every condition."""

    where: tuple[str, ...] = ()
    under: str | Path | None = None
    """A folder, or the start of names that pictures were added under, such as `s3://b/test`."""

    def __bool__(self) -> bool:
        return bool(self.where) or self.under is not None

    @property
    def conditions(self) -> list[Condition]:
        return [Condition.parse(text) for text in self.where]

    def as_sql(self) -> sql.Composable:
        """A condition on `files`. It holds literals, so its statement can take no parameters."""
        tests = [condition.as_sql() for condition in self.conditions]
        if self.under is not None:
            tests.append(_is_under(self.under))
        return sql.SQL(" AND ").join(tests or [sql.SQL("true")])


def allowed_images(connection: Connection, filter: Filter) -> np.ndarray | None:
    """The sorted ids of the images that have a file passing the filter; None if it is empty."""
    if not filter:
        return None
    query = sql.SQL("SELECT string_agg(int4send(image_id), '') FROM files WHERE {}")
    [(packed,)] = connection.execute(query.format(filter.as_sql()), binary=True)
    if packed is None:
        log.warning("Nothing to search: %s.", _why_no_files(connection, filter))
    return np.unique(np.frombuffer(packed or b"", ">i4").astype(np.int32))


def require_files(connection: Connection, filter: Filter) -> None:
    """For work whose empty result would pass for good news."""
    if filter and not _any_file(connection, filter.as_sql()):
        raise RetrievalError(f"nothing to compare: {_why_no_files(connection, filter)}")


def _is_under(folder: str | Path) -> sql.Composable:
    """Paths are stored absolute, and the names of pictures that have no file as they were given."""
    if not os.fspath(folder):  # An unset shell variable must not mean the working folder.
        raise RetrievalError("--under: the folder's name is empty")
    if not is_storable(readable(os.fsencode(folder))):
        raise RetrievalError("--under: a folder's name cannot hold NUL")
    return sql.SQL("({} OR size IS NULL AND {})").format(
        under_any_spelling(location_of(absolute(folder))), under_any_spelling(os.fsencode(folder))
    )


def _any_file(connection: Connection, test: sql.Composable) -> bool:
    query = sql.SQL("SELECT FROM files WHERE {} LIMIT 1").format(test)
    return bool(connection.execute(query).rowcount)


def _why_no_files(connection: Connection, filter: Filter) -> str:
    for condition in filter.conditions:
        if not _any_file(connection, condition.is_applicable()):
            what = "a number or a year-first date under" if condition.is_range else "the key"
            return f"no file has {what} {condition.key!r}"
    if filter.under is not None and not _any_file(connection, Filter(under=filter.under).as_sql()):
        return f"no file is under {filter.under}"
    return "no file meets every condition"
