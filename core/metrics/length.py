"""How long a result's volumes last, and how many there are."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..labels.runs import MAX_ID, LabelMap, distinct


class LengthCounts(NamedTuple):
    volumes: int
    total: int
    total_of_squares: int


class Length(NamedTuple):
    mean: float | None
    """Frames from a volume's first to its last, gaps included."""
    std: float | None
    ncl: float
    """Volumes per video."""


class Lifetimes:
    """Each id's first and last frame. Frames are added in order."""

    def __init__(self) -> None:
        self._parts: list[Array] = [np.zeros((3, 0), np.uint32)]  # rows: id, first, last
        self._unmerged = 0

    def add(self, position: int, labels: LabelMap) -> None:
        ids = distinct(labels.values)
        ids = ids[ids <= MAX_ID]
        self._parts.append(np.stack([ids, np.full_like(ids, position), np.full_like(ids, position)]))
        self._unmerged += len(ids)
        if self._unmerged > max(4096, self._parts[0].shape[1]):
            self._merged()

    def _merged(self) -> Array:
        rows = np.concatenate(self._parts, axis=1)
        ids, firsts, lasts = rows[:, np.argsort(rows[0], kind="stable")]
        edges = np.flatnonzero(np.diff(ids.astype(np.int64), prepend=-1, append=-1))
        self._parts, self._unmerged = [np.stack([ids[edges[:-1]], firsts[edges[:-1]], lasts[edges[1:] - 1]])], 0
        return self._parts[0]

    def counts(self) -> LengthCounts:
        _, firsts, lasts = self._merged().astype(np.int64)
        lengths = lasts - firsts + 1
        return LengthCounts(len(lengths), int(lengths.sum()), int(lengths @ lengths))


def summarise_length(per_video: Sequence[LengthCounts]) -> Length:
    volumes, total, squares = map(sum, zip(*per_video, strict=True))
    if not volumes:
        return Length(None, None, 0.0)
    return Length(total / volumes, math.sqrt(squares * volumes - total**2) / volumes, volumes / len(per_video))
