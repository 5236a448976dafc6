"""Running a task per video, here or on other processes, so that an interrupted run keeps the videos that it finished.

Each task fills a folder. Finished folders are kept in the cache under a hash of all that the task depends on.
"""

import hashlib
import shutil
import uuid
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from ..errors import blame
from ..files import cache_folder
from . import disk_cache
from .executors import cores, open_executor, run_all, worker_count
from .progress import StageProgress, no_stage_progress

_CACHE_BYTES = 1 << 30
_CACHE_SECONDS = 30 * disk_cache.DAY_SECONDS
_PIXELS_WORTH_A_WORKER = 40 * 854 * 480
"""A worker takes a second or two to start, so it pays only for at least about this many pixels of video."""
_MEMORY_SHARE = 0.5
"""Of the memory that is free when a run begins."""


class VideoTask(NamedTuple):
    """The work on one video."""

    fill: Callable[[Path, StageProgress], object]
    """Writes the result into an empty folder. It can be pickled."""
    depends_on: object
    """Its `repr` changes whenever the result might."""
    pixels: int
    """Of all frames, as a measure of how long it takes."""


def suitable_jobs(pixels: Sequence[int], megabytes: int | None) -> int:
    """As many as there are cores, memory and work for. `megabytes` is one job's need, or None if that is unknown.

    Jobs share the cores, so each must have as much to do as the longest video, or that one would finish later than
    it would alone.
    """
    busy = sum(pixels) // max([*pixels, _PIXELS_WORTH_A_WORKER])
    if megabytes is None or busy < 2:
        return 1
    import psutil

    return max(1, min(cores(), busy, int(_MEMORY_SHARE * psutil.virtual_memory().available / (megabytes << 20))))


def _build(task: tuple[VideoTask, Path], progress: StageProgress = no_stage_progress) -> None:
    with blame(task[1].parent):
        disk_cache.build(task[1], lambda folder: task[0].fill(folder, progress))


class ResumableRun(ExitStack):
    """One command's tasks, by their videos' names. Leaving its block interrupts those that still run."""

    def __init__(
        self,
        tasks: Mapping[str, VideoTask],
        progress: StageProgress = no_stage_progress,
        *,
        jobs: int | None = 1,
        megabytes: int | None = None,
        scheduler: str | None = None,
        shared: Path | None = None,
    ) -> None:
        """Without `jobs`, `suitable_jobs` decides. A cluster's workers hand their results over in the folder `shared`,
        since they may not see this computer's cache.
        """
        super().__init__()
        self._tasks, self._progress, self._scheduler = tasks, progress, scheduler
        self._cache, self._shared = cache_folder("results"), shared if scheduler else None
        self._entries = {
            name: self._cache / hashlib.sha256(ascii([name, task.depends_on]).encode()).hexdigest()[:32]
            for name, task in tasks.items()
        }
        self._waiting = set(tasks)
        self.reused: list[str] = []
        """The videos that an earlier run had finished."""
        self._jobs, self._megabytes = None if jobs is None else worker_count(jobs), megabytes

    def __enter__(self) -> Self:
        # Results are needed until the output is whole, so the cache is trimmed only while no run is going on.
        self.callback(self._trim)
        with blame(self._cache):
            self.callback(disk_cache.lease(self._cache / "run"))
            self.reused = [name for name, entry in self._entries.items() if entry.is_dir()]
            for name in self.reused:
                self._entries[name].touch()
        self._waiting.difference_update(self.reused)
        self._finished = self.enter_context(closing(self._compute([n for n in self._tasks if n in self._waiting])))
        return self

    def _trim(self) -> None:
        """What an unfinished run has computed is kept whatever its size, since the next run will want it."""
        if not self._waiting and not disk_cache.has_room(self._cache, self._entries.values(), _CACHE_BYTES):
            disk_cache.trim(self._cache, most_bytes=_CACHE_BYTES, unused_seconds=_CACHE_SECONDS, only_if_idle=True)

    def _compute(self, names: list[str]) -> Generator[str, None, None]:
        """Yields the names as their tasks finish."""
        jobs = min(len(names), self._jobs or suitable_jobs([self._tasks[n].pixels for n in names], self._megabytes))
        with open_executor(jobs, self._scheduler) as executor:
            if executor is None:
                for name in names:
                    _build((self._tasks[name], self._entries[name]), partial(self._progress_of, name))
                    yield name
                return
            places = [self._shared / uuid.uuid4().hex if self._shared else self._entries[name] for name in names]
            tasks = [(self._tasks[name], place) for name, place in zip(names, places, strict=True)]
            progress = self._progress("Videos")
            progress(0, len(names))
            with closing(run_all(_build, tasks, executor)) as finished:
                for done, (index, _) in enumerate(finished, 1):
                    if self._shared:
                        self._take_over(places[index], self._entries[names[index]])
                    progress(done, len(names))
                    yield names[index]

    def _progress_of(self, name: str, stage: str) -> Callable[[int, int], None]:
        return self._progress(f"{name}: {stage}")

    @staticmethod
    def _take_over(place: Path, entry: Path) -> None:
        with blame(place):
            disk_cache.build(entry, partial(shutil.copytree, place, dirs_exist_ok=True))
            shutil.rmtree(place)

    def folder(self, name: str) -> Path:
        """Waits until this video is finished. The others go on meanwhile, unless they run in this process."""
        while name in self._waiting:
            self._waiting.remove(next(self._finished))
        return self._entries[name]
