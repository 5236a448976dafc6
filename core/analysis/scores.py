"""One video's scores: small, serialisable, and all that a summary needs. Importing this compiles nothing."""

from typing import NamedTuple

import msgspec

from ..metrics.counts import Counts
from ..metrics.length import LengthCounts
from ..metrics.records import FbmsScore, ObjectIou, ObjectJF


class Clustering(NamedTuple):
    covering: float | None
    area: int
    pri: float | None
    vi: float | None


class VideoScores(msgspec.Struct):
    """Lists are by level, except that objects and FBMS scores are by annotator."""

    name: str
    frames: int = 0
    levels: list[float] = []
    bpr: list[Counts] = []
    vpr: list[Counts] = []
    length: list[LengthCounts] = []
    clustering: list[Clustering] = []
    jf: dict[str, dict[str, list[ObjectJF]]] = {}
    """By metric, then by annotator; so is `iou`."""
    iou: dict[str, dict[str, list[ObjectIou]]] = {}
    fbms: list[FbmsScore] = []
