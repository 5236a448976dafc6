"""Taking a result's regions as the start of one's own."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from ...runtime.progress import Progress, no_progress
from ..annotation import Annotation, Key, RegionMask
from ..regions import Span, Value
from ..runs import IGNORE, Mask
from ..segmentation import Segmentation
from ..tubes import Tube
from .copying import CopiedLabels, CopiedRegion
from .edits import Draft, Edit, check_unlocked, fresh_regions, with_boxes

_ABSENT = RegionMask(state="propagated")


class FoundRegion(NamedTuple):
    """A region that automatic work has found, and that nobody has reviewed."""

    category: str
    entries: dict[int, RegionMask]
    tube: Tube | None = None
    class_number: int | None = None
    score: float | None = None
    target: int | None = None
    """The region that is to get the masks, which may be `IGNORE`. None is a new one."""
    attributes: Mapping[str, Value] = {}
    spans: tuple[Span, ...] = ()


def _found(source: Segmentation, copied: CopiedRegion, frames: Sequence[int]) -> FoundRegion:
    region = copied.described(source.region(copied.id))
    entries = {
        frame: RegionMask(packed, "propagated", score=copied.own_score(frame, region))
        for frame, packed in copied.masks.items()
    }
    for frame in frames[bisect_right(frames, min(entries)) : bisect_right(frames, max(entries))] if entries else ():
        entries.setdefault(frame, _ABSENT)
    tube = copied.tube(region, frozenset(copied.boxes))
    found = FoundRegion(region.category, entries, tube if tube.boxes else None, region.class_number, region.score)
    return found._replace(attributes=region.attributes, spans=region.spans)


def adopt(source: Segmentation, region: int | None, level: int, progress: Progress = no_progress) -> list[FoundRegion]:
    """One region from its first frame to its last or, with None, all of them, all frames and the pixels to ignore."""
    frames, copied = list(source.frames), CopiedLabels(source, level, progress, only=region)
    found = [_found(source, copied.regions[each], frames) for each in sorted(copied.regions)]
    if region is not None:
        return found
    if present := {frame: each.entries for each in found for frame in each.entries}:
        # A frame that the result leaves empty is to be reviewed too, so the region that was there last is absent on it.
        latest = present[min(present)]
        for frame in frames:
            latest = present.get(frame, latest)
            latest.setdefault(frame, _ABSENT)
    ignored = {frame: RegionMask(packed, "propagated") for frame, packed in copied.ignored.items()}
    return [*found, FoundRegion("", ignored, target=IGNORE)] if ignored and found else found


def _for_target(annotation: Annotation, target: int, entries: dict[int, RegionMask]) -> Draft:
    """What a person drew or accepted for the region stays."""
    check_unlocked(annotation, target)
    changes: Draft = {}
    for frame, entry in entries.items():
        old = annotation.entry(frame, target)
        if old and old.state != "propagated":
            continue
        if old and target == IGNORE:
            both = annotation.mask(frame, IGNORE) | Mask.unpack(annotation.shape, entry.packed)
            entry = msgspec.structs.replace(entry, packed=both.pack())
        changes[Key("mask", frame, target)] = entry
    return changes


def add_found(annotation: Annotation, found: Sequence[FoundRegion], label: str) -> Edit:
    """New regions get ids in the order given, and a higher score lies higher in the stack."""
    changes: Draft = {}
    new = []
    for each in found:
        if each.target is not None and (each.target == IGNORE or each.target in annotation.regions):
            changes |= _for_target(annotation, each.target, each.entries)
        else:
            new.append(each)
    pairs = list(zip(fresh_regions(annotation), new, strict=False))
    by_score = sorted(pairs, key=lambda pair: (pair[1].score is None, pair[1].score or 0))
    for (region, each), (slot, _) in zip(by_score, pairs, strict=True):
        changes[Key("region", 0, region.id)] = msgspec.structs.replace(
            region,
            category=each.category,
            class_number=each.class_number,
            score=each.score,
            attributes=dict(each.attributes),
            spans=each.spans,
            stack=slot.stack,
        )
        changes |= {Key("mask", frame, region.id): entry for frame, entry in each.entries.items()}
        changes |= with_boxes(region.id, each.tube) if each.tube else {}
    return Edit(label, changes)
