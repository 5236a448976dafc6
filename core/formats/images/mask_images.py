"""One mask image, in the many ways that people save them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from ...arrays import Array
from ...errors import InputError, blame
from ...images import TIFF_SUFFIXES, DisplayRange, deep_tiff, open_image, reuse_large_blocks
from ...labels.runs import LabelMap, distinct
from ..sidecar import Encoding
from .png import Head, encode, head_in, read_plain, read_start

MASK_SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm")
IGNORE_IN: dict[Encoding, int] = {
    "palette": 2**8 - 1,
    "grey": 2**8 - 1,
    "colours": 2**8 - 1,
    "16-bit": 2**16 - 1,
    "rgb": 2**24 - 1,
}
GREY, WHITE = 0x010101, 0xFFFFFF
DARK = 16
"""Greys below it may be noise on black."""

Kind = Literal["palette", "grey", "16-bit", "rgb", "deep", "unknown"]
Look = Literal["blank", "areas", "lines", "photograph"]


def _voc_palette() -> Array:
    """PASCAL VOC's colours, which DAVIS uses: an id's bits are dealt to red, green and blue from the top down."""
    ids = np.arange(256)[:, None]
    colours: Array = np.sum([(ids >> (3 * bit + np.arange(3)) & 1) << (7 - bit) for bit in range(3)], axis=0)
    return colours.astype(np.uint8)


def pack_colours(rgb: Array) -> Array:
    """65536 R + 256 G + B."""
    packed: Array = rgb[..., 0].astype(np.uint32) << 16 | rgb[..., 1].astype(np.uint32) << 8 | rgb[..., 2]
    return packed


VOC_PALETTE = _voc_palette()
_GREY_RAMP = np.repeat(np.arange(256, dtype=np.uint8), 3).tobytes()


class Header(NamedTuple):
    """How a file stores its pixels, which can be read without decoding them."""

    kind: Kind
    palette: bytes = b""

    @classmethod
    def read(cls, path: Path) -> "Header":
        """Its kind is unknown unless it is a PNG."""
        try:
            return _header_in(read_start(path))
        except OSError:
            with blame(path):  # entering it for each of many files would take as long as reading them
                raise

    @classmethod
    def of_png(cls, head: Head) -> "Header":
        depth, colour_type, palette = head
        if colour_type == 3:
            return cls("grey") if palette == _GREY_RAMP else cls("palette", palette)
        return cls("rgb" if colour_type else "16-bit" if depth == 16 else "grey")

    @classmethod
    def of(cls, image: Image.Image) -> "Header":
        if image.mode == "P":
            palette = bytes(image.getpalette() or ())
            return cls("grey") if palette == _GREY_RAMP else cls("palette", palette)
        return cls("grey" if image.mode in ("1", "L") else "16-bit" if image.mode[0] in "IF" else "rgb")

    @classmethod
    def written_as(cls, encoding: Encoding) -> "Header":
        if encoding == "palette":
            return cls("palette", VOC_PALETTE.tobytes())
        return cls("rgb" if encoding == "colours" else encoding)

    def colours(self) -> Array:
        """The packed colour of each of the 256 indices. Those past the palette's end are black."""
        return pack_colours(np.frombuffer(self.palette[:768].ljust(768, b"\0"), np.uint8).reshape(256, 3))


@lru_cache(maxsize=16)
def _header_in(start: bytes) -> Header:
    """Most of a video's files start alike, and then share one header with one copy of the palette."""
    return Header.of_png(head) if (head := head_in(start)) else Header("unknown")


def _read_any(path: Path) -> tuple[Header, Array]:
    """As `read_plain`, for all that Pillow can open."""
    with open_image(path) as image:
        if (header := Header.of(image)).kind != "rgb":
            return header, np.asarray(image.convert("L") if image.mode == "1" else image)
        return header, np.frombuffer(image.convert("RGBA").tobytes(), np.uint32).reshape(image.size[::-1])


class Areas(NamedTuple):
    """For each value of an image, its pixels, and those of them that lie inside an area rather than on an edge."""

    values: Array
    pixels: Array
    inner: Array


