"""The open project, who is annotating, and the one door through which the window's edits pass."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from ..core.errors import InputError, counted
from ..core.labels.adopting import Found, add_found, adopt
from ..core.labels.annotation import Annotation
from ..core.labels.edits import Edit, fresh_region
from ..core.processes import run_in_process
from ..core.progress import Progress
from ..core.project.document import Change, Document
from ..core.project.project import Project
from ..core.project.sources import Library
from ..core.project.store import Step
from ..core.project.workspace import Workspace
from ..viewer.jobs import Jobs
from ..viewer.state import Layer, ViewState
from .assistant import Assistant
from .loading import Loaded, Request, claim, load_project, load_video
from .preferences import Preferences

T = TypeVar("T")


class Session(QObject):
    leaving = Signal()
    """The document is about to be replaced, so jobs that write to it must stop."""
    opened = Signal()
    """Another project, video or annotator."""
    save_state_changed = Signal()
    settings_changed = Signal()

    def __init__(self, state: ViewState, jobs: Jobs, preferences: Preferences) -> None:
        super().__init__()
        self.state, self.jobs, self.preferences = state, jobs, preferences
        self.library: Library | None = None
        self.workspace: Workspace | None = None
        self.document: Document | None = None
        self.choose_place: Callable[[Path], Path | None] = lambda root: None
        """Asks where the project should go when its default place cannot be written."""
        self.loading = False
        self.stamps: tuple[object, object] = None, None
        """Of the files that are shown; see `Watcher`."""
        self.assistant = Assistant(state, jobs)
        jobs.failed.connect(state.problem)

    @property
    def project(self) -> Project | None:
        return self.library.project if self.library else None

    def load(self, title: str, work: Callable[[], Loaded], then: Callable[[], object] = lambda: None) -> None:
        """Editing pauses meanwhile, since the work may close the workspace."""

        def finish(loaded: Loaded) -> None:
            self.take_up(loaded)
            then()

        def resume() -> None:
            self.loading = any(not job.cancellable for job in self.jobs.running)

        self.leaving.emit()
        self.loading = True
        self.jobs.start(title, lambda _: work(), finish, ordered=True, always=resume)

    def _can_leave(self) -> bool:
        """Work that is not on disk must not be dropped."""
        if self.loading:
            self.state.hint.emit("Still opening…")
            return False
        if self.workspace and (error := self.workspace.flush().error):
            self.state.problem.emit(f"Your last edits are not saved, so this stays open: {error}")
            return False
        return True

    def take_up(self, loaded: Loaded) -> None:
        if self.document:
            self.document.listeners.clear()
        if loaded.library is not self.library:
            self.state.forget_looks()
            self.state.video = None
        self.library, self.workspace, self.document = loaded.library, loaded.workspace, loaded.document
        self.stamps = loaded.stamps
        loaded.workspace.on_saved = self.save_state_changed.emit
        if self.document:
            self.document.listeners[:] = [self._changed]
        annotation = self.document.annotation if self.document else None
        self.state.show(loaded.video, loaded.workspace.annotator, annotation, loaded.others)
        self.opened.emit()
        self.save_state_changed.emit()
        if loaded.workspace.read_only:
            self.state.problem.emit(
                f"Read-only: {loaded.workspace.read_only}. You can look, or switch to another annotator."
            )
        self.tell(*loaded.workspace.remarks, *loaded.problems)
        loaded.workspace.remarks.clear()

    def open(self, request: Request, first: Callable[[], None] | None = None) -> None:
        """`first` runs before, and rescues any work that could not be saved."""
        closing = self.workspace.close if self.workspace else lambda: None

        def work() -> Loaded:
            if first:
                first()
            return load_project(request, self.preferences.annotator, closing)

        if (first and not self.loading) or self._can_leave():
            self.load("Opening", work, lambda: self.begin(request))

    def begin(self, request: Request) -> None:
        """Somebody who names no annotator, and has no work where others do, has come to look."""
        state = self.state
        has_work = bool(state.annotation and state.annotation.entries)
        state.set_mode("annotate" if request.annotator or has_work or len(state.layers) <= 1 else "inspect")
        if request.path:
            self.preferences.remember(request.path, request.project)
        self.save_project()

    def open_video(self, name: str, then: Callable[[], object] = lambda: None) -> None:
        if (library := self.library) and self.workspace:
            self.load(f"Opening {name}", lambda: load_video(library, self._latest_workspace(), name), then)

    def _latest_workspace(self) -> Workspace:
        assert self.workspace is not None
        return self.workspace

    def reload(self, then: Callable[[], object] = lambda: None) -> None:
        if self.state.video:
            self.open_video(self.state.video.name, then)

    def switch_annotator(
        self,
        name: str,
        *,
        take_over: bool = False,
        remember: bool = True,
        meanwhile: Callable[[Project], Sequence[str] | None] = lambda project: None,
    ) -> None:
        """`meanwhile` runs while nobody's file is open here, and may return messages. If it fails, nothing changes."""
        library, old, video = self.library, self.workspace, self.state.video
        if not (library and old and self._can_leave()):
            return

        def work() -> Loaded:
            project = library.project
            project.annotator_name(name)
            old.close()
            try:
                messages, annotator = meanwhile(project) or [], name
            except InputError as error:
                messages, annotator = [str(error)], old.annotator
            loaded = load_video(library, claim(project, annotator, take_over=take_over), video)
            loaded.problems[:0] = messages
            return loaded

        def keep_name() -> None:
            if remember:
                self.preferences.annotator = self.state.annotator
                self.preferences.save()

        self.load(f"Switching to {name}", work, keep_name)

    def change_project(
        self, title: str, change: Callable[[Library, str | None], str | None], then: Callable[[], object] = lambda: None
    ) -> None:
        """`change` gets the current video's name, and may return that of another to show."""
        library, video = self.library, self.state.video.name if self.state.video else None
        if library is None:
            return

        def work() -> Loaded:
            shown = change(library, video) or video
            if library.project.on_disk:
                library.project.save()
            return load_video(library, self._latest_workspace(), shown)

        self.load(title, work, then)

    def once_saved(self, work: Callable[[Progress], T]) -> Callable[[Progress], T]:
        """A job for another process, which finds the edits on disk."""
        workspace = self.workspace

        def run(progress: Progress) -> T:
            if workspace and (error := workspace.flush().error):
                raise InputError(f"This has to wait until your last edits are saved: {error}")
            return run_in_process(work, progress)

        return run

    def save_project(self) -> None:
        """A project that is not on disk yet waits for the first edit."""
        if (project := self.project) and project.on_disk and self.workspace and not self.workspace.read_only:
            self.jobs.start("", lambda _: project.save(), lambda _: None)

    def why_not_editable(self) -> str:
        if self.loading:
            return "Still opening…"
        if self.workspace and self.workspace.read_only:
            return f"Read-only: {self.workspace.read_only}."
        return "" if self.document else "Open a video first."

    def edit(self, make: Callable[[Annotation], Edit]) -> bool:
        """Whether anything changed. If the edit is refused, the status bar says why."""
        return self._attempt(lambda document: document.apply(make(document.annotation)))

    def add_found(self, label: str, annotation: Annotation | None, found: Sequence[Found]) -> None:
        """What a background job found for `annotation`, if that is still the one being edited."""
        if annotation is not None and annotation is self.state.annotation:
            first = fresh_region(annotation).id
            if self.edit(lambda _: add_found(annotation, found, label)):
                self.state.select_region(first)
                self.state.hint.emit(f"Added {counted(len(found), 'region')} to review. Shift+J accepts all masks.")

    def adopt_from(self, layer: Layer, region: int | None) -> None:
        """One of a layer's regions, or all."""
        if layer.segmentation:
            work = partial(adopt, layer.segmentation, region, layer.level)
            keep = partial(self.add_found, "Adopt", self.state.annotation)
            self.jobs.start("Adopting", partial(run_in_process, work), keep)

    def begin_step(self, label: str) -> tuple[Document, Step] | None:
        """For a background job's output; see `Document.extend`."""
        steps: list[tuple[Document, Step]] = []
        self._attempt(lambda document: steps.append((document, document.begin(label))))
        return steps[0] if steps else None

    def undo(self) -> None:
        self._attempt(lambda document: self._reveal(document.undo()))

    def redo(self) -> None:
        self._attempt(lambda document: self._reveal(document.redo()))

    def _attempt(self, act: Callable[[Document], object]) -> bool:
        try:
            if reason := self.why_not_editable():
                raise InputError(reason)
            if not self.find_a_place():
                raise InputError("The project needs a folder that can be written.")
            assert self.document is not None
            return act(self.document) is not None
        except InputError as error:
            self.state.hint.emit(str(error))
            return False

    def find_a_place(self) -> bool:
        assert self.workspace is not None
        project = self.workspace.project
        while not self.workspace.has_written and not _can_create(project.root):
            if (root := self.choose_place(project.root)) is None:
                return False
            self.workspace.move_unsaved(root)
        return True

    def _reveal(self, change: Change | None) -> Change | None:
        """Nothing should be undone out of sight."""
        if change and change.frames and self.state.frame not in change.frames and len(change.frames) == 1:
            self.state.go_to(min(change.frames))
        return change

    def _changed(self, change: Change) -> None:
        state = self.state
        state.labels_changed.emit(change)
        if state.annotation and state.region not in state.annotation.regions:
            state.select_region(max(state.annotation.regions, key=state.annotation.height, default=None))
        self.save_state_changed.emit()

    def tell(self, *messages: str) -> None:
        for message in messages:
            self.state.problem.emit(message)

    def close(self) -> None:
        self.jobs.close()
        self.assistant.close()
        if self.workspace:
            self.workspace.close()


def _can_create(root: Path) -> bool:
    return os.access(next(folder for folder in (root, *root.parents) if folder.exists()), os.W_OK)
