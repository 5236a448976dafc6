"""From the candidates of a shot's key frames to its objects: track the best, and see which others that explains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import cv2
import numpy as np

from ...assist.trackers.following import IsOver, Seed, Track
from ...assist.trackers.protocol import Prediction, mask_iou
from ...labels.boxes import Box, box_intersections
from ...labels.runs import Mask
from ...labels.shaping.crops import Crop
from .candidates import Candidate, FrameMotion

_LEAST_MERIT, _LEAST_MERIT_BY_MOTION = 0.55, 0.62
"""What a candidate needs to start a track, with a detection and without."""
_BESIDE_BEST = 0.85
_SURE, _SCRAP, _SWOLLEN = 0.75, 0.02, 5
"""A candidate with less merit and less of the picture is doubtful. Its track has strayed if it grows so many times."""
_EXPLAINED = 0.6
"""A mask with this share of its pixels on other objects is no object of its own."""
_SAME = 0.5
_PART, _PART_IN_BOX = 0.35, 0.8
"""A part has at most this share of its whole's area, and at least this share of its box in the whole's box."""
_CARRIED_IN_BOX, _CARRIED_SHARE = 0.25, 0.7
"""It may stick out further if it stays with the whole on this share of their frames."""
_PATIENCE = 16
"""A track ends after so many frames without its object. If that returns, another key frame finds it."""
_REPEATING = 4
"""It also ends after so many frames on which it repeats an earlier track."""
_LEAST_SUPPORT = 0.3
"""The mean merit of the candidates that agree with a track, over the key frames on which it has pixels."""

Follow = Callable[[Mapping[int, Seed], IsOver], dict[int, Track]]


@dataclass
class FoundObject:
    track: Track
    support: list[Candidate]
    """On each key frame, the best candidate that agrees with the track."""


def _share_on(mask: Mask, others: Sequence[Mask]) -> float:
    return 1 - mask.without(others).area / mask.area if mask else 0


def _worth(mask: Mask, merit: float) -> float:
    return float(merit**3 * mask.area**0.5)


def _starters(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Beside a clear object, a mere patch of motion is usually its shadow, its dust or a limb."""
    by_motion = max(_LEAST_MERIT_BY_MOTION, _BESIDE_BEST * max((each.merit for each in candidates), default=0))
    return [each for each in candidates if each.merit > (_LEAST_MERIT if each.detection else by_motion)]


def _is_part(part: Mask, whole: Mask, motion: FrameMotion, in_box: float = _PART_IN_BOX) -> bool:
    """Such as a bag, a wheel or a driver: small, touching, within the whole's box, and moving with it."""
    box = Box(*part.box())
    inside = box_intersections(np.array([box]), np.array([whole.box()])).item() / (box.width * box.height)
    if part.area > _PART * whole.area or inside < in_box:
        return False
    crop = Crop.around(part, 3)
    touches = (cv2.dilate(crop.pixels(part), np.ones((7, 7), np.uint8)) & crop.pixels(whole)).any()
    return bool(touches) and motion.move_alike(part, whole)


def _seeds(candidates: Sequence[Candidate], known: Sequence[Mask], motion: FrameMotion) -> list[Prediction]:
    """One frame's candidates as masks that do not overlap, with each part joined to its whole."""
    seeds: list[Prediction] = []
    for each in sorted(candidates, key=lambda each: (each.detection is None, -_worth(each.mask, each.merit))):
        taken = [*known, *(seed.mask for seed in seeds)]
        mask = each.mask.without(taken)
        whole = next((n for n, seed in enumerate(seeds) if _is_part(each.mask, seed.mask, motion)), None)
        if whole is not None:
            seeds[whole] = seeds[whole]._replace(mask=seeds[whole].mask | mask)
        elif _share_on(each.mask, taken) < _EXPLAINED:
            seeds.append(Prediction(mask, each.merit))
    return seeds


