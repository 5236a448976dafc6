"""Every change that a user can make, as a function from an annotation to an `Edit`. None of them changes anything.

Where a function takes `frames`, None means the whole video.
"""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

import msgspec

from ...errors import InputError
from ...runtime.progress import Progress, no_progress
from ..annotation import Annotation, Changes, Item, Key, RegionMask
from ..regions import Region, Suggestions, Value, free_ids
from ..runs import IGNORE, Mask
from ..segmentation import Segmentation
from ..tubes import BoxDetails, Tube
from .copying import items_of

Draft = dict[Key, Item | None]


@dataclass(frozen=True)
class Edit:
    """One step of the undo history: its name in the menu, and the items that it sets."""

    label: str
    changes: Changes
    remarks: Sequence[str] = ()
    """What the user should be told about it."""


def together(parts: Sequence[Edit]) -> Edit:
    """Edits of different items as one, under the first one's name."""
    return Edit(parts[0].label if parts else "", {key: item for part in parts for key, item in part.changes.items()})


def _region_key(region: int) -> Key:
    return Key("region", 0, region)


def with_boxes(region: int, tube: Tube) -> Draft:
    """The change that makes the boxes of `tube`, which may be none, all that the region has."""
    own = Tube(region, tube.boxes, interpolated=tube.interpolated, details=tube.details)
    return {Key("tube", 0, region): own if own.boxes else None}


def _divided_boxes(annotation: Annotation, region: int, frames: range | None) -> tuple[Tube, Tube]:
    """The region's boxes inside `frames`, and those outside."""
    tube = annotation.tube(region)
    inside = set(_within(tube.boxes, frames))
    return tube.only(inside), tube.only(tube.boxes.keys() - inside)


def _within(numbers: Iterable[int], frames: range | None) -> list[int]:
    return sorted(number for number in numbers if frames is None or number in frames)


def check_unlocked(annotation: Annotation, *regions: int) -> None:
    for region in regions:
        if region in annotation.regions and annotation.regions[region].locked:
            raise InputError(f"{annotation.regions[region].name} is locked")


def fresh_regions(annotation: Annotation) -> Iterator[Region]:
    """Under free ids, each on top of the one before."""
    top = max((region.stack for region in annotation.regions.values()), default=0)
    for stack, region_id in enumerate(free_ids(annotation.regions.keys() | annotation.tubes.keys()), top + 1):
        yield msgspec.structs.replace(Region.plain(region_id), stack=stack)


def fresh_region(annotation: Annotation) -> Region:
    return next(fresh_regions(annotation))


def add_region(region: Region) -> Edit:
    return Edit("New region", {_region_key(region.id): region})


def change_region(annotation: Annotation, region: int, label: str, **fields: Any) -> Edit:
    """With another class, the region gets the number that this class has on other regions, if any."""
    old = annotation.regions[region]
    if (category := fields.get("category", old.category)) != old.category:
        numbers = (each.class_number for each in annotation.regions.values() if each.category == category)
        fields.setdefault("class_number", next((number for number in numbers if number is not None), None))
    return Edit(label, {_region_key(region): msgspec.structs.replace(old, **fields)})


def set_attribute(
    annotation: Annotation, region: int, attribute: str, value: Value | None, frames: range | None = None
) -> Edit:
    return Edit(
        f"Set {attribute}", {_region_key(region): annotation.regions[region].with_value(attribute, value, frames)}
    )


def change_video(annotation: Annotation, label: str, **fields: Any) -> Edit:
    return Edit(label, {Key("video"): msgspec.structs.replace(annotation.facts, **fields)})


def accept_suggestions(annotation: Annotation, suggestions: Suggestions) -> Edit:
    chosen = suggestions.still_open(annotation.regions, annotation.facts.camera)
    changes: Draft = {
        _region_key(n): msgspec.structs.replace(
            annotation.regions[n], attributes={**annotation.regions[n].attributes, **values}
        )
        for n, values in chosen.regions.items()
    }
    if chosen.camera:
        changes |= change_video(annotation, "", camera=chosen.camera).changes
    return Edit("Accept suggestions", changes)


def mark_done(frame: int, done: bool) -> Edit:
    return Edit("Mark frame done" if done else "Reopen frame", {Key("done", frame): done or None})


def reopen(annotation: Annotation, frames: range | None) -> Edit:
    """A region that such a frame lacks between its other frames is marked absent, so the frame stays finished."""
    changes: Draft = {}
    for frame in _within(annotation.done, frames):
        changes[Key("done", frame)] = None
        for region, (first, last) in annotation.lifetimes().items():
            if first < frame < last and annotation.entry(frame, region) is None:
                changes[Key("mask", frame, region)] = RegionMask()
    return Edit("Reopen frames", changes)


