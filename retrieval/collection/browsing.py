"""Looking through a collection's images."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from retrieval.arguments import AnyPath, Where, conditions, public
from retrieval.collection.base import Base
from retrieval.errors import NotFound
from retrieval.results import Image

if TYPE_CHECKING:
    import PIL.Image


class Browsing(Base):
    @public
    def images(
        self, *, where: Where = None, under: AnyPath | None = None, after: int = 0
    ) -> Iterator[Image]:
        """The images with an id above `after`, in order, with their files that pass the filter."""
        from retrieval.store.browsing import images_after
        from retrieval.store.files.filters import Filter

        filter = Filter(conditions(where), None if under is None else os.fspath(under))
        return images_after(self._ready(), after, filter)

    @public
    def image(self, id: int) -> Image:
        """One image with its files. Raises NotFound if there is none."""
        from retrieval.store.browsing import image_with_files

        if image := image_with_files(self._ready(), id):
            return image
        raise NotFound(f"id {id}: the collection has no such image")

    @public
    def original(self, id: int) -> bytes:
        """The bytes that were ingested as an image. Raises Offline if no file has them now.

        A picture that is not stored as a file, such as a page or a frame, is given as a PNG.
        """
        from retrieval.viewing.originals import original

        return original(self._ready(), id).as_file()

    @public
    def show(self, id: int, file: AnyPath | None = None) -> "PIL.Image.Image":
        """A drawing of an image's keypoints, triangles and regions, also saved to any `file`."""
        from retrieval.viewing.anatomy import draw_anatomy
        from retrieval.viewing.saving import save_drawing

        drawing = draw_anatomy(self._ready(), id)
        if file is not None:
            save_drawing(drawing, Path(file))
        return drawing
