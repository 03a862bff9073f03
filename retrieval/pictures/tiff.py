"""Opening a TIFF."""

from PIL import TiffImagePlugin


class TiffFile(TiffImagePlugin.TiffImageFile):
    """Pillow takes each page's XMP in whatever type its tag claims, and then trips over it."""

    def _setup(self) -> None:
        xmp = self.info.get("xmp", b"")
        if not isinstance(xmp, bytes):
            self.info["xmp"] = xmp.encode("latin-1") if isinstance(xmp, str) else b""
        super()._setup()
