"""A whole video's detections of both sides and their overlaps, per class and after the benchmark's rules.

The tracking metrics work on all frames at once, since a frame has too few boxes to be worth a call into NumPy.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Bools, Floats
from ...labels.boxes import box_areas, box_intersections
from ...labels.classes import CLASSES
from ...labels.frame import LabelledFrame
from ...labels.instances import NO_CLASS
from ...labels.runs import Mask, expand
from ...labels.stretch import Stretch
from ...labels.tracking_rules import ScoredClass, TrackingRules
from .pairs import MATCH_IOU, FramePair, StretchPair, mask_intersections
from .sparse_matching import best_edges

ROUNDING = float(np.finfo(float).eps)
"""An IoU that falls short of a threshold by this much reaches it, as in the benchmarks' evaluator."""

_PAIRS_AT_ONCE = 1 << 15
_STEPS = 1 << 20
_SMALL_IDS = 1 << 12


class Edges(NamedTuple):
    """The pairs of a true detection and a result's that overlap, in the order of their frames."""

    rows: Array
    """Places among the true detections, as `columns` are among the result's."""
    columns: Array
    ious: Floats
    shares: Floats
    """How much of the result's detection lies in the true one."""

    def where(self, kept: Array) -> "Edges":
        places = np.flatnonzero(kept) if kept.dtype == bool else kept  # several times faster to index with
        return Edges(*(column[places] for column in self))