@dataclass(frozen=True)
class MaskImage:
    """A file's values before they are given a meaning, which takes the whole video: see `encodings`."""

    values: LabelMap
    kind: Kind
    """A colour image that has only greys is grey. Floats from 0 to 1 are too, unless all are whole."""
    header: Header

    @classmethod
    def read(cls, path: Path) -> "MaskImage":
        if path.suffix.lower() in TIFF_SUFFIXES and (samples := deep_tiff(path)) is not None:
            return cls.of_samples(samples, path)
        with blame(path):
            plain = read_plain(path.read_bytes()) if path.suffix.lower() == ".png" else None
        header, samples = (Header.of_png(plain[0]), plain[1]) if plain else _read_any(path)
        labels = LabelMap.from_array(samples)
        if header.kind != "rgb":
            return cls(labels, header.kind, header)
        channels = labels.values.view(np.uint8).reshape(-1, 4)
        colours, opaque = pack_colours(channels), channels[:, 3] >= 128
        if not opaque.all():
            colours = np.where(opaque, colours if colours[opaque].any() else WHITE, 0)
        return cls.of_colours(labels.with_values(colours))

    @classmethod
    def of_samples(cls, samples: Array, origin: object) -> "MaskImage":
        """For a TIFF page. Fractions past 1 and deep colours are no labels, and are kept only to be judged."""
        if samples.ndim == 3 and samples.dtype == np.uint8:
            return cls.of_colours(LabelMap.from_array(pack_colours(samples)))
        is_fractional = samples.dtype.kind == "f" and not np.array_equal(samples, np.floor(samples))
        if is_fractional and samples.ndim == 2 and samples.min() >= 0 and samples.max() <= 1:
            return cls(LabelMap.from_array(np.rint(samples * 255).astype(np.uint8)), "grey", Header("grey"))
        if is_fractional or samples.ndim == 3:
            shown = DisplayRange.of([0], lambda _: samples).show(samples)
            return cls(LabelMap.from_array(pack_colours(shown)), "deep", Header("deep"))
        with blame(origin):
            return cls(LabelMap.from_array(samples), "16-bit", Header("16-bit"))

    @classmethod
    def of_colours(cls, colours: LabelMap) -> "MaskImage":
        if (colours.values % GREY).any():
            return cls(colours, "rgb", Header("rgb"))
        return cls(colours.with_values(colours.values // GREY), "grey", Header("rgb"))

    def colours(self) -> LabelMap:
        """As it looks, packed."""
        values = self.values.values
        if self.kind == "palette":
            return self.values.with_values(self.header.colours()[values])
        return self.values.with_values(values * GREY) if self.kind == "grey" else self.values

    @cached_property
    def levels(self) -> Array:
        return distinct(self.values.values)

    def areas(self) -> Areas:
        """A run's inner pixels count if its middle has the same value above and below."""
        labels, lengths, width = self.values, self.values.lengths, self.values.shape[1]
        middles = labels.starts + lengths // 2
        above, below = (labels.at((middles + step).clip(0, labels.size - 1)) for step in (-width, width))
        inner = np.where((above == labels.values) & (below == labels.values), (lengths - 2).clip(0), 0)
        places = np.searchsorted(self.levels, labels.values)
        return Areas(self.levels, np.bincount(places, lengths), np.bincount(places, inner))

    def is_photograph(self) -> bool:
        """Many values that change from pixel to pixel, and not merely noise on black and white."""
        labels = self.values
        if self.kind in ("palette", "deep") or len(labels.starts) <= labels.size / 8:
            return self.kind == "deep"
        if len(self.levels) <= (32 if len(labels.starts) > labels.size / 3 else 128):  # dim pictures have few
            return False
        lengths = labels.lengths
        if self.kind == "grey":
            bright, middle = (lengths[each].sum() for each in (labels.values >= 224, labels.values // 32 % 7 > 0))
            if middle < min(bright, labels.size / 5):
                return False
        return bool((lengths == 1).mean() > 0.3)

    def look(self) -> Look:
        """What this one frame suggests. An empty frame, or thin lines of one strength, fit anything."""
        if self.kind == "grey" and len(self.levels) > 1:
            values, pixels, inner = self.areas()
            lit = pixels[values >= DARK].sum()
            if 0 < lit < 0.7 * self.values.size and inner[values >= DARK].sum() < 0.2 * lit:
                return "lines" if len(values) > 3 else "blank"
        if self.is_photograph():
            return "photograph"
        return "areas" if len(self.levels) > 1 or self.kind == "palette" else "blank"


def narrowest_encoding(choices: Sequence[Encoding], largest_id: int, origin: object) -> Encoding:
    for encoding in choices:
        if largest_id < IGNORE_IN[encoding]:
            return encoding
    raise InputError(f"{origin}: id {largest_id} does not fit a PNG; export as vsb100, which holds 32 bits")


def write_mask(path: Path, labels: LabelMap, encoding: Encoding) -> None:
    reuse_large_blocks()
    if encoding == "colours":
        labels = labels.with_values(
            pack_colours(np.vstack([VOC_PALETTE[:255], [224, 224, 192]]).astype(np.uint8))[labels.values.clip(max=255)]
        )
    step = {"16-bit": 2, "colours": 3, "rgb": 3}.get(encoding, 1)
    run_bytes = np.ascontiguousarray(labels.values.astype(">u4").view(np.uint8).reshape(-1, 4)[:, 4 - step :])
    samples = run_bytes.view(f"V{step}").repeat(labels.lengths).view(np.uint8).reshape(*labels.shape, step)
    with blame(path):
        path.write_bytes(encode(samples, VOC_PALETTE.tobytes() if encoding == "palette" else b""))