def _shared_masks(track: Track, other: Track) -> list[tuple[int, Mask, Mask]]:
    """On a sample of the frames that show both."""
    shared = sorted(set(track.visible()) & set(other.visible()))
    return [(frame, track.mask(frame), other.mask(frame)) for frame in shared[:: len(shared) // 10 + 1]]


def _is_same(track: Track, other: Track, motion_at: Callable[[int], FrameMotion]) -> bool:
    """Whether the smaller one lies mostly on the larger, or is a part of it nearly all the time."""
    if not (shared := _shared_masks(track, other)):
        return False
    if fmean((a & b).area / min(a.area, b.area) for _, a, b in shared) > _EXPLAINED:
        return True
    return fmean(_is_part(a, b, motion_at(frame), _CARRIED_IN_BOX) for frame, a, b in shared) > _CARRIED_SHARE


def _support(track: Track, candidates: Mapping[int, Sequence[Candidate]]) -> tuple[list[Candidate], float]:
    """The candidates that agree with the track, and their mean merit over the key frames on which it is visible."""
    masks = {frame: mask for frame in candidates.keys() & track.entries.keys() if (mask := track.mask(frame))}
    agreeing = ([each for each in candidates[f] if mask_iou(each.mask, masks[f]) > _SAME] for f in sorted(masks))
    best = [max(each, key=lambda one: (one.detection is not None, one.merit)) for each in agreeing if each]
    return best, sum(each.merit for each in best) / max(1, len(masks))


def _is_verified(track: Track, candidates: Mapping[int, Sequence[Candidate]]) -> bool:
    """Motion alone must confirm a track for much of its life. Two detections will do, as the object may rest."""
    agreeing, merit = _support(track, candidates)
    return merit > _LEAST_SUPPORT or sum(each.detection is not None for each in agreeing) > 1


def _is_over(
    seeds: Mapping[int, Seed], earlier: Sequence[Track], region: int, track: Track, followed: Sequence[int]
) -> bool:
    """A mask that shows the track to have strayed is taken out of it."""
    (mask, merit), latest = seeds[region].prediction, followed[-_REPEATING:]
    is_doubtful = merit < _SURE and mask.area < _SCRAP * mask.shape[0] * mask.shape[1]
    if is_doubtful and track.mask(followed[-1]).area > _SWOLLEN * mask.area:
        del track.entries[followed[-1]]
        return True
    is_lost = len(followed) >= _PATIENCE and not any(track.entries[frame].packed for frame in followed[-_PATIENCE:])
    return is_lost or (len(latest) == _REPEATING and any(track.repeats(other, latest) for other in earlier))


def _gain(seeds: Sequence[Prediction]) -> float:
    return sum(_worth(*seed) for seed in seeds)


def _still_open(
    candidates: Sequence[Candidate], known: Sequence[Mask], failed: Sequence[Mask], motion: FrameMotion
) -> list[Candidate]:
    """Without those that a rejected track has covered, and the parts of known objects."""
    return [
        each
        for each in candidates
        if all(mask_iou(each.mask, mask) < _SAME for mask in failed)
        and not any(_is_part(each.mask, mask, motion) for mask in known)
    ]


def find_objects(
    shot: Sequence[int],
    candidates: Mapping[int, Sequence[Candidate]],
    motion_at: Callable[[int], FrameMotion],
    follow: Follow,
) -> list[FoundObject]:
    """Each round starts from the key frame that has the most to add, and tracks all of that together."""
    tracks: list[Track] = []
    rejected: list[Track] = []
    waiting = {frame: _starters(each) for frame, each in candidates.items()}
    seeds = {frame: _seeds(each, [], motion_at(frame)) for frame, each in waiting.items()}
    while any(seeds.values()):
        key = max(seeds, key=lambda frame: _gain(seeds[frame]))
        chosen = {n: Seed(key, seed, range(shot[0], shot[-1] + 1)) for n, seed in enumerate(seeds.pop(key), 1)}
        new = follow(chosen, partial(_is_over, chosen, tracks)).values()
        for track in new:
            if not _is_verified(track, candidates):
                rejected.append(track)
            elif same := next((other for other in tracks if _is_same(track, other, motion_at)), None):
                same.absorb(track)
            else:
                tracks.append(track)
        for frame in seeds.keys() & {frame for track in new for frame in track.entries}:
            known, failed = ([mask for track in each if (mask := track.mask(frame))] for each in (tracks, rejected))
            waiting[frame] = _still_open(waiting[frame], known, failed, motion_at(frame))
            seeds[frame] = _seeds(waiting[frame], known, motion_at(frame))
    return [FoundObject(track, _support(track, candidates)[0]) for track in tracks]
