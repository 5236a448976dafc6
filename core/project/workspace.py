"""One annotator at work in a project."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..labels.annotation import Annotation
from ..labels.edits import import_segmentation
from .annotators import Claim, OpenElsewhere, read_work
from .backups import back_up, list_backups
from .document import Document
from .project import Project
from .saver import Saver, SaveState
from .store import Store, Write
from .videos import OpenVideo


class Workspace:
    """Nothing is written before the first edit. If the annotator is open elsewhere, the workspace is read-only."""

    def __init__(self, project: Project, annotator: str, *, take_over: bool = False) -> None:
        self.project = project
        self.annotator = project.annotator_name(annotator)
        self.read_only = ""
        """Why, if it is."""
        self.can_take_over = False
        self.on_saved: Callable[[], object] = lambda: None
        """Called on the saver's thread after each attempt to write."""
        self.has_written = False
        self.remarks: list[str] = []
        """What the user should be told about the opening."""
        self._documents: dict[str, Document] = {}
        self._attach(take_over)

    def _attach(self, take_over: bool) -> None:
        self._folder = self.project.annotator_folder(self.annotator)
        self._store = Store(self._folder)
        self._claim = Claim(self._folder, self.annotator)
        try:
            self._claim.reserve()
            if self._folder.exists():
                self._claim.take(force=take_over)
                self.remarks += filter(None, [self._claim.remark])
                self._store.publish()
        except InputError as error:
            self.read_only, self.can_take_over = str(error), isinstance(error, OpenElsewhere)
            self._claim.release()
        self._saver = Saver(self._store, self._prepare, lambda: self.on_saved())

    def move_unsaved(self, root: Path) -> None:
        self.project.move_unsaved(root)
        self.close()
        self._attach(take_over=False)

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *exception: object) -> None:
        if error := self.close().error:
            raise InputError(error)

    @property
    def save_state(self) -> SaveState:
        return self._saver.state

    def flush(self) -> SaveState:
        return self._saver.flush()

    def close(self) -> SaveState:
        state = self._saver.close()
        self._claim.release()
        return state

    def document(self, video: OpenVideo) -> Document:
        """The annotator's work on a video. Where a linked dataset has labels under their name, it starts from those."""
        if video.name in self._documents:
            return self._documents[video.name]
        if not self.flush().unsaved:  # what is not on disk must stay in memory
            self._documents.clear()
        if self._claim.on_disk:
            items, history = self._store.items(video.name), self._store.history(video.name)
        else:
            items, history = read_work(self._folder, video.name) or {}, []
        linked = None if items or history else video.truths.get(self.annotator)
        unstored = import_segmentation(linked).changes if linked else None
        annotation = Annotation(video.shape, unstored or items)
        document = Document(video.name, annotation, history, partial(self._save, video), unstored)
        self._documents[video.name] = document
        return document

    def backups(self) -> list[Store]:
        return list_backups(self._store)

    def annotations_in_memory(self) -> dict[str, Annotation]:
        return {video: document.annotation for video, document in self._documents.items()}

    def adopt_revisions(self, video: str, revisions: Sequence[int]) -> None:
        self._saver.submit(Write(video, {}, revisions=tuple(revisions)))

    def _save(self, video: OpenVideo, *writes: Write) -> None:
        if self.read_only:
            raise InputError(f"Read-only: {self.read_only}")
        known = self.project.videos[video.name]
        if known.shape is None or len(known.frames) != len(video.frames):
            self.project.put_video(video.record(self.project))
        self.has_written = True
        self._saver.submit(*writes)

    def _prepare(self) -> None:
        if self._claim.on_disk and not self.project.on_disk:
            raise InputError(f"{self.project.root}: the project's folder is gone")
        self.project.save()
        if not self._claim.on_disk:
            self._claim.take()
        else:
            with suppress(InputError):  # the edit itself matters more
                back_up(self._store)
