"""What the live scorer tells the window. Importing this compiles nothing."""

from dataclasses import dataclass
from typing import NamedTuple

from ..labels.runs import LabelMap
from .counts import Counts


class Scores(NamedTuple):
    boundary: Counts | None = None
    volume: Counts | None = None


@dataclass(frozen=True)
class LiveReport:
    frame: int
    level: int
    levels: list[float]
    frame_scores: Scores
    video_scores: Scores
    curve: list[Scores] | None
    """The whole video's scores at every level, if they were asked for."""
    finished_frames: int
    annotators: int
    left_out: int
    """Partial and unreviewed frames."""
    provisional: bool
    """Whether the frame being painted is counted although it is unfinished."""
    has_regions: bool
    frame_reason: str
    video_reason: str
    """Why there is no score; empty if there is one, or will be."""


class Explanation(NamedTuple):
    """An error view of one frame."""

    view: str
    labels: LabelMap
    counts: dict[int, int]
    """Pixels, by value."""
    annotator: str = ""
    """For a view against one of them."""


class Course(NamedTuple):
    """A result over time."""

    boundary: dict[int, float | None]
    """F by frame; so is `volume`."""
    volume: dict[int, float | None]
    annotator: str
    covers: dict[int, dict[int, int]]
    """By that annotator's region, then by frame: the result id that covers most of it."""
