"""Masks for boxes and for tubes. SAM 2.1 segments one of a tube's boxes, and the tracker does the rest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ..arrays import Picture
from ..labels.annotation import RegionMask
from ..labels.boxes import Box, box_ious
from ..labels.runs import Mask
from ..labels.shaping.tidying import tidied
from ..labels.tubes import Tube
from ..models.prompts import box_prompts
from ..models.sam import Answer, Features, Sam
from ..runtime.progress import Progress, no_progress
from ..video.reader import Reader, unbroken_runs
from ..video.shots import DETECTED_CUTS, CutChoice, Shots
from ..video.source import PictureSource
from .trackers.following import Seed, Track, follow
from .trackers.protocol import Prediction
from .trackers.sam.finder import Finder
from .trackers.sam.layout import Budget, Search, Sketch
from .trackers.sam.soft_masks import is_one_solid_piece
from .trackers.sam.tracks import Remembered
from .trackers.sam_tracker import SamTracker

_UNIT_PRICE, _MOST_UNITS = 0.004, 450
"""A whole track depends on its first mask, so that is seen from closer than the tracker looks."""
_TRIES = 3
_CROWD = 8
"""More tubes than this get one try each at a first mask, and the tracker's setting for a crowd."""
_PATIENCE = 8
"""In a crowd, a track ends after so many frames without its object, since searching for one is costly."""
_SAMPLES = 5
_MOST_KEYS = 300
"""Each takes some 100 kB until its shot is done."""
_EXPLAINED = 0.6
"""The mean IoU between a tube's boxes and another tube's masks above which they are one object."""
_RIVALS = 0.45
"""Tubes whose boxes overlap this much may be one object."""


def fit(box: Box, mask: Mask) -> float:
    """The IoU of a box with the one around a mask."""
    return box.iou(Box(*mask.box())) if mask else 0.0


def encode_around(sam: Sam, picture: Picture, boxes: Sequence[Box]) -> list[Features]:
    """The features around each box. Boxes that lie together share a pass of the encoder."""
    sketch, searches = Sketch((picture.shape[0], picture.shape[1])), {}
    for place, box in enumerate(boxes):
        start, end = np.reshape(box.edges, (2, 2)) / sketch.cell
        points = np.mgrid[start[0] : end[0] + 1, start[1] : end[1] + 1].reshape(2, -1).T
        searches[place] = Search(sketch.distances(points), sketch.detail(points))
    budget = Budget(_UNIT_PRICE * len(boxes) ** 0.4, _MOST_UNITS)
    features = {place: found for place, found, _ in Finder(sam, sketch).encode(picture, searches, budget)}
    return [features[place] for place in searches]


def answered_mask(answer: Answer, features: Features) -> Mask:
    mask = features.window.mask(inside := features.at_picture_size(answer.logits) > 0)
    return tidied(mask, Mask.empty(mask.shape)) if mask and not is_one_solid_piece(inside) else mask


def segment_box(sam: Sam, features: Features, box: Box) -> Prediction:
    """Of the network's answers, the one that it rates highest and that fills the box best."""
    answers = sam.prompt(features, box_prompts(*box.edges), None)
    masks = [answered_mask(answer, features) for answer in answers]
    rated = (Prediction(mask, answer.quality * fit(box, mask)) for answer, mask in zip(answers, masks, strict=True))
    return max(rated, key=lambda each: each.confidence)