def joined_edges(parts: Sequence[Edges]) -> Edges:
    nothing = Edges(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
    return Edges(*(np.concatenate(column) for column in zip(nothing, *parts, strict=True)))


class TrackedFrames(NamedTuple):
    """What is kept of a frame, or of a stretch of them, until the whole video is scored."""

    positions: Sequence[int]
    truths: Stretch
    results: Stretch
    mask_edges: Edges | None
    """Masks are compared at once and let go. Boxes are compared later, all together."""


def _edges(rows: Array, columns: Array, shared: Array, true_areas: Array, areas: Array) -> Edges:
    own = areas[columns]
    return Edges(rows, columns, shared / (true_areas[rows] + own - shared), shared / own)


def _by_masks(pair: FramePair) -> bool:
    return pair.truth.segmentation.has_regions and pair.result.segmentation.has_regions


def _masks_or_filled_boxes(frame: LabelledFrame) -> list[Mask | None]:
    masks: list[Mask | None] = frame.instances.masks.tolist()
    for row, mask in enumerate(masks):
        if mask is None and not np.isnan(box := frame.instances.boxes[row]).any():
            masks[row] = Mask.from_box(frame.shape, box.tolist()) or None
    return masks


def instance_overlaps(pair: FramePair) -> tuple[Array, Floats, Floats]:
    """The area that each true instance shares with each of the result's, and both sides' own areas."""
    true, found = pair.truth.instances, pair.result.instances
    if not _by_masks(pair):
        return box_intersections(a := true.bounds(), b := found.bounds()), box_areas(a), box_areas(b)
    sides = _masks_or_filled_boxes(pair.truth), _masks_or_filled_boxes(pair.result)
    true_areas, areas = (np.array([mask.area if mask else 0 for mask in side], float) for side in sides)
    return mask_intersections(*sides), true_areas, areas


def _mask_edges(pair: FramePair) -> Edges:
    true, found = pair.truth.instances, pair.result.instances
    shared, true_areas, areas = instance_overlaps(pair)
    rows, columns = np.nonzero(shared)
    edges = _edges(rows, columns, shared[rows, columns], true_areas, areas)
    if pair.truth.segmentation.is_annotation or pair.result.segmentation.is_annotation:
        ids = list(zip(true.ids[rows].tolist(), found.ids[columns].tolist(), strict=True))
        for reading in pair.readings():
            other = reading.mask_overlaps.ious(forgive_ignored=False)
            edges = edges._replace(ious=np.maximum(edges.ious, [other.get(each, 0) for each in ids]))
    return edges


def _lone_frame(frame: LabelledFrame) -> Stretch:
    rows = frame.instances
    if frame.segmentation.has_regions:
        rows = replace(rows, masks=np.full(len(rows), None), boxes=rows.bounds())
    return Stretch(np.array([len(rows)]), rows)


def tracked_frame(pair: FramePair) -> TrackedFrames:
    """By masks if both sides have them, and otherwise by boxes."""
    if TrackedFrames not in pair.kept:
        edges = _mask_edges(pair) if _by_masks(pair) else None
        pair.kept[TrackedFrames] = TrackedFrames(
            [pair.position], _lone_frame(pair.truth), _lone_frame(pair.result), edges
        )
    frame: TrackedFrames = pair.kept[TrackedFrames]
    return frame


class _Spans(NamedTuple):
    """Where each detection starts and ends along one axis."""

    frames: Array
    starts: Array
    ends: Array


def _near_pairs(true: _Spans, found: _Spans) -> Iterator[tuple[Array, Array]]:
    """Rows and columns, some at a time: all pairs on one frame whose spans overlap, and a few that come close."""
    if not len(true.frames) or not len(found.frames):
        return
    low, high = found.starts.min(), found.ends.max()

    def keys(frames: Array, places: Array) -> Array:
        """Whole numbers that rise with the frame, and within it with the place."""
        steps = (np.clip(places, low, high) - low) * ((_STEPS - 1) / max(1, high - low))
        return np.asarray(frames * _STEPS + steps.astype(np.int64))

    order = np.argsort(starts := keys(found.frames, found.starts), kind="stable")
    furthest = np.maximum.accumulate(keys(found.frames, found.ends)[order])
    firsts = furthest.searchsorted(keys(true.frames, true.starts))
    counts = starts[order].searchsorted(keys(true.frames, true.ends), side="right") - firsts
    limits = np.searchsorted(np.cumsum(counts), np.arange(_PAIRS_AT_ONCE, counts.sum(), _PAIRS_AT_ONCE))
    for some in np.split(np.arange(len(counts)), limits):
        yield np.repeat(some, counts[some]), order[expand(firsts[some], counts[some])]


def _frames_of_rows(counts: Array) -> Array:
    return np.repeat(np.arange(len(counts)), counts)


def tracked_stretch(pair: StretchPair) -> TrackedFrames:
    """The same as `tracked_frame` gives for each frame, except that no boxes are put around masks."""
    result, truth, positions, _ = pair
    if truth.masks is None or result.masks is None:
        return TrackedFrames(positions, truth, result, None)
    true, found, parts = truth.masks, result.masks, []
    for rows, columns in _near_pairs(
        _Spans(_frames_of_rows(truth.counts), true.starts, true.ends),
        _Spans(_frames_of_rows(result.counts), found.starts, found.ends),
    ):
        shared = true.shared_areas(found, rows, columns)
        order = np.lexsort((columns, rows))
        kept = order[shared[order] > 0]
        parts.append(_edges(rows[kept], columns[kept], shared[kept], true.areas, found.areas))
    return TrackedFrames(positions, truth._replace(masks=None), result._replace(masks=None), joined_edges(parts))


class _Detections:
    """One side's instances of all frames, as columns that are joined when first needed."""

    def __init__(self, parts: Sequence[Stretch]) -> None:
        self._parts = [part.instances for part in parts]
        self.frames = _frames_of_rows(np.concatenate([part.counts for part in parts]))
        self.firsts = list(accumulate((len(part.ids) for part in self._parts[:-1]), initial=0))
        """Each part's first row."""
        self.ids, self.crowds, self.boxes = map(self._column, ("ids", "crowds", "boxes"))

    def _column(self, name: str) -> Array:
        columns: list[Array] = [getattr(part, name) for part in self._parts]
        return columns[0] if len(columns) == 1 else np.concatenate(columns)

    @cached_property
    def class_numbers(self) -> Array:
        return self._column("class_numbers")

    @cached_property
    def categories(self) -> Array:
        return self._column("categories")

    def of_class(self, name: str) -> Bools:
        spellings = [each for each in set(self.categories.tolist()) if each.casefold() == name.casefold()]
        matches = [np.zeros(len(self.ids), bool), *(self.categories == each for each in spellings)]
        return np.asarray(np.any(matches, axis=0))

    def side(self, kept: Bools) -> "Side":
        rows = np.flatnonzero(kept)
        return Side.of(self.frames[rows], self.ids[rows], self.boxes.take(rows, axis=0))

    def class_names(self) -> set[str]:
        return set(self.categories[~self.crowds].tolist())


def _box_edges(true: _Detections, found: _Detections) -> Edges:
    (a_left, a_top, a_right, a_bottom), (b_left, b_top, b_right, b_bottom) = (
        (left.copy(), top.copy(), left + width, top + height)
        for left, top, width, height in (true.boxes.T, found.boxes.T)
    )
    a_areas, b_areas, parts = box_areas(true.boxes), box_areas(found.boxes), []
    for rows, columns in _near_pairs(_Spans(true.frames, a_left, a_right), _Spans(found.frames, b_left, b_right)):
        widths = np.minimum(a_right[rows], b_right[columns]) - np.maximum(a_left[rows], b_left[columns])
        heights = np.minimum(a_bottom[rows], b_bottom[columns]) - np.maximum(a_top[rows], b_top[columns])
        kept = np.flatnonzero((widths > 0) & (heights > 0))
        parts.append(_edges(rows[kept], columns[kept], widths[kept] * heights[kept], a_areas, b_areas))
    return joined_edges(parts)


def numbered(values: Array) -> tuple[Array, Array]:
    """As `np.unique` with `return_inverse`. Ids and pairs of them are mostly small, and then need no sorting."""
    if len(values) and values.min() >= 0 and values.max() < 4 * len(values) + _SMALL_IDS:
        present = np.bincount(values) > 0
        return present.nonzero()[0], (present.cumsum() - 1)[values]
    return np.unique(values, return_inverse=True)


class Side(NamedTuple):
    """The detections that count, in the order of their frames."""

    frames: Array
    """Places among the scored frames."""
    tracks: Array
    """Places in `ids` and `lengths`."""
    ids: Array
    lengths: Array
    """How many detections each track has."""
    boxes: Floats

    @classmethod
    def of(cls, frames: Array, ids: Array, boxes: Floats) -> "Side":
        """From a row per detection."""
        unique, tracks = numbered(ids)
        return cls(frames, tracks, unique, np.bincount(tracks), boxes)

    def where(self, kept: Array) -> "Side":
        return Side.of(self.frames[kept], self.ids[self.tracks[kept]], self.boxes[kept])


@dataclass(frozen=True)
class Tracks:
    """One class of one video, as HOTA, CLEAR and the identity measures take it."""

    truths: Side
    results: Side
    edges: Edges

    @cached_property
    def pairs(self) -> tuple[Array, Array, Array]:
        """The true track and the result's track of each pair that ever overlaps, and each edge's place among those."""
        count = max(1, len(self.results.ids))
        keys = self.truths.tracks[self.edges.rows] * count + self.results.tracks[self.edges.columns]
        unique, places = numbered(keys)
        return unique // count, unique % count, places


class TrackedVideo:
    """One annotator's and the result's detections, from which each class's `Tracks` are taken."""

    def __init__(self, frames: Sequence[TrackedFrames]) -> None:
        self.positions = [position for each in frames for position in each.positions]
        self._true = true = _Detections([frame.truths for frame in frames])
        self._found = found = _Detections([frame.results for frame in frames])
        self._by_masks = frames[0].mask_edges is not None
        parts = zip((frame.mask_edges for frame in frames), true.firsts, found.firsts, strict=True)
        shifted = (each._replace(rows=each.rows + a, columns=each.columns + b) for each, a, b in parts if each)
        self._edges = joined_edges(list(shifted)) if self._by_masks else _box_edges(true, found)

    def class_names(self) -> tuple[set[str], set[str]]:
        """The truth's and the result's."""
        return self._true.class_names(), self._found.class_names()

    def by_rules(self, rules: TrackingRules) -> Iterator[tuple[str, Tracks]]:
        numbers, crowds = self._true.class_numbers, self._true.crowds
        areas = np.isin(numbers, list(rules.area_classes))
        for each in rules.classes:
            members = np.ones(len(numbers), bool) if each.number is None else numbers == each.number
            distractors = np.isin(numbers, list(each.distractors)) | (members & crowds & rules.crowds_distract)
            objects = members & ~crowds
            competing = ~areas if rules.all_rows_compete else objects | distractors
            results = self._results_of(each) if rules.results_have_classes else self._results_of_no_other(each)
            yield each.name, self._tracks(objects, results, competing, distractors, areas, rules.least_height)

    def _results_of(self, scored: ScoredClass) -> Bools:
        """By name, or by number where the result gives only that. A row without any class may be of every one."""
        found = self._found
        named = found.of_class(scored.name) | (
            (found.class_numbers == scored.number) & found.of_class(f"class {scored.number}")
        )
        unnamed = found.of_class("") & np.isin(found.class_numbers, [NO_CLASS, scored.number or NO_CLASS])
        return np.asarray((named | unnamed) & ~found.crowds)

    def _results_of_no_other(self, scored: ScoredClass) -> Bools:
        """For a benchmark of one class: every row, unless it is named as one of the truth's or COCO's others."""
        kept, true = ~self._found.crowds, self._true
        if names := {name.casefold() for name in self._found.class_names()} - {"", scored.name, "person"}:
            others = {*CLASSES, *(name.casefold() for name in set(true.categories.tolist()))}
            for name in names & others:
                kept &= ~self._found.of_class(name)
        return kept

    def of_class(self, name: str | None) -> Tracks:
        """Without a benchmark's rules: crowds are areas to ignore. None stands for all classes together."""
        true, found = self._true, self._found
        objects, results = (~side.crowds & (name is None or side.of_class(name)) for side in (true, found))
        return self._tracks(objects, results, objects, np.zeros_like(objects), true.crowds, None)

    def _tracks(
        self,
        objects: Bools,
        results: Bools,
        competing: Bools,
        distractors: Bools,
        areas: Bools,
        least_height: float | None,
    ) -> Tracks:
        edges, results = self._edges.where(results[self._edges.columns]), results.copy()
        if distractors.any() or areas.any() or least_height is not None:
            near = edges.where(competing[edges.rows] & (edges.ious >= MATCH_IOU - ROUNDING))
            matches = near.where(best_edges(near.rows, near.columns, near.ious))
            inside, shares = edges.where(areas[edges.rows]), np.zeros(len(results))
            # Masks to ignore make up one area, whereas a box must lie mostly in a single one.
            (np.add if self._by_masks else np.maximum).at(shares, inside.columns, inside.shares)
            forgiven = shares > MATCH_IOU + ROUNDING
            if least_height is not None:
                forgiven |= self._found.boxes[:, 3] <= least_height + ROUNDING
            forgiven[matches.columns] = distractors[matches.rows]
            results &= ~forgiven
        edges = edges.where(objects[edges.rows] & results[edges.columns])
        renumbered = edges._replace(
            rows=(np.cumsum(objects) - 1)[edges.rows], columns=(np.cumsum(results) - 1)[edges.columns]
        )
        return Tracks(self._true.side(objects), self._found.side(results), renumbered)
