"""The mistakes of a result's tracks, of boxes or of masks, and what each costs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from ..arrays import Array, Floats
from ..errors import counted
from ..evaluation.accumulator import check_metrics_fit
from ..labels.frame import LabelledFrame
from ..labels.instances import Instances
from ..labels.runs import expand
from ..labels.segmentation import Segmentation
from ..labels.views import View
from ..metrics.base import AnyMetric, ScoredVideo
from ..metrics.counting.classes import ALL_CLASSES
from ..metrics.counting.counts import mean
from ..metrics.counting.pairs import MATCH_IOU, FramePair
from ..metrics.counting.tracks import ROUNDING, Edges, Side, Tracks, joined_edges, tracked_frame
from ..metrics.hota import HOTA
from ..metrics.tracking import TrackingMetric, class_tracks, scored_tracks
from .mistakes import Box, ClassPricer, ClassSums, Mistake, Mistakes, Rescorer
from .track_faults import TrackDiagnosis, TrackFault


def _gathered(members: Sequence[Array], tracks: frozenset[int]) -> Array:
    return np.sort(np.concatenate([np.zeros(0, np.int64), *(members[track] for track in tracks)]))


class _Surroundings:
    """The tracks around some faults, scored on their own. Their sums add up with those of all other tracks."""

    def __init__(self, metric: TrackingMetric, tracks: Tracks, true: Array, found: Array, edges: Edges) -> None:
        """`true` and `found` are their detections among all, and `edges` are all those of the true ones."""
        self._metric, self._true, self._found = metric, true, found
        edges = edges.where(np.isin(edges.columns, found))
        self._overlapped = set(edges.rows.tolist())
        self._edges = edges._replace(rows=true.searchsorted(edges.rows), columns=found.searchsorted(edges.columns))
        self._truths, results = tracks.truths.where(true), tracks.results
        self._results = results.frames[found], results.tracks[found], results.boxes[found]
        self._before = metric.count_tracks(Tracks(self._truths, Side.of(*self._results), self._edges))[0]
        self._gaps: dict[tuple[int, ...], ClassSums] = {}

    def change(self, fault: TrackFault) -> ClassSums:
        if self._metric.heeds_order or fault.kind != "missed" or not self._overlapped.isdisjoint(fault.added):
            return self._rescored(fault)
        # A long track has many gaps, and those that the same tracks would fill for as long cost the same.
        if (gap := (*fault.truths, *sorted(fault.added.values()))) not in self._gaps:
            self._gaps[gap] = self._rescored(fault)
        return self._gaps[gap]

    def _rescored(self, fault: TrackFault) -> ClassSums:
        (frames, ids, boxes), edges, truths = self._results, self._edges, self._truths
        if fault.renamed:
            ids = ids.copy()
            ids[self._found.searchsorted(list(fault.renamed))] = list(fault.renamed.values())
        if fault.removed:
            kept = ~np.isin(self._found, fault.removed)
            frames, ids, boxes, edges = frames[kept], ids[kept], boxes[kept], edges.where(kept[edges.columns])
            edges = edges._replace(columns=(np.cumsum(kept) - 1)[edges.columns])
        if fault.added:
            copied, ones = self._true.searchsorted(list(fault.added)), np.ones(len(fault.added))
            edges = joined_edges([edges, Edges(copied, len(ids) + np.arange(len(copied)), ones, ones)])
            edges = edges.where(edges.rows.argsort(kind="stable"))
            frames, ids = np.append(frames, truths.frames[copied]), np.append(ids, list(fault.added.values()))
            boxes = np.concatenate([boxes, truths.boxes[copied]])
        sums = self._metric.count_tracks(Tracks(truths, Side.of(frames, ids, boxes), edges))[0] - self._before
        return ClassSums(sums, 0, len(fault.added) - len(fault.removed))


class RepairedResult(View):
    """A result with one fault repaired. Only its instances are changed."""

    def __init__(
        self, result: Segmentation, truth: Segmentation, frames: Sequence[int], tracks: Tracks, fault: TrackFault
    ) -> None:
        super().__init__(result)
        found, true, self._truth = tracks.results, tracks.truths, truth
        spare = max(int(found.ids.max(initial=0)), max(result.description.regions, default=0)) + 1

        def id_of(track: int) -> int:
            return int(found.ids[track]) if track < len(found.ids) else spare + track

        self.new_ids: dict[int, dict[int, int | None]] = defaultdict(dict)
        """By frame and the result's id. None removes it."""
        self.copies: dict[int, dict[int, int]] = defaultdict(dict)
        """By frame and true id."""
        for detection, track in (dict.fromkeys(fault.removed) | fault.renamed).items():
            self.new_ids[frames[found.frames[detection]]][id_of(found.tracks[detection])] = (
                None if track is None else id_of(track)
            )
        for detection, added_to in fault.added.items():
            self.copies[frames[true.frames[detection]]][int(true.ids[true.tracks[detection]])] = id_of(added_to)
        self.changed_frames = list({*self.new_ids, *self.copies})

    def instances(self, frame: int, level: int = 0) -> Instances:
        new_ids, copies = self.new_ids.get(frame, {}), self.copies.get(frame, {})
        rows = [
            each._replace(id=new)
            for each in self.base.instances(frame)
            if (new := new_ids.get(each.id, each.id)) is not None
        ]
        rows += [
            each._replace(id=copies[each.id]) for each in self._truth.instances(frame).objects() if each.id in copies
        ]
        return Instances.of(rows)


