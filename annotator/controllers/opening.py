"""Going to another project, video or annotator, and adding or removing results."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal

from ...core.errors import InputError
from ...core.labels.segmentation import Segmentation
from ...core.project.opening import (
    FileStamps,
    OpenedWork,
    OpenRequest,
    Place,
    file_stamps,
    load_project,
    load_video,
    open_workspace,
)
from ...core.project.project import Project
from ...core.project.sources import LinkedDatasets
from ...core.project.videos import OpenVideo, read_annotators
from ...core.project.workspace import Workspace
from ...core.runtime.progress import Progress
from ...viewer.model.jobs import Jobs
from ..preferences import Preferences
from ..session import Session
from .editing import Editing
from .saving import Saving

_Layers = tuple[OpenVideo, dict[str, Segmentation], FileStamps]


class Opening(QObject):
    """Reads on another thread and hands the outcome to the session, never dropping an edit. The context owns it."""

    begun = Signal(object, bool)
    """A project has opened. With the `OpenRequest`, and whether its path is new to the list of recent ones."""

    def __init__(
        self, session: Session, editing: Editing, saving: Saving, jobs: Jobs, preferences: Preferences
    ) -> None:
        super().__init__()
        self._session, self._state, self._editing, self._saving = session, session.state, editing, saving
        self._jobs, self._preferences = jobs, preferences
        for signal in (session.leaving, session.opened):
            signal.connect(self.remember_place)

    def remember_place(self) -> None:
        if (project := self._session.project) and (video := self._state.video):
            self._preferences.remember_place(project.root, Place(video.name, self._state.frame))

    def load(self, title: str, work: Callable[[], OpenedWork], then: Callable[[], object] = lambda: None) -> None:
        """Editing pauses meanwhile, since the work may close the workspace."""
        session = self._session

        def finish(opened: OpenedWork) -> None:
            session.show(opened)
            then()

        if self._editing.must_wait(partial(self.load, title, work, then)):
            return
        session.leaving.emit()
        session.start_loading(self._jobs, title, work, finish)

    def _can_leave(self) -> bool:
        """Work that is not on disk must not be dropped."""
        if self._session.loading:
            self._state.hint.emit("Still opening…")
            return False
        if error := self._saving.flush():
            self._session.tell(f"Your last edits are not saved, so this stays open: {error}")
        return not error

    def open(self, request: OpenRequest, rescue: Callable[[], None] | None = None) -> None:
        """`rescue` runs first, and stores elsewhere any work that could not be saved."""
        if self._editing.must_wait(partial(self.open, request, rescue)):
            return
        workspace, preferences = self._session.workspace, self._preferences

        def work() -> OpenedWork:
            if rescue:
                rescue()
            close = workspace.close if workspace else lambda: None
            return load_project(request, preferences.annotator, close, at_once=True, places=preferences.places)

        if (rescue and not self._session.loading) or self._can_leave():
            self.load("Opening", work, lambda: self.begin(request))

    def begin(self, request: OpenRequest) -> None:
        """Somebody who names no annotator, is not assigned, and has no work where others do, has come to look."""
        state = self._state
        is_expected = state.has_own_labels or self._session.is_assigned()
        state.set_mode("annotate" if request.annotator or is_expected or len(state.layers) <= 1 else "inspect")
        is_new = bool(request.path and self._preferences.remember(request.path, request.project))
        self._saving.save_project()
        self.begun.emit(request, is_new)

    def open_video(self, name: str, then: Callable[[], object] = lambda: None) -> None:
        if (datasets := self._session.datasets) and self._session.workspace:
            self.load(
                f"Opening {name}", lambda: load_video(datasets, self._latest_workspace(), name, at_once=True), then
            )

    def show_video(self, name: str) -> None:
        """Choosing the video that is open interrupts nothing."""
        video = self._state.video
        if self._session.loading or self._editing.held_back or video is None or video.name != name:
            self.open_video(name)

    def _latest_workspace(self) -> Workspace:
        assert self._session.workspace is not None
        return self._session.workspace

    def switch_annotator(
        self,
        name: str,
        *,
        take_over: bool = False,
        remember: bool = True,
        meanwhile: Callable[[Project], Sequence[str] | None] = lambda project: None,
    ) -> None:
        """`meanwhile` runs while nobody's file is open here, and may return messages. If it fails, nothing changes."""
        again = partial(self.switch_annotator, name, take_over=take_over, remember=remember, meanwhile=meanwhile)
        if self._editing.must_wait(again):
            return
        datasets, old, video = self._session.datasets, self._session.workspace, self._state.video
        if not (datasets and old and self._can_leave()):
            return

        def work() -> OpenedWork:
            project = datasets.project
            project.annotator_name(name)
            old.close()
            try:
                messages, annotator = meanwhile(project) or [], name
            except InputError as error:
                messages, annotator = [str(error)], old.annotator
            workspace = open_workspace(project, annotator, take_over=take_over)
            opened = load_video(datasets, workspace, video, at_once=True)
            opened.problems[:0] = messages
            return opened

        def keep_name() -> None:
            if remember:
                self._preferences.annotator = self._state.user
                self._preferences.save()

        self.load(f"Switching to {name}", work, keep_name)

    def change_project(
        self,
        title: str,
        change: Callable[[LinkedDatasets, str | None], str | None],
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """`change` gets the current video's name, and may return that of another to show."""
        datasets, video = self._session.datasets, self._state.video.name if self._state.video else None
        if datasets is None:
            return

        def work() -> OpenedWork:
            shown = change(datasets, video) or video
            if datasets.project.on_disk:
                datasets.project.save()
            return load_video(datasets, self._latest_workspace(), shown, at_once=True)

        self.load(title, work, then)

    def change_results(
        self,
        title: str,
        change: Callable[[LinkedDatasets, str | None], object],
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """As `change_project`, where only results come or go. Drawing and propagation go on meanwhile."""
        datasets, video = self._session.datasets, self._state.video.name if self._state.video else None
        if datasets is None:
            return

        def work(_: Progress) -> None:
            change(datasets, video)
            if datasets.project.on_disk:
                datasets.project.save()

        self._jobs.start(title, work, lambda _: self._read_layers(title, then), ordered=True)

    def _read_layers(self, title: str, then: Callable[[], object]) -> None:
        session, state = self._session, self._state
        datasets, video, annotator, document = session.datasets, state.video, state.user, session.document
        if datasets is None or video is None or session.loading:  # what is being opened will have them
            then()
            return

        def read(_: Progress) -> _Layers:
            opened = datasets.open(video.name, video.pictures)
            others = read_annotators(datasets.project.root, opened, but=annotator)
            return opened, others, file_stamps(datasets, opened, annotator)

        def show(found: _Layers) -> None:
            if session.document is document and not session.loading:
                opened, others, session.stamps = found
                if document:
                    opened.include({*document.annotation.labelled_frames(), *document.annotation.tubes_by_frame()})
                state.update_layers(opened, others, None)
                session.opened.emit()
                session.tell(*opened.problems)
                opened.problems.clear()
            then()

        self._jobs.start(title, read, show, ordered=True)
