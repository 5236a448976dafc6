"""DAVIS's region similarity J and contour accuracy F, per object (Perazzi et al. 2016; Pont-Tuset et al. 2017)."""

import math
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array, Floats, Positions, Shape
from ..errors import InputError, counted, listing, option
from ..kernel import kernel
from ..labels.boundaries import outline
from ..labels.boxes import box_intersections
from ..labels.runs import IGNORE, Mask
from ..labels.segmentation import Segmentation
from .base import Figures, Json, Metric, ScoredVideo, VideoScores, object_name
from .counting.assignment import best_pairs
from .counting.counts import f_measure, mean
from .counting.pairs import FramePair

MOST_PROPOSALS = 20

_ABSENT = 0
"""In a row, the id of the side that does not show the object."""
_ROW = np.dtype([("position", "i4"), ("truth", "u4"), ("result", "u4"), ("j", "f8"), ("f", "f8")])
"""What is counted. Decay compares the video's first quarter with its last, so every frame's figures must be kept."""
_NO_PIXELS = np.zeros(0, np.int32)
_TITLES = {
    "j": "J",
    "j_recall": "J recall",
    "j_decay": "J decay",
    "f": "F",
    "f_recall": "F recall",
    "f_decay": "F decay",
}
_SEEN_TITLES = {
    "overall": "Overall",
    "j_seen": "J seen",
    "f_seen": "F seen",
    "j_unseen": "J unseen",
    "f_unseen": "F unseen",
}


class Statistics(NamedTuple):
    mean: float
    recall: float
    """The share of frames above 0.5."""
    decay: float
    """The first quarter's mean minus the last quarter's."""


class ObjectJF(NamedTuple):
    truth: int
    result: int | None
    j: Statistics
    f: Statistics
    category: str = ""


class SeenClasses(NamedTuple):
    """The classes that a benchmark's training set has."""

    names: Collection[str]
    source: str
    """For a remark."""

    def has(self, category: str) -> bool:
        return category.casefold().replace(" ", "_") in self.names


Objects = dict[str, list[ObjectJF]]
"""By annotator."""


@kernel
def _count_near(pixels: Positions, others: Positions, width: int, radius: int) -> int:
    """Try one row offset at a time, nearest first, on the pixels still without a neighbour."""
    left, count = pixels.copy(), len(pixels)
    for step in range(2 * radius + 1):
        rows = (step + 1) // 2 * (1 if step % 2 else -1)
        reach = int(math.sqrt(radius * radius - rows * rows))
        kept = n = 0
        for pixel in left[:count]:
            x = np.int64(np.uint32(pixel) % np.uint32(width))
            centre = pixel + rows * width
            while n < len(others) and others[n] < centre - min(reach, x):
                n += 1
            if n == len(others) or others[n] > centre + min(reach, width - 1 - x):
                left[kept] = pixel
                kept += 1
        count = kept
    return len(pixels) - count


def _tolerance(shape: Shape) -> int:
    return math.ceil(0.008 * math.hypot(*shape))


def contour_accuracy(result: Positions, truth: Positions, shape: Shape) -> float:
    """From two masks' boundaries, not thinned. A pixel counts if it is near the other boundary, so not one-to-one."""
    if not len(result) or not len(truth):
        return float(len(result) == len(truth))
    radius = _tolerance(shape)
    precision = _count_near(result, truth, shape[1], radius) / len(result)
    return f_measure(precision, _count_near(truth, result, shape[1], radius) / len(truth))


def _statistics(values: Floats) -> Statistics:
    limits = np.floor(np.linspace(1, len(values), 5) + 0.5).astype(int) - 1
    decay = values[: limits[1] + 1].mean() - values[limits[3] :].mean()
    return Statistics(float(values.mean()), float((values > 0.5).mean()), float(decay))


def _object(truth: int, result: int | None, figures: Floats) -> ObjectJF:
    return ObjectJF(truth, result, _statistics(figures[0]), _statistics(figures[1]))


