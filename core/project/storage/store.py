"""An annotator's `work.sqlite`, and the snapshots published from it."""

import os
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from ...errors import InputError, blame
from ...files import safe_name, write_whole
from ...labels.annotation import ITEM_TYPES, Changes, Item, Key, Kind
from ...naming import portable_name
from .schema import check_version, format_version, migrate

WORK_FILE = "work.sqlite"
_WAIT_SECONDS = 10
_DECODERS = {kind: msgspec.msgpack.Decoder(model) for kind, model in ITEM_TYPES.items()}


@dataclass
class Step:
    """One entry of the undo history."""

    number: int
    label: str
    before: dict[Key, Item | None] = field(default_factory=dict)
    after: dict[Key, Item | None] = field(default_factory=dict)
    undone: bool = False


class Stamp(NamedTuple):
    """What a merge needs to know of an item, also after it was removed."""

    revision: int
    """The one that changed it last."""
    identity: int
    """A random number that tells apart two regions which got one id on two copies. It is 0 for a removed item."""


class Work(NamedTuple):
    """An annotator's work on a video. Each save adds a random number to its revisions."""

    items: Changes
    revisions: list[int]
    stamps: dict[Key, Stamp]


@dataclass(frozen=True)
class Write:
    """What one edit, undo or redo adds to the file."""

    video: str
    changes: Changes
    step: Step | None = None
    """Its label and state replace the stored ones; its items are added to them."""
    dropped_steps: tuple[int, ...] = ()
    revisions: tuple[int, ...] | None = None
    """Replaces the video's revisions, when its work is taken over from a copy. Otherwise one is added."""
    stamps: dict[Key, Stamp] | None = None
    """Replaces the video's stamps, along with `revisions`."""

    @classmethod
    def of(cls, video: str, work: Work) -> "Write":
        return cls(video, work.items, revisions=tuple(work.revisions), stamps=work.stamps)


def _encode(item: Item | None) -> bytes | None:
    return None if item is None else msgspec.msgpack.encode(item)


def _decode(kind: Kind, value: bytes | None) -> Item | None:
    return None if value is None else _DECODERS[kind].decode(value)


def items_in(database: sqlite3.Connection, video: str) -> Changes:
    rows = database.execute("SELECT kind, frame, id, value FROM items WHERE video = ?", [video])
    return {Key(kind, frame, number): _decode(kind, value) for kind, frame, number, value in rows}


def revisions_in(database: sqlite3.Connection, video: str) -> list[int]:
    return [
        token for (token,) in database.execute("SELECT token FROM revisions WHERE video = ? ORDER BY rowid", [video])
    ]


def work_in(database: sqlite3.Connection, video: str) -> Work:
    rows = database.execute("SELECT kind, frame, id, revision, identity FROM stamps WHERE video = ?", [video])
    stamps = {Key(*row[:3]): Stamp(*row[3:]) for row in rows}
    return Work(items_in(database, video), revisions_in(database, video), stamps)


def latest_in(database: sqlite3.Connection) -> dict[str, int]:
    """Each video's last revision."""
    rows = database.execute("SELECT video, token, max(rowid) FROM revisions GROUP BY video")
    return {video: token for video, token, _ in rows}


def _snapshot_paths(folder: Path, video: str) -> list[Path]:
    """Where it is written, and where format 1 had it."""
    return [folder / "published" / f"{name}.sqlite" for name in (portable_name(video), safe_name(video))]


def snapshot_path(folder: Path, video: str) -> Path:
    paths = _snapshot_paths(folder, video)
    return next(filter(os.path.isfile, paths), paths[0])


def sqlite_address(path: PurePath, mode: str) -> str:
    """SQLite refuses a host, so a share is written as a path that starts with two slashes."""
    text = path.as_posix()
    return f"file://{'' if text.startswith('/') else '/'}{quote(os.fsencode(text), safe='/:')}?mode={mode}"


@contextmanager
def open_snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    """Read in one go and opened in memory, so that the owner can replace the file at any moment."""
    with blame(path, sqlite3.Error, msgspec.MsgspecError, KeyError), closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(path.read_bytes() or b"empty")
        migrate(database, path)
        yield database