def _frames_to_try(seen: Mapping[int, Sequence[int]]) -> dict[int, list[int]]:
    """By frame, the tubes to segment there. Each tube gets a frame in each part of its life, shared if possible."""
    tries = _TRIES if len(seen) <= _CROWD else 1
    parts = [(n, part.tolist()) for n, frames in seen.items() for part in np.array_split(frames, tries) if len(part)]
    chosen = {}
    while parts:
        counts = Counter(frame for _, part in parts for frame in part)
        middles = {part[len(part) // 2] for _, part in parts}
        best = max(counts, key=lambda frame: (counts[frame], frame in middles))
        chosen[best] = [n for n, part in parts if best in part]
        parts = [(n, part) for n, part in parts if best not in part]
    return dict(sorted(chosen.items()))


def _seeds(
    sam: Sam, reader: Reader, shot: Sequence[int], tubes: Sequence[Tube], reach: int, progress: Progress
) -> tuple[dict[int, Seed], dict[int, Remembered]]:
    """The best of a few masks for each tube that has a detection in the shot. Larger masks are preferred.

    In a crowd, the network also learns the masks here, so that it need not encode their frames again.
    """
    finder, keys = Finder(sam, Sketch(reader.source.shape)), dict[int, Remembered]()
    by_id, seeds, merits = {tube.id: tube for tube in tubes}, {}, Counter[int]()
    tries = _frames_to_try({tube.id: sorted(tube.key_boxes.keys() & set(shot)) for tube in tubes})
    for done, (frame, ids) in enumerate(tries.items()):
        progress(done, len(tries))
        boxes = [by_id[n].boxes[frame] for n in ids]
        for n, box, features in zip(ids, boxes, encode_around(sam, reader.read(frame), boxes), strict=True):
            found = segment_box(sam, features, box)
            if (merit := found.confidence * found.mask.area**0.15) > merits[n]:
                frames = range(min(by_id[n].boxes) - reach, max(by_id[n].boxes) + reach + 1)
                seeds[n], merits[n] = Seed(frame, found, frames), merit
                if len(tubes) > _CROWD and len(keys) < _MOST_KEYS:
                    keys[n] = finder.key(features, found.mask)
    return seeds, keys


def _may_be_one(tube: Tube, other: Tube, reach: int) -> bool:
    """Whether their boxes coincide, or one starts about where and when the other ends."""
    if shared := sorted(tube.boxes.keys() & other.boxes.keys()):
        boxes = (np.array([each.boxes[frame] for frame in shared[:: len(shared) // 5 + 1]]) for each in (tube, other))
        return bool(box_ious(*boxes).diagonal().mean() > _RIVALS)
    earlier, later = sorted((tube.boxes, other.boxes), key=min)
    return min(later) - max(earlier) <= reach and earlier[max(earlier)].overlaps(later[min(later)])


def _explaining(tube: Tube, tracks: Mapping[int, Track]) -> int | None:
    """The track whose masks fit the tube's boxes, if there is one."""
    frames = sorted(tube.boxes)[:: len(tube.boxes) // 20 + 1]
    fits = {n: fmean(fit(tube.boxes[frame], track.mask(frame)) for frame in frames) for n, track in tracks.items()}
    return max((n for n in fits if fits[n] > _EXPLAINED), key=fits.__getitem__, default=None)


def _is_gone(tubes: Mapping[int, Tube], region: int, track: Track, followed: Sequence[int]) -> bool:
    """Whether neither the tracker nor the tube has shown it lately."""
    latest = followed[-_PATIENCE:]
    return len(latest) == _PATIENCE and not any(track.entries[f].packed or f in tubes[region].boxes for f in latest)


def _is_repeat(track: Track, stronger: Track, seeds: tuple[Seed, Seed]) -> bool:
    """Two tubes of one object may never meet, if an occlusion parts them. But each one's track goes on to the other."""
    first, last = sorted(seed.frame for seed in seeds)
    between = range(first + 1, last, (last - first) // _SAMPLES + 1)
    shared = [frame for frame in between if frame in track.entries and frame in stronger.entries]
    return 2 * sum(track.repeats(stronger, [frame]) for frame in shared) > len(between)


class TrackedTubes(NamedTuple):
    tracks: dict[int, Track]
    owners: dict[int, int]
    """For each tube, its own id, or that of the stronger tube whose track it turned out to be."""


def track_tubes(
    sam: Sam, reader: Reader, shot: Sequence[int], tubes: Sequence[Tube], reach: int, progress: Progress = no_progress
) -> TrackedTubes:
    """Tracks the tubes together, up to `reach` frames past their ends. They are given strongest first.

    Two tracks of one object would divide its pixels, so a tube that may repeat a stronger one waits for a later round.
    """
    seeds, keys = _seeds(sam, reader, shot, tubes, reach, progress)
    waiting, found = [tube for tube in tubes if tube.id in seeds], TrackedTubes({}, {})
    is_crowd, is_gone = len(seeds) > _CROWD, partial(_is_gone, {tube.id: tube for tube in tubes})
    while waiting:
        together: list[Tube] = []
        for tube in waiting:
            if not any(_may_be_one(tube, stronger, reach) for stronger in together):
                together.append(tube)
        chosen = {tube.id: seeds[tube.id] for tube in together}
        tracker = SamTracker(sam, "crowd" if is_crowd else "default", keys)
        tracks = follow(tracker, reader, shot, chosen, is_gone if is_crowd else lambda *_: False, progress)
        for n, track in tracks.items():
            repeated = (m for m, other in found.tracks.items() if _is_repeat(track, other, (seeds[n], seeds[m])))
            if (owner := found.owners.setdefault(n, next(repeated, n))) == n:
                found.tracks[n] = track
            else:
                found.tracks[owner].absorb(track)
        for tube in waiting:
            if tube.id not in tracks and (explaining := _explaining(tube, tracks)) is not None:
                found.owners[tube.id] = found.owners[explaining]
        waiting = [tube for tube in waiting if tube.id not in found.owners]
    return found


def track_tube(
    sam: Sam, source: PictureSource, tube: Tube, progress: Progress = no_progress, cuts: CutChoice = DETECTED_CUTS
) -> dict[int, RegionMask]:
    """Masks from the tube's first frame to its last, in each shot that has one of its key boxes."""
    shots, reader = Shots(source, cuts, progress), Reader(source)
    entries: dict[int, RegionMask] = {}
    first, last = min(tube.boxes), max(tube.boxes)
    for run in unbroken_runs(source):
        for shot in shots.around([frame for frame in run if first <= frame <= last], tube.key_boxes.keys()):
            for track in track_tubes(sam, reader, shot, [tube], 0, progress).tracks.values():
                entries |= track.entries
    return entries
