"""Any system's results for `retrieval evaluate`, in the JSON Lines that `search` prints."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from retrieval.errors import RetrievalError
from retrieval.readers.spreadsheets import json_lines, without_repeats

_EXAMPLE = '{"query": "crop.jpg", "results": [{"path": "photo.jpg", "match": true}]}'


class Listed(NamedTuple):
    """One place in a ranking."""

    paths: Sequence[str]
    match: bool | None
    """None if the system only ranks."""


def read_rankings(file: Path) -> dict[str, list[Listed]]:
    """Each query's results, best first, under the names that the file uses."""
    rankings: dict[str, list[Listed]] = {}
    for number, line in json_lines(file):
        try:
            answer = json.loads(line, object_pairs_hook=without_repeats)
            query = _typed(answer["query"], str)
            ranking = [_listed(result) for result in _typed(answer["results"], list)]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise RetrievalError(f"{file}, line {number}: write it like {_EXAMPLE}") from error
        if rankings.setdefault(query, ranking) is not ranking:
            raise RetrievalError(f"{file}, line {number}: {query!r} has an earlier line too")
    if not rankings:
        raise RetrievalError(f"{file} is empty")
    return rankings


def _listed(result: Any) -> Listed:
    paths = _typed(_typed(result, dict).get("paths") or [result["path"]], list)
    return Listed([_typed(path, str) for path in paths], _typed(result.get("match"), bool | None))


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(value)
    return value
