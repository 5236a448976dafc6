"""What a method is given and gives back, and the cache that lets it redo only the stages that a change affects."""

import hashlib
import itertools
import time
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from ..arrays import Array, Picture, Shape
from ..assist.batch import picture_stamp
from ..errors import blame
from ..files import cache_folder, code_stamp
from ..labels.boxes import Box
from ..labels.runs import LabelMap
from ..labels.segmentation import Description, ListedSegmentation, Segmentation
from ..runtime import disk_cache
from ..runtime.progress import Progress, StageProgress, no_progress, no_stage_progress
from ..video.reader import Reader
from ..video.shots import DETECTED_CUTS, CutChoice, Shots
from ..video.source import PictureSource

T = TypeVar("T")

WORKING_PIXELS = 854 * 480
_CACHE_BYTES = 8 << 30


@dataclass(frozen=True)
class Stage:
    """One step of a method in the cache: a folder of arrays by frame, and one small record."""

    folder: Path

    def put(self, frame: int, **arrays: Array) -> None:
        np.savez(self.folder / f"{frame}.npz", **arrays)  # type: ignore[arg-type]  # none is called allow_pickle

    def get(self, frame: int) -> dict[str, Array]:
        with blame(self.folder), np.load(self.folder / f"{frame}.npz") as file:
            return dict(file)

    def get_array(self, frame: int, name: str) -> Array:
        with blame(self.folder), np.load(self.folder / f"{frame}.npz") as file:
            return np.asarray(file[name])

    def put_maps(self, frame: int, maps: Sequence[LabelMap], **arrays: Array) -> None:
        runs = {f"runs{level}": np.stack([each.starts.view(np.uint32), each.values]) for level, each in enumerate(maps)}
        self.put(frame, shape=np.array(maps[0].shape), **runs, **arrays)

    def get_map(self, frame: int, level: int = 0) -> LabelMap:
        with blame(self.folder), np.load(self.folder / f"{frame}.npz") as file:
            (starts, values), (height, width) = file[f"runs{level}"], file["shape"].tolist()
        return LabelMap((height, width), starts.view(np.int32), values)

    def put_record(self, value: object) -> None:
        (self.folder / "record").write_bytes(msgspec.msgpack.encode(value))

    def get_record(self, model: type[T]) -> T:
        with blame(self.folder):
            return msgspec.msgpack.decode((self.folder / "record").read_bytes(), type=model)


class LazySegmentation(ListedSegmentation):
    """Label maps that are fetched, or drawn, when they are asked for."""

    def __init__(
        self,
        context: "MethodContext",
        fetch: Callable[[int, int], LabelMap],
        levels: int = 1,
        description: Description | None = None,
    ) -> None:
        super().__init__(context.source.frames, description, levels=levels)
        self._source, self._fetch = context.source, fetch

    def labels(self, frame: int, level: int = 0) -> LabelMap:
        labels = self._fetch(frame, level)
        return labels if labels.shape == self._source.shape else labels.resized(self._source.shape)

    def origin(self, frame: int | None = None) -> str:
        return str(self._source.path)


@dataclass
class MethodResult:
    """What a method found in one video. All of it has the video's frame numbers."""

    segmentation: Segmentation
    boxes: Segmentation | None = None
    """The regions' boxes, under the same ids as their masks."""
    stages: dict[str, Segmentation] = field(default_factory=dict)
    """Intermediate results, for inspection."""
    remarks: list[str] = field(default_factory=list)


class Detection(NamedTuple):
    """One box on one frame, before linking."""

    frame: int
    box: Box
    """In the video's own pixels."""
    category: str
    score: float


class GivenDetections(NamedTuple):
    """The user's detections for one video."""

    detections: list[Detection]
    class_numbers: dict[str, int]
    """By the class's name."""

    def without(self, frames: Collection[int]) -> "GivenDetections":
        return self._replace(detections=[each for each in self.detections if each.frame not in frames])


@dataclass
class MethodContext:
    """What a method is given to segment one video: its pictures, other inputs, and the cache of stages."""

    source: PictureSource
    detections: GivenDetections | None = None
    """In place of the detector's."""
    truth: Segmentation | None = None
    weights: Path | None = None
    progress: StageProgress = no_stage_progress
    version: object = None
    """Part of every stage's key, for what is not Tubelab's own code: a plug-in's version, and the files it is given."""
    cut_choice: CutChoice = DETECTED_CUTS
    seconds: dict[str, float | None] = field(default_factory=dict)
    """By stage; None for one that an earlier run had left in the cache."""

    def __post_init__(self) -> None:
        from ..video.flow import shrunk_shape  # the window imports this module, and does without OpenCV

        self.frames = list(self.source.frames)
        self.shape: Shape = shrunk_shape(self.source.shape, WORKING_PIXELS)
        """Methods work at this size."""
        self._reader = Reader(self.source)
        shots = Shots(self.source, self.cut_choice, self.progress("finding cuts"))
        self.cuts, self.runs = list(shots.cuts()), shots.runs()
        """The runs of frames within which motion can be followed: they end at cuts, and where pictures are missing."""
        self.next_frame = {a: b for run in self.runs for a, b in itertools.pairwise(run)}
        self.previous_frame = {b: a for a, b in self.next_frame.items()}
        self._identity = repr([code_stamp(), self.version, picture_stamp(self.source), self.cuts])
        self._tick: Progress = no_progress

    def picture(self, frame: int) -> Picture:
        from ..video.flow import resize

        return resize(self._reader.read(frame), self.shape)

    def memo(self) -> dict[object, Any]:
        """For small pieces of a stage that other parameters will need again. It lasts until this process goes on to
        another video, so the runs of a sweep share it.
        """
        return _memo_of(self._identity)

    def counting(self, items: Sequence[T]) -> Iterator[T]:
        """Reports the current stage's progress."""
        for done, item in enumerate(items):
            self._tick(done, len(items))
            yield item

    def tick(self, done: int, total: int) -> None:
        self._tick(done, total)

    def stage(self, name: str, depends_on: object, compute: Callable[[Stage], None]) -> Stage:
        """`depends_on` lists the parameters and the earlier stages that `compute` uses.

        The stage stays in the cache for as long as the returned object lives, even if that passes the cache's limit.
        """
        key = hashlib.sha256(ascii([self._identity, name, depends_on]).encode()).hexdigest()[:32]
        folder, began = cache_folder("stages") / key, time.perf_counter()
        self.seconds.setdefault(name, None)
        stage = Stage(folder)
        with blame(folder.parent):
            release = disk_cache.lease(folder)
            releasing = weakref.finalize(stage, release)
            if folder.is_dir():
                folder.touch()
                return stage
            self._tick = self.progress(name)
            disk_cache.build(folder, lambda scratch: compute(Stage(scratch)))
        self.seconds[name] = round(time.perf_counter() - began, 3)
        has_room = disk_cache.has_room(folder.parent, [folder], _CACHE_BYTES)
        if not (has_room or disk_cache.trim(folder.parent, most_bytes=_CACHE_BYTES)):
            releasing.detach()
            weakref.finalize(stage, _release_and_trim, release, folder.parent)
        return stage


@lru_cache(maxsize=1)
def _memo_of(identity: str) -> dict[object, Any]:
    return {}


def _release_and_trim(release: Callable[[], None], cache: Path) -> None:
    release()
    disk_cache.trim(cache, most_bytes=_CACHE_BYTES)


def trim_cache() -> None:
    """Makes room before a run, by removing what killed runs left behind."""
    disk_cache.trim(cache_folder("stages"), most_bytes=_CACHE_BYTES)
