"""Recording a labelled video's fingerprints in its project, without holding up the work."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...errors import InputError
from ...runtime.progress import Cancelled, Progress, no_progress
from ...video.fingerprints import glance
from ..project import Project
from ..videos import OpenVideo, assemble
from .following import (
    Fingerprints,
    first_fingerprints,
    has_fingerprints,
    labels_digest,
    read_fingerprints,
    with_sketches,
    write_fingerprints,
)

_PATIENCE_SECONDS = 2
"""How long closing waits for fingerprints that are being taken. The rest are taken at the next opening."""
_FRAMES_DECODED_AT_ONCE = 16
"""So few take no longer to decode than it takes to write their checksums first."""

_WRITING = threading.Lock()


def record_move(root: Path, video: OpenVideo) -> None:
    """Work on pictures that have moved can be read only with this record, so it is written first."""
    with _WRITING:
        if video.followed and video.fingerprints:
            recorded = read_fingerprints(root, video.name)
            if (
                recorded is None
                or recorded.versions != video.fingerprints.versions
                or recorded.digest != video.fingerprints.digest
            ):
                write_fingerprints(root, video.name, video.fingerprints)
            video.followed = ""


def record_fingerprints(root: Path, video: OpenVideo, progress: Progress = no_progress) -> None:
    """The files' checksums first, so that a change is noticed even if the decoding is cut short."""
    source = video.pictures
    if source is None or glance(source.path) != video.glance:
        return
    record_move(root, video)
    recorded = read_fingerprints(root, video.name)
    known = recorded or first_fingerprints(source, video.frames, progress)
    if video.fingerprints and known.digest != video.fingerprints.digest:
        return
    linked = {labels_digest(labels): len(known.versions) - 1 for labels in video.linked}
    known = replace(known, linked=linked | known.linked)
    first = known if recorded or len(source.frames) > _FRAMES_DECODED_AT_ONCE else None
    if first is None or _replace(root, video.name, recorded, first):
        _replace(root, video.name, first, with_sketches(known, source, progress))


def _replace(root: Path, video: str, old: Fingerprints | None, new: Fingerprints) -> bool:
    """False if somebody else has written them meanwhile."""
    with _WRITING:
        if new != old:
            if read_fingerprints(root, video) != old:
                return False
            write_fingerprints(root, video, new)
    return True


class Fingerprinter:
    """Records the fingerprints of one video after another, on a thread of its own. A `Workspace` owns one."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._thread = ThreadPoolExecutor(1, "fingerprints")
        self._jobs: list[Future[None]] = []
        self._waiting: dict[str, OpenVideo | None] = {}
        self._closed = False

    def add(self, name: str, video: OpenVideo | None = None) -> None:
        """A video that is open goes before those that are not."""
        if not self._closed:
            self._waiting[name] = video or self._waiting.get(name)
            self._jobs = [*(job for job in self._jobs if not job.done()), self._thread.submit(self._take_next)]

    def add_missing(self) -> None:
        """Labelled videos without fingerprints, as in a project of format 1."""
        for name, record in list(self._project.videos.items()):
            if record.shape and record.pictures and not has_fingerprints(self._project.root, name):
                self.add(name)

    def _take_next(self) -> None:
        waiting, project = self._waiting.copy(), self._project
        if (name := min(waiting, key=lambda each: waiting[each] is None, default=None)) is None:
            return
        with suppress(InputError, Cancelled):  # a read-only project works without them
            video = self._waiting.pop(name)
            video = video or assemble(project.root, project.videos[name], project.pictures_of(name), [])
            record_fingerprints(project.root, video, self._progress)

    def _progress(self, done: int, total: int) -> None:
        if self._closed:
            raise Cancelled

    def close(self) -> None:
        wait(self._jobs, _PATIENCE_SECONDS)
        self._closed = True
        self._thread.shutdown(cancel_futures=True)
