"""Keeping a frame divided, in a project that wants every pixel labelled. The editor puts every edit through here.

OpenCV is imported on first use, so that the window opens without waiting for it.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from ...arrays import Array
from ...runtime.progress import Progress, no_progress
from ..annotation import Annotation, Item, Key, RegionMask
from ..regions import Region
from ..runs import BACKGROUND, IGNORE, LabelMap, Mask, covered_area, distinct, expand, find_runs
from ..shaping.crops import Crop
from .edits import Draft, Edit

_MARGIN = 8
_TILE = 128
"""Patches that one region gives up within a square of this side are handed out together."""
_FRAME_PIXELS = 50_000
"""Dividing a frame anew takes at least as long as searching so many pixels."""
_OPEN_GAP = np.ones((5, 5), np.uint8)
"""A gap that holds this square is a part that is still to be labelled, and not a seam."""


def fixed_regions(annotation: Annotation) -> set[int]:
    """Those that are never given pixels which another has left."""
    return {IGNORE, *(region.id for region in annotation.regions.values() if region.locked)}


def _nearest(labels: Array, sources: Array, pixels: Array | slice) -> tuple[Array, Array]:
    """For these places in raster order, the label of the nearest pixel of `sources`, and how far away that is."""
    import cv2

    distances, nearest = cv2.distanceTransformWithLabels(
        (~sources).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return labels[sources][np.asarray(nearest, np.int32).ravel()[pixels] - 1], distances.ravel()[pixels]


def nearest_labels(labels: Array, sources: Array) -> Array:
    """For each pixel, the label of the nearest pixel of `sources`, which must not be empty."""
    return _nearest(labels, sources, slice(None))[0].reshape(labels.shape)


def grown(annotation: Annotation, frame: int, gains: Mapping[int, Mask]) -> Draft:
    """Adds pixels to regions that are on the frame. A mask that nobody has reviewed stays so."""
    return {
        Key("mask", frame, region): msgspec.structs.replace(
            entry, packed=(annotation.mask(frame, region) | gain).pack()
        )
        for region, gain in gains.items()
        if gain and (entry := annotation.entry(frame, region))
    }


def _crop(labels: LabelMap, crop: Crop) -> LabelMap:
    return labels.sample(np.arange(crop.top, crop.bottom), np.arange(crop.left, crop.right))


class _Runs(NamedTuple):
    """Freed pixels, as runs that each lie in one row and had one region."""

    rows: Array
    columns: Array
    lengths: Array
    patches: Array
    """The number of the connected patch."""

    def where(self, chosen: Array) -> "_Runs":
        return _Runs(*(each[chosen] for each in self))

    def places(self, crop: Crop) -> Array:
        """Of all their pixels, in the rectangle's raster order."""
        return expand((self.rows - crop.top) * crop.size[1] + self.columns - crop.left, self.lengths)


def _heirs(before: LabelMap, after: LabelMap, runs: _Runs, excluded: Collection[int]) -> Array:
    """Who gets each pixel. The view widens until every patch has its nearest neighbour in sight."""
    import cv2

    margin, (rows, columns, lengths, patches) = _MARGIN, runs
    edges = np.array([columns.min(), rows.min(), (columns + lengths).max(), rows.max() + 1])
    while True:
        crop = Crop.clipped(before.shape, *(edges + margin * np.array([-1, -1, 1, 1])))
        old, new = _crop(before, crop), _crop(after, crop)
        sources = ~new.mask([BACKGROUND, *excluded]).to_array()
        if gaps := old.mask([BACKGROUND]) & new.mask([BACKGROUND]):
            sources |= cv2.morphologyEx(gaps.to_array().view(np.uint8), cv2.MORPH_OPEN, _OPEN_GAP).view(bool)
        is_whole = old.shape == before.shape
        if sources.any():
            heirs, distances = _nearest(new.to_array(), sources, runs.places(crop))
            is_near = np.minimum.reduceat(distances, lengths.cumsum() - lengths) <= margin
            if is_whole or np.isin(patches, patches[is_near]).all():
                return heirs
        elif is_whole:
            return np.full(lengths.sum(), BACKGROUND)
        margin *= 2 if sources.any() else 4


def _main_owners(runs: _Runs, owners: Array) -> Array:
    """By a patch's number, the region that had most of it."""
    pairs, places = np.unique(runs.patches.astype(np.int64) << 32 | owners, return_inverse=True)
    pairs = pairs[np.lexsort((np.bincount(places, runs.lengths), pairs >> 32))]
    return np.append(BACKGROUND, pairs[np.diff(pairs >> 32, append=0) != 0] & 0xFFFFFFFF)


def _masks_along(freed: Mask, starts: Array, lengths: Array, values: Array) -> dict[int, Mask]:
    """A mask per value. `values` has those of the runs' pixels, one run after another."""
    offsets = lengths.cumsum() - lengths
    changes = distinct(find_runs(values)[0], offsets)
    places = changes + (starts - offsets)[np.searchsorted(offsets, changes, side="right") - 1]
    order = np.argsort(places)
    masks = LabelMap.from_runs(freed.shape, np.append(0, places[order][1:]), values[changes[order]]).masks()
    return {region: mask & freed for region, mask in masks.items()}


