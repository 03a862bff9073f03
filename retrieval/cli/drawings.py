"""`search --draw`: a picture for each result."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from retrieval.cli.answers import Searched
from retrieval.cli.output import counted, note
from retrieval.features.views import Box
from retrieval.store.database import Database
from retrieval.viewing.evidence import draw_result
from retrieval.viewing.originals import Offline
from retrieval.viewing.saving import save_drawing

_LONGEST_STEM = 50  # Four bytes a letter must still fit a file's name.


def drawn(
    searches: Iterable[Searched], database: Database, region: Box | None, folder: Path
) -> Iterator[Searched]:
    """Draw each answer's results as it arrives, and pass it on."""
    count = 0
    for number, (source, answer) in enumerate(searches, 1):
        stem = Path(answer.query).stem[:_LONGEST_STEM]
        for rank, result in enumerate(answer.results, 1):
            try:
                drawing = draw_result(database, source, answer.query, region, result)
            except Offline as error:
                note(f"Not drawn: {error}")
                continue
            save_drawing(drawing, folder / f"{number:03}_{stem}_{rank:02}.jpg")
            count += 1
        yield source, answer
    note(f"Drew {counted(count, 'picture')} in {folder}")