class Store:
    """An annotator's file: their items, undo history and revisions for all videos. Only their `Workspace` writes it.

    Each call opens the file anew, so any thread may make it, and a drive that comes back is found again.
    """

    def __init__(self, folder: Path, name: str = WORK_FILE) -> None:
        self.folder, self.path = folder, folder / name

    @contextmanager
    def _open(self, mode: str) -> Iterator[sqlite3.Connection]:
        address = sqlite_address(self.path.absolute(), mode)
        with (
            blame(self.path, sqlite3.Error, msgspec.MsgspecError, KeyError),
            closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, uri=True)) as database,
        ):
            yield database

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """For anyone but the owner. The file is never changed: an older format is migrated in memory."""
        with self._open("ro") as database, closing(sqlite3.connect(":memory:")) as copy:
            if database.execute("PRAGMA user_version").fetchone()[0] == format_version():
                database.execute("BEGIN")
                yield database
            else:
                database.backup(copy)
                migrate(copy, self.path)
                yield copy

    def peek_revisions(self, video: str) -> list[int]:
        """Every format keeps them alike, so this needs no migration."""
        with self._open("ro") as database:
            check_version(database.execute("PRAGMA user_version").fetchone()[0], self.path)
            return revisions_in(database, video)

    @contextmanager
    def connect(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. The rollback journal is used because WAL is unsafe on network drives."""
        with self._open("rwc" if create else "rw") as database:
            database.execute("PRAGMA synchronous = FULL")
            migrate(database, self.path, keep_copy_of=self.path)
            with database:
                database.execute("BEGIN")
                yield database

    def create(self) -> None:
        with self.connect(create=True):
            pass

    def items(self, video: str) -> Changes:
        with self.read() as database:
            return items_in(database, video)

    def everything(self) -> dict[str, Work]:
        with self.read() as database:
            return {video: work_in(database, video) for video in latest_in(database)}

    def latest(self) -> dict[str, int]:
        with self.connect() as database:
            return latest_in(database)

    def history(self, video: str) -> list[Step]:
        with self.connect() as database:
            rows = database.execute("SELECT step, label, undone FROM steps WHERE video = ? ORDER BY step", [video])
            steps = {number: Step(number, label, undone=bool(undone)) for number, label, undone in rows}
            rows = database.execute("SELECT step, kind, frame, id, before, after FROM history WHERE video = ?", [video])
            for number, kind, frame, item, before, after in rows:
                steps[number].before[Key(kind, frame, item)] = _decode(kind, before)
                steps[number].after[Key(kind, frame, item)] = _decode(kind, after)
        return list(steps.values())

    def write(self, writes: Iterable[Write]) -> None:
        with self.connect() as database:
            for write in writes:
                _write(database, write)

    def publish(self) -> None:
        """Replace the snapshot of every video that has changed since its last one. One failure stops no other."""
        errors = []
        with self.connect() as database:  # one transaction, since each waits for the disk several times
            for (video,) in database.execute("SELECT video FROM unpublished").fetchall():
                try:
                    self._publish(database, video)
                except InputError as error:
                    errors.append(error)
        if errors:
            raise errors[0]

    def _publish(self, database: sqlite3.Connection, video: str) -> None:
        path, former = _snapshot_paths(self.folder, video)
        with blame(self.path, sqlite3.Error), closing(sqlite3.connect(":memory:")) as snapshot:
            migrate(snapshot, video)
            with snapshot:
                for table, columns in (("items", 5), ("stamps", 6)):
                    rows = database.execute(f"SELECT * FROM {table} WHERE video = ?", [video])
                    snapshot.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * columns)})", rows)
                snapshot.executemany(
                    "INSERT INTO revisions VALUES (?, ?)", ((video, n) for n in revisions_in(database, video))
                )
            with blame(path):
                write_whole(path, snapshot.serialize())
            database.execute("DELETE FROM unpublished WHERE video = ?", [video])
        if former != path:
            with suppress(InputError), open_snapshot(former) as old:
                if revisions_in(old, video):  # Otherwise the file is that of a video whose name differs in case.
                    former.unlink()

    def reconcile(self, video: str) -> bool:
        """Have a stale or lost snapshot published again, and take over one that a sync service delivered first.

        Returns whether there is something to publish.
        """
        published = Work({}, [], {})
        with self.connect() as database:
            saved = revisions_in(database, video)
            with suppress(InputError), open_snapshot(snapshot_path(self.folder, video)) as snapshot:
                if (revisions := revisions_in(snapshot, video))[-1:] == saved[-1:]:
                    return False
                if set(revisions) > set(saved):
                    published = work_in(snapshot, video)
            if published.revisions:
                for table in ("items", "steps", "history"):
                    database.execute(f"DELETE FROM {table} WHERE video = ?", [video])
                _write(database, Write.of(video, published))
            elif saved:
                database.execute("REPLACE INTO unpublished VALUES (?)", [video])
        return bool(saved or published.revisions)


def _stamp(database: sqlite3.Connection, write: Write, revision: int) -> None:
    if write.stamps is not None:
        database.execute("DELETE FROM stamps WHERE video = ?", [write.video])
        rows = [(write.video, *key, *stamp) for key, stamp in write.stamps.items()]
    else:
        changes = write.changes.items()
        rows = [(write.video, *key, revision, 0 if item is None else revision + key.id) for key, item in changes]
    database.executemany(
        """INSERT INTO stamps VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (video, kind, frame, id) DO UPDATE SET
        revision = excluded.revision, identity = iif(identity AND excluded.identity, identity, excluded.identity)""",
        rows,
    )


def _write(database: sqlite3.Connection, write: Write) -> None:
    video = write.video
    database.executemany(
        "DELETE FROM items WHERE video = ? AND kind = ? AND frame = ? AND id = ?",
        ((video, *key) for key, item in write.changes.items() if item is None),
    )
    database.executemany(
        "REPLACE INTO items VALUES (?, ?, ?, ?, ?)",
        ((video, *key, _encode(item)) for key, item in write.changes.items() if item is not None),
    )
    database.execute("REPLACE INTO unpublished VALUES (?)", [video])
    if write.revisions is not None:
        database.execute("DELETE FROM revisions WHERE video = ?", [video])
    tokens = write.revisions or [secrets.randbits(62)]
    database.executemany("INSERT INTO revisions VALUES (?, ?)", ((video, token) for token in tokens))
    _stamp(database, write, tokens[-1])
    for table in ("steps", "history"):
        dropped = ((video, number) for number in write.dropped_steps)
        database.executemany(f"DELETE FROM {table} WHERE video = ? AND step = ?", dropped)
    if step := write.step:
        database.execute("REPLACE INTO steps VALUES (?, ?, ?, ?)", [video, step.number, step.label, step.undone])
        database.executemany(
            "REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((video, step.number, *key, _encode(step.before[key]), _encode(item)) for key, item in step.after.items()),
        )
