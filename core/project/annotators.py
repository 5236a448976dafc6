"""An annotator's folder: who may write to it, and how everyone else reads it."""

import hashlib
import socket
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from ..errors import InputError, blame
from ..files import cache_folder, read_json, write_json
from ..labels.annotation import Changes
from .backups import repair
from .store import Store, items_in, open_snapshot, revisions_in, snapshot_path

T = TypeVar("T")

OWNER_FILE = "owner.json"


class Owner(msgspec.Struct, frozen=True):
    name: str
    machine: str = ""
    """Where `work.sqlite` was last written. No other machine opens it, except to take it over."""
    open: bool = False


class InUse(InputError):
    """Somebody else is writing as this annotator."""


class OpenElsewhere(InUse):
    """Locks do not cross a sync service, so this may also be left over from a crash on that machine."""


def read_owner(folder: Path) -> Owner | None:
    return read_json(folder / OWNER_FILE, Owner) if (folder / OWNER_FILE).is_file() else None


class Claim:
    """The right to write as one annotator. The system releases it when the process dies."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        self.on_disk = False
        self.remark = ""
        # The first lock also guards a project that does not exist yet; the second holds between users of one drive.
        key = hashlib.sha256(bytes(folder.resolve()).lower()).hexdigest()[:32]
        paths = cache_folder("locks") / key, folder / "work.lock"
        self._locks = [FileLock(path, thread_local=False) for path in paths]

    def _lock(self, lock: FileLock, seconds: float) -> None:
        with blame(self.folder):
            try:
                lock.acquire(timeout=seconds)
            except Timeout:
                raise InUse(f"{self.name} is open in another window") from None

    def reserve(self, seconds: float = 0.3) -> None:
        """Waits a moment, because a reader holds the lock while it recovers from a crash."""
        self._lock(self._locks[0], seconds)

    def take(self, *, force: bool = False) -> None:
        """After `reserve`: mark the folder, which is made if need be, as open on this machine."""
        owner = read_owner(self.folder)
        if owner and owner.open and owner.machine != socket.gethostname() and not force:
            raise OpenElsewhere(f"{self.name} is open on the computer {owner.machine}")
        with blame(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        if not self._locks[1].is_locked:
            self._lock(self._locks[1], 0)
        self.remark = repair(Store(self.folder))
        write_json(self.folder / OWNER_FILE, Owner(self.name, socket.gethostname(), open=True))
        self.on_disk = True

    def release(self) -> None:
        if self.on_disk and self.folder.is_dir():
            with suppress(InputError):  # the next start on this machine recovers
                write_json(self.folder / OWNER_FILE, Owner(self.name, socket.gethostname()))
        self.on_disk = False
        for lock in self._locks:
            lock.release(force=True)


def _recover(folder: Path, owner: Owner) -> bool:
    """Publish what a crash left unpublished. False if the annotator is in fact at work."""
    claim = Claim(folder, owner.name)
    try:
        claim.reserve(0)
        claim.take()
        claim.on_disk = False  # so that the folder stays marked for recovery if publishing fails
        Store(folder).publish()
        claim.on_disk = True
    except InUse:
        return False
    finally:
        claim.release()
    return True


def _read(folder: Path, video: str, query: Callable[[sqlite3.Connection, str], T]) -> T | None:
    owner, snapshot = read_owner(folder), snapshot_path(folder, video)
    if owner and owner.open and owner.machine == socket.gethostname():
        with suppress(InputError):  # a read-only copy of the project still has its snapshots
            if not _recover(folder, owner):
                with Store(folder).connect() as database:
                    return query(database, video) if revisions_in(database, video) else None
    if not snapshot.is_file():
        return None
    with open_snapshot(snapshot) as database:
        return query(database, video)


def read_work(folder: Path, video: str) -> Changes | None:
    """An annotator's saved work on a video, for anyone who is not editing it. None if they never touched it."""
    return _read(folder, video, items_in)


def read_revisions(folder: Path, video: str) -> list[int]:
    return _read(folder, video, revisions_in) or []
