"""Opening image files, and showing those with more than 8 bits a sample."""

import math
import struct
import threading
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from PIL import Image, ImageOps

from .arrays import Array, Picture
from .errors import MAX_FRAMES, InputError, blame, check_shape

T = TypeVar("T")

TIFF_SUFFIXES = (".tif", ".tiff")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", *TIFF_SUFFIXES, ".ppm", ".pgm", ".webp")
TIFF_DAMAGE = (zlib.error, struct.error, EOFError, LookupError, TypeError, RuntimeError, ArithmeticError)
"""What tifffile and its codecs raise for a damaged file."""
_DECODERS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP")
_PIXELS_MEASURED, _LEAST_FRAMES_MEASURED = 20_000_000, 5
_WARNINGS_LOCK = threading.Lock()


@cache
def reuse_large_blocks() -> None:
    """Call it before going through many pictures. Once glibc has freed a block this large, it reuses picture-sized
    ones rather than asking the system for each anew, which takes longer than decoding. The block is never touched.
    """
    bytes(30 << 20)


def _open_quietly(file: Path) -> Image.Image:
    """Pillow warns of huge images, which our own lower limit refuses. Warning filters are shared by all threads."""
    Image.preinit()  # the common decoders; if one that it is to try is missing, Pillow loads all fifty
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(file, formats=_DECODERS)


@contextmanager
def open_image(path: Path, *, least_side: int = 0) -> Iterator[Image.Image]:
    """The decoded image, turned as its EXIF orientation asks.

    With `least_side`, a JPEG is decoded at a smaller size, which is several times faster.
    """
    reuse_large_blocks()
    with blame(path, Image.DecompressionBombError, SyntaxError), _open_quietly(path) as image:
        check_shape(image.size[::-1], path)
        if least_side:
            image.draft(None, (least_side, least_side))
        ImageOps.exif_transpose(image, in_place=True)
        yield image


def deep_tiff(path: Path) -> Array | None:
    """The first page's samples, if they have more than 8 bits."""
    import tifffile

    with blame(path, *TIFF_DAMAGE), tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        if page.bitspersample <= 8 or page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            return None
        return page_samples(page, path)


def _check_page_chain(tiff: Any, path: Path, may_be_frame: bool) -> None:
    """Each page points to the next. tifffile follows a circle for ever, and takes a cut file for a shorter one."""
    file, layout, offset = tiff.filehandle, tiff.tiff, tiff.pages.first.offset
    seen: set[int] = set()
    while 0 < offset < file.size and offset not in seen:
        if len(seen) == MAX_FRAMES:
            raise InputError(f"{path}: has more than the limit of {MAX_FRAMES:,} pages")
        seen.add(offset)
        file.seek(offset)
        (tags,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
        file.seek(offset + layout.tagnosize + tags * layout.tagsize)
        offset = int.from_bytes(file.read(layout.offsetsize), "little" if layout.byteorder == "<" else "big")
    is_frame = may_be_frame and len(seen) == 1 and not (tiff.is_shaped or tiff.is_imagej or tiff.is_ome)
    if offset in seen or (offset and not is_frame):
        raise InputError(f"{path}: is truncated or damaged")


def frame_pages(tiff: Any, path: Path, *, may_be_frame: bool = False) -> list[Any]:
    """Every page but previews, whether they were written at once or appended one by one.

    `may_be_frame` is for one of many files. A frame is whole even if it points to a second page that is missing.
    """
    _check_page_chain(tiff, path, may_be_frame)
    return [page for page in tiff.pages if not page.aspage().is_reduced]


def page_samples(page: Any, path: Path) -> Array:
    """A TIFF page as rows × columns, or rows × columns × red, green and blue."""
    check_shape((page.imagelength, page.imagewidth), path)
    if page.samplesperpixel > 4 or page.imagedepth > 1:
        raise InputError(f"{path}: expected a grey or colour picture, found an array of shape {page.shape}")
    samples: Array = np.moveaxis(page.asarray(), 0, -1) if page.axes[0] == "S" else page.asarray()
    samples = samples if samples.ndim == 2 else samples[..., :3] if samples.shape[2] > 2 else samples[..., 0]
    orientation = page.tags.valueof("Orientation", 1)
    samples = samples.swapaxes(0, 1) if orientation > 4 else samples
    return samples[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _deep_colours(path: Path) -> Array | None:
    """A colour PNG or PPM of 16 bits, which Pillow would cut to 8."""
    with blame(path), path.open("rb") as file:
        head = file.read(64)
    if head.startswith(b"\x89PNG") and head[24:26] in (b"\x10\x02", b"\x10\x04", b"\x10\x06"):
        check_shape(struct.unpack_from(">II", head, 16), path)
    elif head.split()[:4:3] == [b"P6", b"65535"]:
        with open_image(path):  # checks the size
            pass
    else:
        return None
    import cv2

    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if samples is None:
        raise InputError(f"{path}: is truncated or damaged")
    return samples


def read_samples(path: Path, least_side: int = 0) -> Array:
    """An 8-bit file as RGB. A deeper one keeps its numbers, grey or RGB, for a `DisplayRange` to show."""
    suffix = path.suffix.lower()
    deep = deep_tiff(path) if suffix in TIFF_SUFFIXES else _deep_colours(path) if suffix in (".png", ".ppm") else None
    if deep is not None:
        return deep
    with open_image(path, least_side=least_side) as image:
        return np.asarray(image if image.mode == "RGB" or image.mode[0] in "IF" else image.convert("RGB"))


def spread_out(items: Sequence[T]) -> Iterator[T]:
    """All of them, in an order whose every beginning is spread over the whole: first, last, middle, quarters..."""
    seen: set[int] = set()
    for depth in range(len(items).bit_length() + 1 if items else 0):
        for part in range(2**depth + 1):
            if (place := (len(items) - 1) * part >> depth) not in seen:
                seen.add(place)
                yield items[place]


class DisplayRange(NamedTuple):
    """The samples that show as black and as white in a video of more than 8 bits. One range serves all its frames."""

    low: float
    high: float

    @classmethod
    def of(cls, frames: Sequence[int], read: Callable[[int], Array]) -> "DisplayRange":
        """From 0 to the next power of two, which is the camera's depth; a narrow band of values is stretched.

        A long video is measured on frames spread over it, so that it opens as quickly as a short one.
        """
        low, high, pixels, whole = math.inf, -math.inf, 0, True
        for count, frame in enumerate(spread_out(frames)):
            if count >= _LEAST_FRAMES_MEASURED and pixels >= _PIXELS_MEASURED:
                break
            try:
                samples = read(frame)
            except InputError:  # reported when that frame is shown
                continue
            pixels, whole = pixels + samples.shape[0] * samples.shape[1], samples.dtype.kind != "f"
            if (finite := samples if whole else samples[np.isfinite(samples)]).size:
                low, high = min(low, float(finite.min())), max(high, float(finite.max()))
        top = 2.0 ** math.ceil(math.log2(max(high + 1, 256) if whole else high)) if high > 0 else 256.0
        return cls(low, high) if low < high and (low < 0 or high - low < top / 4) else cls(0, top)

    def show(self, samples: Array) -> Picture:
        if samples.dtype != np.uint8:
            scaled = (samples.astype(np.float32) - np.float32(self.low)) * np.float32(256 / (self.high - self.low))
            samples = np.nan_to_num(scaled, copy=False).clip(0, 255).astype(np.uint8)
        return np.ascontiguousarray(samples) if samples.ndim == 3 else np.repeat(samples[..., None], 3, axis=2)


FULL_16_BITS = DisplayRange(0, 2**16)
