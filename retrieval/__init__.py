"""Find where a picture, a crop or a phone shot appears in a collection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from retrieval.errors import RetrievalError

if TYPE_CHECKING:
    from retrieval.collection import Collection
    from retrieval.search.comparison import compare

__all__ = ["Collection", "RetrievalError", "compare"]

_LAZY = {"Collection": "retrieval.collection", "compare": "retrieval.search.comparison"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `retrieval --help` loads no numerical library.
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'retrieval' has no attribute {name!r}")