class _Series:
    """One annotator's rows, from which any two objects' figures over time can be looked up."""

    def __init__(self, rows: Array) -> None:
        self.positions = np.unique(rows["position"])
        rows = rows[np.lexsort((rows["result"], rows["truth"]))]
        starts = np.flatnonzero((rows["truth"][1:] != rows["truth"][:-1]) | (rows["result"][1:] != rows["result"][:-1]))
        self.rows = {(int(part["truth"][0]), int(part["result"][0])): part for part in np.split(rows, starts + 1)}
        self.truths, self.results = (sorted(set(side) - {_ABSENT}) for side in zip(*self.rows, strict=True))

    def places(self, truth: int, result: int) -> Array:
        """Among the frames, those that have a row for these two."""
        rows = self.rows.get((truth, result))
        return np.zeros(0, int) if rows is None else np.searchsorted(self.positions, rows["position"])

    def shown(self, region: int) -> Array:
        """Where the truth shows it, if ids are compared with their equals."""
        return np.concatenate([self.places(region, region), self.places(region, _ABSENT)])

    def figures(self, truth: int, result: int) -> Floats:
        """J and F on each frame. Where neither object shows, both are 1."""
        figures = np.ones((2, len(self.positions)))
        for ids in ((truth, _ABSENT), (_ABSENT, result), (truth, result)):
            if (rows := self.rows.get(ids)) is not None and any(ids):
                figures[:, self.places(*ids)] = rows["j"], rows["f"]
        return figures

    def means_apart(self, truths: Sequence[int], results: Sequence[int]) -> dict[tuple[int, int], float]:
        """The mean of `figures` for every pair at once, if no pair had a row of its own."""
        true, found, hidden = (np.ones((len(ids), len(self.positions))) for ids in (truths, results, results))
        for row, region in enumerate(truths):
            true[row] = self.figures(region, _ABSENT).sum(axis=0)
        for row, region in enumerate(results):
            found[row] = self.figures(_ABSENT, region).sum(axis=0)
            hidden[row, self.places(_ABSENT, region)] = 0
        sums = true @ hidden.T + (found * (1 - hidden)).sum(axis=1)
        return dict(zip(product(truths, results), (sums / (2 * len(self.positions))).ravel().tolist(), strict=True))


class JFMetric(Metric[Array, Objects]):
    """With `seen`, it also gives YouTube-VOS's four figures for seen and unseen classes, and their mean."""

    stored_as = Objects
    object_figure = "mean"
    lower_is_better = ("j_decay", "f_decay")
    object_figures = {"j": "J", "f": "F"}
    object_curve = "J&F over time"
    _forgives_void: bool

    def __init__(self, name: str, mark: str = "", seen: SeenClasses | None = None) -> None:
        self.name, self._mark, self.seen = name, mark, seen
        self.figures = {key: self.columns[key] for key in ("mean", "j", "f")}

    @property
    def columns(self) -> Mapping[str, str]:
        titles = {"mean": "J&F"} | _TITLES | (_SEEN_TITLES if self.seen else {})
        return {key: title + self._mark for key, title in titles.items()}

    def with_seen(self, seen: SeenClasses) -> Self:
        """The videos' scores stay the same, so it can combine those of this one."""
        return type(self)(self.name, self._mark, seen)

    @abstractmethod
    def _wanted(self, truths: Mapping[int, Mask], results: Mapping[int, Mask]) -> Iterable[tuple[int, int]]:
        """The pairs of a true id and a result id that need J and F on a frame with these objects."""

    @abstractmethod
    def _score_objects(self, series: _Series, truth: Segmentation, video: ScoredVideo) -> list[ObjectJF]: ...

    def _measure(self, pair: FramePair) -> dict[tuple[int, int], tuple[float, float]]:
        truths, results, shape = pair.truth.masks, pair.result.masks, pair.truth.labels.shape
        if self._forgives_void and pair.mask_overlaps.ignored:
            void = pair.truth.labels.mask([IGNORE])
            results = {region: kept for region, mask in results.items() if (kept := mask - void)}
        ious = pair.mask_overlaps.ious(forgive_ignored=self._forgives_void)
        true_lines, found_lines = ({n: outline(mask) for n, mask in side.items()} for side in (truths, results))
        # Objects that plainly are the same get a row whatever their ids, which shows when ids merely differ.
        return {ids: (iou, 0.0) for ids, iou in ious.items() if iou > 0.5} | {
            (true, found): (
                ious.get((true, found), 0.0),
                contour_accuracy(found_lines.get(found, _NO_PIXELS), true_lines.get(true, _NO_PIXELS), shape),
            )
            for true, found in self._wanted(truths, results)
        }

    def count_frame(self, pair: FramePair) -> Array:
        figures, *other_readings = map(self._measure, pair.readings())
        for other in other_readings:
            figures |= {ids: max(other[ids], figures[ids]) for ids in other.keys() & figures.keys()}
        rows = [(pair.position, *ids, *each) for ids, each in figures.items()]
        return np.array(rows or [(pair.position, _ABSENT, _ABSENT, 1, 1)], _ROW)

    def sum_frames(self, counts: Sequence[Array]) -> Array:
        return np.frombuffer(b"".join([each.tobytes() for each in counts]), _ROW)  # concatenating records is slow

    def score_video(self, sums: Mapping[str, Array], video: ScoredVideo) -> Objects:
        scores = {}
        for annotator, rows in sums.items():
            truth = video.truths[annotator]
            objects = self._score_objects(_Series(rows), truth, video)
            scores[annotator] = [each._replace(category=truth.region(each.truth).category) for each in objects]
        return scores

    def describe(self, score: Objects) -> Figures:
        return _means(list(self.describe_objects(score)))

    def describe_objects(self, score: Objects) -> Iterator[Json]:
        for annotator, objects in score.items():
            for each in objects:
                figures = dict(zip(_TITLES, (*each.j, *each.f), strict=True))
                names = {"annotator": annotator, "object": each.truth, "class": each.category or None}
                yield {**names, "result_id": each.result, **figures, "mean": (each.j.mean + each.f.mean) / 2}

    def terms(self, row: Json) -> Figures:
        """What one of `describe_objects` adds to a dataset's means."""
        terms = {key: row[key] for key in (*_TITLES, "mean")}
        if self.seen:
            own = "seen" if self.seen.has(row["class"] or "") else "unseen"
            for side in ("seen", "unseen"):
                terms |= {f"{key}_{side}": row[key] if row["class"] and side == own else None for key in "jf"}
        return terms

    def score_objects_on_frame(
        self, counts: Array, annotator: str, partners: Mapping[int, int | None], video: ScoredVideo
    ) -> dict[int, float]:
        means = {(true, found): (j + f) / 2 for _, true, found, j, f in counts.tolist() if true or found}
        scores = {}
        for true, partner in partners.items():
            for ids in ((true, _ABSENT), (_ABSENT, partner), (true, partner)):
                if ids in means:
                    scores[true] = means[ids]
        return scores

    def combine(self, videos: Sequence[VideoScores]) -> Json:
        objects = {
            object_name(video, len(video[self][0]), row): row
            for video in videos
            for row in self.describe_objects(video[self][0])
        }
        figures = _means(list(objects.values()))
        if self.seen:
            terms = list(map(self.terms, objects.values()))
            four = {key: mean(each[key] for each in terms) for key in list(_SEEN_TITLES)[1:]}
            figures |= four | {"overall": None if None in four.values() else mean(four.values())}
        listed = {name: {key: row[key] for key in (*_TITLES, "result_id")} for name, row in objects.items()}
        return figures | {"objects": listed}

    def remarks(self, videos: Sequence[VideoScores]) -> list[str]:
        if not self.seen:
            return []
        classless = sum(not row["class"] for video in videos for row in self.describe_objects(video[self][0]))
        left_out = f" Seen and unseen leave out {counted(classless, 'object')} without a class." if classless else ""
        return [f"The seen classes are {self.seen.source}.{left_out}"]


