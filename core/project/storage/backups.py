"""Rolling backups of an annotator's file, and starting again from them when it is damaged."""

import sqlite3
import time
from contextlib import closing, suppress
from datetime import datetime

from ...errors import InputError, blame
from ...files import files_in, move, scratch_beside
from .store import Store, Write, latest_in, open_snapshot, work_in

INTERVAL_SECONDS = 600
_LATEST_KEPT, _DAYS_KEPT = 6, 10
_TIME = "%Y-%m-%d %H.%M.%S"


def list_backups(store: Store) -> list[Store]:
    """The newest first. Each is named after its time."""
    return [
        Store(path.parent, path.name) for path in sorted(files_in(store.folder / "backups", [".sqlite"]), reverse=True)
    ]


def back_up(store: Store) -> None:
    """If the last one is old enough. Keeps the latest few, and the last of each recent day."""
    backups = list_backups(store)
    with blame(store.folder, sqlite3.Error):
        if backups and backups[0].path.stat().st_mtime > time.time() - INTERVAL_SECONDS:
            return
        path = store.folder / "backups" / f"{datetime.now():{_TIME}}.sqlite"
        path.parent.mkdir(exist_ok=True)
        scratch = scratch_beside(path)
        try:
            with store.connect() as database, closing(sqlite3.connect(scratch)) as copy:
                database.backup(copy)
            move(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)
        paths = [backup.path for backup in list_backups(store)]
        daily = list({path.stem[:10]: path for path in reversed(paths)}.values())[-_DAYS_KEPT:]
        for old in set(paths[_LATEST_KEPT:]) - set(daily):
            with suppress(OSError):  # another program has it open, and it goes with the next backup
                old.unlink()


def _is_sound(store: Store) -> bool:
    """Only a file that SQLite itself calls damaged is; one that is busy or out of reach raises."""
    try:
        with store.connect() as database:
            is_blank = database.execute("SELECT count(*) FROM revisions").fetchone() == (0,)
            lost_everything = is_blank and any(files_in(store.folder / "published", [".sqlite"]))
            return database.execute("PRAGMA quick_check").fetchone() == ("ok",) and not lost_everything
    except InputError as error:
        if getattr(error.__cause__, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            return False
        raise


def repair(store: Store) -> str:
    """Make sure that the file exists and is sound. Returns what the user should know, if it was not.

    A damaged file is set aside. Each video then comes from its snapshot, which is at most seconds old, or else from the
    newest backup that has it. The undo history is lost.
    """
    if store.path.exists() and _is_sound(store):
        return ""
    snapshots, backups = files_in(store.folder / "published", [".sqlite"]), list_backups(store)
    is_new = not (store.path.exists() or snapshots or backups)
    writes: dict[str, Write] = {}
    for path in sorted(snapshots, key=lambda path: path.stat().st_mtime):
        with suppress(InputError), open_snapshot(path) as database:
            writes |= {video: Write.of(video, work_in(database, video)) for video in latest_in(database)}
    for backup in backups:
        with suppress(InputError):
            writes |= {
                video: Write.of(video, work) for video, work in backup.everything().items() if video not in writes
            }
    # Made under another name, so that a crash leaves no half-made file for colleagues to stumble over.
    fresh = Store(store.folder, scratch_beside(store.path).name)
    aside = f"damaged {datetime.now():{_TIME}}"
    fresh.create()
    fresh.write(writes.values())
    with blame(store.path):
        for leftover in store.folder.glob(f"{store.path.name}*"):
            leftover.rename(store.folder / f"{leftover.name}.{aside}".replace(store.path.name, "work", 1))
        move(fresh.path, store.path)
    if is_new:
        return ""
    return f"{store.path} was damaged or missing. It has been set aside, and the work restored from its latest copies."
