"""What the searches in label maps and in tracks both return, and how a repair is priced in any metric."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..arrays import Floats
from ..evaluation.sums import EditableSum
from ..labels.frame import LabelledFrame
from ..labels.segmentation import Segmentation
from ..metrics.base import AnyMetric, ScoredVideo
from ..metrics.counting.pairs import FramePair
from ..metrics.jf import SemiSupervisedJF
from ..metrics.tracking import TrackingMetric

Box = tuple[int, int, int, int]
"""Left, top, width and height."""


class ClassSums(NamedTuple):
    """A tracking metric's sums for one class, or a change to them. They add up over tracks and over videos."""

    sums: Floats
    truths: int
    results: int
    """The numbers of detections."""

    def plus(self, other: "ClassSums") -> "ClassSums":
        return ClassSums(self.sums + other.sums, self.truths + other.truths, self.results + other.results)


@dataclass
class Mistake:
    """One thing that a result gets wrong in one video, with the gain in that video's score if it were repaired."""

    kind: str
    text: str
    truth_ids: list[int]
    result_ids: list[int]
    frames: list[int]
    """In order."""
    shown: int
    """The frame on which it shows best."""
    box: Box
    """On that frame."""
    extent: Box
    """Around it on all its frames, as far as that is known."""
    cost: float
    repair: tuple[str, ClassSums] | None = None
    """For a tracking metric: the class, and how the repair changes its sums."""


class Mistakes(NamedTuple):
    """One video's mistakes, against the annotator whom the result fits best, and at its best level."""

    found: list[Mistake]
    annotator: str
    level: int = 0
    classes: Mapping[str, ClassSums] = {}
    """For a tracking metric: the sums before any repair."""


def gain(metric: AnyMetric, before: Mapping[str, Any], after: Mapping[str, Any]) -> float:
    """How much better the metric's first figure gets."""
    key = next(iter(metric.figures))
    change = float((after[key] or 0) - (before[key] or 0))
    return -change if key in metric.lower_is_better else change


class ClassPricer:
    """Prices changes to one class's sums in a tracking metric, which is the mean over the truth's classes."""

    def __init__(self, metric: TrackingMetric, classes: Mapping[str, ClassSums]) -> None:
        self._metric, self._classes = metric, classes
        self._before = {name: metric.ratios(*each) for name, each in classes.items() if each.truths}

    def price(self, name: str, change: ClassSums) -> float:
        if name not in self._before:
            return 0.0
        after = self._metric.ratios(*self._classes[name].plus(change))
        return gain(self._metric, self._before[name], after) / len(self._before)


class Rescorer:
    """Prices repairs in any metric, by counting again the frames that each changes."""

    def __init__(self, metric: AnyMetric, result: Segmentation, truth: Segmentation) -> None:
        self._metric, self._result, self._truth = metric, result, truth
        self._positions = {frame: position for position, frame in enumerate(result.frames) if frame in truth.frames}
        self._true_frames = {frame: LabelledFrame(truth, frame, is_truth=True) for frame in self._positions}
        self._sums = EditableSum[Any](metric.sum_frames)
        for frame, position in self._positions.items():
            self._sums.put(position, self._count(result, frame))
        self._before = self._score()

    def _count(self, result: Segmentation, frame: int) -> object:
        found = LabelledFrame(result, frame)
        truth = self._true_frames[frame] if self._metric.needs_truth else found
        return self._metric.count_frame(FramePair(found, truth, self._positions[frame]))

    def _score(self) -> Any:
        video = ScoredVideo("", self._result, {"": self._truth})
        return self._metric.score_video({"": self._sums.total()}, video)

    def price(self, frames: Sequence[int], repaired: Segmentation) -> float:
        """`repaired` is the result without one mistake. It differs only on `frames`."""
        old = {self._positions[frame]: self._sums.counts[self._positions[frame]] for frame in frames}
        for frame in frames:
            self._sums.put(self._positions[frame], self._count(repaired, frame))
        after = self._score()
        for position, counts in old.items():
            self._sums.put(position, counts)
        return gain(self._metric, *map(self._metric.describe, (self._before, after)))


class ObjectRescorer(Rescorer):
    """Prices a repair in J&F frame by frame, so that the time for one does not grow with the video's length.

    J&F is a mean over the objects of means over their frames, and an object's figures depend on its own id alone.
    """

    def __init__(self, metric: SemiSupervisedJF, result: Segmentation, truth: Segmentation) -> None:
        super().__init__(metric, result, truth)
        self._scored = metric.scored_positions(self._sums.total())

    def price_on_frame(self, frame: int, repaired: Segmentation, ids: Iterable[int]) -> dict[int, float]:
        """What each of these objects adds to the score if this one frame is as in `repaired`."""
        position, video = self._positions[frame], ScoredVideo("", self._result, {"": self._truth})
        scored = {n: n for n in ids if n in self._scored and self._scored[n][0] <= position <= self._scored[n][-1]}
        if not scored:
            return {}
        before, after = (
            self._metric.score_objects_on_frame(counts, "", scored, video)
            for counts in (self._sums.counts[position], self._count(repaired, frame))
        )
        # An object that neither side shows has no figure, and counts as 1.
        return {n: (after.get(n, 1) - before.get(n, 1)) / len(self._scored[n]) / len(self._scored) for n in scored}
