"""Find where a picture, a crop or a phone shot appears in a collection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from retrieval.collection import Collection
    from retrieval.comparing import compare, draw_comparison
    from retrieval.duplicates.coverage import Coverage, Subset
    from retrieval.duplicates.groups import Group, Member, Pair, Verdict
    from retrieval.duplicates.listing import Groups
    from retrieval.errors import BadQuery, NotFound, Offline, RetrievalError, UnreadablePicture
    from retrieval.evaluation.evaluating import Evaluation, evaluate
    from retrieval.ingest.backfilling import Backfill
    from retrieval.ingest.options import IngestReport
    from retrieval.ingest.reindexing import ReindexReport
    from retrieval.ingest.removal import Removal
    from retrieval.position import Position
    from retrieval.records import to_records
    from retrieval.results import Answer, Area, Comparison, Evidence, File, Image, Result, Status
    from retrieval.search.annotation import Annotation, Suggestion
    from retrieval.search.methods import METHODS
    from retrieval.settings import Detail, Relation
    from retrieval.store.admin.examples import example_sql
    from retrieval.store.admin.status import CollectionStatus
    from retrieval.store.browsing import Folder
    from retrieval.store.citus.distribution import Distribution
    from retrieval.store.files.states import FileState

__all__ = [
    "METHODS",
    "Annotation",
    "Answer",
    "Area",
    "Backfill",
    "BadQuery",
    "Collection",
    "CollectionStatus",
    "Comparison",
    "Coverage",
    "Detail",
    "Distribution",
    "Evaluation",
    "Evidence",
    "File",
    "FileState",
    "Folder",
    "Group",
    "Groups",
    "Image",
    "IngestReport",
    "Member",
    "NotFound",
    "Offline",
    "Pair",
    "Position",
    "ReindexReport",
    "Relation",
    "Removal",
    "Result",
    "RetrievalError",
    "Status",
    "Subset",
    "Suggestion",
    "UnreadablePicture",
    "Verdict",
    "compare",
    "draw_comparison",
    "evaluate",
    "example_sql",
    "to_records",
]

_MODULES = {
    "collection": "Collection",
    "comparing": "compare draw_comparison",
    "duplicates.coverage": "Coverage Subset",
    "duplicates.groups": "Group Member Pair Verdict",
    "duplicates.listing": "Groups",
    "errors": "BadQuery NotFound Offline RetrievalError UnreadablePicture",
    "evaluation.evaluating": "Evaluation evaluate",
    "ingest.backfilling": "Backfill",
    "ingest.options": "IngestReport",
    "ingest.reindexing": "ReindexReport",
    "ingest.removal": "Removal",
    "position": "Position",
    "records": "to_records",
    "results": "Answer Area Comparison Evidence File Image Result Status",
    "search.annotation": "Annotation Suggestion",
    "search.methods": "METHODS",
    "settings": "Detail Relation",
    "store.admin.examples": "example_sql",
    "store.browsing": "Folder",
    "store.files.states": "FileState",
    "store.admin.status": "CollectionStatus",
    "store.citus.distribution": "Distribution",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `retrieval --help` loads no numerical library.
    if name in _HOMES:
        return getattr(import_module(f"retrieval.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'retrieval' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
