"""What a metric is made of."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Generic, NamedTuple, TypeVar

from ...errors import InputError
from ...labels.segmentation import Segmentation

T = TypeVar("T")
Json = dict[str, Any]
Truths = Mapping[str, Segmentation]
Frames = Sequence[tuple[int, Truths]]
"""Every frame of the result in order, with the annotators who labelled it: maybe none."""
Counting = Generator[None, None, T]


@dataclass(frozen=True)
class Tally(Generic[T]):
    """Something that is counted in each video. The counts are small, and all that a summary needs."""

    name: str
    kind: Any
    """The counts' type, for reading them from the cache."""
    count: Callable[[Segmentation, Frames], Counting[T]] | None
    """Yields after each frame, so that all tallies go through the video together and each file is read once.

    It imports the compiled kernels itself, since the window and runs from the cache do without them.
    """


@dataclass
class VideoScores:
    name: str
    frames: int = 0
    levels: list[float] = field(default_factory=list)
    counts: dict[str, Any] = field(default_factory=dict)
    """By the tally's name."""

    def __getitem__(self, tally: Tally[T]) -> T:
        counts: T = self.counts[tally.name]
        return counts


Videos = Sequence[VideoScores]


class Metric(NamedTuple):
    tallies: tuple[Tally[Any], ...]
    overall: Callable[[Videos], Json]
    """As `--json` writes it."""
    columns: dict[str, str]
    """The table's headings, by the key in `overall`."""
    video_columns: dict[str, str] | None = None
    per_video: Callable[[VideoScores], Json] | None = None
    """Where it differs from `overall` of that video alone."""
    human: bool = False
    """Whether the report shows what annotators score against each other."""


def mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def levels_of(videos: Videos) -> list[float]:
    return max((video.levels for video in videos), key=len)


def check_one_level(result: Segmentation, metric: str) -> None:
    if len(result.levels) > 1:
        raise InputError(f"{result.origin()}: has {len(result.levels)} levels and {metric} scores one; pass --level")


def named_objects(video: VideoScores, by_annotator: Mapping[str, Sequence[Any]]) -> list[tuple[str, Any]]:
    """Scores of true objects, which have their id as `truth`, under names that hold across a dataset."""
    return [
        (f"{video.name}_{each.truth}" if len(by_annotator) == 1 else f"{video.name}_{annotator}_{each.truth}", each)
        for annotator, objects in by_annotator.items()
        for each in objects
    ]
