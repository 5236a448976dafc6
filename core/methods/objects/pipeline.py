"""The stages of `moving-objects` in order: motion clusters, detections, candidates on key frames, and tracks."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ...assist.trackers.following import follow
from ...assist.trackers.sam_tracker import SamTracker
from ...labels.runs import Mask
from ...labels.segmentation import Segmentation
from ...labels.tubes import Tube
from ...models.sam import load_sam
from ...video.reader import Reader
from ..context import Detection, LazySegmentation, MethodContext, MethodResult, Stage
from ..motion import multicut
from ..motion.clusters import MotionClusters, find_clusters
from ..motion.results import NOTHING_MOVES, trajectory_view
from ..motion.verdicts import MotionJudge
from ..registry import ObjectParameters, TrajectoryParameters
from ..tubes.detections import find_detections
from ..tubes.linking import majority_class
from ..tubes.results import describe, detection_view, put_tracks, smallest_on_top
from .candidates import Candidate, FrameMotion, find_candidates
from .tracks import FoundObject, find_objects

_FEWEST_KEY_FRAMES = 3
_CLUSTERED = 0.6
"""An object moves, whatever the flow of single frames says, if this share of its trajectories is in motion clusters."""


class _StoredCandidate(NamedTuple):
    packed: bytes
    merit: float
    moves: bool
    detection: Detection | None


class _Record(NamedTuple):
    regions: list[Tube]
    """Without boxes."""
    moving: set[int]


def _key_frames(shot: Sequence[int], every: int, detected: Collection[int]) -> list[int]:
    """One in each of some equal parts of the shot: the middle, or the nearest to it that has the user's detections."""
    parts = np.array_split(shot, min(len(shot), max(_FEWEST_KEY_FRAMES, round(len(shot) / every))))
    return [min(part.tolist(), key=lambda f: (f not in detected, abs(f - part[len(part) // 2]))) for part in parts]


def _frame_motion(context: MethodContext, judge: MotionJudge, clusters: MotionClusters, frame: int) -> FrameMotion:
    return FrameMotion(frame, judge, clusters.at(frame), context.source.shape)


def _compute_candidates(
    context: MethodContext,
    keys: Sequence[int],
    detections: Sequence[Detection],
    clusters: MotionClusters,
    with_static: bool,
    stage: Stage,
) -> None:
    sam, judge, by_frame, stored = load_sam(context.weights, context.tick), MotionJudge(context), defaultdict(list), {}
    for each in detections:
        by_frame[each.frame].append(each)
    for frame in context.counting(keys):
        motion = _frame_motion(context, judge, clusters, frame)
        found = find_candidates(sam, context.source.read(frame), by_frame[frame], motion, with_static=with_static)
        stored[frame] = [
            _StoredCandidate(each.mask.pack(), float(each.merit), bool(each.moves), each.detection) for each in found
        ]
    stage.put_record(stored)


def _read_candidates(context: MethodContext, stage: Stage) -> dict[int, list[Candidate]]:
    return {
        frame: [Candidate(frame, Mask.unpack(context.source.shape, each.packed), *each[1:]) for each in stored]
        for frame, stored in stage.get_record(dict[int, list[_StoredCandidate]]).items()
    }


def _as_region(number: int, found: FoundObject) -> Tube:
    category = majority_class(each.detection for each in found.support if each.detection)
    return Tube(number, {}, category, round(fmean([each.merit for each in found.support] or [0]), 3))


def _masks_of(objects: Sequence[FoundObject], frame: int) -> dict[int, Mask]:
    return {place: each.track.mask(frame) for place, each in enumerate(objects)}


def _compute_tracks(
    context: MethodContext, prompted: Stage, clusters: MotionClusters, with_static: bool, stage: Stage
) -> None:
    sam, reader, judge = load_sam(context.weights, context.tick), Reader(context.source), MotionJudge(context)
    candidates, motion_at = _read_candidates(context, prompted), partial(_frame_motion, context, judge, clusters)
    record = _Record([], set())
    for shot in context.runs:
        on_keys = {frame: candidates[frame] for frame in shot if frame in candidates}
        followed = partial(follow, SamTracker(sam), reader, shot, progress=context.tick)
        objects, tracks = find_objects(shot, on_keys, motion_at, followed), {}
        steady = judge.moving_regions(shot, partial(_masks_of, objects))
        for place, found in enumerate(objects):
            seen = [(motion_at(key), mask) for key in on_keys if (mask := found.track.mask(key))]
            shares = [0 if motion.is_parallax(mask) else motion.clustered_share(mask) for motion, mask in seen]
            moves = place in steady or fmean(shares or [0]) > _CLUSTERED
            if moves and not any(each.detection for each in found.support):
                moves = judge.travels(shot, found.track.mask)
            if moves or with_static:
                number = len(record.regions) + 1
                tracks[number] = found.track
                record.regions.append(_as_region(number, found))
                record.moving.update([number] * moves)
        put_tracks(context, stage, shot, tracks)
    stage.put_record(record)


def _candidate_view(context: MethodContext, prompted: Stage) -> LazySegmentation:
    candidates = _read_candidates(context, prompted)
    return LazySegmentation(
        context,
        lambda frame, _: smallest_on_top(context, {n: one.mask for n, one in enumerate(candidates.get(frame, []), 1)}),
    )


def segment(context: MethodContext, parameters: ObjectParameters) -> MethodResult:
    remarks: list[str] = []
    clusters, with_static = find_clusters(context, TrajectoryParameters(), multicut.group), parameters.keep_static
    detected = {each.frame for each in context.detections.detections} if context.detections else set()
    keys = [frame for shot in context.runs for frame in _key_frames(shot, parameters.detect_every, detected)]
    detections = find_detections(context, keys, parameters.min_score, remarks)
    prompted = context.stage(
        "candidates",
        [keys, detections, clusters, with_static],
        partial(_compute_candidates, context, keys, detections, clusters, with_static),
    )
    tracked = context.stage("tracking", prompted, partial(_compute_tracks, context, prompted, clusters, with_static))
    regions, moving = tracked.get_record(_Record)
    stages: dict[str, Segmentation] = {
        "detections": detection_view(context, detections),
        "trajectories": trajectory_view(context, clusters),
        "candidates": _candidate_view(context, prompted),
    }
    labels = LazySegmentation(context, tracked.get_map, 1, describe(context, regions, moving))
    return MethodResult(labels, stages=stages, remarks=remarks if moving else [*remarks, NOTHING_MOVES])
