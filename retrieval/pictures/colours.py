"""From any depth, colour space and transparency to the 8-bit sRGB that a viewer shows."""

import functools
import io

import numpy as np
from PIL import Image, ImageCms

# Scientific cameras put 8, 10 or 12 bits in wider samples; at face value they are nearly black.
_WHITE_LEVELS = (255, 1023, 4095, 65535)
_NEARLY_WHITE = 245
_WITH_ALPHA = {"1": "LA", "L": "LA", "LA": "LA"}


def to_eight_bits(samples: np.ndarray) -> np.ndarray:
    """Scale samples of any type to uint8, without clipping. Floats are white at 1 or their peak."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype == bool:
        return samples.astype(np.uint8) * 255
    levels = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    black, peak = min(float(levels.min()), 0), float(levels.max())
    if samples.dtype.kind == "f":
        white = max(peak, 1)
    else:
        white = next((level for level in _WHITE_LEVELS if level >= peak), peak)
    levels *= 255 / (white - black)
    levels -= black * 255 / (white - black)
    return np.rint(levels, out=levels).astype(np.uint8)


def opaque(image: Image.Image) -> Image.Image:
    """The picture in mode L, RGB or CMYK, with white behind whatever is transparent."""
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        grey = to_eight_bits(samples)
        if "transparency" in image.info:
            grey[samples == image.info["transparency"]] = 255
        return Image.fromarray(grey)
    if image.has_transparency_data:
        layer = image.convert(_WITH_ALPHA.get(image.mode, "RGBA"))
        page = _laid_on("white", layer)
        # A white logo or watermark would vanish, so it is shown as a dark viewer would show it.
        has_vanished = (
            page.convert("L").point(lambda level: level < _NEARLY_WHITE).getbbox() is None
        )
        return _laid_on("black", layer) if has_vanished and layer.getbbox() else page
    if image.mode in ("L", "RGB", "CMYK"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert an opaque picture to RGB, through its ICC profile if that changes anything."""
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    if transform:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _laid_on(colour: str, layer: Image.Image) -> Image.Image:
    page = Image.new(layer.mode.removesuffix("A"), layer.size, colour)
    page.paste(layer, mask=layer)
    return page


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB under any of its names, and for a broken profile, which viewers ignore too."""
    srgb = ImageCms.createProfile("sRGB")
    try:
        # Without its one-pixel cache, a transform can be shared between threads.
        transform = ImageCms.buildTransform(
            io.BytesIO(profile),
            srgb,
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,
        )
    except ImageCms.PyCMSError:
        return None
    colour_cube = np.mgrid[0:256:51, 0:256:51, 0:256:51].reshape(3, 1, -1).T.astype(np.uint8)
    probe = Image.fromarray(colour_cube).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).mean() > 1 else None
