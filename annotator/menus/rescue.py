"""For when things have gone wrong: a moved video, a full disk, or work that one wants back."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from PySide6.QtWidgets import QFileDialog, QInputDialog

from ...core.errors import InputError
from ...core.images import PICTURE_SUFFIXES
from ...core.labels.annotation import Changes
from ...core.labels.edits import replace_everything
from ...core.project.copies import save_copy
from ...core.project.sources import Library
from ...core.project.store import Store
from ...core.project.videos import check_unchanged
from ...core.video.open import open_video
from ..commands import Command, Menus
from ..loading import Request

if TYPE_CHECKING:
    from ..window import MainWindow


class RescueMenu:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._session, self._state = window, window.session, window.state

    def _ask_relink(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self._window, "The video file, or any one of its frames")[0]:
            self.relink(Path(chosen).parent if Path(chosen).suffix.lower() in PICTURE_SUFFIXES else Path(chosen))

    def relink(self, path: Path) -> None:
        """The user vouches for the content, so a copy that was encoded again is accepted if its size and length fit."""

        def change(library: Library, video: str | None) -> None:
            assert video is not None
            pictures, project = open_video(path), library.project
            record = msgspec.structs.replace(project.videos[video], pictures=project.relative(path), fingerprint="")
            check_unchanged(record, pictures)
            if project.videos[video].fingerprint and len(pictures.frames) != len(record.frames):
                raise InputError(
                    f"{path}: has {len(pictures.frames)} frames, but the labelled video had {len(record.frames)}"
                )
            project.put_video(msgspec.structs.replace(record, fingerprint=pictures.fingerprint))

        self._session.change_project("Relinking", change)

    def _ask_elsewhere(self) -> None:
        if (project := self._session.project) and (root := self._window.ask_place(project.root, "Save the project as")):
            self.save_elsewhere(root)

    def save_elsewhere(self, root: Path) -> None:
        if workspace := self._session.workspace:
            self._session.open(Request(root, workspace.annotator), first=lambda: save_copy(workspace, root))

    def _ask_backup(self) -> None:
        backups = (
            {backup.path.stem: backup for backup in self._session.workspace.backups()}
            if self._session.workspace
            else {}
        )
        if not backups:
            self._state.hint.emit("There is no backup yet. One is made every ten minutes of work.")
            return
        chosen, accepted = QInputDialog.getItem(
            self._window, "Restore", "This video as it was at (you can undo this):", list(backups), 0, False
        )
        if accepted:
            self.restore(backups[chosen])

    def restore(self, backup: Store) -> None:
        video, annotation = self._state.video, self._state.annotation

        def keep(items: Changes) -> None:
            if annotation is self._state.annotation:
                self._session.edit(lambda current: replace_everything(current, items, "Restore a backup"))

        if video:
            self._session.jobs.start("Reading the backup", lambda _: backup.items(video.name), keep)

    def menus(self) -> Menus:
        return {
            "&File/Recover": [
                Command(
                    "relink",
                    "Find this video…",
                    "After it was moved, renamed or encoded again.",
                    self._ask_relink,
                    enabled=lambda: self._state.video,
                ),
                Command(
                    "save-elsewhere",
                    "Save the project elsewhere…",
                    "With the edits that could not be saved here.",
                    self._ask_elsewhere,
                    enabled=lambda: self._session.workspace,
                ),
                Command(
                    "restore",
                    "Restore from a backup…",
                    "Your work on this video as it was earlier.",
                    self._ask_backup,
                    enabled=lambda: self._state.annotation,
                ),
            ]
        }
