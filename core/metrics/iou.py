"""Intersection over union per object (Drayer and Brox 2016, equation 12), of masks and of boxes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats
from ..labels.runs import BACKGROUND, IGNORE, MAX_ID
from ..labels.tubes import Tube
from .assignment import best_pairs
from .overlap import Overlap
from .records import ObjectIou


class FrameIou(NamedTuple):
    truths: Collection[int]
    results: Collection[int]
    pairs: Mapping[tuple[int, int], float]
    """By (true id, result id), for objects that overlap."""


def frame_iou(table: Overlap) -> FrameIou:
    """Pixels that the truth ignores are left out of both masks."""
    # Plain Python, because a frame has a handful of objects.
    cells = [(key & IGNORE, key >> 32, n) for key, n in zip(table.keys.tolist(), table.counts.tolist(), strict=True)]
    truths: dict[int, int] = defaultdict(int)
    results: dict[int, int] = defaultdict(int)
    for truth, result, count in cells:
        if BACKGROUND < truth <= MAX_ID:
            truths[truth] += count
        if BACKGROUND < result <= MAX_ID and truth != IGNORE:
            results[result] += count
    pairs = {(t, r): n / (truths[t] + results[r] - n) for t, r, n in cells if t in truths and r in results}
    return FrameIou(truths.keys(), results.keys(), pairs)


def box_overlaps(first: Array, second: Array) -> Floats:
    """The IoU of each row of `first` with each of `second`. Rows are left, top, width, height."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    result: Floats = shared / np.maximum(a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared, 1e-12)
    return result


class ObjectTally:
    """Adds up frames, then gives each true object the result object that suits it over the whole video."""

    def __init__(self, *, absence_agrees: bool) -> None:
        """With `absence_agrees`, a frame where neither object shows scores 1; otherwise it is not counted."""
        self._absence_agrees = absence_agrees
        self._frames = 0
        self._sums: dict[tuple[int, int], float] = defaultdict(float)
        self._truth_frames: dict[int, int] = defaultdict(int)  # a bit per frame
        self._result_frames: dict[int, int] = defaultdict(int)

    def add(self, frame: FrameIou) -> None:
        for pair, iou in frame.pairs.items():
            self._sums[pair] += iou
        for ids, seen in ((frame.truths, self._truth_frames), (frame.results, self._result_frames)):
            for object_id in ids:
                seen[object_id] |= 1 << self._frames
        self._frames += 1

    def _mean(self, truth: int, result: int | None) -> float:
        shown = (self._truth_frames[truth] | (0 if result is None else self._result_frames[result])).bit_count()
        total = 0.0 if result is None else self._sums[truth, result]
        return (total + self._frames - shown) / self._frames if self._absence_agrees else total / shown

    def objects(self) -> list[ObjectIou]:
        chosen = best_pairs({pair: self._mean(*pair) for pair in self._sums})
        return [ObjectIou(t, chosen.get(t), self._mean(t, chosen.get(t))) for t in sorted(self._truth_frames)]


def tube_iou(results: Sequence[Tube], truths: Sequence[Tube], frames: Iterable[int]) -> list[ObjectIou]:
    """Each true tube's mean box IoU with its partner, over those of `frames` where either has a box."""
    by_frame: list[dict[int, dict[int, Sequence[float]]]] = [defaultdict(dict), defaultdict(dict)]
    for tubes, boxes in zip((truths, results), by_frame, strict=True):
        for tube in tubes:
            for frame, box in tube.boxes.items():
                boxes[frame][tube.id] = box
    tally = ObjectTally(absence_agrees=False)
    for frame in frames:
        true_ids, result_ids = (list(boxes[frame]) for boxes in by_frame)
        table = box_overlaps(*(np.array(list(boxes[frame].values()), float).reshape(-1, 4) for boxes in by_frame))
        pairs = {(true_ids[row], result_ids[column]): float(table[row, column]) for row, column in np.argwhere(table)}
        tally.add(FrameIou(true_ids, result_ids, pairs))
    categories = {tube.id: tube.category for tube in truths}
    return [scored._replace(category=categories[scored.truth]) for scored in tally.objects()]
