"""What HOTA, CLEAR and the identity measures share: they score each class's tracks, and average the classes."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .base import Figures, Json, Metric, ScoredVideo, VideoScores
from .counting.classes import ALL_CLASSES, NO_CLASS_NAME, class_remarks, classes_differ
from .counting.counts import mean
from .counting.pairs import MATCH_IOU, FramePair, StretchPair
from .counting.sparse_matching import best_edges
from .counting.tracks import ROUNDING, Edges, TrackedFrames, TrackedVideo, Tracks, tracked_frame, tracked_stretch


class ClassCounts(NamedTuple):
    truths: int
    results: int
    """Detections."""
    sums: list[float]
    """The metric's own, which add up over videos."""
    objects: dict[int, Figures]
    """By true id."""


class TrackingScore(NamedTuple):
    """Against one annotator."""

    classes: dict[str, ClassCounts]
    together: ClassCounts | None
    """All classes as one, in case the result turns out to know none of the truth's. None under a benchmark's rules."""


Scores = dict[str, TrackingScore]
"""By annotator."""


def class_tracks(
    frames: Sequence[TrackedFrames], annotator: str, video: ScoredVideo
) -> tuple[dict[str, Tracks], Tracks | None]:
    """As in `TrackingScore`. The three metrics share them."""
    if (key := (Tracks, annotator)) not in video.kept:
        tracked = TrackedVideo(frames)
        if rules := video.truths[annotator].tracking_rules:
            video.kept[key] = dict(tracked.by_rules(rules)), None
        else:
            true, found = tracked.class_names()
            names, together = (
                {name.casefold(): name for name in (*sorted(found), *sorted(true))},
                tracked.of_class(None),
            )
            classes = {name: tracked.of_class(name) if len(names) > 1 else together for name in names.values()}
            video.kept[key] = classes, together
    kept: tuple[dict[str, Tracks], Tracks | None] = video.kept[key]
    return kept


def scored_tracks(frames: Sequence[TrackedFrames], annotator: str, video: ScoredVideo) -> dict[str, Tracks]:
    """The classes that count when this video is scored on its own."""
    classes, together = class_tracks(frames, annotator, video)
    true = {name: tracks for name, tracks in classes.items() if len(tracks.truths.ids)}
    found = [name for name, tracks in classes.items() if len(tracks.results.ids)]
    return {ALL_CLASSES: together} if together and true and classes_differ(true, found) else true


def _by_class(scores: Iterable[TrackingScore], *, together: bool) -> dict[str, list[ClassCounts]]:
    by_class: dict[str, list[ClassCounts]] = defaultdict(list)
    for score in scores:
        for name, counts in ({ALL_CLASSES: score.together} if together and score.together else score.classes).items():
            by_class[name].append(counts)
    return by_class


def _sides(scores: Sequence[TrackingScore]) -> tuple[list[str], list[str]]:
    """The classes that the truth has, and those that the result has."""
    by_class = _by_class(scores, together=False).items()
    return (
        [name for name, counts in by_class if any(each.truths for each in counts)],
        [name for name, counts in by_class if any(each.results for each in counts)],
    )


def _scores_together(scores: Sequence[TrackingScore]) -> bool:
    return all(score.together for score in scores) and classes_differ(*_sides(scores))


