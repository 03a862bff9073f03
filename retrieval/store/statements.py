"""The SQL and the migrations that ship with the package."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent

# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent
SQL = _ROOT / "sql"
MIGRATIONS = _ROOT / "migrations"


@cache
def statement(name: str) -> str:
    """The text of sql/NAME.sql."""
    return (SQL / f"{name}.sql").read_text(encoding="utf-8")