def accept(annotation: Annotation, frames: range | None) -> Edit:
    changes: Draft = {
        Key("mask", frame, region): msgspec.structs.replace(annotation.entries[frame][region], state="accepted")
        for frame in _within(annotation.entries, frames)
        for region in annotation.unreviewed_regions(frame)
    }
    for tube in annotation.tubes.values():
        if waiting := [frame for frame in _within(tube.details, frames) if tube.details[frame].unreviewed]:
            details = tube.details | {frame: tube.details[frame]._replace(unreviewed=False) for frame in waiting}
            details = {frame: each for frame, each in details.items() if each != BoxDetails()}
            changes |= with_boxes(tube.id, msgspec.structs.replace(tube, details=details))
    return Edit("Accept", changes)


def restack(annotation: Annotation, region: int, steps: int) -> Edit:
    """Move a region up the stack, or down for negative `steps`."""
    stacked = annotation.stacked()
    place = stacked.index(annotation.regions[region])
    stacked.insert(max(0, place + steps), stacked.pop(place))
    moved = {_region_key(each.id): msgspec.structs.replace(each, stack=n) for n, each in enumerate(stacked, 1)}
    return Edit("Restack", moved)


def copy_frame(annotation: Annotation, source: int, target: int, regions: Collection[int] | None = None) -> Edit:
    """Copy entries to another frame, where it has none of its own for their region."""
    changes = {
        Key("mask", target, region): entry
        for region, entry in annotation.entries.get(source, {}).items()
        if (regions is None or region in regions)
        and not (region in annotation.regions and annotation.regions[region].locked)
        and ((there := annotation.entry(target, region)) is None or there.state == "propagated")
    }
    return Edit("Copy to next frame", changes)


def merge(annotation: Annotation, source: int | Collection[int], target: int, frames: range | None) -> Edit:
    """Give the pixels and boxes of one or several sources to `target`. Over the whole video, they cease to exist."""
    sources = dict.fromkeys(source if isinstance(source, Collection) else [source], target)
    check_unlocked(annotation, *sources, target)
    if target in sources:
        raise InputError("A region cannot be merged with itself")
    changes: Draft = {} if frames is not None else dict.fromkeys(map(_region_key, sources))
    for frame in _within({frame for region in sources for frame in annotation.frames_of(region)}, frames):
        entries = {region: entry for region in (*sources, target) if (entry := annotation.entry(frame, region))}
        merged = reduce(or_, (annotation.mask(frame, region) for region in entries))
        unreviewed = any(entry.state == "propagated" for entry in entries.values())
        changes |= dict.fromkeys(Key("mask", frame, region) for region in sources if region in entries)
        changes |= _placed(annotation, frame, annotation.masks(frame), {target: merged}, sources)
        if unreviewed and isinstance(joined := changes[Key("mask", frame, target)], RegionMask):
            changes[Key("mask", frame, target)] = msgspec.structs.replace(joined, state="propagated")
    tube = annotation.tube(target)
    for region in sources:
        moved, left = _divided_boxes(annotation, region, frames)
        if moved.boxes:
            changes |= with_boxes(region, left) | with_boxes(target, tube := _around_both(tube, moved))
    return Edit("Merge regions", _keeping_frames_finished(annotation, changes))


def _around_both(first: Tube, second: Tube) -> Tube:
    """Where both have a box, a key box around the two."""
    both, shared = first.over(second), first.boxes.keys() & second.boxes.keys()
    boxes = both.boxes | {frame: first.boxes[frame].union(second.boxes[frame]) for frame in shared}
    return msgspec.structs.replace(both, boxes=boxes, interpolated=both.interpolated - shared)


def swap(annotation: Annotation, first: int, second: int, frames: range | None) -> Edit:
    check_unlocked(annotation, first, second)
    changes: Draft = {}
    other = {first: second, second: first}
    for frame in _within(annotation.frames_of(first) | annotation.frames_of(second), frames):
        moved = {other[region]: annotation.mask(frame, region) for region in other}
        placed = _placed(annotation, frame, annotation.masks(frame), moved, other)
        for region in other:
            key, source = Key("mask", frame, region), annotation.entry(frame, other[region])
            entry = placed[key]
            placed[key] = (
                source and isinstance(entry, RegionMask) and msgspec.structs.replace(source, packed=entry.packed)
            )
        changes |= placed
    parts = {region: _divided_boxes(annotation, region, frames) for region in other}
    if any(inside.boxes for inside, _ in parts.values()):
        for region, (_, outside) in parts.items():
            changes |= with_boxes(region, outside.over(parts[other[region]][0]))
    return Edit("Swap regions", _keeping_frames_finished(annotation, changes))


