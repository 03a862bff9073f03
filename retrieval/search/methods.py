"""The table of search methods. Each is a module of this package with a `rank` function."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from retrieval.errors import RetrievalError
from retrieval.results import Hit
from retrieval.settings import Extractor, IndexSettings

if TYPE_CHECKING:
    from retrieval.search.query import Search


class Method(NamedTuple):
    module: str
    verifies: bool = False
    """Whether it says match or no match, and does not only rank."""
    symbolic: bool = False
    """Whether it works on labelled objects, and not on pixels."""

    @property
    def rank(self) -> Callable[["Search"], list[Hit]]:
        return import_module(f"retrieval.search.{self.module}").rank

    def require(self, settings: IndexSettings) -> None:
        """Refuse a collection that this method cannot search."""
        if not self.symbolic:
            settings.require_todays_extractor()
        if self.verifies:
            settings.require_verifiable()
        elif not self.symbolic:
            settings.require_pixels()
        elif settings.extractor != Extractor.OBJECTS:
            raise RetrievalError(
                "--method layout needs a collection of labelled objects, not of pictures; "
                "make one with `retrieval ingest --objects FILE --collection NAME`"
            )


METHODS = {
    "triangles": Method("triangles", verifies=True),
    "regions": Method("regions"),
    "layout": Method("layout", symbolic=True),
    "tsr5d": Method("tsr5d"),
    "tsr3d": Method("tsr3d"),
    "tsr1d": Method("tsr1d"),
    "tsr": Method("tsr"),
    "psr": Method("psr"),
    "bof": Method("bof"),
    "sgmd": Method("sgmd"),
    "tree": Method("tree"),
    "blobs": Method("blobs"),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise RetrievalError(f"--method {name}: choose one of {', '.join(METHODS)}")
    return METHODS[name]
