"""Three ways to tell whether a video has changed, from cheap to costly: file times, checksums and thumbnails."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from ..errors import InputError, blame
from ..files import cache_folder, write_whole
from ..images import PICTURE_SUFFIXES
from ..runtime.progress import Progress, no_progress
from .folder import PictureFolder
from .source import SKETCH_BYTES, PictureSource
from .strays import stray_names

T = TypeVar("T")

_BLOCK_BYTES, _MOST_BLOCKS = 1 << 16, 256
_TAIL_BYTES = 1 << 13
_FILES_GLANCED_AT = 16
_CACHE_FILES_KEPT = 500
_FEWEST_CACHED = 8
"""Fewer frames are read as quickly as they are looked up."""
_UNREADABLE = bytes(SKETCH_BYTES)


class Content(NamedTuple):
    """Checksums of a video's files."""

    digest: str
    """Of the bytes, and of the names in a folder. It is the same for a copy."""
    files: dict[str, int]
    """For a folder, a checksum by file name."""


def _picture_names(folder: Path) -> list[str]:
    names = os.listdir(folder)  # noqa: PTH208 - making a Path of each takes five times as long
    stems = {n: n.rpartition(".")[0] for n in names if n.lower().endswith(PICTURE_SUFFIXES) and not n.startswith(".")}
    strays = stray_names(set(stems.values()))
    return sorted(name for name, stem in stems.items() if stem not in strays)


@lru_cache(maxsize=8)
def _listed(folder: Path, modified: int) -> list[str]:
    return _picture_names(folder)


def _status(path: Path | str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except FileNotFoundError:  # a link whose target has not been fetched
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_present(path: Path) -> bool:
    """An empty folder counts as absent, because that is what an unmounted drive leaves behind."""
    with suppress(OSError):
        return path.is_file() or bool(_listed(path, path.stat().st_mtime_ns))
    return False


def glance(path: Path | None) -> object:
    """A value that changes when a video is replaced, or its frames are renamed or extracted again. Cheap to poll."""
    with suppress(OSError):
        if path and path.is_dir():
            names = _listed(path, path.stat().st_mtime_ns)
            sample = names[:: max(1, len(names) // _FILES_GLANCED_AT)]
            return hash(tuple(names)), [_status(path / name) for name in sample]
        return path and _status(path)
    return None


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def _checksum(path: Path) -> int:
    """Any change to a JPEG or PNG alters its size or its last bytes. Other large files are sampled throughout."""
    with path.open("rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        digest = hashlib.sha256(str(size).encode())
        if path.suffix.lower() in (".jpg", ".jpeg", ".png"):
            offsets = [max(0, size - _TAIL_BYTES)]
        else:
            offsets = [*range(0, size, max(_BLOCK_BYTES, size // _MOST_BLOCKS)), max(0, size - _BLOCK_BYTES)]
        for offset in offsets:
            file.seek(offset)
            digest.update(file.read(_BLOCK_BYTES))
    return int.from_bytes(digest.digest()[:7])


def _cached(key: str, model: type[T], compute: Callable[[], T]) -> T:
    with suppress(InputError, OSError, msgspec.MsgspecError):
        return msgspec.msgpack.decode((cache_folder("fingerprints") / key).read_bytes(), type=model)
    value = compute()
    with suppress(InputError, OSError):
        folder = cache_folder("fingerprints")
        write_whole(folder / key, msgspec.msgpack.encode(value), durable=False)
        if len(os.listdir(folder)) > 2 * _CACHE_FILES_KEPT:  # noqa: PTH208
            for old in sorted(folder.iterdir(), key=lambda file: file.stat().st_mtime)[:-_CACHE_FILES_KEPT]:
                old.unlink()
    return value


def content_of(path: Path, progress: Progress = no_progress) -> Content:
    """Files are read only if their size or time has changed since this computer last saw them."""

    def read_folder() -> Content:
        files: dict[str, int] = {}
        for name in filter(statuses.__getitem__, statuses):
            progress(len(files), len(statuses))
            files[name] = _checksum(path / name)
        return Content(_digest(files), files)

    with blame(path):
        if path.is_file():
            return _cached(_digest((str(path), _status(path))), Content, lambda: Content(_digest(_checksum(path)), {}))
        statuses = {name: _status(f"{path}/{name}") for name in _picture_names(path)}
        if len(statuses) < _FEWEST_CACHED:
            return read_folder()
        key = hashlib.sha256(bytes(path) + msgspec.msgpack.encode(statuses)).hexdigest()[:32]
        return _cached(key, Content, read_folder)


def checksums_of(source: PictureSource, content: Content) -> list[int]:
    """One per frame. It is 0 for a frame without a file of its own."""
    files = source.files if isinstance(source, PictureFolder) else {}
    return [content.files.get(files[frame].name, 0) if files else 0 for frame in source.frames]


def sketches_of(
    source: PictureSource, content: Content, known: Mapping[int, bytes], progress: Progress = no_progress
) -> bytes:
    """Every frame's sketch, in order. Files whose checksum is `known` are not decoded again."""

    def decode() -> bytes:
        clone, sketches = source.clone(), list[bytes]()
        try:
            for frame, checksum in zip(source.frames, checksums_of(source, content), strict=True):
                progress(len(sketches), len(source.frames))
                try:
                    sketches.append(known.get(checksum) or clone.sketch(frame))
                except InputError:  # reported where the picture is needed
                    sketches.append(_UNREADABLE)
        finally:
            clone.close()
        if content_of(source.path).digest != content.digest:
            raise InputError(f"{source.path}: is being changed; try again when that has ended")
        return b"".join(sketches)

    is_short = len(source.frames) < _FEWEST_CACHED
    return decode() if is_short else _cached(f"{content.digest}.sketches-2", bytes, decode)
