"""Rewrite a spreadsheet's regional dates and numbers as 2024-12-31 and 1234.5, to compare them.

A column is rewritten only if one notation reads every cell of it. Anything else stays as typed.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Container
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from retrieval.errors import RetrievalError

Notation = Callable[[str], str | None]
"""Gives a cell in standard notation, or None if the cell is not written this way."""

_DATE = re.compile(
    r"(\d\d?)([./-])(\d\d?)\2(\d{4})(?:,? (\d\d?):(\d\d)(?::(\d\d))?\s?([ap]m)?)?", re.IGNORECASE
)
_WITH_MONTH_NAME = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")


def standardise(
    file: Path,
    rows: dict[int, dict[str, Any]],
    separator: str = ",",
    only: Container[str] | None = None,
) -> None:
    """Rewrite the text in `rows`, which are keyed by line, in place: all columns, or `only` some.

    A column that reads two ways follows the other columns, or else is refused.
    """
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    for line, row in rows.items():
        for name, cell in row.items():
            if isinstance(cell, str) and (only is None or name in only):
                columns[name][line] = cell
    fitting = {
        name: [notation for notation in _NOTATIONS if all(map(notation, cells.values()))]
        for name, cells in columns.items()
    }
    proven = {notations[0] for notations in fitting.values() if len(notations) == 1}

    for name, cells in columns.items():
        notations = [notation for notation in fitting[name] if notation in proven] or fitting[name]
        for line, cell in cells.items():
            readings = sorted({notation(cell) or cell for notation in notations})
            # 1.234 is doubtful only in the countries that separate cells by semicolons.
            if len(readings) > 1 and (cell not in readings or separator == ";"):
                raise RetrievalError(
                    f"{file}, line {line}: {cell!r} under {name!r} could be "
                    f"{' or '.join(readings)}; write dates as 2024-12-31, "
                    "and numbers with no thousands separator and not three decimals"
                )
            if len(readings) == 1:
                rows[line][name] = readings[0]


def _number_notation(point: str, groupers: str) -> Notation:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{groupers}]\d{{3}})+"
    number = re.compile(rf"([-+]?)({whole})(?:[{point}](\d+))?([eE][-+]?\d+)?", re.ASCII)

    def read(cell: str) -> str | None:
        parts = number.fullmatch(cell.replace("\N{MINUS SIGN}", "-"))
        if not parts or (not parts[3] and cell.count(".") > 1):  # An address or a version.
            return None
        sign, digits, fraction, exponent = parts.groups("")
        return sign + re.sub(r"\D", "", digits) + (fraction and f".{fraction}") + exponent

    return read


def _read_date(cell: str, *, day_first: bool) -> str | None:
    parts = _DATE.fullmatch(cell)
    if not parts or (parts[2] == "." and not day_first):
        return None
    first, _, second, year, hours, minutes, seconds, half = parts.groups("0")
    day, month = (first, second) if day_first else (second, first)
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half.lower() == "pm")
    try:
        moment = datetime(int(year), int(month), int(day), hour, int(minutes), int(seconds))
    except ValueError:
        return None
    return moment.isoformat() if parts[5] else moment.date().isoformat()


def _read_month_name(cell: str) -> str | None:
    for layout in _WITH_MONTH_NAME:
        with suppress(ValueError):
            return datetime.strptime(cell, layout).date().isoformat()
    return None


# A plain space groups telephone numbers and codes too, so only no-break spaces count.
_NOTATIONS: tuple[Notation, ...] = (
    _number_notation(".", ",'’\u00a0\u202f"),
    _number_notation(",", ".\u00a0\u202f"),
    partial(_read_date, day_first=True),
    partial(_read_date, day_first=False),
    _read_month_name,
)
