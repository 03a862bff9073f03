"""The table of search methods. Each is a function from a `Search` to its hits, best first."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from retrieval.errors import RetrievalError
from retrieval.results import Hit
from retrieval.settings import Extractor, IndexSettings

if TYPE_CHECKING:
    from retrieval.search.query import Search


class Method(NamedTuple):
    """An entry in the table of methods."""

    function: str
    """`module:function`, which is imported when the method is first used."""
    verifies: bool = False
    """Whether it says match or no match, and does not only rank."""
    symbolic: bool = False
    """Whether it works on labelled objects, and not on pixels."""

    @property
    def rank(self) -> Callable[["Search"], list[Hit]]:
        return resolve_name(self.function)

    def require(self, settings: IndexSettings) -> None:
        """Refuse a collection that this method cannot search."""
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
    "triangles": Method("retrieval.search.triangles:rank", verifies=True),
    "regions": Method("retrieval.search.regions:rank"),
    "layout": Method("retrieval.search.layout:rank", symbolic=True),
    "tsr5d": Method("retrieval.search.paper_triangles:rank_tsr5d"),
    "tsr3d": Method("retrieval.search.paper_triangles:rank_tsr3d"),
    "tsr1d": Method("retrieval.search.paper_triangles:rank_tsr1d"),
    "tsr": Method("retrieval.search.paper_triangles:rank_tsr"),
    "psr": Method("retrieval.search.paper_triangles:rank_psr"),
    "bof": Method("retrieval.search.paper_triangles:rank_bof"),
    "sgmd": Method("retrieval.search.paper_regions:rank_sgmd"),
    "tree": Method("retrieval.search.paper_regions:rank_tree"),
    "blobs": Method("retrieval.search.paper_regions:rank_blobs"),
}


def method_named(name: str) -> Method:
    """The table's entry for a name. Raises RetrievalError, with the choices, if it has none."""
    if name not in METHODS:
        raise RetrievalError(f"--method {name}: choose one of {', '.join(METHODS)}")
    return METHODS[name]
