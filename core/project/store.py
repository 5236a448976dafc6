"""An annotator's `work.sqlite`, and the snapshots published from it."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ..errors import blame
from ..files import safe_name, write_whole
from ..labels.annotation import ITEM_TYPES, Changes, Item, Key, Kind
from .schema import migrate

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


def snapshot_path(folder: Path, video: str) -> Path:
    return folder / "published" / f"{safe_name(video)}.sqlite"


@contextmanager
def open_snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    """Read in one go and opened in memory, so that the owner can replace the file at any moment."""
    with blame(path, sqlite3.Error, msgspec.MsgspecError, KeyError), closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(path.read_bytes() or b"empty")
        migrate(database, path)
        yield database


class Store:
    """Each call opens the file anew, so any thread may make it, and a drive that comes back is found again."""

    def __init__(self, folder: Path, name: str = WORK_FILE) -> None:
        self.folder, self.path = folder, folder / name

    @contextmanager
    def connect(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. The rollback journal is used because WAL is unsafe on network drives."""
        address = f"{self.path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
        with (
            blame(self.path, sqlite3.Error, msgspec.MsgspecError, KeyError),
            closing(sqlite3.connect(address, _WAIT_SECONDS, uri=True)) as database,
        ):
            database.execute("PRAGMA synchronous = FULL")
            migrate(database, self.path, keep_copy_of=self.path)
            with database:
                database.execute("BEGIN")
                yield database

    def create(self) -> None:
        with self.connect(create=True):
            pass

    def items(self, video: str) -> Changes:
        with self.connect() as database:
            return items_in(database, video)

    def revisions(self, video: str) -> list[int]:
        with self.connect() as database:
            return revisions_in(database, video)

    def videos(self) -> list[str]:
        with self.connect() as database:
            return [video for (video,) in database.execute("SELECT DISTINCT video FROM revisions")]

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
        """Replace the snapshot of every video that has changed since its last one."""
        with self.connect() as database:
            videos = [video for (video,) in database.execute("SELECT video FROM unpublished")]
        for video in videos:
            with self.connect() as database, closing(sqlite3.connect(":memory:")) as snapshot:
                migrate(snapshot, video)
                with snapshot:
                    rows = database.execute("SELECT * FROM items WHERE video = ?", [video])
                    snapshot.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?)", rows)
                    snapshot.executemany(
                        "INSERT INTO revisions VALUES (?, ?)", ((video, n) for n in revisions_in(database, video))
                    )
                write_whole(snapshot_path(self.folder, video), snapshot.serialize())
                database.execute("DELETE FROM unpublished WHERE video = ?", [video])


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
    for table in ("steps", "history"):
        dropped = ((video, number) for number in write.dropped_steps)
        database.executemany(f"DELETE FROM {table} WHERE video = ? AND step = ?", dropped)
    if step := write.step:
        database.execute("REPLACE INTO steps VALUES (?, ?, ?, ?)", [video, step.number, step.label, step.undone])
        database.executemany(
            "REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((video, step.number, *key, _encode(step.before[key]), _encode(item)) for key, item in step.after.items()),
        )
