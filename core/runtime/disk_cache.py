"""Keeping a cache folder within its limits, without taking away what some process still uses.

An entry is a file or a folder. Its modification time says when it was last used.
"""

import math
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..files import move, scratch_beside

DAY_SECONDS = 24 * 3600
_SIZE_FILE = ".size"
_LEASES = ".leases"
_TRIMS_PER_FILL = 64
_room: dict[tuple[Path, float], float] = {}
"""By folder and limit: how many bytes this process may add before it has to look at the whole cache again."""


def _folder_lock(folder: Path) -> FileLock:
    return FileLock(folder / ".lock")


def lease(entry: Path) -> Callable[[], None]:
    """Protects an entry, which need not exist yet, until the returned function is called or this process ends."""
    path = entry.parent / _LEASES / f"{entry.name}.{uuid.uuid4().hex}"
    path.parent.mkdir(exist_ok=True)
    held = FileLock(path, thread_local=False)
    with _folder_lock(entry.parent):
        held.acquire()
    return held.release


def _leased(folder: Path) -> set[str]:
    """The names of the entries in use. Leases that have ended are removed."""
    names = set()
    for path in (folder / _LEASES).glob("*"):
        try:
            with FileLock(path, timeout=0):
                pass
            path.unlink(missing_ok=True)
        except Timeout:
            names.add(path.stem)
    return names


def _size(entry: Path) -> int:
    """A finished folder never changes, so its size is added up once."""
    if not entry.is_dir():
        return entry.stat().st_size
    with suppress(OSError, ValueError):
        return int((entry / _SIZE_FILE).read_bytes())
    status = entry.stat()
    size = sum(path.stat().st_size for path in entry.rglob("*") if path.is_file())
    with suppress(OSError):  # the disk may be full
        (entry / _SIZE_FILE).write_bytes(b"%d" % size)
    os.utime(entry, ns=(status.st_atime_ns, status.st_mtime_ns))
    return size


def remove(entry: Path) -> None:
    """A folder is renamed first, so that an interruption leaves no half of it under its own name."""
    with suppress(OSError):
        if entry.is_dir():
            shutil.rmtree(entry.rename(scratch_beside(entry)))
        else:
            entry.unlink()


def trim(
    folder: Path, *, most_bytes: float = math.inf, unused_seconds: float = math.inf, only_if_idle: bool = False
) -> bool:
    """Drops the entries that have gone unused longest, and what killed runs left behind.

    Returns whether the cache is now known to be within `most_bytes`. It never waits for another process.
    With `only_if_idle` it does nothing while any entry is leased.
    """
    try:
        with _folder_lock(folder).acquire(timeout=0):
            return not (only_if_idle and _leased(folder)) and _trim(folder, most_bytes, unused_seconds)
    except OSError:
        return False


def has_room(folder: Path, added: Iterable[Path], most_bytes: float) -> bool:
    """Whether the last trim left room for these new entries too. Trimming after each of many would be quadratic."""
    try:
        _room[folder, most_bytes] -= sum(map(_size, added))
    except (KeyError, OSError):
        return False
    return _room[folder, most_bytes] >= 0


def _trim(folder: Path, most_bytes: float, unused_seconds: float) -> bool:
    leased, now, entries = _leased(folder), time.time(), []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # an unfinished entry may be renamed at any moment
            age = now - path.stat().st_mtime
            if not path.name.startswith("."):
                entries.append((age, _size(path), path))
            # Unfinished folders are leased while they are written. A file takes only a moment.
            elif path.suffix == ".partial" and path.name not in leased and (path.is_dir() or age > DAY_SECONDS):
                remove(path)
    total = sum(size for _, size, _ in entries)
    for age, size, path in sorted(entries, reverse=True):
        if (total > most_bytes or age > unused_seconds) and path.name not in leased:
            remove(path)
            total -= size
    _room[folder, most_bytes] = min(most_bytes - total, most_bytes / _TRIMS_PER_FILL)  # other processes add too
    return total <= most_bytes


def build(entry: Path, fill: Callable[[Path], object]) -> None:
    """Makes a folder that appears whole or not at all."""
    scratch = scratch_beside(entry)
    release = lease(scratch)
    try:
        scratch.mkdir()
        fill(scratch)
        try:
            move(scratch, entry)
        except OSError:
            if not entry.is_dir():  # otherwise another process was quicker
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        release()