def _placed(
    annotation: Annotation, frame: int, masks: dict[int, Mask], moved: dict[int, Mask], renamed: dict[int, int]
) -> Draft:
    """Entries that put masks under other ids, and so at other heights, while every pixel shows what it showed."""
    shown = annotation.labels(frame).replacing(renamed)
    result = {region: mask for region, mask in masks.items() if region not in renamed} | moved
    changes: Draft = {Key("mask", frame, region): RegionMask(mask.pack()) for region, mask in moved.items()}
    order, moved_below = sorted(result, key=annotation.height), Mask.empty(annotation.shape)
    for place, region in enumerate(order):
        mask = result[region]
        kept = mask - (shown.mask(order[:place]) if region in moved else moved_below)
        if region in moved:
            moved_below |= shown.mask([region])
        if kept != mask:
            key = Key("mask", frame, region)
            old = changes.get(key) or annotation.entries[frame][region]
            changes[key] = isinstance(old, RegionMask) and msgspec.structs.replace(old, packed=kept.pack())
    return changes


def split(annotation: Annotation, region: int, first_frame: int) -> Edit:
    """From `first_frame` onward the region becomes `fresh_region(annotation)`, at the same height and attributes."""
    check_unlocked(annotation, region)
    later = [frame for frame in annotation.frames_of(region) if frame >= first_frame]
    later_boxes, earlier_boxes = _divided_boxes(annotation, region, range(first_frame, sys.maxsize))
    if not (later or later_boxes.boxes):
        raise InputError(f"{annotation.regions[region].name} has nothing from this frame onward")
    fresh, stacked = fresh_region(annotation), annotation.stacked()
    old = annotation.regions[region]
    new = msgspec.structs.replace(old, id=fresh.id, name=fresh.name, colour=fresh.colour)
    stacked.insert(stacked.index(old) + 1, new)
    changes: Draft = {_region_key(each.id): msgspec.structs.replace(each, stack=n) for n, each in enumerate(stacked, 1)}
    for frame in later:
        changes[Key("mask", frame, region)] = None
        changes[Key("mask", frame, new.id)] = annotation.entry(frame, region)
    if later_boxes.boxes:
        changes |= with_boxes(region, earlier_boxes) | with_boxes(new.id, later_boxes)
    return Edit("Split region", changes)


def delete(annotation: Annotation, region: int, frames: range | None) -> Edit:
    check_unlocked(annotation, region)
    changes: Draft = {Key("mask", frame, region): None for frame in _within(annotation.frames_of(region), frames)}
    if region in annotation.tubes:
        changes |= with_boxes(region, _divided_boxes(annotation, region, frames)[1])
    if frames is None:
        changes[_region_key(region)] = None
    return Edit("Delete region", _keeping_frames_finished(annotation, changes))


def _keeping_frames_finished(annotation: Annotation, changes: Draft) -> Draft:
    """Say "absent here" wherever `changes` would open a gap in a region's life on a labelled frame."""
    frames_of = {n: annotation.frames_of(n).copy() for n in {key.id for key in changes if key.kind == "mask"}}
    for (kind, frame, region), item in changes.items():
        if kind == "mask":
            (frames_of[region].discard if item is None else frames_of[region].add)(frame)
    with_changed = set[int]().union(*frames_of.values())
    for region, frames in frames_of.items():
        first, last = min(frames, default=0), max(frames, default=0)
        was_first, was_last = annotation.lifetimes().get(region, (0, 0))
        for frame in [n for n in annotation.entries.keys() - frames if first < n < last and region != IGNORE]:
            was_gap = was_first < frame < was_last and annotation.entry(frame, region) is None
            stays_labelled = frame in with_changed or annotation.entries[frame].keys() - frames_of.keys()
            if stays_labelled and not was_gap:
                changes[Key("mask", frame, region)] = RegionMask()
    return changes


def replace_everything(annotation: Annotation, items: Changes, label: str) -> Edit:
    return Edit(label, {**{key: None for key, _ in annotation.items()}, **items})


def import_segmentation(source: Segmentation, progress: Progress = no_progress) -> Edit:
    """All of `source`, as finished work."""
    return Edit("Import", *items_of(source, progress))