def _means(rows: Sequence[Json], keys: Iterable[str] = _TITLES) -> Json:
    means = {key: mean(row[key] for row in rows) for key in keys}
    return means | {"mean": mean([means["j"], means["f"]])}


class SemiSupervisedJF(JFMetric):
    """The method was given each object's first mask, so ids agree, and an object counts from the frame after that.

    As in DAVIS, the last frame is left out too, and void is background. SA-V's truth asks for its own frames.
    """

    _forgives_void = False
    compares_ids = True

    def _wanted(self, truths: Mapping[int, Mask], results: Mapping[int, Mask]) -> Iterable[tuple[int, int]]:
        return [(n if n in truths else _ABSENT, n if n in results else _ABSENT) for n in {*truths, *results}]

    def _score_objects(self, series: _Series, truth: Segmentation, video: ScoredVideo) -> list[ObjectJF]:
        count, origin = len(series.positions), video.result.origin()
        if count < 3:
            raise InputError(f"{origin}: J and F skip the first and last frame, so they need three; use iou")
        own_ids = f"{option('metrics', UNSUPERVISED_JF.name)} matches ids that are the method's own"
        strangers = sorted(set(series.results) - set(series.truths))
        if strangers and strangers[-1] > max(series.truths, default=0):
            raise InputError(f"{origin}: has ids that the truth lacks ({listing(strangers)}); {own_ids}")
        if strangers:
            video.remarks.append(
                f"{video.name}: the truth lacks the result's ids {listing(strangers)}, so jf leaves them out."
            )
        objects, left_out = [], []
        frames_of = _frames_from_entry if truth.description.first_masks_count else _frames_after_given
        for region in series.truths:
            if frames := frames_of(series, region):
                objects.append(_object(region, region, series.figures(region, region)[:, frames]))
            else:
                left_out.append(region)
        if left_out:
            why = "show only on the first or last" if truth.description.first_masks_count else "enter on the last"
            video.remarks.append(f"{video.name}: jf leaves out ids {listing(left_out)}, which {why} frame.")
        if renamed := _renamed_objects(series):
            video.remarks.append(
                f"{video.name}: jf compares equal ids, but the result has {listing(renamed, 4)}; {own_ids}."
            )
        return objects

    def scored_positions(self, rows: Array) -> dict[int, Array]:
        """By true id, the frames that make up its score. They depend only on the truth, except under SA-V's rule."""
        series = _Series(rows)
        return {n: series.positions[frames] for n in series.truths if (frames := _frames_after_given(series, n))}

    def describe_frame(self, counts: Mapping[str, Array], video: ScoredVideo) -> Figures:
        """The means over the objects that either side shows."""
        rows = [
            {"j": j, "f": f}
            for each in counts.values()
            for _, true, found, j, f in each.tolist()
            if (true or found) and (true == found or _ABSENT in (true, found))
        ]
        return _means(rows, ("j", "f"))


