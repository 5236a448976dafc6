"""One pass over a video's frames that feeds every measure asked for, so that each file is read once."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Protocol

from ..errors import InputError
from ..labels.boundaries import thin_boundaries
from ..labels.segmentation import Segmentation
from ..metrics.bpr import boundary_counts
from ..metrics.clustering import covered, information_distance, rand_index
from ..metrics.counts import Counts, pooled, ratio
from ..metrics.fbms import fbms_score, weighted_overlap
from ..metrics.iou import ObjectTally, frame_iou
from ..metrics.jf import JFTally
from ..metrics.length import Lifetimes
from ..metrics.overlap import Overlap, OverlapSum
from ..metrics.vpr import volume_counts
from .scores import Clustering, VideoScores

Truths = Mapping[str, Segmentation]


class Tally(Protocol):
    def add(self, frame: int, truths: Truths) -> None:
        """Called in order for every frame of the result. `truths` are those who labelled the frame: maybe none."""

    def finish(self, scores: VideoScores) -> None: ...


class _Boundaries:
    def __init__(self, result: Segmentation, metrics: Sequence[str]) -> None:
        self._result = result
        self._counts = [Counts() for _ in result.levels]

    def add(self, frame: int, truths: Truths) -> None:
        if truths:
            shape = next(iter(truths.values())).shape(frame)
            true_pixels = [thin_boundaries(truth, frame) for truth in truths.values()]
            previous, counts = None, Counts()
            for level, total in enumerate(self._counts):
                pixels = thin_boundaries(self._result, frame, level)
                if (content := pixels.tobytes()) != previous:  # neighbouring thresholds often give the same boundary
                    previous, counts = content, boundary_counts(pixels, true_pixels, shape)
                self._counts[level] = pooled([total, counts])

    def finish(self, scores: VideoScores) -> None:
        scores.bpr = self._counts


class _Volumes:
    def __init__(self, result: Segmentation, metrics: Sequence[str]) -> None:
        self._result, self._metrics = result, set(metrics)
        self._sums: list[dict[str, OverlapSum]] = [defaultdict(OverlapSum) for _ in result.levels]

    def add(self, frame: int, truths: Truths) -> None:
        true_maps = {name: truth.labels(frame) for name, truth in truths.items()}
        for level, sums in enumerate(self._sums if truths else []):
            labels = self._result.labels(frame, level)
            for name, true_map in true_maps.items():
                sums[name].add(Overlap.of(labels, true_map))

    def finish(self, scores: VideoScores) -> None:
        tables = [[each.total() for each in sums.values()] for sums in self._sums]
        scores.vpr = [pooled(map(volume_counts, level)) for level in tables]
        if self._metrics & {"covering", "pri", "vi"}:
            scores.clustering = [_clustering(level) for level in tables]


def _clustering(tables: list[Overlap]) -> Clustering:
    weighted, area = map(sum, zip(*map(covered, tables), strict=True))
    rand, information = ([v for v in map(each, tables) if v is not None] for each in (rand_index, information_distance))
    return Clustering(
        ratio(weighted, area), int(area), fmean(rand) if rand else None, fmean(information) if information else None
    )


class _Lengths:
    def __init__(self, result: Segmentation, metrics: Sequence[str]) -> None:
        self._result = result
        self._lifetimes = [Lifetimes() for _ in result.levels]
        # An annotator labels every 20th frame of volumes that exist on all, so their lengths span frame numbers.
        self._positions = {frame: frame if result.is_annotation else n for n, frame in enumerate(result.frames)}

    def add(self, frame: int, truths: Truths) -> None:
        for level, lifetimes in enumerate(self._lifetimes):
            lifetimes.add(
                self._positions[frame] - next(iter(self._positions.values())), self._result.labels(frame, level)
            )

    def finish(self, scores: VideoScores) -> None:
        scores.length = [lifetimes.counts() for lifetimes in self._lifetimes]


def _check_one_level(result: Segmentation, metric: str) -> None:
    if len(result.levels) > 1:
        raise InputError(f"{result.origin()}: has {len(result.levels)} levels and {metric} scores one; pass --level")


class _Davis:
    def __init__(self, result: Segmentation, metric: str) -> None:
        _check_one_level(result, metric)
        self._result, self._metric = result, metric
        self._tallies: dict[str, JFTally] = defaultdict(lambda: JFTally(result.origin(), unsupervised=metric != "jf"))

    def add(self, frame: int, truths: Truths) -> None:
        for name, truth in truths.items():
            self._tallies[name].add(self._result.labels(frame), truth.labels(frame))

    def finish(self, scores: VideoScores) -> None:
        scores.jf[self._metric] = {name: tally.objects() for name, tally in self._tallies.items()}


class _Iou:
    def __init__(self, result: Segmentation, metrics: Sequence[str]) -> None:
        _check_one_level(result, "iou")
        self._result = result
        self._tallies: dict[str, ObjectTally] = defaultdict(lambda: ObjectTally(absence_agrees=True))
        self._truths: dict[str, Segmentation] = {}

    def add(self, frame: int, truths: Truths) -> None:
        self._truths |= truths
        for name, truth in truths.items():
            self._tallies[name].add(frame_iou(Overlap.of(self._result.labels(frame), truth.labels(frame))))

    def finish(self, scores: VideoScores) -> None:
        scores.iou["iou"] = {
            name: [each._replace(category=self._truths[name].region(each.truth).category) for each in tally.objects()]
            for name, tally in self._tallies.items()
        }


class _Fbms:
    def __init__(self, result: Segmentation, metrics: Sequence[str]) -> None:
        _check_one_level(result, "fbms")
        self._result = result
        self._sums: dict[str, OverlapSum] = defaultdict(OverlapSum)

    def add(self, frame: int, truths: Truths) -> None:
        for name, truth in truths.items():
            self._sums[name].add(
                weighted_overlap(self._result.labels(frame), truth.labels(frame), truth.weights(frame))
            )

    def finish(self, scores: VideoScores) -> None:
        scores.fbms = [fbms_score(each.total()) for each in self._sums.values()]


TALLIES: dict[str, Callable[[Segmentation, Sequence[str]], Tally]] = {
    "bpr": _Boundaries,
    "vpr": _Volumes,
    "length": _Lengths,
    "covering": _Volumes,
    "pri": _Volumes,
    "vi": _Volumes,
    "jf": lambda result, _: _Davis(result, "jf"),
    "jf-unsupervised": lambda result, _: _Davis(result, "jf-unsupervised"),
    "iou": _Iou,
    "fbms": _Fbms,
}


def tally_video(result: Segmentation, truths: Truths, metrics: Sequence[str], scores: VideoScores) -> None:
    """The result's frames are paired with the truths' already, and have their size."""
    wanted = [metric for metric in metrics if metric in TALLIES]
    # Length is reported at the best level for VPR.
    makers = dict.fromkeys(TALLIES[metric] for metric in wanted + ["vpr"] * ("length" in wanted))
    tallies = [make(result, metrics) for make in makers]
    scores.levels = list(result.levels)
    for frame in result.frames:
        present = {name: truth for name, truth in truths.items() if frame in truth.frames}
        for tally in tallies:
            tally.add(frame, present)
    for tally in tallies:
        tally.finish(scores)
