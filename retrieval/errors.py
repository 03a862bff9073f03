"""The errors that a user can act on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from retrieval.results import Hit


class RetrievalError(Exception):
    """Bad input or an unusable database. The message is one line that names the cause."""


class UnreadablePicture(RetrievalError):
    """A file that cannot be decoded, or is past the pixel limit."""


class TooLittleDetail(Exception):
    """A query that no picture could be shown to match. An outcome of a search, not a fault."""

    candidates: Sequence["Hit"] = ()


def cause_of(error: OSError) -> str:
    """The system's reason, worded to follow a file's name."""
    return error.strerror.lower() if error.strerror else str(error)
