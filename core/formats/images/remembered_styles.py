"""Decisions on what a video's masks mean, kept so that no other process has to decode all frames for them again."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from ...errors import InputError
from ...files import cache_folder, code_stamp, write_whole
from ..dataset import stamp_of
from .encodings import MaskStyle, Read, decide_style
from .mask_images import Header, MaskImage

_FEWEST_FRAMES = 16
"""Fewer are decoded as quickly as they are looked up."""


class _NeedsManyFrames(Exception):
    pass


def remembered_style(headers: Mapping[Path, Header], read: Read) -> MaskStyle:
    """As `decide_style`. `read` may be asked twice for the first file.

    A decision that takes many frames lies among the cached scores, and is dropped as they are. A change to any
    of the files makes it void.
    """
    if len(headers) < _FEWEST_FRAMES:
        return decide_style(headers, read)
    first = next(iter(headers))

    def read_first(path: Path) -> MaskImage:
        if path != first:
            raise _NeedsManyFrames
        return read(path)

    with suppress(_NeedsManyFrames):  # a palette or 16 bits mostly settle it at once, and looking it up takes longer
        if headers[first].kind in ("palette", "16-bit"):
            return decide_style(headers, read_first)
    name = hashlib.sha256(ascii([code_stamp(), stamp_of(headers)]).encode()).hexdigest()
    with suppress(OSError, InputError, msgspec.MsgspecError):
        return msgspec.msgpack.decode((cache_folder("scores") / name).read_bytes(), type=MaskStyle)
    style = decide_style(headers, read)
    with suppress(OSError, InputError, UnicodeError):  # a cache that cannot be written only costs time
        write_whole(cache_folder("scores") / name, msgspec.msgpack.encode(style), durable=False)
    return style
