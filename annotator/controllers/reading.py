"""Reading a dataset's labels for editing, while they are already shown from their files."""

from functools import partial

from PySide6.QtCore import QObject, QTimer

from ...core.errors import InputError
from ...core.labels.editing.edits import Edit, import_segmentation
from ...core.labels.segmentation import Segmentation
from ...core.project.document import Document
from ...core.project.opening import open_document
from ...core.runtime.jobs import run_in_process
from ...core.runtime.progress import Progress
from ...viewer.model.jobs import Job, Jobs
from ..session import Session

_TITLE = "Reading the labels"
_RETRY_MILLISECONDS = 100


def _read(labels: Segmentation, progress: Progress) -> Edit | InputError:
    try:
        return run_in_process(partial(import_segmentation, labels), progress)
    except InputError as error:
        return error


class LabelReader(QObject):
    """Gives the session its editor once `ViewState.unread` has been read in another process. The context owns it.

    Until then nothing can be edited, so there is nothing to lose: no edit can be saved without the labels under it.
    """

    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__()
        self._session, self._state, self._jobs = session, session.state, jobs
        self._labels: Segmentation | None = None
        self._job: Job | None = None
        session.opened.connect(self._follow)

    def _follow(self) -> None:
        if (labels := self._state.unread) is self._labels and not self._session.unreadable:
            return
        if self._job:
            self._job.cancelled = True
        self._labels, self._job, self._session.unreadable = labels, None, ""
        if labels:
            self._job = self._jobs.start(_TITLE, partial(_read, labels), partial(self._keep, labels))
            self._job.cancellable = False  # by the user, who is not asked about it on quitting either

    def _keep(self, labels: Segmentation, imported: Edit | InputError) -> None:
        session, video = self._session, self._state.video
        if labels is not self._state.unread or video is None or (workspace := session.workspace) is None:
            return
        if session.loading:  # The workspace is in use. If what is being opened fails, this video stays.
            QTimer.singleShot(_RETRY_MILLISECONDS, self, partial(self._keep, labels, imported))
        elif isinstance(imported, InputError):
            session.unreadable = str(imported)
            session.tell(session.unreadable)
        else:
            session.start_loading(
                self._jobs, _TITLE, partial(open_document, workspace, video, imported), partial(self._show, labels)
            )

    def _show(self, labels: Segmentation, document: Document) -> None:
        if labels is self._state.unread:
            self._session.begin_editing(document)
