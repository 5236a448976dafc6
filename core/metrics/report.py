"""What the live scorer tells the window. Importing this compiles nothing."""

from dataclasses import dataclass
from typing import NamedTuple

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
