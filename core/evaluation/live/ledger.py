"""What the live scorer knows of one metric at one level."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

from ...metrics.base import AnyMetric, Figures, Json, ScoredVideo
from ..sums import EditableSum

T = TypeVar("T")


class Ledger:
    """One metric's counts of every frame at one level, and the figures that were derived from them.

    Frames are known by their position. The live scorer owns one ledger per metric and level.
    """

    def __init__(self, metric: AnyMetric, pending: Iterable[int]) -> None:
        self.metric = metric
        self.pending = set(pending)
        """The frames whose counts are incomplete."""
        self.failure = ""
        """Why counting or scoring failed. An edit clears it."""
        self.scored: ScoredVideo | None = None
        """With the remarks and the tables that the latest `video_figures` left in it."""
        self._score: Any = None
        self._object_scores: dict[int, dict[str, tuple[object, dict[int, float]]]] = {}
        self._derived: dict[int, dict[tuple[str, object], Any]] = {}
        self._sums: dict[str, EditableSum[Any]] = {}
        self._video_figures: Figures | None = None
        self._frame_figures: dict[int, Figures] = {}

    def counts(self, position: int) -> dict[str, Any]:
        """By annotator."""
        return {name: sums.counts[position] for name, sums in self._sums.items() if position in sums.counts}

    def put(self, position: int, annotator: str, counts: object) -> None:
        if annotator not in self._sums:
            self._sums[annotator] = EditableSum(self.metric.sum_frames)
        self._sums[annotator].put(position, counts)

    def forget(self, position: int, annotators: Collection[str] | None = None) -> None:
        """The frame was edited by these annotators or, with None, changed for all."""
        if annotators is None or self.metric.needs_truth:
            for name, sums in self._sums.items():
                if annotators is None or name in annotators or self.metric.joins_annotators:
                    sums.remove(position)
            self.pending.add(position)
            self._frame_figures.pop(position, None)
            self._object_scores.pop(position, None)
            self._derived.pop(position, None)
        self._video_figures, self.failure = None, ""

    def totals(self) -> dict[str, Any]:
        """By annotator."""
        return {name: sums.total() for name, sums in self._sums.items() if sums.counts}

    def frame_figures(self, position: int, video: ScoredVideo) -> Figures | None:
        if position not in self._frame_figures and position not in self.pending and (counts := self.counts(position)):
            self._frame_figures[position] = self.metric.describe_frame(counts, video)
        return self._frame_figures.get(position)

    def derived(self, position: int, annotator: str, derive: Callable[[Any], T]) -> T:
        """What follows from a frame's counts, or from None if it has none. It is kept until the frame changes."""
        known: dict[tuple[str, object], T] = self._derived.setdefault(position, {})
        if (annotator, derive) not in known:
            known[annotator, derive] = derive(self.counts(position).get(annotator))
        return known[annotator, derive]

    def video_figures(self, video: ScoredVideo) -> Figures | None:
        if self._video_figures is None and not self.pending and not self.failure and (totals := self.totals()):
            self.scored = ScoredVideo(video.name, video.result, video.truths)
            self._score = self.metric.score_video(totals, self.scored)
            self._video_figures = self.metric.describe(self._score)
        return self._video_figures

    def objects(self) -> list[Json]:
        """The rows of `describe_objects`, once `video_figures` are known."""
        return [] if self._video_figures is None else list(self.metric.describe_objects(self._score))

    def object_scores(
        self, position: int, annotator: str, partners: Mapping[int, int | None], video: ScoredVideo
    ) -> dict[int, float]:
        """`Metric.score_objects_on_frame`, which is kept until the frame or the partners change."""
        known = self._object_scores.setdefault(position, {})
        if annotator not in known or known[annotator][0] != partners:
            counts = self._sums[annotator].counts[position]
            known[annotator] = partners, self.metric.score_objects_on_frame(counts, annotator, partners, video)
        return known[annotator][1]
