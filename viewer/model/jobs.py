"""Long work on other threads, with progress and a way to cancel."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from ...core.errors import InputError
from ...core.runtime.progress import Cancelled, Progress
from ...core.runtime.warm import WARM_WORKERS

T = TypeVar("T")

_PRELOADED = [
    f"tubelab.core.{name}"
    for name in ("runtime.jobs", "assist.engines", "project.sources", "video.file", "video.folder")
]
"""What most jobs need before they can begin. Models and compiled kernels would take too much memory at rest."""
_WARM_AFTER_SECONDS = 1
"""Showing the first frame comes first."""


@dataclass(eq=False)
class Job:
    title: str
    cancellable: bool
    done: int = 0
    total: int = 0
    cancelled: bool = False

    def progress(self, done: int, total: int) -> None:
        if self.cancelled:
            raise Cancelled
        self.done, self.total = done, total


class Jobs(QObject):
    """The window's jobs. Each runs on a thread, and hands heavy work to the worker that is kept warm for it."""

    changed = Signal()
    failed = Signal(str)
    _finished = Signal(object)
    _yielded = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.running: list[Job] = []
        self._in_order = ThreadPoolExecutor(1, "ordered")
        self._side_by_side = ThreadPoolExecutor(4, "job")
        self._closed = False
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._yielded.connect(self._call, Qt.ConnectionType.QueuedConnection)
        WARM_WORKERS.keep_warm(_PRELOADED, _WARM_AFTER_SECONDS)

    def start(
        self,
        title: str,
        work: Callable[[Progress], T],
        then: Callable[[T], object],
        *,
        ordered: bool = False,
        always: Callable[[], object] = lambda: None,
    ) -> Job:
        """`then` gets the result on the interface thread, and `always` runs there first whatever the outcome.

        Ordered jobs run one after another and cannot be cancelled. A job without a title is not shown.
        """
        job = Job(title, cancellable=not ordered)
        if self._closed:
            return job
        self.running.append(job)

        def unless_cancelled() -> T:
            if job.cancellable:
                job.progress(0, 0)
            return work(job.progress)

        future = (self._in_order if ordered else self._side_by_side).submit(unless_cancelled)
        future.add_done_callback(lambda done: self._finished.emit((job, done, then, always)))
        self.changed.emit()
        return job

    def stream(
        self, title: str, work: Callable[[Progress], Iterable[T]], each: Callable[[T], object], **options: Any
    ) -> Job:
        """As `start`, for work that yields. `each` gets every item on the interface thread, unless it was cancelled."""

        def relay(progress: Progress) -> None:
            for item in work(progress):
                self._yielded.emit(lambda item=item: job.cancelled or each(item))

        job = self.start(title, relay, options.pop("then", lambda _: None), **options)
        return job

    def _call(self, work: Callable[[], object]) -> None:
        work()

    def _deliver(self, outcome: tuple[Job, Future[Any], Callable[[Any], object], Callable[[], object]]) -> None:
        job, future, then, always = outcome
        self.running.remove(job)
        if self._closed:
            return
        self.changed.emit()
        always()
        try:
            then(future.result())
        except InputError as error:
            self.failed.emit(str(error))
        except Cancelled:
            return

    def close(self) -> None:
        self._closed = True
        WARM_WORKERS.let_cool()
        for job in self.running:
            job.cancelled = True
        for pool in (self._in_order, self._side_by_side):
            pool.shutdown()