def _text(fault: TrackFault, names: Sequence[str], ids: Sequence[int], frames: int) -> str:
    during = counted(frames, "frame")
    if fault.kind == "missed":
        return f"{names[0]} is missed on {during}"
    if fault.kind == "spurious":
        return f"Id {ids[0]} matches no true object on {during}"
    if fault.kind == "boundary":
        how = "too far off to match" if fault.iou < MATCH_IOU - ROUNDING else "inexact"
        return f"{names[0]} is {how} on {during} (mean IoU {fault.iou:.2f})"
    if fault.kind == "leak":
        return f"Id {ids[0]} follows {names[0]} for {during}, and also {names[1]}"
    change = f"{names[0]} changes from id {ids[0]} to id {ids[1]}"
    return f"{change}; one of them also follows {names[1]}" if len(names) > 1 else change


def _extent(boxes: Floats) -> Box:
    left, top = boxes[:, :2].min(axis=0).round().astype(int).tolist()
    right, bottom = (boxes[:, :2] + boxes[:, 2:]).max(axis=0).round().astype(int).tolist()
    return left, top, right - left, bottom - top


def _mistake(fault: TrackFault, tracks: Tracks, frames: Sequence[int], truth: Segmentation, cost: float) -> Mistake:
    true, found, added, changed = tracks.truths, tracks.results, list(fault.added), [*fault.removed, *fault.renamed]
    spanned = [frames[place] for place in np.union1d(true.frames[added], found.frames[changed]).tolist()]
    side, true_ids, ids = (
        true if fault.truths else found,
        true.ids[fault.truths].tolist(),
        found.ids[fault.results].tolist(),
    )
    text = _text(fault, [truth.region(each).name for each in true_ids], ids, len(spanned))
    boxes = _extent(side.boxes[[fault.shown]]), _extent(np.vstack([true.boxes[added], found.boxes[changed]]))
    shown = frames[side.frames[fault.shown]]
    return Mistake(fault.kind, text, sorted(true_ids), sorted(ids), spanned, shown, *boxes, cost)


def tracks_by_class(result: Segmentation, truth: Segmentation) -> tuple[list[int], dict[str, Tracks]]:
    """The scored frames, and each class's tracks on them. A class that only the result has can count in a dataset."""
    if not (frames := [frame for frame in result.frames if frame in truth.frames]):
        return [], {}
    tracked = [
        tracked_frame(FramePair(LabelledFrame(result, n), LabelledFrame(truth, n, is_truth=True), place))
        for place, n in enumerate(frames)
    ]
    video = ScoredVideo("", result, {"": truth})
    scored = scored_tracks(tracked, "", video)
    return frames, scored if scored.keys() == {ALL_CLASSES} else class_tracks(tracked, "", video)[0]


def _class_sums(metric: TrackingMetric, tracks: Tracks) -> ClassSums:
    return ClassSums(metric.count_tracks(tracks)[0], len(tracks.truths.frames), len(tracks.results.frames))


def _hota(classes: Mapping[str, Tracks]) -> float:
    return mean(HOTA.ratios(*_class_sums(HOTA, each))["hota"] for each in classes.values() if len(each.truths.ids)) or 0


def repairs(metric: TrackingMetric, tracks: Tracks) -> Iterator[tuple[TrackFault, ClassSums]]:
    """Each fault of one class, and how its repair changes the metric's sums.

    Only the tracks around a fault are scored again. That is exact unless the repair also changes matches further away.
    """
    diagnosis = TrackDiagnosis(tracks)
    first_edges = np.searchsorted(tracks.edges.rows, np.arange(len(tracks.truths.frames) + 1))

    def around(fault: TrackFault) -> tuple[frozenset[int], frozenset[int]]:
        results = frozenset(fault.results).union(*(diagnosis.followers[true] for true in fault.truths))
        return frozenset(fault.truths).union(*(diagnosis.followed[track] for track in results)), results

    faults = sorted(diagnosis.faults(), key=lambda fault: (sorted(fault.truths), sorted(fault.results)))
    for members, group in groupby(faults, around):
        true, found = map(_gathered, (diagnosis.true_members, diagnosis.result_members), members)
        edges = tracks.edges.where(expand(first_edges[true], first_edges[true + 1] - first_edges[true]))
        surroundings = _Surroundings(metric, tracks, true, found, edges)
        yield from ((fault, surroundings.change(fault)) for fault in group)


def track_mistakes(result: Segmentation, truths: Mapping[str, Segmentation], metric: AnyMetric) -> Mistakes:
    check_metrics_fit([HOTA, metric], result, truths)
    readings = {name: tracks_by_class(result, truth) for name, truth in truths.items()}
    annotator = max(readings, key=lambda name: _hota(readings[name][1]) if len(readings) > 1 else 0)
    (frames, classes), truth, found = readings[annotator], truths[annotator], []
    if isinstance(metric, TrackingMetric):
        sums = {name: _class_sums(metric, tracks) for name, tracks in classes.items()}
        pricer = ClassPricer(metric, sums)
        for name, tracks in classes.items():
            for fault, change in repairs(metric, tracks):
                found.append(_mistake(fault, tracks, frames, truth, pricer.price(name, change)))
                found[-1].repair = name, change
        return Mistakes(found, annotator, classes=sums)
    rescorer = Rescorer(metric, result, truth)
    for tracks in classes.values():
        for fault in TrackDiagnosis(tracks).faults():
            repaired = RepairedResult(result, truth, frames, tracks, fault)
            found.append(_mistake(fault, tracks, frames, truth, rescorer.price(repaired.changed_frames, repaired)))
    return Mistakes(found, annotator)
