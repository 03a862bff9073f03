"""The table of search methods. Each is a module of this package with a `rank` function."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from retrieval.errors import RetrievalError
from retrieval.results import Hit

if TYPE_CHECKING:
    from retrieval.search.query import Search


class Method(NamedTuple):
    module: str
    verifies: bool = False
    """Whether it says match or no match, and does not only rank."""

    @property
    def rank(self) -> Callable[["Search"], list[Hit]]:
        return import_module(f"retrieval.search.{self.module}").rank


METHODS = {
    "triangles": Method("triangles", verifies=True),
    "regions": Method("regions"),
    "sgmd": Method("sgmd"),
    "tree": Method("tree"),
    "blobs": Method("blobs"),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise RetrievalError(f"--method {name}: choose one of {', '.join(METHODS)}")
    return METHODS[name]