def _frames_after_given(series: _Series, region: int) -> range:
    """An object that enters just before the end has only the last frame to be scored on."""
    given, last = int(series.shown(region).min()), len(series.positions) - 1
    return range(given + 1, max(last, given + 2) if given < last else 0)


def _frames_from_entry(series: _Series, region: int) -> range:
    """SA-V drops the video's first and last frame, and then counts an object from where either side shows it."""
    last = len(series.positions) - 1
    true, false = (
        [n for n in each.tolist() if 0 < n < last] for each in (series.shown(region), series.places(_ABSENT, region))
    )
    return range(min(true + false) if true else last, last)


def _renamed_objects(series: _Series) -> list[str]:
    """True objects that the result follows under another id from the start, and for most of their time."""
    renamed = []
    for (true, found), rows in series.rows.items():
        if true != found and _ABSENT not in (true, found):
            own = series.shown(true)
            if series.places(true, found)[0] <= own.min() + 1 and 2 * len(rows) > len(own):
                renamed.append(f"object {true} as {found}")
    return renamed


def _check_proposals(proposals: int, objects: int, result: Segmentation) -> None:
    if proposals > max(MOST_PROPOSALS, objects):
        raise InputError(f"{result.origin()}: the unsupervised DAVIS measure allows {MOST_PROPOSALS} objects a video")


class UnsupervisedJF(JFMetric):
    """The ids are the method's own, so each object is matched to one of its proposals. All frames count."""

    _forgives_void = True

    def count_frame(self, pair: FramePair) -> Array:
        _check_proposals(len(pair.result.masks), len(pair.truth.masks), pair.result.segmentation)
        return super().count_frame(pair)

    def _wanted(self, truths: Mapping[int, Mask], results: Mapping[int, Mask]) -> Iterable[tuple[int, int]]:
        """Two objects that lie far apart score 0, as each does alone, and so need no row."""
        alone = [*((true, _ABSENT) for true in truths), *((_ABSENT, found) for found in results)]
        true_ids, ids = ([n for n, mask in side.items() if mask] for side in (truths, results))
        if not true_ids or not ids:
            return alone
        reach = _tolerance(truths[true_ids[0]].shape) + 2  # an outline may lie a pixel outside its mask
        widened = np.array([truths[n].box() for n in true_ids]) + reach * np.array([-1, -1, 2, 2])
        near = box_intersections(widened, np.array([results[n].box() for n in ids])).nonzero()
        return [*alone, *((true_ids[row], ids[column]) for row, column in zip(*near, strict=True))]

    def _score_objects(self, series: _Series, truth: Segmentation, video: ScoredVideo) -> list[ObjectJF]:
        _check_proposals(len(series.results), len(series.truths), video.result)
        # The reference reads ids 1 to the largest as proposals, used or not, and pads them to the number of objects.
        largest = max(series.results, default=0)
        unused = max(largest if largest <= MOST_PROPOSALS else 0, len(series.truths)) - len(series.results)
        proposals = [*series.results, *range(-1, -1 - unused, -1)]
        means = series.means_apart(series.truths, proposals)
        means |= {
            (true, found): float(series.figures(true, found).mean()) for true, found in series.rows if true and found
        }
        chosen = best_pairs(means)
        return [
            _object(true, found if found > 0 else None, series.figures(true, found))
            for true, found in sorted(chosen.items())
        ]


JF, UNSUPERVISED_JF = SemiSupervisedJF("jf"), UnsupervisedJF("jf-unsupervised", " (unsup.)")
METRICS = [JF, UNSUPERVISED_JF]
