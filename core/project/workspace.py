"""One annotator at work in a project."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..labels.annotation import Annotation, Changes
from ..labels.editing.edits import Edit, import_segmentation
from ..labels.segmentation import Segmentation
from .document import Document
from .pictures.fingerprinter import Fingerprinter, record_move
from .project import Project
from .storage.annotators import Claim, OpenElsewhere, read_work, work_stamp
from .storage.backups import back_up, list_backups
from .storage.saver import Saver, SaveState
from .storage.store import Store, Work, Write
from .videos import OpenVideo


@dataclasses.dataclass
class _Opened:
    """What saving a document needs. It does not refer to the document, which is thus freed as soon as it is left."""

    video: OpenVideo
    stored: Changes
    """The items as they were loaded, if some may be hidden because their pictures are gone."""
    is_edited: bool = False


class Workspace:
    """Holds one annotator's claim on their file, saves their edits and gives out their documents. Its opener closes it.

    Nothing is written before the first edit. If the annotator is open elsewhere, the workspace is read-only.
    """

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
        self._documents: dict[str, tuple[Document, _Opened]] = {}
        self._edited: dict[str, OpenVideo] = {}
        """Videos whose fingerprints are to be seen to before the next write."""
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
        except InputError as error:
            self.read_only, self.can_take_over = str(error), isinstance(error, OpenElsewhere)
            self._claim.release()
        self._saver = Saver(self._store, self._prepare, self._saved)
        self._fingerprinter = Fingerprinter(self.project)
        if self._claim.on_disk:
            self._saver.publish_soon()

    def _saved(self) -> None:
        if self._saver.publish_error:
            with suppress(InputError):  # readers also look into the annotator's own file
                self._claim.mark(open=True)
        self.on_saved()

    def fingerprint_all(self) -> None:
        """In the background, the labelled videos that have no fingerprints yet."""
        if self.project.on_disk:
            self._fingerprinter.add_missing()

    def leave_fingerprints(self) -> None:
        """For an owner who records them afterwards, so that none are begun in the background and then dropped."""
        self._fingerprinter.close()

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

    @property
    def publish_error(self) -> str:
        """Why the copy that colleagues read lags behind the saved work, if it does."""
        return self._saver.publish_error

    def flush(self) -> SaveState:
        return self._saver.flush()

    def close(self) -> SaveState:
        state = self._saver.close()
        self._claim.release()
        self._fingerprinter.close()
        return state

    def unread_labels(self, video: OpenVideo) -> Segmentation | None:
        """The linked labels that `document` would have to read first, if any."""
        labels = video.truths.get(self.annotator)
        return (
            labels
            if labels and video.name not in self._documents and not work_stamp(self._folder, video.name)
            else None
        )

    def document(self, video: OpenVideo, imported: Edit | None = None) -> Document:
        """The annotator's work on a video. Where a linked dataset has labels under their name, it starts from those.

        `imported` is what `import_segmentation` gives for the `unread_labels`, if the caller has read them already.
        """
        if self.project.on_disk and video.pictures and (self.project.videos[video.name].shape or video.linked):
            self._fingerprinter.add(video.name, video)
        document, opened = self._documents.get(video.name, (None, None))
        if document and opened and opened.video.numbering == video.numbering:
            opened.video, opened.is_edited = video, False
            document.annotation.every_pixel = video.every_pixel
            return document
        if not (state := self.flush()).unsaved:  # what is not on disk must stay in memory
            self._documents.clear()
        elif opened:
            raise InputError(f"{video.name} has changed, and your last edits are not saved: {state.error}")
        if self._claim.on_disk:
            with suppress(InputError):  # tried again at the next opening
                if self._store.reconcile(video.name):
                    self._saver.publish_soon()
            items, history = self._store.items(video.name), self._store.history(video.name)
        else:
            items, history = read_work(self._folder, video.name) or {}, []
        linked = None if items or history else video.truths.get(self.annotator)
        imported = (imported or import_segmentation(linked)) if linked else None
        unstored = imported.changes if imported else None
        video.remark(*(imported.remarks if imported else ()))
        annotation = Annotation(video.shape, unstored or video.numbering.show(items), video.every_pixel)
        steps = list(map(video.numbering.show_step, history))
        opened = _Opened(video, {} if video.numbering.is_plain else items)
        document = Document(video.name, annotation, steps, partial(self._save, opened), unstored)
        self._documents[video.name] = document, opened
        return document

    def backups(self) -> list[Store]:
        return list_backups(self._store)

    def work_in_memory(self) -> list[tuple[OpenVideo, Changes]]:
        """Under the stored frame numbers."""
        found: list[tuple[OpenVideo, Changes]] = []
        for document, opened in self._documents.values():
            numbering, stored = opened.video.numbering, opened.stored
            hidden = {key: item for key, item in stored.items() if not numbering.show({key: item})}
            found.append((opened.video, {**hidden, **numbering.store(dict(document.annotation.items()), stored)}))
        return found

    def adopt_lineage(self, video: str, work: Work) -> None:
        """After taking over a copy's items: its revisions and stamps, so that a later merge knows what was seen."""
        self._saver.submit(Write.of(video, work._replace(items={})))

    def _save(self, opened: _Opened, *writes: Write) -> None:
        video, numbering = opened.video, opened.video.numbering
        if self.read_only:
            raise InputError(f"Read-only: {self.read_only}")
        if video.changed:
            raise InputError(video.changed)
        known = self.project.videos[video.name]
        if known.shape is None or (video.fingerprints is None and len(known.frames) != len(video.frames)):
            self.project.put_video(video.record(self.project))
        if not opened.is_edited:
            self._edited[video.name], opened.is_edited = video, True
        if not numbering.is_plain:
            writes = tuple(
                dataclasses.replace(
                    write,
                    changes=numbering.store(write.changes, opened.stored),
                    step=write.step and numbering.store_step(write.step, opened.stored),
                )
                for write in writes
            )
        self.has_written = True
        self._saver.submit(*writes)

    def _prepare(self) -> None:
        if self._claim.on_disk and not self.project.on_disk:
            raise InputError(f"{self.project.root}: the project's folder is gone")
        self.project.save()
        for name, video in self._edited.copy().items():
            record_move(self.project.root, video)
            if video.pictures:
                self._fingerprinter.add(name, video)
            if self._edited[name] is video:
                del self._edited[name]
        if not self._claim.on_disk:
            self._claim.take()
        else:
            with suppress(InputError):  # the edit itself matters more
                back_up(self._store)
