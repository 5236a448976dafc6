"""The edits that divide one frame into regions: taking a proposal, merging, splitting, and closing gaps.

OpenCV is imported on first use, so that the window opens without waiting for it.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import msgspec
import numpy as np

from ...arrays import Array
from ...errors import InputError
from ..annotation import Annotation, Key, RegionMask
from ..regions import Region
from ..runs import LabelMap, Mask
from ..shaping.crops import Crop
from .edits import Draft, Edit, check_unlocked, fresh_region, fresh_regions
from .partition import fixed_regions, grown, nearest_labels
from .shapes import Pixel, values_along
from .strokes import Stroke

Gains = Mapping[int, Mapping[int, Mask]]
"""By frame, then by region: pixels to add."""

_LOOP = 0.15
"""A line whose ends are closer than this share of its length is meant as a loop."""
_HEADING = 12
"""Over so many pixels, the direction of a line's end is measured."""


def add_parts(annotation: Annotation, frame: int, parts: LabelMap) -> Edit:
    """Each part becomes a new region, as far as it lies on pixels that have no label."""
    gaps, changes = annotation.gaps(frame), Draft()
    masks = filter(None, (mask & gaps for mask in parts.masks().values()))
    for mask, region in zip(masks, fresh_regions(annotation), strict=False):
        changes[Key("region", 0, region.id)] = region
        changes[Key("mask", frame, region.id)] = RegionMask(mask.pack())
    return Edit("Divide frame", changes)


def is_unnamed(region: Region) -> bool:
    return region.name == Region.plain(region.id).name and not region.category


def _is_only_on(annotation: Annotation, region: int, frame: int) -> bool:
    return annotation.frames_of(region) <= {frame} and region not in annotation.tubes


def survivor(annotation: Annotation, frame: int, regions: Sequence[int]) -> int:
    """Which of these a merge should keep: the first that has a name, a class or other frames, or else the first."""
    known = (n for n in regions if not (is_unnamed(annotation.regions[n]) and _is_only_on(annotation, n, frame)))
    return next(known, regions[0])


def merge_on_frame(annotation: Annotation, frame: int, sources: Collection[int], target: int) -> Edit:
    """The sources are then absent from the frame. One that is on no other frame ceases to exist."""
    sources = [region for region in sources if region != target and annotation.entry(frame, region)]
    check_unlocked(annotation, target, *sources)
    area = annotation.labels(frame).mask(sources)
    changes = dict(Stroke(frame, annotation.regions[target]).edit(annotation, area, "").changes)
    for region in sources:
        changes[Key("mask", frame, region)] = RegionMask()
        if _is_only_on(annotation, region, frame):
            changes[Key("mask", frame, region)] = changes[Key("region", 0, region)] = None
    return Edit("Merge regions", changes)


def split_off(annotation: Annotation, frame: int, region: int, part: Mask) -> Edit:
    """That part of the region becomes `fresh_region(annotation)`."""
    check_unlocked(annotation, region)
    part, new = part & annotation.labels(frame).mask([region]), fresh_region(annotation)
    if not (part and (rest := annotation.mask(frame, region) - part)):
        raise InputError(f"{annotation.regions[region].name} cannot be split there")
    changes: Draft = {
        Key("region", 0, new.id): new,
        Key("mask", frame, new.id): RegionMask(part.pack()),
        Key("mask", frame, region): msgspec.structs.replace(annotation.entries[frame][region], packed=rest.pack()),
    }
    return Edit("Split region", changes)


def region_under(annotation: Annotation, frame: int, line: Sequence[Pixel], but: Collection[int] = ()) -> int:
    """The one that has most of the line."""
    counts = Counter(values_along(annotation.labels(frame), line).tolist())
    for region, _ in counts.most_common():
        if region in annotation.regions and region not in but:
            return int(region)
    raise InputError("There is no region to split there")


def _beyond(inside: Array, points: Array) -> Array:
    """Where the line leaves `inside`, if it goes straight on from its last point."""
    distances = np.linalg.norm(points - points[-1], axis=1)
    far = np.flatnonzero(distances >= min(_HEADING, distances.max()))[-1]
    steps = np.arange(sum(inside.shape))[:, None] * (points[-1] - points[far]) / max(1, distances[far])
    x, y = (ahead := (points[-1] + steps).round().astype(np.int32)).T
    stays = (x >= 0) & (x < inside.shape[1]) & (y >= 0) & (y < inside.shape[0])
    stays[stays] = inside[y[stays], x[stays]]
    return np.asarray(ahead[stays.argmin()])


def smaller_side(region: Mask, line: Sequence[Pixel]) -> Mask:
    """What the line cuts off. An end that stops short goes on to the border, and a line that returns is a loop."""
    import cv2

    crop, around = Crop.around(region), np.ones((3, 3), np.uint8)
    inside, points = (
        crop.pixels(region).view(bool),
        np.array(line, np.int32) - np.array([crop.left, crop.top], np.int32),
    )
    length = sum(float(np.linalg.norm(end - start)) for start, end in pairwise(points))
    is_loop = bool(np.linalg.norm(points[-1] - points[0]) < _LOOP * length)
    if not is_loop:
        points = np.vstack([_beyond(inside, points[::-1]), points, _beyond(inside, points)])
    drawn = cv2.polylines(np.zeros(inside.shape, np.uint8), [points], is_loop, (1,))
    count, numbered = cv2.connectedComponents((inside & (drawn == 0)).view(np.uint8), connectivity=4)
    beside, pieces = np.setdiff1d(numbered[cv2.dilate(drawn, around).view(bool)], [0]), LabelMap.from_array(numbered)
    if len(beside) < 2:
        return Mask.empty(region.shape)
    sides = np.zeros(count, np.uint8)
    sides[beside] = 2
    sides[beside[np.bincount(pieces.values, pieces.lengths)[beside].argmax()]] = 1
    side = pieces.with_values(sides[pieces.values]).to_array(np.uint8)
    side = cv2.copyTo(cv2.dilate(side, around), drawn, side)  # the line's own pixels
    if (inside & (side == 0)).any():  # Islands that the line does not touch go with the nearer side.
        side = nearest_labels(side, side > 0)
    return crop.mask(inside & (side == 2))


def split_by_line(annotation: Annotation, frame: int, line: Sequence[Pixel], but: Collection[int] = ()) -> Edit:
    region = region_under(annotation, frame, line, but)
    return split_off(annotation, frame, region, smaller_side(annotation.labels(frame).mask([region]), line))


def close_gaps(annotation: Annotation, gains: Gains) -> Edit:
    """The gains were found earlier, so each is given only as far as it is still a gap and its region still there."""
    fixed, changes = fixed_regions(annotation), Draft()
    for frame, masks in gains.items():
        gaps = annotation.gaps(frame)
        present = {region for region, entry in annotation.entries.get(frame, {}).items() if entry.packed} - fixed
        changes |= grown(annotation, frame, {region: masks[region] & gaps for region in present & masks.keys()})
    return Edit("Give gaps to the nearest region", changes)
