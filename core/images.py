"""Opening image files."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from .arrays import Picture
from .errors import blame, check_shape

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".webp")
_DECODERS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP")

# Our own limit is lower, and is an error.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


@contextmanager
def open_image(path: Path, content: IO[bytes] | None = None, *, least_side: int = 0) -> Iterator[Image.Image]:
    """The decoded image, turned as its EXIF orientation asks. `content` stands in for the file's.

    With `least_side`, a JPEG is decoded at a smaller size, which is several times faster.
    """
    with (
        blame(path, Image.DecompressionBombError, SyntaxError),
        Image.open(content or path, formats=_DECODERS) as image,
    ):
        check_shape(image.size[::-1], path)
        if least_side:
            image.draft(None, (least_side, least_side))
        ImageOps.exif_transpose(image, in_place=True)
        yield image


def read_picture(path: Path, least_side: int = 0) -> Picture:
    with open_image(path, least_side=least_side) as image:
        if image.mode.startswith("I"):
            grey = (np.asarray(image) >> 8).astype(np.uint8)
            return np.repeat(grey[..., None], 3, axis=2)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
