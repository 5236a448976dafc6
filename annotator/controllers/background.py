"""Edits that take a while to compute, and join the undo history only when they are ready."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from ...core.project.long_edits import Act, Prepared, make_prepared, preparation
from ...core.runtime.jobs import run_in_process
from ...core.runtime.progress import Progress
from ...viewer.model.jobs import Job, Jobs
from ..session import Session
from .editing import Editing

T = TypeVar("T")


class _Running(NamedTuple):
    job: Job
    document: object
    last_step: object
    """Of the undo history, when the edit was asked for."""


class BackgroundEdits:
    """The context owns it."""

    def __init__(self, session: Session, editing: Editing, jobs: Jobs) -> None:
        self._session, self._editing, self._jobs = session, editing, jobs
        self._running: list[_Running] = []

    def start(self, title: str, work: Callable[[Progress], T], keep: Callable[[T], object]) -> Job:
        """`work` runs in another process. If other work is shown by then, `keep` waits until this is shown again."""
        document, keep_here = self._session.document, self._session.for_this_work(title, keep)
        job = self._jobs.start(
            title,
            partial(run_in_process, work),
            lambda result: None if job.cancelled else keep_here(result),
            always=lambda: self._running.remove(running),
        )
        self._running.append(running := _Running(job, document, document and document.next_undo))
        return job

    def run(self, title: str, act: Act, then: Callable[[], object] = lambda: None, *, is_slow: bool = False) -> None:
        """For an edit that may free many pixels, or that `is_slow`. `then` follows if it changed anything."""
        editing = self._editing

        def keep(prepared: Prepared) -> None:
            document = self._session.document
            if is_slow and document and document.revision != prepared.revision:
                if again := editing.run_beside_drawing(preparation, act, is_slow):
                    self.start(title, again, keep)
            elif editing.run_beside_drawing(make_prepared, act, prepared):
                then()

        if work := editing.run(preparation, act, is_slow):
            self.start(title, work, keep)
        elif editing.run(act):
            then()

    def take_back(self) -> bool:
        """For Undo: if the user's last edit is still being computed, that is the one they mean."""
        document = self._session.document
        for job, its_document, last_step in reversed(self._running):
            if document and its_document is document and last_step is document.next_undo and not job.cancelled:
                job.cancelled = True
                self._session.state.hint.emit(f"Stopped: {job.title}")
                return True
        return False