def _inherited(before: LabelMap, after: LabelMap, fixed: Collection[int]) -> dict[int, Mask]:
    """What each region gets of the pixels that an edit has left without a label.

    A patch is taken from the region that had most of it. Others that it grazes may get their pixels back.
    """
    import cv2

    if not (freed := after.mask([BACKGROUND]) - before.mask([BACKGROUND])):
        return {}
    width, crop = before.shape[1], Crop.around(freed)
    _, numbered = cv2.connectedComponents(crop.pixels(freed))
    cuts = distinct(before.starts, freed.edges, np.arange(0, before.size + 1, width, dtype=np.int32))
    is_freed = freed.contains(cuts[:-1])
    starts, lengths = cuts[:-1][is_freed], np.diff(cuts)[is_freed]
    rows, columns = np.divmod(starts, width)
    runs = _Runs(rows, columns, lengths, numbered[rows - crop.top, columns - crop.left])
    owners = _main_owners(runs, before.at(starts))
    corners = np.full((len(owners), 2), before.size)
    np.minimum.at(corners, runs.patches, np.column_stack([columns - crop.left, rows - crop.top]))
    kinds, group_of = np.unique(np.column_stack([owners, corners // _TILE])[1:], axis=0, return_inverse=True)
    groups = group_of[runs.patches - 1]
    members = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])
    heirs = [
        _heirs(before, after, runs.where(chosen), {owner, *fixed})
        for owner, chosen in zip(kinds[:, 0].tolist(), members, strict=True)
    ]
    order = np.concatenate(members)
    return _masks_along(freed, starts[order], lengths[order], np.concatenate(heirs))


def _without_overlaps(after: Annotation, frame: int, fixed: Collection[int]) -> Draft:
    """Cuts each region down to what can be seen of it. What lies under "ignore" stays."""
    masks = {region: mask for region, mask in after.masks(frame).items() if region != IGNORE}
    edges = np.concatenate([np.zeros(0, np.int32), *(mask.edges for mask in masks.values())])
    if (edges[1::2] - edges[::2]).sum() == covered_area(masks.values()):
        return {}
    shown = (LabelMap.from_masks(after.shape, masks) if IGNORE in after.entries[frame] else after.labels(frame)).masks()
    return {
        Key("mask", frame, region): msgspec.structs.replace(after.entries[frame][region], packed=seen.pack())
        for region, mask in masks.items()
        if region not in fixed and (seen := shown.get(region, Mask.empty(after.shape))) != mask
    }


def _shapes(entries: Iterable[Item | None]) -> list[bytes]:
    return sorted(entry.packed for entry in entries if isinstance(entry, RegionMask) and entry.packed)


def changed_frames(annotation: Annotation, edit: Edit) -> dict[int, Draft]:
    """The edit's masks on each frame that has to be divided anew. Masks that only change their region need nothing."""
    by_frame: dict[int, Draft] = {}
    for key, item in edit.changes.items() if annotation.every_pixel else ():
        if key.kind == "mask":
            by_frame.setdefault(key.frame, {})[key] = item
    return {
        frame: changed
        for frame, changed in by_frame.items()
        if _shapes(changed.values()) != _shapes(map(annotation.get, changed))
    }


def frees_more_than(annotation: Annotation, edit: Edit, pixels: int) -> bool:
    """Whether the rectangles around what the edit's masks give up, which have to be searched, are that large in all."""
    for frame, changed in changed_frames(annotation, edit).items():
        old = {key.id: annotation.mask(frame, key.id) for key in changed}
        new = (Mask.unpack(annotation.shape, each.packed) for each in changed.values() if isinstance(each, RegionMask))
        freed = LabelMap.from_masks(annotation.shape, old).mask(old).without(new)
        pixels -= _FRAME_PIXELS + (math.prod(freed.box()[2:]) if freed else 0)
        if pixels < 0:
            return True
    return False


class DividedFrame(NamedTuple):
    basis: object
    """All that `changes` depend on."""
    changes: Draft


Divided = Mapping[int, DividedFrame]


def divide_frames(annotation: Annotation, edit: Edit, known: Divided | None, progress: Progress) -> Divided:
    """The slow part of `keep_partition`. Frames that are `known` from an earlier call are reused if they still hold."""
    if not (by_frame := changed_frames(annotation, edit)):
        return {}
    after, divided = annotation.only_regions(), {}
    after.apply({key: item for key, item in edit.changes.items() if isinstance(item, Region)})
    fixed = fixed_regions(after)
    for done, (frame, changed) in enumerate(by_frame.items()):
        progress(done, len(by_frame))
        entries = annotation.entries.get(frame, {})
        basis = dict(entries), changed, sorted(entries, key=after.height), fixed
        if known and frame in known and known[frame].basis == basis:
            divided[frame] = known[frame]
            continue
        after.apply({Key("mask", frame, region): entry for region, entry in entries.items()} | changed)
        changes: Draft = {}
        if frame in after.entries:
            gains = _inherited(annotation.labels(frame), after.labels(frame), fixed)
            after.apply(trimmed := _without_overlaps(after, frame, fixed))
            changes = trimmed | grown(after, frame, gains)
        divided[frame] = DividedFrame(basis, changes)
    return divided


def keep_partition(annotation: Annotation, edit: Edit, known: Divided | None = None) -> Edit:
    """The edit, extended so that it makes no overlaps and no new gaps, if the project wants every pixel labelled.

    Pixels that a region gives up go to the nearest other region. Next to a part that nobody has labelled yet, they join
    that part instead. Locked regions neither grow nor shrink.
    """
    return with_divided(edit, divide_frames(annotation, edit, known, no_progress))


def with_divided(edit: Edit, divided: Divided) -> Edit:
    added = {key: item for frame in divided.values() for key, item in frame.changes.items()}
    return replace(edit, changes={**edit.changes, **added}) if added else edit