class TrackingMetric(Metric[list[TrackedFrames], Scores]):
    needs = "boxes"
    counts_stretches = True
    stored_as = Scores
    object_curve = "IoU of its match"
    summed_over_classes: tuple[str, ...] = ()
    """The figures that are counts. The others are averaged."""
    heeds_order = True
    """Whether its sums could change if the frames came in another order."""

    @abstractmethod
    def count_tracks(self, tracks: Tracks) -> tuple[Floats, Mapping[str, Floats]]:
        """The sums of one class in one video, and figures for each true track."""

    @abstractmethod
    def ratios(self, sums: Floats, truths: int, results: int) -> Figures:
        """From the sums and the numbers of detections, over any videos."""

    def matches(self, tracks: Tracks) -> Edges:
        """The pairs of detections that it takes for the same object. By default each frame is matched on its own."""
        near = tracks.edges.where(tracks.edges.ious >= MATCH_IOU - ROUNDING)
        return near.where(best_edges(near.rows, near.columns, near.ious))

    def count_frame(self, pair: FramePair) -> list[TrackedFrames]:
        return [tracked_frame(pair)]

    def count_stretch(self, pair: StretchPair) -> list[TrackedFrames]:
        if TrackedFrames not in pair.kept:
            pair.kept[TrackedFrames] = tracked_stretch(pair)
        return [pair.kept[TrackedFrames]]

    def sum_frames(self, counts: Sequence[list[TrackedFrames]]) -> list[TrackedFrames]:
        return list(chain.from_iterable(counts))

    def _count(self, tracks: Tracks) -> ClassCounts:
        sums, by_track = self.count_tracks(tracks)
        rows = zip(tracks.truths.ids.tolist(), *(column.tolist() for column in by_track.values()), strict=True)
        objects = {true: dict(zip(by_track, figures, strict=True)) for true, *figures in rows}
        return ClassCounts(len(tracks.truths.frames), len(tracks.results.frames), sums.tolist(), objects)

    def score_video(self, sums: Mapping[str, list[TrackedFrames]], video: ScoredVideo) -> Scores:
        scores = {}
        for annotator, frames in sums.items():
            classes, together = class_tracks(frames, annotator, video)
            distinct = {id(tracks): tracks for tracks in (*classes.values(), together) if tracks}
            counts = {key: self._count(tracks) for key, tracks in distinct.items()}
            by_class = {name: counts[id(tracks)] for name, tracks in classes.items()}
            scores[annotator] = TrackingScore(by_class, counts[id(together)] if together else None)
        return scores

    def _figures(self, scores: Sequence[TrackingScore], *, together: bool) -> Json:
        classes, scored = {}, []
        for name, counts in sorted(_by_class(scores, together=together).items()):
            truths, results = sum(each.truths for each in counts), sum(each.results for each in counts)
            if truths or results:
                figures = self.ratios(np.sum([each.sums for each in counts], axis=0), truths, results)
                classes[name or NO_CLASS_NAME] = figures
                scored += [figures] if truths else []
        keys = next(iter(classes.values()), self.figures)
        means: Json = {key: mean(each[key] for each in scored) for key in keys}
        return (
            means
            | {key: sum(each[key] or 0 for each in scored) for key in self.summed_over_classes}
            | {"classes": classes}
        )

    def describe(self, score: Scores) -> Figures:
        scores = list(score.values())
        figures = self._figures(scores, together=_scores_together(scores))
        del figures["classes"]
        return figures

    def _scores(self, videos: Sequence[VideoScores]) -> list[TrackingScore]:
        return [score for video in videos for score in video[self][0].values()]

    def combine(self, videos: Sequence[VideoScores]) -> Json:
        """Each class's counts are pooled over the videos, and the classes that the truth has are averaged."""
        return self._figures(scores := self._scores(videos), together=_scores_together(scores))

    def describe_videos(self, videos: Sequence[VideoScores]) -> list[Json]:
        together = _scores_together(self._scores(videos))
        return [self._figures(self._scores([video]), together=together) for video in videos]

    def describe_objects(self, score: Scores) -> Iterator[Json]:
        together = _scores_together(list(score.values()))
        for annotator, each in score.items():
            for name, (counts,) in _by_class([each], together=together).items():
                for true, figures in counts.objects.items():
                    yield {"annotator": annotator, "object": true, "class": name, **figures}

    def remarks(self, videos: Sequence[VideoScores]) -> list[str]:
        true, found = _sides(scores := self._scores(videos))
        return class_remarks(true, found if all(score.together for score in scores) else [*true, *found])
