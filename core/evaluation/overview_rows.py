"""What `overview.py` tells the dataset view. The window imports this, and does without the metrics."""

from typing import NamedTuple

import msgspec

from ..project.progress import WorkProgress
from .live.report import Figures

THUMBNAIL = 96, 54


class Row(msgspec.Struct):
    """A later row for the same video adds to the earlier one."""

    video: str
    thumbnail: bytes = b""
    finished: dict[str, int] = {}
    """Frames, by annotator."""
    work: list[WorkProgress] = []
    """Of the assignees, and of whoever has labelled it in the project."""
    attributes: list[str] = []
    """Words to filter by: the camera's motion, classes, and attributes as `name=value`."""
    scores: dict[str, Figures] = {}
    """By result, then by heading. A hierarchy is scored at its best level."""
    problem: str = ""


class Columns(NamedTuple):
    """The scores that the rows will have."""

    headings: list[str]
    offered: dict[str, str]
    """The titles of all metrics, by name."""


class Total(NamedTuple):
    """One result's figures over all the videos on which it was scored, as `evaluate` combines them."""

    result: str
    videos: int
    figures: Figures
    """By heading."""
