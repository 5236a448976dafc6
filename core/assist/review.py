"""Which propagated masks most need a person's eye, and why."""

from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import counted
from ..labels.annotation import Annotation, RegionMask
from ..labels.runs import Mask
from .propagation import is_key
from .trackers.protocol import mask_iou

_UNKNOWN_CONFIDENCE = 0.5
_PER_DOUBT, _IF_LOST, _IF_FAR, _FAR_FRAMES = 0.7, 0.4, 0.1, 25
"""A mask's expected error: from the tracker's doubt, from having no pixels, and from the distance to a key frame."""
_REACH = 8
"""Correcting a frame also improves about this many frames on each side, up to the region's key frames."""
_UNCHANGED = 0.8
"""A mask that was skipped stays skipped while it has this IoU with what was seen."""
_SUDDEN, _GRADUAL, _UNSURE = 1.3, 2, 0.8
"""Worth a mention: the ratio of areas to the next frame and to the key frame, and the confidence."""
_UNUSUAL = 1.3
"""A higher confidence is mentioned too if its doubt is this many times the stretch's median."""


class Place(NamedTuple):
    frame: int
    region: int


class Doubt(NamedTuple):
    frame: int
    region: int
    reason: str
    """A clause such as "it is lost for 3 frames"."""


def _doubt(entry: RegionMask) -> float:
    return 1 - (_UNKNOWN_CONFIDENCE if entry.confidence is None else entry.confidence)


def _greatest_doubt(entries: Mapping[int, RegionMask]) -> float | None:
    return max((_doubt(entry) for entry in entries.values() if entry.state == "propagated"), default=None)


def doubts(annotation: Annotation) -> dict[int, float]:
    """For each frame with propagated masks, 1 minus the lowest confidence among them."""
    found = ((frame, annotation.derived(frame, _greatest_doubt)) for frame in sorted(annotation.entries))
    return {frame: doubt for frame, doubt in found if doubt is not None}


def _stretches(annotation: Annotation, region: int) -> Iterator[tuple[dict[int, RegionMask], list[int]]]:
    """Each run of propagated masks, with the key frames at its ends."""
    track = [(frame, annotation.entries[frame][region]) for frame in sorted(annotation.frames_of(region))]
    groups = [dict(group) for _, group in groupby(track, lambda pair: is_key(pair[1]))]
    for place, group in enumerate(groups):
        if not is_key(next(iter(group.values()))):
            before, after = groups[max(0, place - 1) : place], groups[place + 1 : place + 2]
            yield group, [*map(max, before), *map(min, after)]


def _gains(stretch: dict[int, RegionMask], keys: list[int], seen: Collection[int]) -> Array:
    """For each frame, the error that correcting it should remove from the whole stretch.

    It mends a neighbour the more the nearer that is, and by no more than its own error.
    """
    frames, is_lost = np.array(list(stretch)), np.array([not entry.packed for entry in stretch.values()])
    from_key = np.min([np.abs(frames - key) for key in keys] or [np.full(len(frames), _FAR_FRAMES)], axis=0)
    errors = _PER_DOUBT * np.array([_doubt(entry) for entry in stretch.values()])
    errors += _IF_LOST * is_lost + _IF_FAR * np.minimum(1, from_key / _FAR_FRAMES)
    absences, unseen = np.cumsum(~is_lost), np.ones(len(frames))
    for frame in seen:
        unseen *= np.minimum(1, np.abs(frames - frame) / _REACH)
        if frame in stretch and not stretch[frame].packed:  # it may really be hidden, for however long
            unseen[is_lost & (absences == absences[frames == frame])] = 0
    errors *= unseen
    gains = errors.copy()
    for distance in range(1, min(len(frames), 3 * _REACH)):
        shared = np.minimum(errors[distance:], errors[:-distance]) * np.exp(-distance / _REACH)
        gains[distance:] += shared
        gains[:-distance] += shared
    return np.asarray(gains * unseen)


def most_doubtful(
    annotation: Annotation, seen: Collection[Place] = (), regions: Collection[int] | None = None
) -> Place | None:
    """The mask whose correction should gain most over the whole video. Those at and near `seen` count less."""
    best: list[tuple[float, Place]] = []
    for region in annotation.regions if regions is None else regions:
        for stretch, keys in _stretches(annotation, region):
            gains = _gains(stretch, keys, [place.frame for place in seen if place.region == region])
            if gains.any():
                best.append((gains.max(), Place(list(stretch)[gains.argmax()], region)))
    return max(best)[1] if best else None


def _size_against(area: int, other: int) -> str:
    return f"{area / other:.1f} times as large as" if area > other else f"{1 - area / other:.0%} smaller than"


def reason_to_doubt(annotation: Annotation, place: Place) -> str:
    """The two most telling signs, for a propagated mask."""
    frame, region = place
    stretch, keys = next(each for each in _stretches(annotation, region) if frame in each[0])
    entry, area = stretch[frame], annotation.mask(frame, region).area
    if not area:
        runs = (list(run) for _, run in groupby(stretch, lambda n: not stretch[n].packed))
        return f"it is lost or hidden for {counted(len(next(run for run in runs if frame in run)), 'frame')}"
    signs: list[str] = []
    key = min(keys, key=lambda n: abs(n - frame), default=None)
    for other, ratio in ((frame - 1, _SUDDEN), (frame + 1, _SUDDEN), (key, _GRADUAL)):
        size = annotation.mask(other, region).area if other is not None else 0
        if size and max(area / size, size / area) >= ratio and not signs:
            signs.append(f"it is {_size_against(area, size)} on frame {other}")
    if any(n in stretch and not stretch[n].packed for n in (frame - 1, frame + 1)):
        signs.insert(0, "it vanishes on a frame beside this")
    if entry.confidence is not None and entry.confidence < _UNSURE:
        signs.append(f"the confidence is only {entry.confidence:.0%}")
    elif entry.confidence is not None and _doubt(entry) > _UNUSUAL * np.median(list(map(_doubt, stretch.values()))):
        signs.append(f"the confidence dips to {entry.confidence:.0%}")
    signs.append(
        "none of its masks has been checked"
        if key is None
        else f"the nearest checked mask is {counted(abs(frame - key), 'frame')} away"
    )
    return ", and ".join(signs[:2])


class Review:
    """Leads from one doubtful mask to the next. One that is left as it is counts as skipped, until it changes."""

    def __init__(self) -> None:
        self._seen: dict[Place, Mask] = {}

    def next_doubt(
        self, annotation: Annotation, regions: Collection[int] | None = None, in_hand: Collection[Place] = ()
    ) -> Doubt | None:
        """None if all are accepted or skipped; the next call then begins again. It avoids the places `in_hand`."""
        self._seen = {
            place: mask
            for place, mask in self._seen.items()
            if not is_key(annotation.entry(*place)) and mask_iou(annotation.mask(*place), mask) >= _UNCHANGED
        }
        if (place := most_doubtful(annotation, [*self._seen, *in_hand], regions)) is None:
            self._seen = {}
            return None
        self._seen[place] = annotation.mask(*place)
        return Doubt(*place, reason_to_doubt(annotation, place))
