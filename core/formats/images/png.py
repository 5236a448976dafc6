"""Reading and writing the PNG files of masks, where that differs from what the image libraries do by themselves."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from PIL import Image
from zlib_ng import zlib_ng

from ...arrays import Array
from ...errors import MAX_PIXELS, MAX_SIDE
from ...images import reuse_large_blocks

ZlibError = cast(type[Exception], zlib_ng.error)  # its stubs call it an instance
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEAD_BYTES = 1 << 12
_PLAIN_CHUNKS = {b"IHDR", b"PLTE", b"IEND", b"pHYs", b"gAMA", b"sRGB", b"cHRM", b"tIME", b"bKGD", b"sBIT"}
"""Those that cannot turn a picture or make it transparent."""
_LAYOUTS = {(8, 0): (1, "L"), (8, 3): (1, "L"), (16, 0): (2, "I;16"), (8, 2): (3, "RGB"), (8, 6): (4, "RGBA")}
"""By bit depth and colour type: a pixel's bytes, and Pillow's mode for that many."""
_NO_FILTER, _UP_FILTER = 0, 2


class Head(NamedTuple):
    depth: int
    colour_type: int
    palette: bytes


def _chunk(kind: bytes, data: bytes) -> list[bytes]:
    return [len(data).to_bytes(4), kind, data, zlib_ng.crc32(data, zlib_ng.crc32(kind)).to_bytes(4)]


def _chunks(png: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each one's kind, and where it starts and ends."""
    start = len(_SIGNATURE)
    while start + 12 <= len(png):
        size, kind = struct.unpack_from(">I4s", png, start)
        yield kind, start, (start := start + size + 12)


def read_start(path: Path) -> bytes:
    """A PNG's bytes before its pixels. Empty if those start late, and maybe for a file of another kind."""
    file = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))  # a file object would double the time
    try:
        start, found, _ = os.read(file, _HEAD_BYTES).partition(b"IDAT")
    finally:
        os.close(file)
    return start[:-4] if found else b""


def head_in(start: bytes) -> Head | None:
    """From what `read_start` gives. None unless that is a PNG's first chunks, whole."""
    chunks = list(_chunks(start)) if start.startswith(_SIGNATURE) else []
    if not chunks or chunks[-1][2] != len(start) or len(start) < 26:
        return None
    return Head(start[24], start[25], b"".join(start[a + 8 : b - 4] for kind, a, b in chunks if kind == b"PLTE"))


def read_plain(content: bytes) -> tuple[Head, Array] | None:
    """The samples of an ordinary PNG, with each colour as the four bytes of RGBA in one number.

    It is several times faster than Pillow, mainly because the rows of most masks need no more than inflating. None for
    any other file, and if anything is amiss, so that Pillow decodes it or says what is wrong.
    """
    reuse_large_blocks()
    packed, others = [], {}
    for kind, start, end in _chunks(content) if content.startswith(_SIGNATURE) else ():
        data = content[start + 8 : end - 4]
        if kind == b"IDAT":  # the stream has a checksum of its own
            packed.append(data)
        elif kind in _PLAIN_CHUNKS and kind not in others and _chunk(kind, data)[-1] == content[end - 4 : end]:
            others[kind] = data
        else:
            return None
    with suppress(KeyError, struct.error, ZlibError, ValueError):
        width, height, depth, colour_type, *methods = struct.unpack(">IIBBBBB", others[b"IHDR"])
        step, mode = _LAYOUTS[depth, colour_type]
        if any(methods) or max(width, height) > MAX_SIDE or not 0 < width * height <= MAX_PIXELS:
            return None
        stream = zlib_ng.decompressobj()
        rows = np.frombuffer(stream.decompress(b"".join(packed), height * (width * step + 1) + 1), np.uint8)
        if stream.eof:
            head = Head(depth, colour_type, others[b"PLTE"] if colour_type == 3 else b"")
            return head, _samples(rows.reshape(height, width * step + 1), width, mode)
    return None


def _samples(rows: Array, width: int, mode: str) -> Array:
    """Each row begins with the number of its filter, which says from what its bytes are the differences."""
    filters, size = set(rows[:, 0].tobytes()), (width, len(rows))
    if filters == {_NO_FILTER}:
        data = rows[:, 1:].copy()
    elif filters == {_UP_FILTER}:
        data = rows[:, 1:].copy()
        for above, row in pairwise(data):
            np.add(above, row, row)
    else:  # Pillow's decoder wants a zlib stream, which it would inflate row by row, and slowly, if it were compressed
        image = Image.frombytes(mode, size, zlib_ng.compress(rows.data, 0), "zip", mode)
        mode = "RGBA" if mode == "RGB" else mode
        data = np.frombuffer(image.tobytes("raw", "RGBX" if image.mode == "RGB" else mode), np.uint8)
    if mode == "RGB":
        data = np.frombuffer(Image.frombytes(mode, size, data.data).tobytes("raw", "RGBX"), np.uint8)
    return data.view({"L": "u1", "I;16": ">u2"}.get(mode, "u4")).reshape(len(rows), width)


def encode(samples: Array, palette: bytes = b"") -> bytes:
    """From rows × columns × bytes: one for an index or a grey, two for a big-endian grey, or red, green and blue.

    The image libraries take several times as long, since they compress row by row and search for more than runs.
    """
    height, width, step = samples.shape
    data, rows = samples.reshape(height, -1), np.empty((height, 1 + width * step), np.uint8)
    # Bytes that repeat are runs already; wider pixels become runs as differences from the row above.
    if step == 1:
        rows[:, 0], rows[:, 1:] = _NO_FILTER, data
    else:
        rows[:, 0], rows[0, 1:] = _UP_FILTER, data[0]
        np.subtract(data[1:], data[:-1], out=rows[1:, 1:])
    stream = zlib_ng.compressobj(1, strategy=zlib_ng.Z_RLE)
    depth, colour_type = {1: (8, 3 if palette else 0), 2: (16, 0), 3: (8, 2)}[step]
    chunks = [
        *_chunk(b"IHDR", struct.pack(">IIBB3x", width, height, depth, colour_type)),
        *(_chunk(b"PLTE", palette) if palette else ()),
        *_chunk(b"IDAT", stream.compress(rows.data) + stream.flush()),
        *_chunk(b"IEND", b""),
    ]
    return b"".join([_SIGNATURE, *chunks])
