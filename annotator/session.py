"""Which project, annotator and video are open in a window."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, ParamSpec, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from ..core.formats.dataset import Clip, Dataset
from ..core.formats.writing.inputs import Inputs
from ..core.labels.segmentation import Segmentation
from ..core.naming import folded
from ..core.project.document import Document
from ..core.project.editor import Editor
from ..core.project.opening import FileStamps, OpenedWork, can_create
from ..core.project.project import Project
from ..core.project.sources import LinkedDatasets
from ..core.project.videos import OpenVideo
from ..core.project.workspace import Workspace
from ..viewer.model.jobs import Jobs
from ..viewer.model.state import ViewState

P = ParamSpec("P")
T = TypeVar("T")


class _Work(NamedTuple):
    root: Path | None
    video: str
    annotator: str


class Session(QObject):
    """Holds the open work, and says when it changes. The context owns it, and the controllers act on it."""

    leaving = Signal()
    """The editor is about to be replaced, so jobs that write to it must stop."""
    opened = Signal()
    """Another project, video, annotator or set of results is shown."""
    editor_replaced = Signal()
    save_state_changed = Signal()
    settings_changed = Signal()

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self.state = state
        self.datasets: LinkedDatasets | None = None
        self.workspace: Workspace | None = None
        self.editor: Editor | None = None
        self.stamps = FileStamps()
        """Of the files as they were when they were read."""
        self.viewed_paths: list[Path] = []
        """The files behind what is shown without a project."""
        self.unreadable = ""
        """Why `ViewState.unread` could not be read."""
        self._loads_running = 0
        self.choose_place: Callable[[Path], Path | None] = lambda root: None
        """Asks where the project should go when its default place cannot be written."""
        self._held: list[tuple[_Work, Callable[[], object]]] = []
        """What background jobs found for work that is not open now."""
        state.video_changed.connect(self._follow_video)

    @property
    def project(self) -> Project | None:
        return self.datasets.project if self.datasets else None

    @property
    def document(self) -> Document | None:
        return self.editor.document if self.editor else None

    @property
    def loading(self) -> bool:
        return self._loads_running > 0

    def start_loading(self, jobs: Jobs, title: str, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """For work that uses the workspace on another thread. Editing pauses meanwhile."""

        def resume() -> None:
            self._loads_running -= 1
            QTimer.singleShot(0, self, self.deliver_held)

        self._loads_running += 1
        jobs.start(title, lambda _: work(), then, ordered=True, always=resume)

    def show(self, work: OpenedWork) -> None:
        state, workspace = self.state, work.workspace
        if work.datasets is not self.datasets:
            state.leave_project()
        self.datasets, self.workspace, self.stamps = work.datasets, workspace, work.stamps
        if work.document is not self.document:
            self._replace_editor(work.video, work.document)
        workspace.on_saved = self.save_state_changed.emit
        state.unread = work.unread
        state.show(work.video, workspace.annotator, self.editor.annotation if self.editor else None, work.others)
        if work.frame is not None:
            state.playhead.go_to(work.frame)
        self.opened.emit()
        self.save_state_changed.emit()
        if workspace.read_only:
            self.tell(f"Read-only: {workspace.read_only}. You can look, or switch to another annotator.")
        self.tell(*workspace.remarks, *work.problems)
        workspace.remarks.clear()

    def begin_editing(self, document: Document) -> None:
        """The labels that were shown from their files have been read."""
        self._replace_editor(self.state.video, document)
        self.state.show_read_labels(document.annotation)
        self.opened.emit()

    def show_without_project(self, video: OpenVideo, truths: dict[str, Segmentation], paths: list[Path]) -> None:
        """For a new window. Nothing can be edited, so nothing is written."""
        self.viewed_paths = paths
        self.state.show(video, "", None, truths)
        self.state.set_mode("inspect")
        self.opened.emit()

    def _replace_editor(self, video: OpenVideo | None, document: Document | None) -> None:
        if self.document:
            self.document.listeners.clear()
        self.editor = Editor(self.project, video, document) if self.project and video and document else None
        self.editor_replaced.emit()

    def _follow_video(self) -> None:
        """A result or a colleague's work can add frames to the open video."""
        if self.editor and self.state.video:
            self.editor.video = self.state.video

    def is_assigned(self) -> bool:
        """Whether the open video is assigned to the user."""
        project, video = self.project, self.state.video
        names = project.settings.assignments.get(video.name, ()) if project and video else ()
        return folded(self.state.user) in map(folded, names)

    def why_not_editable(self) -> str:
        if self.state.reviewer and not self.loading:
            return f"This is {self.state.annotator}’s work, which you review. Comment on it, or stop reviewing."
        return self.why_no_comments()

    def why_no_comments(self) -> str:
        """Comments and verdicts go into the user's own file, also during a review."""
        if self.loading:
            return "Still opening…"
        if self.workspace and self.workspace.read_only:
            return f"Read-only: {self.workspace.read_only}."
        if self.state.video and self.state.video.changed:
            return self.state.video.changed
        if self.state.unread:
            return self.unreadable or "The labels are still being read. You can look around, and edit once they are."
        return "" if self.editor else "To annotate, open a video with File ▸ Open."

    def find_a_place(self) -> bool:
        """Whether the project has a folder that can be written. If it has none, the user is asked for one."""
        if (workspace := self.workspace) is None:
            return False
        while not workspace.has_written and not can_create(workspace.project.root):
            if (root := self.choose_place(workspace.project.root)) is None:
                return False
            workspace.move_unsaved(root)
        return True

    def _open_work(self) -> _Work:
        video = self.state.video
        return _Work(self.project.root if self.project else None, video.name if video else "", self.state.annotator)

    def for_this_work(self, title: str, action: Callable[P, object]) -> Callable[P, None]:
        """Binds a late answer to the open project, video and annotator. If others are open by then, it waits."""
        project, bound = self.project, self._open_work()

        def deliver(*arguments: P.args, **options: P.kwargs) -> None:
            work = bound._replace(root=project.root if project else None)  # the first edit may have moved the project
            self._held.append((work, partial(action, *arguments, **options)))
            if work != self._open_work():
                self.tell(
                    f"{title} is for {work.video} by {work.annotator}. Open that again before you quit, to get it."
                )
            self.deliver_held()

        return deliver

    def deliver_held(self) -> None:
        while not self.loading and (due := [each for each in self._held if each[0] == self._open_work()]):
            self._held.remove(due[0])
            due[0][1]()

    def tell(self, *messages: str) -> None:
        """Shows them as problems."""
        for message in messages:
            self.state.problem.emit(message)

    def inputs(self) -> Inputs:
        """What no output may replace."""
        if (datasets := self.datasets) is None:
            return Inputs(*self.viewed_paths)
        project = datasets.project
        clips = {name: Clip(name, project.pictures_of(name)) for name in project.videos}
        return Inputs(Dataset("project", project.root, clips, linked=datasets.linked_paths()))
