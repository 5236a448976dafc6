"""Listing folders, naming files after users' text, and writing files whole."""

import mmap
import os
import re
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import msgspec
import platformdirs
from natsort import natsort_keygen

from .errors import blame

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., object])

_HELD_OPEN = (5, 32)
"""Windows' error codes for a file that another program has open. The first can also mean a lack of rights."""
_SECONDS_FOR_OTHERS = 2
_UNSAFE = re.compile(
    r'[\x00-\x1f<>:"/\\|?*%]|^[. ]|[. ]$|^(?=(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)).',
    re.IGNORECASE,
)


_FOUND: ContextVar[dict[object, Any] | None] = ContextVar("found", default=None)
_NATURAL_ORDER = natsort_keygen()


@contextmanager
def at_one_look() -> Iterator[None]:
    """For code that only reads, and asks about the same folders again and again. Each is listed once in this block."""
    token = _FOUND.set({} if (found := _FOUND.get()) is None else found)
    try:
        yield
    finally:
        _FOUND.reset(token)


def once_per_look(function: Function) -> Function:
    """Within `at_one_look`, the function is called once for the same arguments. Callers must not change its result."""

    @wraps(function)
    def remembering(*arguments: object) -> object:
        if (found := _FOUND.get()) is None:
            return function(*arguments)
        if (key := (function, arguments)) not in found:
            found[key] = function(*arguments)
        return found[key]

    return cast(Function, remembering)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    if not folder.is_dir():
        return []
    with blame(folder), os.scandir(folder) as entries:
        return [entry for entry in entries if not entry.name.startswith(".") and entry.name != "__MACOSX"]


@once_per_look
def _listing(folder: Path) -> tuple[list[tuple[str, str]], list[Path]]:
    """The files' names, each also in lower case, and the folders."""
    entries = _entries(folder)
    files = [(entry.name, entry.name.lower()) for entry in entries if entry.is_file()]
    folders = sorted((entry.name for entry in entries if entry.is_dir()), key=_NATURAL_ORDER)
    return files, [folder / name for name in folders]


def file_names_in(folder: Path, suffixes: Collection[str]) -> list[str]:
    """Of the visible files with one of these lower-case suffixes, in no particular order."""
    return list(_file_names(folder, tuple(suffixes)))


@once_per_look
def _file_names(folder: Path, endings: tuple[str, ...]) -> list[str]:
    return [name for name, lower in _listing(folder)[0] if lower.endswith(endings)]


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """As `file_names_in`. Making the paths takes five times as long as listing."""
    return [folder / name for name in _file_names(folder, tuple(suffixes))]


def folders_in(folder: Path) -> list[Path]:
    return list(_listing(folder)[1])


def files_under(folder: Path) -> list[str]:
    """At any depth, as relative paths."""
    start = len(str(folder)) + 1
    return sorted(f"{top}/{name}"[start:].replace(os.sep, "/") for top, _, names in os.walk(folder) for name in names)


def is_inner_path(name: str) -> bool:
    """Whether a relative path that was read from a file stays within its folder."""
    path = Path(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts and "\0" not in name


def tree_stamp(path: Path, skipped: Collection[str] = (), depth: int = 5) -> int:
    """Changes when a file at or under `path` does, except in folders with `skipped` names."""
    if not path.is_dir():
        return hash((status.st_size, status.st_mtime_ns)) if path.exists() and (status := path.stat()) else 0
    entries = [entry for entry in _entries(path) if entry.name not in skipped]
    files = {(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in entries if not each.is_dir()}
    return hash(
        (
            frozenset(files),
            frozenset(tree_stamp(Path(each), skipped, depth - 1) for each in entries if each.is_dir() and depth),
        )
    )


def safe_name(text: str) -> str:
    """One path component for any text, on any system. `urllib.parse.unquote` gives the text back."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", text)


def user_folder(kind: Literal["cache", "config", "data", "log"]) -> Path:
    """The system's place for this kind of file, unless `TUBELAB_CACHE` or, for the others, `TUBELAB_HOME` names one."""
    chosen = os.environ.get("TUBELAB_CACHE" if kind == "cache" else "TUBELAB_HOME")
    return Path(chosen or getattr(platformdirs, f"user_{kind}_dir")("tubelab", appauthor=False)).absolute()


def cache_folder(purpose: str) -> Path:
    folder = user_folder("cache") / purpose
    with blame(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@cache
def code_stamp() -> list[tuple[int, int]]:
    """Changes with the program, so that nothing computed by another version is taken from a cache."""
    tree = os.walk(Path(__file__).parent)
    paths = sorted(f"{top}/{name}" for top, _, names in tree for name in names if name.endswith(".py"))
    return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, paths)]


def scratch_beside(path: Path) -> Path:
    """A hidden name on the same drive, from which a rename to `path` is atomic."""
    return path.with_name(f".{uuid.uuid4().hex}.partial")


def move(source: Path, target: Path) -> None:
    """Renames a file or folder, over a file that is there.

    Windows refuses while any program has either one open, and virus scanners open whatever is new. They let
    go within moments, so that is waited for.
    """
    deadline = time.monotonic() + _SECONDS_FOR_OTHERS
    while True:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _HELD_OPEN or time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def write_whole(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace `path` so that a reader, or a crash, finds the old content or the new and never a mixture.

    Unless `durable`, it does not wait for the disk, so a power cut may lose both.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_beside(path)
    try:
        with scratch.open("wb") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        move(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    with blame(path):
        return path.read_text(encoding="utf-8-sig")


def mentions(path: Path, *words: bytes) -> bool:
    """Whether the file holds all these words: a quick way to tell formats apart before parsing."""
    with blame(path), path.open("rb") as file:
        if not path.stat().st_size:
            return False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return all(content.find(word) >= 0 for word in words)


def read_json(path: Path, model: type[T]) -> T:
    with blame(path, msgspec.MsgspecError, RecursionError):
        return msgspec.json.decode(read_text(path), type=model, strict=False)


def write_json(path: Path, value: object, *, durable: bool = True) -> None:
    with blame(path):
        write_whole(path, msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n", durable=durable)
